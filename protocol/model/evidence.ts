// What an event may tell besides its meter, and how much of that is kept.

/** The name of an exemplar's one label. */
export const TRACE_ID_LABEL = 'trace_id';
/** Prometheus takes 128 characters for the name and the value of an exemplar's label together. */
const MAX_TRACE_ID_CHARS = 128 - TRACE_ID_LABEL.length;
export const MAX_MESSAGE_BYTES = 256;
/** So much of a message is looked at, since leaving out its queries makes room for more of the rest. */
export const READ_MESSAGE_CHARS = 2048;

const QUERY = /\?[\w%&=$[][^\s"]*/g;
const URL_CREDENTIALS = /:\/\/[^\s/]+@/g;

/** As the sender wrote them, so either may be of any type or size. */
export interface EventDetails {
  readonly traceId?: unknown;
  readonly message?: unknown;
}

/** One event that leads from a series to a trace. */
export interface Exemplar {
  readonly traceId: string;
  /** What the event added to the series. */
  readonly value: number;
  readonly timeMs: number;
}

/** Returns empty text for what is no id. One that is too long is not cut, since a part of it would lead nowhere. */
export function keptTraceId(value: unknown): string {
  const id = typeof value === 'string' ? value.trim() : Number.isSafeInteger(value) ? String(value) : '';
  // Tracers write zeros where there is no trace.
  return id.length <= MAX_TRACE_ID_CHARS && id.isWellFormed() && !/^0+$|\p{Cc}/u.test(id) ? id : '';
}

/** The start of a message, without the queries and credentials of its URLs. It is empty unless the value is text or a number. */
export function keptMessage(value: unknown): string {
  if (typeof value !== 'string') return typeof value === 'number' ? String(value) : '';
  const text = value.trim().slice(0, READ_MESSAGE_CHARS).replace(QUERY, '?…').replace(URL_CREDENTIALS, '://…@');
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(MAX_MESSAGE_BYTES));
  return text.slice(0, read).toWellFormed();
}
