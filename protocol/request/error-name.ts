import { NO_ERROR } from '../model/names.js';
import type { ServedRequest } from './request.js';

/** By their numbers. */
const GRPC_STATUSES = [
  'OK',
  'CANCELLED',
  'UNKNOWN',
  'INVALID_ARGUMENT',
  'DEADLINE_EXCEEDED',
  'NOT_FOUND',
  'ALREADY_EXISTS',
  'PERMISSION_DENIED',
  'RESOURCE_EXHAUSTED',
  'FAILED_PRECONDITION',
  'ABORTED',
  'OUT_OF_RANGE',
  'UNIMPLEMENTED',
  'INTERNAL',
  'UNAVAILABLE',
  'DATA_LOSS',
  'UNAUTHENTICATED',
];
/** Libraries write a name as `NOT_FOUND`, `not_found` or `NotFound`, and some spell `CANCELED`. */
const GRPC_BY_LETTERS = new Map([
  ...GRPC_STATUSES.map((name) => [name.replaceAll('_', ''), name] as const),
  ['CANCELED', 'CANCELLED'],
]);

const NUMBER = /^[+-]?\d+(?:\.\d+)?$/;
/** A text with a blank in it, or a longer one, is a message. So is one with a `?`, which may start a query. */
const NAME = /^[^?\s\p{Cc}\p{Cs}]{1,200}$/u;
/** nginx logs this status when the client has closed the connection. */
const CLIENT_CLOSED = 499;

/** The value of a request's label `error`. */
export function errorOf(request: ServedRequest, minErrorStatus: number): string {
  const { status, grpcStatus } = request;
  const named = request.errorName?.trim() ?? '';
  const hasErrorText = named !== '' && !NUMBER.test(named);
  if (hasErrorText && isErrorName(named)) return named;
  if (request.isAborted || status === 0 || status === CLIENT_CLOSED) return 'ABORTED';
  const grpcName = grpcStatus === undefined || grpcStatus === '' ? 'OK' : grpcNameOf(grpcStatus);
  if (grpcName !== 'OK') return grpcName;
  if (status !== undefined && status >= minErrorStatus) return String(status);
  return request.isFailed || hasErrorText ? 'ERROR' : NO_ERROR;
}

/** Whether the text tells one kind of error from another. */
export function isErrorName(text: string): boolean {
  return text !== 'Error' && text !== '_OTHER' && NAME.test(text) && !NUMBER.test(text);
}

function grpcNameOf(status: number | string): string {
  if (typeof status === 'number' || NUMBER.test(status)) return GRPC_STATUSES[Number(status)] ?? 'UNKNOWN';
  return GRPC_BY_LETTERS.get(status.toUpperCase().replaceAll('_', '')) ?? 'UNKNOWN';
}
