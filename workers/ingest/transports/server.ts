import type { Transport } from '../../../protocol/model/transports.js';
import type { Access, WorkerSettings } from '../../messages/task.js';
import type { Bound } from '../../net/handles.js';
import type { Libc } from '../../net/libc.js';
import type { Context } from '../context.js';
import type { CoordinatorLink } from '../coordinator-link.js';
import type { LogInput } from '../log-input.js';
import type { OtlpIntake } from '../otlp/intake.js';
import type { Relay } from './relay.js';

/** What serves the sockets of one transport in one worker. */
export interface TransportServer {
  /** `socket` is this worker's own duplicate, except that with `libc` a datagram socket is the main thread's. */
  listen(socket: Bound): Promise<void> | void;
  /** The least read buffer that the kernel granted, for datagram sockets. */
  readonly readBufferBytes?: number;
  /** Takes the credentials and certificates of a reload. */
  renew?(access: Access): void;

  // When the worker stops, it uses the members below in this order.
  /** A number that changes whenever a connection comes, sends or ends. */
  readonly activity?: number;
  stopAccepting?(): void;
  /** Whether a request still waits for its reply. */
  readonly isBusy?: boolean;
  /** Counts what has arrived, and lets go of the sockets and connections. */
  close(): Promise<void> | void;
}

/** The parts of a worker from which a transport takes what it needs. */
export interface ServerOptions {
  readonly transport: Transport;
  readonly context: Context;
  readonly settings: WorkerSettings;
  readonly access: Access;
  readonly link: CoordinatorLink;
  /** Loads the code for OTLP at its first call. */
  readonly otlp: () => Promise<OtlpIntake>;
  readonly relay: Relay | undefined;
  /** Set if the sockets carry a log. */
  readonly log?: LogInput;
  /** Absent on the plain path. */
  readonly libc: Libc | undefined;
}
