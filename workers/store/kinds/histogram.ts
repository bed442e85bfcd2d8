import {
  addToBins,
  type Bins,
  nativeBin,
  nativeBucketsOf,
  toStoredBins,
  wholeCount,
} from '../../../protocol/model/bins.js';
import type { Observed } from '../../../protocol/model/row.js';
import type { Shape } from '../../../protocol/model/shape.js';
import { Need } from '../budget.js';
import type { Lanes } from '../lanes.js';
import { Cells } from './cells.js';

/** A sum, a count for each bucket, and a cell that leads to the pages of the native buckets. */
export class HistogramCells extends Cells {
  private readonly bounds: Float64Array;
  /** Native buckets for each doubling of the value, or 0 if there are none. */
  private readonly nativeScale: number;

  constructor(lanes: Lanes, shape: Shape) {
    super(lanes, shape);
    this.bounds = Float64Array.from(shape.buckets ?? []);
    this.nativeScale = shape.nativeSchema === undefined ? 0 : 2 ** shape.nativeSchema;
  }

  write(cell: number, values: Float64Array, count: number, weight: number): boolean {
    const { lanes, nativeScale } = this;
    for (let i = 0; i < count; i++) {
      if (nativeScale !== 0 && !lanes.native.add(cell + this.totals, nativeBin(values[i], nativeScale), weight)) {
        lanes.noteDroppedBin();
      }
      this.addTo(lanes.own, cell, values[i], weight);
    }
    return true;
  }

  addTo(totals: Float64Array, at: number, value: number, weight: number): void {
    const { bounds } = this;
    let bucket = 0;
    let end = bounds.length;
    while (end - bucket > 16) {
      const middle = (bucket + end) >> 1;
      if (value > bounds[middle]) bucket = middle + 1;
      else end = middle;
    }
    // Among few bounds, counting with no branch beats a search, since the values are hard to predict.
    for (let i = bucket; i < end; i++) bucket += +(value > bounds[i]);
    // The bucket comes last, so that a sweep that misses any part of an observation finds a change the next time.
    totals[at] += value * weight;
    totals[at + 1 + bucket] += weight;
  }

  override storedBins(cell: number): Bins | undefined {
    return this.nativeScale === 0 ? undefined : this.lanes.native.read(cell + this.totals);
  }

  override reserveBins(cell: number, bins: Bins, schema: number): Bins {
    const { nativeSchema, nativeMaxBuckets = 0 } = this.shape;
    const stored = toStoredBins(bins, schema, nativeSchema!, this.storedBins(cell)!, nativeMaxBuckets);
    const kept: number[] = [];
    for (let i = 0; i < stored.length; i += 2) {
      if (this.lanes.native.add(cell + this.totals, stored[i], 0)) kept.push(stored[i], stored[i + 1]);
      else this.lanes.noteDroppedBin();
    }
    return kept;
  }

  override restoreBins(cell: number, bins: Bins): void {
    for (let i = 0; i < bins.length; i += 2)
      this.lanes.native.add(cell + this.totals, bins[i], bins[i + 1], Need.Stored);
  }

  override clear(slot: number, cell: number): void {
    this.lanes.native.free(cell + this.totals);
    super.clear(slot, cell);
  }

  override addToStoredBins(bins: number[], cell: number, value: number, weight: number): void {
    const bin = nativeBin(value, this.nativeScale);
    // Adding 0 takes the bin's page now. So the journal never gets a weight for which memory then has no room.
    if (this.lanes.native.add(cell + this.totals, bin, 0)) addToBins(bins, bin, weight);
  }

  /** The count is the sum of the buckets, so the two always agree. */
  override observed(totals: Float64Array, cell: number, bins: Bins | undefined): Observed {
    const { buckets: bounds = [], nativeSchema, nativeMaxBuckets = 0 } = this.shape;
    let weight = 0;
    const buckets = bounds.map((_, i) => wholeCount((weight += totals[cell + 1 + i])));
    const count = wholeCount(weight + totals[cell + 1 + bounds.length]);
    if (!bins || nativeSchema === undefined) return { count, buckets, quantiles: [] };
    return { count, buckets, quantiles: [], native: nativeBucketsOf(bins, nativeSchema, nativeMaxBuckets) };
  }
}
