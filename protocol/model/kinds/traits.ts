import type { Refusal } from '../refusal.js';
import type { Label, Reading } from '../row.js';
import type { Shape, StatType } from '../shape.js';

/** The types that Prometheus knows. Every kind of metric is shown as one of them. */
export type PrometheusType = 'counter' | 'gauge' | 'summary' | 'histogram';

/** Names one of the numbers that a series shows, such as `_bucket{le="0.5"}`. */
export interface PointName {
  /** Follows the metric's name. */
  readonly suffix: string;
  /** Stands beside the series' own labels. */
  readonly label?: Label;
}

/** What a kind of metric means, apart from how it lies in shared memory, which workers/store/kinds says. */
export interface KindTraits {
  readonly statType: StatType;
  readonly shownAs: PrometheusType;
  /**
   * Whether values add up to a total. Only such a series is held at 0 until Prometheus has seen it, and only such
   * series can be summed into an overflow series.
   */
  readonly isCumulative: boolean;
  /** Whether two values may be replaced by their sum, which keeps a batch small. */
  readonly isSummable: boolean;
  /** Whether the journal has its series. Those of any other kind are gone after a restart. */
  readonly isStored: boolean;
  /** Whether a series keeps more beside its totals: bins for quantiles or native buckets, or a set's members. */
  readonly hasBins: boolean;
  /** A metric of this kind also claims its name with each of these endings. */
  readonly suffixes: readonly string[];
  /** Labels that its points need for themselves. */
  readonly reservedLabels: readonly string[];
  /** Values outside this range are refused, with the reason that `refuseValue` gives. */
  readonly minValue: number;
  readonly maxValue: number;
  refuseValue(value: number): Refusal;
  /** How many numbers a series stores in the journal. The first is its value, or the sum of its observations. */
  totals(shape: Shape): number;
  /** The numbers that a series shows. The two lists have the same order. */
  pointNames(shape: Shape): readonly PointName[];
  pointValues(reading: Reading): readonly number[];
  /** Words for `meterd explain`: what the series is, and what a value does to it. */
  describe(shape: Shape): string;
  verb(isRelative: boolean): string;
}
