import {
  addToBins,
  type Bins,
  coarsen,
  nativeBin,
  NO_BINS,
  upperBoundOf,
  ZERO_BIN,
} from '../../../protocol/model/bins.js';
import { MAX_POINT_BUCKETS, PointKind } from '../../../protocol/model/point.js';
import { PointAt } from '../../../workers/messages/points.js';
import type { Cells } from '../../../workers/store/kinds/cells.js';
import type { Staging } from '../staging.js';
import type { PointCursor } from './point-cursor.js';

/** Up to this many bounds, a walk over all of a series' buckets is quicker than a search for each of the point's. */
const MANY_BOUNDS = 64;

/** What a point adds to its series. One object serves point after point. */
export class Growth {
  value = 0;
  count = 0;
  /** A histogram's growth, by the point's own buckets. */
  private readonly counts = new Float64Array(MAX_POINT_BUCKETS + 1);
  /** An exponential histogram's. */
  private bins = NO_BINS;
  private scale = 0;
  /** The same as the series' totals. */
  private readonly totals = new Float64Array(MAX_POINT_BUCKETS + 2);

  constructor(private readonly point: PointCursor) {}

  setToNothing(): void {
    this.value = this.count = 0;
    this.counts.fill(0, 0, this.bucketCount);
    this.bins = NO_BINS;
  }

  setToWhole(): void {
    const { point, counts } = this;
    this.value = point.get(PointAt.Value);
    this.count = point.get(PointAt.Count);
    if (point.kind === PointKind.Exponential) [this.bins, this.scale] = [this.pointBins(), point.get(PointAt.Layout)];
    else for (let i = this.bucketCount - 1; i >= 0; i--) counts[i] = point.get(PointAt.Buckets + i);
  }

  /**
   * Takes the point less its stream's last one, whose layout and buckets are `length` floats from `at` on. Returns false
   * if the point is lower in any respect, but for a sum that negative observations may have lowered.
   */
  setToRise(value: number, count: number, floats: Float64Array, at: number, length: number): boolean {
    const { point } = this;
    this.value = point.get(PointAt.Value) - value;
    this.count = point.get(PointAt.Count) - count;
    if (point.kind === PointKind.Counter) return this.value >= 0;
    if (this.count < 0) return false;
    if (point.kind === PointKind.Summary) return this.value >= 0 || this.count > 0;
    if (point.kind === PointKind.Histogram) return this.subtractCounts(floats, at, length) && this.explainsSum();
    if (!this.subtractBins(floats, at, length)) return false;
    return this.value >= 0 || this.bins[0] <= ZERO_BIN;
  }

  /** Adds it to a series of the point's kind, whatever buckets that has. */
  addTo(slot: number, cells: Cells, staging: Staging): void {
    const { totals } = this;
    const { buckets: bounds, nativeSchema } = cells.shape;
    const isExponential = this.point.kind === PointKind.Exponential;
    totals[0] = this.value;
    totals[1] = this.count;
    if (bounds && bounds.length > MANY_BOUNDS) this.addEachBucket(slot, bounds, staging);
    else {
      if (bounds?.length && isExponential) this.spreadBins(bounds);
      else if (bounds?.length) this.spreadCounts(bounds);
      staging.grow(slot, totals);
    }
    if (nativeSchema === undefined) return;
    if (isExponential) staging.growBins(slot, this.bins, this.scale);
    else staging.growBins(slot, this.countsAsBins(nativeSchema), nativeSchema);
  }

  addCountTo(meterSlot: number, staging: Staging): void {
    this.totals[0] = this.count;
    staging.grow(meterSlot, this.totals);
  }

  /** It takes time by the point's buckets, which may be far fewer than the series'. */
  private addEachBucket(slot: number, bounds: readonly number[], staging: Staging): void {
    const { bins, counts } = this;
    const add = (bound: number, count: number): void => staging.growOne(slot, 1 + bucketOf(bound, bounds), count);
    staging.growOne(slot, 0, this.value);
    if (this.point.kind === PointKind.Exponential)
      for (let i = 0; i < bins.length; i += 2) add(upperBoundOf(bins[i], this.scale), bins[i + 1]);
    else for (let i = 0; i < this.bucketCount; i++) if (counts[i] > 0) add(this.boundOf(i), counts[i]);
  }

