// The bodies of OTLP's replies.
import { AppendBuffer } from '../wire/append-buffer.js';
import { beginField, endField, textField, uintField } from '../wire/protobuf-fields.js';
import type { Signal } from './signal.js';

export type OtlpEncoding = 'protobuf' | 'json';

/** What was refused of a request that succeeded. */
export interface PartialSuccess {
  readonly rejected: number;
  readonly message: string;
}

const REJECTED_KEYS: Record<Signal, string> = { traces: 'rejectedSpans', metrics: 'rejectedDataPoints' };

/** An `ExportTraceServiceResponse` or an `ExportMetricsServiceResponse`. */
export function successBody(signal: Signal, encoding: OtlpEncoding, partial: PartialSuccess | undefined): Buffer {
  if (encoding === 'json') {
    const partialSuccess = partial && {
      [REJECTED_KEYS[signal]]: String(partial.rejected),
      errorMessage: partial.message,
    };
    return Buffer.from(JSON.stringify({ partialSuccess }));
  }
  if (!partial) return Buffer.alloc(0);
  const out = AppendBuffer.ofSize(256);
  const start = beginField(out, 1);
  uintField(out, 1, partial.rejected);
  textField(out, 2, partial.message);
  endField(out, start);
  return out.contents();
}

/** A `google.rpc.Status`. `code` is one of gRPC's. */
export function failureBody(encoding: OtlpEncoding, code: number, message: string): Buffer {
  if (encoding === 'json') return Buffer.from(JSON.stringify({ code, message }));
  const out = AppendBuffer.ofSize(256);
  uintField(out, 1, code);
  textField(out, 2, message);
  return out.contents();
}

/** gRPC's codes for HTTP's statuses. Those that a sender may retry become UNAVAILABLE, which it retries too. */
const GRPC_CODES: Record<number, number | undefined> = {
  400: 3,
  401: 16,
  403: 7,
  404: 12,
  405: 12,
  413: 8,
  415: 12,
  429: 14,
  503: 14,
};
const INTERNAL = 13;

export function grpcCodeOf(httpStatus: number): number {
  return GRPC_CODES[httpStatus] ?? INTERNAL;
}
