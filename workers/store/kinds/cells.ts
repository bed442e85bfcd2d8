import type { Bins } from '../../../protocol/model/bins.js';
import { KINDS } from '../../../protocol/model/kinds/index.js';
import type { KindTraits } from '../../../protocol/model/kinds/traits.js';
import type { Observed } from '../../../protocol/model/row.js';
import type { Shape } from '../../../protocol/model/shape.js';
import type { Lanes } from '../lanes.js';

/**
 * How series of one shape use their cells in the lanes. Each kind of metric has a subclass, and each thread makes one
 * object for each shape that it meets. A `cell` argument is the first cell of a series.
 */
export abstract class Cells {
  readonly kind: KindTraits;
  /** How many of the cells hold totals, which the journal stores. */
  readonly totals: number;

  constructor(
    protected readonly lanes: Lanes,
    readonly shape: Shape,
  ) {
    this.kind = KINDS[shape.kind];
    this.totals = this.kind.totals(shape);
  }

  /**
   * Applies the first `count` of `values` to this thread's lane. They come in an array because V8 would allocate a
   * lone fraction for the call. Returns false if the totals might not show that the series was written.
   */
  abstract write(
    cell: number,
    values: Float64Array,
    count: number,
    weight: number,
    isRelative: boolean,
    nowTick: number,
  ): boolean;

  /** Does to a copy of the totals, which starts at `at`, exactly the arithmetic that `write` does to the lane. */
  abstract addTo(totals: Float64Array, at: number, value: number, weight: number, isRelative: boolean): void;

  /** The bins that the journal stores beside the totals, merged over all lanes. Nothing if the shape stores none. */
  storedBins?(cell: number): Bins | undefined;

  /** Turns native bins of any schema into stored ones, and takes their memory. It leaves out those that find none. */
  reserveBins?(cell: number, bins: Bins, schema: number): Bins;

  /** Adds stored bins that are in the journal to this thread's lane, whatever the limits are. */
  restoreBins?(cell: number, bins: Bins): void;

  /** Moves a window on to `tick`. Returns the blocks that it no longer needs, for `freeBlock` after a grace period. */
  slide?(cell: number, tick: number): number[];

  freeBlock?(block: number): void;

  /** The value that the series shows in place of its first total, which must stay 0. Only for the coordinator. */
  windowValue?(cell: number): number;

  /** Leaves the cells as a new series needs them. Only for the coordinator, once no thread can use the series. */
  clear(slot: number, cell: number): void {
    this.lanes.clear(slot, cell, this.totals);
  }

  /** Adds to `bins` what `write` will add to the stored bins in the lane. */
  addToStoredBins?(bins: number[], cell: number, value: number, weight: number): void;

  /** What the series shows besides its first total, given its totals, which start at `cell`, and its stored bins. */
  observed?(totals: Float64Array, cell: number, bins: Bins | undefined): Observed;
}
