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
  Records,
}

/** A whole number from 0 to below 2^52 is the varint of twice its value. Any other is this byte and a Float64. */
export const FLOAT_MARK = 1;

export interface StoredProducer {
  readonly generation: number;
  readonly sequence: number;
  /** When it last joined or sent, on the journal's clock. It is stored so that a restart does not reset its age. */
  readonly seenAtMs: number;
}
