// The messages between the main thread and a running worker.
import type { Reason } from '../../protocol/model/refusal.js';
import type { TransportName } from '../../protocol/model/transports.js';
import type { CommitReply, CommitRequest } from './commit.js';
import type { Access } from './task.js';

export interface RefusedLine {
  readonly timeMs: number;
  readonly transport: TransportName;
  readonly sender: string | null;
  readonly reason: Reason;
  readonly message: string;
  readonly line: string;
}

export type ToWorker =
  | { readonly type: 'replies'; readonly replies: readonly (readonly [ticket: number, reply: CommitReply])[] }
  | { readonly type: 'access'; readonly access: Access }
  | { readonly type: 'ping' }
  | { readonly type: 'stop' };

export type FromWorker =
  /** `readBufferBytes` is the least that a datagram socket got, or infinite if the worker has none. */
  | { readonly type: 'ready'; readonly readBufferBytes: number }
  | { readonly type: 'pong' | 'access' }
  | { readonly type: 'request'; readonly ticket: number; readonly request: CommitRequest }
  | { readonly type: 'rejects'; readonly rejects: readonly RefusedLine[] }
  | { readonly type: 'log'; readonly level: 'warn' | 'error'; readonly message: string; readonly fields: object };
