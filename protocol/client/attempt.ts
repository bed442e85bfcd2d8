import { printable } from '../model/printable.js';
import type { LinkReply, NoReply } from './link.js';

export interface RefusedLine {
  /** From 1, in the batch. */
  readonly line: number;
  readonly reason: string;
  readonly message: string;
}

export interface Acknowledgement {
  readonly kind: 'counted';
  /** An earlier attempt was counted. Its reply, with the lines that it refused, is gone. */
  readonly isDuplicate: boolean;
  readonly accepted: number;
  readonly rejected: number;
  /** The first 20. */
  readonly rejects: readonly RefusedLine[];
  readonly wantsDescription: boolean;
}

export interface AttemptFailure {
  /**
   * Only `unknown` may have been counted.
   * - `later`: the daemon is away or busy.
   * - `crowded`: it has no room for another producer id.
   * - `stale`: it does not know the session as the session knows itself.
   * - `too_large`: a smaller batch may pass.
   * - `refused`: trying again will not help, as with wrong credentials.
   */
  readonly kind: 'unknown' | 'later' | 'crowded' | 'stale' | 'too_large' | 'refused';
  readonly code?: string;
  /** Fit to print. */
  readonly message: string;
  readonly retryAfterMs: number;
}

/** What one attempt shows. It says nothing of earlier attempts, unless it is an acknowledgement. */
export type AttemptResult = Acknowledgement | AttemptFailure;

const TLS_FAILURE = /^ERR_(SSL|TLS)_|CERT|^UNABLE_TO_/;
const STALE_CODES = ['fenced', 'unknown_producer', 'sequence_gap'];
const MAX_DETAIL_LENGTH = 300;

export function resultOf(answer: LinkReply | NoReply, url: string): AttemptResult {
  if (answer.status !== 200 || typeof answer.body.accepted !== 'number') return failureOf(answer, url);
  const { accepted, rejected, rejects, duplicate, describe } = answer.body;
  return {
    kind: 'counted',
    isDuplicate: duplicate === true,
    accepted,
    rejected: Number(rejected) || 0,
    rejects: (Array.isArray(rejects) ? (rejects as (Partial<RefusedLine> | null)[]) : []).map((reject) => ({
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
  // A 503 without a code is a proxy's, which may have passed the request on.
  if (status === 408 || status === 429 || (status === 503 && code !== undefined)) return 'later';
  return status >= 300 && status < 500 ? 'refused' : 'unknown';
}

function quote(text: unknown): string {
  return printable(String(text).slice(0, MAX_DETAIL_LENGTH));
}