  /** Puts each of the point's buckets into `totals` at the next of the series' `bounds`. */
  private spreadCounts(bounds: readonly number[]): void {
    const { totals, counts, bucketCount } = this;
    const { numbers } = this.point;
    const boundsAt = this.point.get(PointAt.BoundsAt) | 0;
    let i = 0;
    for (let to = 0; to < bounds.length; to++) {
      let count = 0;
      while (i < bucketCount - 1 && numbers[boundsAt + i] <= bounds[to]) count += counts[i++];
      totals[1 + to] = count;
    }
    for (totals[1 + bounds.length] = 0; i < bucketCount; i++) totals[1 + bounds.length] += counts[i];
  }

  private spreadBins(bounds: readonly number[]): void {
    const { totals, bins } = this;
    totals.fill(0, 1, 2 + bounds.length);
    for (let i = 0, to = 0; i < bins.length; i += 2) {
      const bound = upperBoundOf(bins[i], this.scale);
      while (to < bounds.length && bounds[to] < bound) to++;
      totals[1 + to] += bins[i + 1];
    }
  }

  /** For a series with native buckets, each observation is taken to be its bucket's bound. */
  private countsAsBins(schema: number): Bins {
    const bins: number[] = [];
    for (let i = 0; i < this.bucketCount; i++) {
      const bound = Math.min(this.boundOf(i), Number.MAX_VALUE);
      if (this.counts[i] > 0) addToBins(bins, nativeBin(bound, 2 ** schema), this.counts[i]);
    }
    return bins;
  }

  private get bucketCount(): number {
    return this.point.kind === PointKind.Histogram ? (this.point.get(PointAt.BucketNumbers) | 0) - 1 : 0;
  }

  private boundOf(bucket: number): number {
    const { point } = this;
    return bucket < this.bucketCount - 1 ? point.numbers[(point.get(PointAt.BoundsAt) | 0) + bucket] : Infinity;
  }

  private pointBins(): Bins {
    const { numbers, at } = this.point;
    return listOf(numbers, at + PointAt.Buckets, at + PointAt.Layout + numbers[at + PointAt.BucketNumbers]);
  }

  private subtractCounts(floats: Float64Array, at: number, length: number): boolean {
    const { point, counts } = this;
    if (floats[at] !== point.get(PointAt.Layout) || length !== this.bucketCount + 1) return this.guessBuckets();
    const { numbers } = point;
    for (let i = 0, from = point.at + PointAt.Buckets; i < length - 1; i++) {
      if ((counts[i] = numbers[from + i] - floats[at + 1 + i]) < 0) return false;
    }
    return true;
  }

  /** A histogram's sum can fall only if a bucket that takes negative values has grown. */
  private explainsSum(): boolean {
    if (this.value >= 0) return true;
    const first = this.counts.subarray(0, this.bucketCount).findIndex((count) => count > 0);
    return first === 0 || (first > 0 && this.boundOf(first - 1) < 0);
  }

  private subtractBins(floats: Float64Array, at: number, length: number): boolean {
    const { point } = this;
    const scale = point.get(PointAt.Layout);
    const lastScale = floats[at];
    this.scale = Math.min(scale, lastScale);
    const from = point.at + PointAt.Layout;
    const now = binsAt(point.numbers, from, point.get(PointAt.BucketNumbers), scale - this.scale);
    const last = binsAt(floats, at, length, lastScale - this.scale);
    const bins: number[] = [];
    let j = 0;
    for (let i = 0; i < now.length; i += 2) {
      const rise = now[i + 1] - (j < last.length && last[j] === now[i] ? last[(j += 2) - 1] : 0);
      if (rise < 0) return false;
      if (rise > 0) bins.push(now[i], rise);
    }
    this.bins = bins;
    return j === last.length;
  }

  /**
   * The bounds have changed, which means a restart unless the start says otherwise. Then only count and sum are known,
   * and the new observations are taken to be the highest.
   */
  private guessBuckets(): boolean {
    const { point, counts } = this;
    for (let i = this.bucketCount - 1, left = this.count; i >= 0; left -= counts[i--])
      counts[i] = Math.min(left, point.get(PointAt.Buckets + i));
    return point.hasKnownStart;
  }
}

/** How many of `bounds` are below the value. */
function bucketOf(value: number, bounds: readonly number[]): number {
  let low = 0;
  for (let high = bounds.length; low < high;) {
    const middle = (low + high) >> 1;
    if (bounds[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The bins that follow a scale at `at`, merged down by `steps`. Without a step, no copy is made. */
function binsAt(floats: Float64Array, at: number, length: number, steps: number): Float64Array {
  if (steps === 0) return floats.subarray(at + 1, at + length);
  return Float64Array.from(coarsen(listOf(floats, at + 1, at + length), steps));
}

function listOf(floats: Float64Array, start: number, end: number): number[] {
  const list: number[] = [];
  for (let at = start; at < end; at++) list.push(floats[at]);
  return list;
}
