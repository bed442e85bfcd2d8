/** The first byte of each entry in a frame. docs/journal-format.md says what follows. */
export const enum Entry {
  String = 1,
  Metric,
  Series,
  Shape,
  Totals,
  Removal,
  Producer,
  ProducerLeft,
}

/** A number that is whole and not negative is the varint of its double. Any other is this byte and a Float64. */
export const FLOAT_MARK = 1;

export interface StoredProducer {
  readonly generation: number;
  readonly sequence: number;
  /** On the journal's clock. Without it, a daemon that restarts every week would never forget a producer. */
  readonly seenAtMs: number;
}
