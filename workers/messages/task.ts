// What the main thread gives a worker at its start.
import type { MessagePort } from 'node:worker_threads';
import type { LineOptions } from '../../protocol/lines/interpreter.js';
import type { LogFormats } from '../../protocol/logs/format.js';
import type { MappingConfig } from '../../protocol/mapping/config.js';
import type { Transport } from '../../protocol/model/transports.js';
import type { OtlpRules } from '../../protocol/otlp/rules.js';
import type { LabelRulesConfig } from '../../protocol/relabel/config.js';
import type { RequestRules } from '../../protocol/request/request.js';
import type { ConnectionLimits } from '../net/connections.js';
import type { WebSecurity } from '../net/security.js';
import type { InetAddress } from '../net/socket-address.js';
import type { SharedMemory } from '../store/memory.js';

/** All that decides which series a line goes to, and that a reload can change. */
export interface Mapping {
  readonly config: MappingConfig;
  readonly labelRules?: LabelRulesConfig;
  readonly requestRules?: RequestRules;
  readonly logFormats?: LogFormats;
  readonly otlpRules?: OtlpRules;
  /** From 1; rises whenever any of the above changes. */
  readonly version: number;
}

/** Who may use the ingestion port. */
export interface Access {
  readonly security: WebSecurity;
  readonly token: string;
}

export interface WorkerSettings {
  readonly lines: LineOptions;
  readonly keepsSamples: boolean;
  /** Whether sockets are read through the C library, which is the tuned path. */
  readonly isNative: boolean;
  /** Whether an acknowledgement means that the batch is on disk. */
  readonly isDurable: boolean;
  /** 0 leaves it to the kernel. */
  readonly readBufferBytes: number;
  readonly maxRequestBytes: number;
  readonly maxBytesInFlight: number;
  readonly connections: ConnectionLimits;
  readonly requestTimeoutMs: number;
  readonly tcpIdleTimeoutMs: number;
  readonly relay?: InetAddress & { readonly packetBytes: number };
  /** The uptime from which a stored metric that nobody has written gives way to a conflicting line. */
  readonly settledAtSeconds: number;
}

/** The one task that a worker runs for as long as it lives. */
export interface WorkerTask {
  readonly id: number;
  readonly port: MessagePort;
  /** Carries `Mapping`s alone, so that a worker can take one in the middle of its work. */
  readonly mappingPort: MessagePort;
  readonly memory: SharedMemory;
  readonly settings: WorkerSettings;
  readonly mapping: Mapping;
  readonly access: Access;
  /** The main thread's descriptors. A worker never closes them. One with a `format` carries a log. */
  readonly sockets: readonly { readonly transport: Transport; readonly fd: number; readonly format?: string }[];
}
