/** Resources, scopes, metrics, spans and points of one request, together. */
export const MAX_ITEMS = 250_000;
/** Attributes of one resource, scope, span, event or point. An SDK sends 128 at most, unless it is told otherwise. */
export const MAX_ATTRIBUTES = 4096;
/** Values in the attributes of one such thing, with all that is nested in them. A span's events count toward it. */
export const MAX_VALUES = 65_536;
/** Lists and maps within each other, in one attribute. */
export const MAX_VALUE_DEPTH = 16;
/** Objects and lists within each other, in JSON. A map in an attribute takes four levels. */
export const MAX_JSON_NESTING = 100;
/** A metric's name and its unit together. OpenTelemetry's own API allows 255 and 63 characters. */
export const MAX_NAME_BYTES = 1024;
/** After this much of a request, a worker reads its other sockets. */
export const SLICE_BYTES = 64 * 1024;

/** Thrown for a request of which nothing may count. Its message never quotes the request. */
export class BadMessage extends Error {
  constructor(
    message: string,
    readonly code: 'bad_request' | 'too_large' = 'bad_request',
  ) {
    super(message);
  }
}

export const TOO_MANY_NUMBERS = new BadMessage(
  'the request has too many points and buckets: send smaller batches',
  'too_large',
);

export function tooMany(limit: number, what: string): BadMessage {
  return new BadMessage(`there may be ${limit} ${what} at most`, 'too_large');
}
