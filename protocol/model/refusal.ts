export const REASONS = [
  'malformed',
  'bad_value',
  'bad_rate',
  'bad_encoding',
  'negative_counter',
  'missing_field',
  'unsupported_type',
  'mixed_tags',
  'reserved_name',
  'reserved_label',
  'conflict',
  'too_large',
  'series_limit',
] as const;

export type Reason = (typeof REASONS)[number];

/** How many of the latest refused lines are kept for people to read. */
export const MAX_REJECTS = 100;

/** A part of a text, in UTF-16 units. */
export interface TextRange {
  readonly start: number;
  readonly end: number;
}

/**
 * The part of a line that is to blame. It is whatever the code that refuses has at hand: a range of the line without its
 * padding, the key of a JSON event, a label's escaped name, or a word for a part. protocol/lines/fault.ts finds the place.
 */
export type Culprit =
  TextRange | { readonly key: string } | { readonly label: string } | 'name' | 'value' | 'syntax' | 'encoding' | 'end';

/** Why a line was not counted. It is returned, never thrown: bad lines can come as fast as good ones. */
export class Refusal {
  /** `message` never quotes the line, because readers who may not see lines may see messages. */
  constructor(
    readonly reason: Reason,
    readonly message: string,
    readonly culprit?: Culprit,
  ) {}
}
