/** The fields that may hold one thing. The first that a line has is taken. */
export type FieldNames = readonly string[];

/** What a format can take from a line, by the keys of the formats file. */
export const FORMAT_KEYS = ['api', 'route', 'path', 'method', 'status', 'error', 'trace_id', 'message'] as const;
export type FormatKey = (typeof FORMAT_KEYS)[number];

/** Says where a log keeps the parts of a request. It is plain data, so that it can be posted to a worker. */
export interface FormatSpec {
  readonly name: string;
  readonly parser: 'json' | 'logfmt' | 'combined' | 'traefik' | { readonly regex: string };
  readonly fields: Readonly<Partial<Record<FormatKey, FieldNames>>>;
  readonly labels: readonly (readonly [label: string, fields: FieldNames])[];
  readonly duration?: { readonly fields: FieldNames; readonly unitsPerSecond: number };
}

/** Gives the value of one line's field, or undefined if the line has none of that name. */
export type LineFields = (name: string) => unknown;

/** The user's formats, and the numbers under which the daemon counts each format's lines. */
export interface LogFormats {
  readonly own: readonly FormatSpec[];
  /** Every format that the daemon has had since its start, the built-in ones first. A format's number is its index. */
  readonly names: readonly string[];
}

/** The most names that `LogFormats` may hold. */
export const MAX_LOG_FORMATS = 256;
