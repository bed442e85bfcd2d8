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

/** Why a line was not counted. It is returned, never thrown: bad lines can come as fast as good ones. */
export class Refusal {
  /** `message` never quotes the line, because readers who may not see lines may see messages. */
  constructor(
    readonly reason: Reason,
    readonly message: string,
  ) {}
}
