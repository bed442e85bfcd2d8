import { addToBins, binOfIndex, MAX_NATIVE_SCHEMA, nativeBin, ZERO_BIN } from '../../protocol/model/bins.js';
import { countWithoutBucket, hasCount, type Point, PointKind } from '../../protocol/model/point.js';
import { Refusal } from '../../protocol/model/refusal.js';

/** The points of a batch go to the coordinator as a list of numbers. Each has these, and then its buckets. */
export const enum PointAt {
  /** How many numbers the point takes, with all that follows it. */
  Length,
  Kind,
  IsDelta,
  /** As `seriesOf` packs them, or 0: the point's series, and a meter that gets the growth of its count. */
  Series,
  Meter,
  Tag,
  Tally,
  StreamHigh,
  StreamLow,
  ResourceHigh,
  ResourceLow,
  StartHigh,
  StartLow,
  TimeHigh,
  TimeLow,
  Value,
  Count,
  /** Where a histogram's bounds stand in the list. Neighbours with the same bounds share them. */
  BoundsAt,
  /** How many numbers there are from `Layout` on, without the bounds. It is 0 for a point without buckets. */
  BucketNumbers,
  /** What the buckets mean: a hash of a histogram's bounds, or an exponential histogram's scale. */
  Layout,
  /** A histogram's counts, or an exponential histogram's `Bins`. They add up to `Count`. */
  Buckets,
}

/** About 200,000 points without buckets. */
export const MAX_POINT_NUMBERS = 2 ** 22;
/** 512 histograms fit, and the C library still serves this much from its heap, without fresh pages. */
const FIRST_NUMBERS = 24_576;

export const NO_ROOM_FOR_STREAM = new Refusal('series_limit', 'no room for another stream: see --limits.max-memory');

/** Whether `test` holds for each series that the points name, meters too. */
export function everySeries(points: Float64Array, test: (series: number) => boolean): boolean {
  for (let at = 0; at < points.length; at += points[at + PointAt.Length] | 0) {
    for (let field = at + PointAt.Series; field <= at + PointAt.Meter; field++)
      if (points[field] !== 0 && !test(points[field])) return false;
  }
  return true;
}

/** Packs the points of one batch. */
export class PointList {
  private numbers = new Float64Array(FIRST_NUMBERS);
  private length = 0;
  private boundsAt = 0;
  private boundCount = -1;
  private boundsHash = 0;

  get packed(): Float64Array {
    return this.numbers.slice(0, this.length);
  }

  /** `point` must have passed `checkPoint`. Returns false if the list is full. */
  push(point: Point, series: number, meter: number, tag: number): boolean {
    const { kind } = point;
    const hasBuckets = kind === PointKind.Histogram || kind === PointKind.Exponential;
    if (!this.reserve(PointAt.Buckets + (hasBuckets ? 4 + 2 * (point.countCount + point.boundCount) : 0))) return false;
    const { numbers, length: at } = this;
    numbers[at + PointAt.Kind] = kind;
    numbers[at + PointAt.IsDelta] = +point.isDelta;
    numbers[at + PointAt.Series] = series;
    numbers[at + PointAt.Meter] = meter;
    numbers[at + PointAt.Tag] = tag;
    numbers[at + PointAt.Tally] = point.tally;
    numbers[at + PointAt.StreamHigh] = point.streamHigh | 0;
    numbers[at + PointAt.StreamLow] = point.streamLow | 0;
    numbers[at + PointAt.ResourceHigh] = point.resourceHigh | 0;
    numbers[at + PointAt.ResourceLow] = point.resourceLow | 0;
    numbers[at + PointAt.StartHigh] = point.startHigh;
    numbers[at + PointAt.StartLow] = point.startLow;
    numbers[at + PointAt.TimeHigh] = point.timeHigh;
    numbers[at + PointAt.TimeLow] = point.timeLow;
    numbers[at + PointAt.Value] = point.value;
    numbers[at + PointAt.Count] = hasCount(kind) ? point.count : 0;
    if (kind === PointKind.Histogram) this.length = this.packHistogram(point, at);
    else if (kind === PointKind.Exponential) this.length = this.packExponential(point, at);
    else this.length = at + PointAt.Layout;
    numbers[at + PointAt.Length] = this.length - at;
    return true;
  }

  /** Returns where the point ends. */
  private packHistogram(point: Point, at: number): number {
    const { numbers } = this;
    const { counts, countCount, boundCount } = point;
    let end = at + PointAt.Buckets + boundCount + 1;
    for (let i = 0; i < countCount; i++) numbers[at + PointAt.Buckets + i] = counts[i];
    numbers[end - 1] += countWithoutBucket(point);
    if (!this.hasBoundsOf(point)) {
      numbers.set(point.bounds.subarray(0, boundCount), end);
      const words = new Int32Array(numbers.buffer, 8 * end, 2 * boundCount);
      this.boundsHash = words.reduce((hash, word) => Math.imul(hash ^ (hash >>> 15) ^ word, 0x2c1b3c6d), 1) >>> 1;
      [this.boundsAt, this.boundCount] = [end, boundCount];
      end += boundCount;
    }
    numbers[at + PointAt.BoundsAt] = this.boundsAt;
    numbers[at + PointAt.BucketNumbers] = boundCount + 2;
    numbers[at + PointAt.Layout] = this.boundsHash;
    return end;
  }

  private hasBoundsOf({ bounds, boundCount }: Point): boolean {
    const { numbers, boundsAt } = this;
    if (boundCount !== this.boundCount) return false;
    for (let i = 0; i < boundCount; i++) if (numbers[boundsAt + i] !== bounds[i]) return false;
    return true;
  }

  /** Returns where the point ends. */
  private packExponential(point: Point, at: number): number {
    const { numbers } = this;
    const { counts, countCount, positiveCount, positiveOffset, negativeOffset, zeroCount } = point;
    // SDKs give the scale 0 to a point that is empty or has only zeros. That must not coarsen its series for good.
    const scale = point.count > zeroCount ? Math.min(point.scale, MAX_NATIVE_SCHEMA) : MAX_NATIVE_SCHEMA;
    const merged = 2 ** (point.scale - scale);
    const bins: number[] = [];
    // OpenTelemetry numbers a bucket by its lower bound, and Prometheus by its upper one.
    const add = (index: number, sign: number, count: number): void => {
      if (count > 0) addToBins(bins, binOfIndex(Math.floor(index / merged) + 1, sign, scale), count);
    };
    for (let i = countCount - 1; i >= positiveCount; i--) add(negativeOffset + i - positiveCount, -1, counts[i]);
    if (zeroCount > 0) addToBins(bins, ZERO_BIN, zeroCount);
    for (let i = 0; i < positiveCount; i++) add(positiveOffset + i, 1, counts[i]);
    const unplaced = countWithoutBucket(point);
    if (unplaced > 0) addToBins(bins, nativeBin(Number.MAX_VALUE, 2 ** scale), unplaced);
    numbers.set(bins, at + PointAt.Buckets);
    numbers[at + PointAt.BucketNumbers] = bins.length + 1;
    numbers[at + PointAt.Layout] = scale;
    return at + PointAt.Buckets + bins.length;
  }

  /** Room that was never written holds zeros, which `push` relies on. */
  private reserve(count: number): boolean {
    const wanted = this.length + count;
    if (wanted <= this.numbers.length) return true;
    if (wanted > MAX_POINT_NUMBERS) return false;
    const grown = new Float64Array(Math.min(Math.max(4 * this.numbers.length, wanted), MAX_POINT_NUMBERS));
    grown.set(this.numbers);
    this.numbers = grown;
    return true;
  }
}
