import { printable } from '../model/printable.js';
import type { LinkReply, NoReply } from './link.js';

export interface LineRefusal {
  /** This is the line's number within the batch, counted from 1. */
  readonly line: number;
  readonly reason: string;
  readonly message: string;
}

export interface Acknowledgement {
  readonly kind: 'counted';
  /** If true, an earlier attempt was counted but its reply was lost, so the lines that it refused are unknown. */
  readonly isDuplicate: boolean;
  readonly accepted: number;
  readonly rejected: number;
  /** These lines of a log told of no request. */
  readonly skipped: number;
  /** A daemon lists only the first 20 lines that it refused. */
  readonly rejects: readonly LineRefusal[];
  readonly wantsDescription: boolean;
}

export interface AttemptFailure {
  /**
   * Only after `unknown` may the batch have been counted.
   * - `later`: the daemon is away or busy.
   * - `crowded`: the daemon has no room for another producer id.
   * - `stale`: the daemon has another generation or sequence number for the session, or has forgotten it.
   * - `too_large`: a smaller batch may pass.
   * - `refused`: trying again will not help, as with wrong credentials.
   */
  readonly kind: 'unknown' | 'later' | 'crowded' | 'stale' | 'too_large' | 'refused';
  readonly code?: string;
  /** The message is short and has no control characters, so it is safe to print. */
  readonly message: string;
  readonly retryAfterMs: number;
}

/** This is the result of one attempt to send a batch. A failure does not prove that earlier attempts failed too. */
export type AttemptResult = Acknowledgement | AttemptFailure;

const TLS_FAILURE = /^ERR_(SSL|TLS)_|CERT|^UNABLE_TO_/;
const STALE_CODES = ['fenced', 'unknown_producer', 'sequence_gap'];
const MAX_DETAIL_LENGTH = 300;

export function resultOf(answer: LinkReply | NoReply, url: string): AttemptResult {
  if (answer.status !== 200 || typeof answer.body.accepted !== 'number') return failureOf(answer, url);
  const { accepted, rejected, skipped, rejects, duplicate, describe } = answer.body;
  return {
    kind: 'counted',
    isDuplicate: duplicate === true,
    accepted,
    rejected: Number(rejected) || 0,
    skipped: Number(skipped) || 0,
    rejects: (Array.isArray(rejects) ? (rejects as (Partial<LineRefusal> | null)[]) : []).map((reject) => ({
      line: Number(reject?.line),
      reason: quote(reject?.reason),
      message: quote(reject?.message),
    })),
    wantsDescription: describe === true,
  };
}

export function failureOf(answer: LinkReply | NoReply, url: string): AttemptFailure {
  if (answer.status === undefined) {
    const kind = answer.mayHaveArrived ? 'unknown' : TLS_FAILURE.test(answer.code ?? '') ? 'refused' : 'later';
    return { kind, message: `${url}: ${quote(answer.message)}`, retryAfterMs: 0 };
  }
  const { status, body, retryAfterMs } = answer;
  const code = typeof body.code === 'string' ? quote(body.code) : undefined;
  const detail = body.detail ?? body.title ?? (status < 500 ? "is this a daemon's ingestion port?" : 'no reason given');
  const message = `${url} answered ${status}${code ? ` ${code}` : ''}: ${quote(detail)}`;
  return { kind: kindOf(status, code), code, message, retryAfterMs };
}

function kindOf(status: number, code: string | undefined): AttemptFailure['kind'] {
  if (status === 413) return 'too_large';
  if (code === 'too_many_producers') return 'crowded';
  if (code !== undefined && STALE_CODES.includes(code)) return 'stale';
  // A 503 without a code comes from a proxy, which may have passed the request on, so its result is unknown.
  if (status === 408 || status === 429 || (status === 503 && code !== undefined)) return 'later';
  return status >= 300 && status < 500 ? 'refused' : 'unknown';
}

function quote(text: unknown): string {
  return printable(String(text).slice(0, MAX_DETAIL_LENGTH));
}
