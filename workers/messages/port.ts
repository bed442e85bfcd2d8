// The messages between the main thread and a running worker.
import type { LineExcerpt } from '../../protocol/lines/excerpt.js';
import type { Reason } from '../../protocol/model/refusal.js';
import type { TransportName } from '../../protocol/model/transports.js';
import type { Signal } from '../../protocol/otlp/signal.js';
import type { CommitReply } from './commit.js';
import type { RequestBundle } from './request-bundle.js';
import type { SampledEvent } from './sampled-event.js';
import type { Access } from './task.js';

export interface RefusedLine extends LineExcerpt {
  readonly timeMs: number;
  readonly transport: TransportName;
  readonly sender: string | null;
  readonly reason: Reason;
  readonly message: string;
}

/** How many requests the spans or the histograms of one OTLP request have told of, where meters come from spans. */
export type ServedCounts = readonly (readonly [service: string, requests: number])[];

export type ToWorker =
  /** Each reply is for the ticket at the same index. */
  | { readonly type: 'replies'; readonly tickets: readonly number[]; readonly replies: readonly CommitReply[] }
  | { readonly type: 'access'; readonly access: Access }
  | { readonly type: 'ping' }
  | { readonly type: 'stop' };

export type FromWorker =
  /** `readBufferBytes` is the least that a datagram socket got, or infinite if the worker has none. */
  | { readonly type: 'ready'; readonly readBufferBytes: number }
  | { readonly type: 'pong' | 'access' }
  /** The requests have the tickets from `firstTicket` on. */
  | { readonly type: 'requests'; readonly firstTicket: number; readonly requests: RequestBundle }
  | { readonly type: 'served'; readonly signal: Signal; readonly counts: ServedCounts }
  | { readonly type: 'rejects'; readonly rejects: readonly RefusedLine[] }
  /** `missed` counts the failing meters whose events found no room in the worker's second. */
  | { readonly type: 'samples'; readonly events: readonly SampledEvent[]; readonly missed: number }
  /** An example of the lines that a log format skips. */
  | { readonly type: 'skipped'; readonly format: string; readonly line: string }
  | { readonly type: 'log'; readonly level: 'warn' | 'error'; readonly message: string; readonly fields: object };
