import type { Exemplar } from './evidence.js';
import type { Shape } from './shape.js';

export type Label = readonly [name: string, value: string];

/** One series as it is shown, in no particular format. */
export interface Row {
  /** Rises with each new series, and is never used again while the daemon runs. 0 for the daemon's own metrics. */
  readonly id: number;
  readonly name: string;
  /** Sorted by name; no value is empty. */
  readonly labels: readonly Label[];
  readonly shape: Shape;
  /** Unix time at which the series first appeared; a restart keeps it. */
  readonly createdMs: number;
  /** A counter's or a gauge's value; the sum of a summary or a histogram. */
  readonly value: number;
  /** Present for summaries and histograms. */
  readonly observed?: Observed;
  /** Only a counter may have one. */
  readonly exemplar?: Exemplar;
}

/** The numbers of a row. */
export type Reading = Pick<Row, 'shape' | 'value' | 'observed'>;

/** Every count is a whole number. */
export interface Observed {
  readonly count: number;
  /** Cumulative, one for each of `shape.buckets`. The `+Inf` bucket is `count`. */
  readonly buckets: readonly number[];
  /** One for each of `shape.quantiles`; NaN while the window is empty. */
  readonly quantiles: readonly number[];
  readonly native?: NativeBuckets;
}

/** Bucket `index` holds magnitudes above `base^(index-1)` up to `base^index`, where base is `2^(2^-schema)`. */
export type NativeBucket = readonly [index: number, count: number];

export interface NativeBuckets {
  readonly schema: number;
  readonly zeroThreshold: number;
  readonly zeroCount: number;
  /** Rising by index, and not cumulative. */
  readonly positive: readonly NativeBucket[];
  readonly negative: readonly NativeBucket[];
  /** The sum of all the above. It can differ from `Observed.count` by observations that are under way. */
  readonly count: number;
}

/** The same series before its first event. */
export function zeroed<Some extends Reading>(row: Some): Some {
  const { observed } = row;
  if (!observed) return { ...row, value: 0 };
  return {
    ...row,
    value: 0,
    observed: {
      count: 0,
      buckets: observed.buckets.map(() => 0),
      quantiles: observed.quantiles.map(() => NaN),
      native: observed.native && emptied(observed.native),
    },
  };
}

/** The same schema, with nothing observed. */
export function emptied(native: NativeBuckets): NativeBuckets {
  return { ...native, zeroCount: 0, positive: [], negative: [], count: 0 };
}
