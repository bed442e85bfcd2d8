// All that passes between the main thread and a worker, besides the shared memory.
import type { MessagePort } from 'node:worker_threads';
import type { WebSecurity } from '../net/security.js';
import type { LineOptions } from '../../protocol/lines/interpreter.js';
import type { Reason } from '../../protocol/model/refusal.js';
import type { MappingConfig } from '../../protocol/mapping/config.js';
import type { SharedMemory } from '../store/layout.js';
import type { InetAddress } from '../net/socket-address.js';
import type { TRANSPORTS } from '../store/stats.js';

export type TransportName = (typeof TRANSPORTS)[number];

export interface Mapping {
  readonly config: MappingConfig;
  /** From 1; rises whenever the mapping changes. */
  readonly version: number;
}

export interface Access {
  readonly security: WebSecurity;
  readonly token: string;
}

export interface WorkerSettings {
  readonly lines: LineOptions;
  readonly isNative: boolean;
  /** Whether an acknowledgement means that the batch is on disk. */
  readonly isDurable: boolean;
  /** 0 leaves it to the kernel. */
  readonly readBufferBytes: number;
  readonly maxRequestBytes: number;
  readonly maxBytesInFlight: number;
  readonly maxConnections: number;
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
  /** The main thread's descriptors. A worker never closes them. */
  readonly sockets: readonly { readonly transport: TransportName; readonly fd: number }[];
}

export interface Origin {
  readonly id: string;
  readonly generation: number;
  readonly sequence: number;
}

export type CommitRequest =
  /** A refused batch is sent too: it may be a duplicate, and its slots must be given back. */
  | { readonly type: 'batch'; readonly changes: Float64Array; readonly isRefused: boolean; readonly origin?: Origin }
  | { readonly type: 'join'; readonly id: string; readonly token?: string; readonly description?: string }
  | { readonly type: 'describe'; readonly id: string; readonly generation: number; readonly description: string }
  | { readonly type: 'leave'; readonly id: string; readonly generation: number };

export interface CommitReply {
  readonly outcome:
    | 'done'
    | 'duplicate'
    | 'refused'
    /** A series of the batch was removed on its way: read the batch again. */
    | 'stale'
    | 'sequence_gap'
    | 'fenced'
    | 'unknown_producer'
    | 'too_many_producers'
    | 'journal_unavailable';
  readonly generation?: number;
  readonly expected?: number;
  readonly describe?: boolean;
  /** For a removal, which the web port asks for. */
  readonly removed?: number;
}

export interface RejectedLine {
  readonly timeMs: number;
  readonly transport: TransportName;
  readonly sender: string | null;
  readonly reason: Reason;
  readonly message: string;
  readonly line: string;
}

export type ToWorker =
  | { readonly type: 'verdicts'; readonly verdicts: readonly (readonly [ticket: number, verdict: CommitReply])[] }
  | { readonly type: 'access'; readonly access: Access }
  | { readonly type: 'ping' }
  | { readonly type: 'stop' };

export type FromWorker =
  | { readonly type: 'ready'; readonly readBufferBytes?: number }
  | { readonly type: 'pong' | 'access' }
  | { readonly type: 'request'; readonly ticket: number; readonly request: CommitRequest }
  | { readonly type: 'rejects'; readonly rejects: readonly RejectedLine[] }
  | { readonly type: 'log'; readonly level: 'warn' | 'error'; readonly message: string; readonly fields: object };
