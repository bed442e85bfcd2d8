// A data point of OpenTelemetry: many observations at once, often as a total since a start.
import { MAX_NATIVE_SCHEMA, MIN_NATIVE_SCHEMA } from './bins.js';
import { Refusal } from './refusal.js';
import { DEFAULT_HELP, type Shape } from './shape.js';

/** The journal stores these numbers, and the keys of streams depend on them. */
export const enum PointKind {
  Counter = 1,
  Histogram,
  Exponential,
  Summary,
  /** A sum that can fall. Its series is the sum over the streams that are live. */
  Level,
  /** Its series is the newest point. */
  Gauge,
}

export const MAX_POINT_BUCKETS = 4096;
/** The SDKs' own default. */
const NATIVE_MAX_BUCKETS = 160;
/** OpenTelemetry's counts have 64 bits. */
const MAX_COUNT = 2 ** 64;
/** No number of points can add sums of this size up to infinity. */
const MAX_SUM = 1e200;
const MAX_SCALE = 38;

/** A reader fills one such object for point after point. Fields that a kind does not use are ignored. */
export class Point {
  kind = PointKind.Counter;
  isDelta = false;
  /** The halves of a hash of resource, scope, name and attributes. It is stored, so it must never change. */
  streamHigh = 0;
  streamLow = 0;
  /** Likewise, of the resource alone. */
  resourceHigh = 0;
  resourceLow = 0;
  /** Unix nanoseconds, as unsigned halves, since a double would round them. 0 if absent. */
  startHigh = 0;
  startLow = 0;
  timeHigh = 0;
  timeLow = 0;
  /** The value, or the sum of the observations. */
  value = 0;
  count = 0;
  /** Unless it is 0, the commit's reply tells how much the counts of all points with this number have grown. */
  tally = 0;
  readonly bounds = new Float64Array(MAX_POINT_BUCKETS);
  boundCount = 0;
  /** By bucket, and not cumulative. An exponential histogram has its positive buckets first, then the negative ones. */
  readonly counts = new Float64Array(MAX_POINT_BUCKETS);
  countCount = 0;
  scale = 0;
  zeroCount = 0;
  positiveOffset = 0;
  positiveCount = 0;
  negativeOffset = 0;
}

export const hasCount = (kind: PointKind): boolean => kind >= PointKind.Histogram && kind <= PointKind.Summary;
export const isGaugeKind = (kind: PointKind): boolean => kind >= PointKind.Level;

/** The shape of a metric whose first point this is. */
export function shapeOfPoint(point: Point, help: string): Shape {
  const common = { help: help || DEFAULT_HELP, ttlMs: 0 };
  switch (point.kind) {
    case PointKind.Counter:
      return { kind: 'counter', ...common };
    case PointKind.Histogram: {
      const bounds = point.bounds.slice(0, point.boundCount).filter(Number.isFinite).sort();
      return { kind: 'histogram', ...common, buckets: [...new Set(bounds)] };
    }
    case PointKind.Exponential: {
      const native = { nativeSchema: MAX_NATIVE_SCHEMA, nativeMaxBuckets: NATIVE_MAX_BUCKETS };
      return { kind: 'histogram', ...common, buckets: [], ...native };
    }
    case PointKind.Summary:
      return { kind: 'summary', ...common, quantiles: [] };
    case PointKind.Level:
    case PointKind.Gauge:
      return { kind: 'gauge', ...common };
  }
}

const NEGATIVE = new Refusal('negative_counter', 'a monotonic sum cannot be negative');
const HUGE = new Refusal('bad_value', 'a count may be 2^64 at most, and a sum 1e200');
const UNORDERED = new Refusal('malformed', "a histogram's bounds must rise");
const UNEVEN = new Refusal('malformed', 'a histogram must have one bucket more than it has bounds');
const OVERFULL = new Refusal('malformed', "a histogram's buckets hold more than its count");
const BAD_SCALE = new Refusal('bad_value', `a histogram's scale must be from ${MIN_NATIVE_SCHEMA} to ${MAX_SCALE}`);

/** Why the point cannot be counted, if it cannot. A value that is not finite is no fault: such a point is skipped. */
export function checkPoint(point: Point): Refusal | undefined {
  const { kind, value, count } = point;
  if (kind === PointKind.Gauge || !Number.isFinite(value)) return undefined;
  if (kind === PointKind.Counter) return value < 0 ? NEGATIVE : value > MAX_COUNT ? HUGE : undefined;
  if (Math.abs(value) > MAX_SUM || (hasCount(kind) && !(count >= 0 && count <= MAX_COUNT))) return HUGE;
  if (kind === PointKind.Histogram) {
    const { bounds, boundCount, countCount } = point;
    if (countCount !== 0 && countCount !== boundCount + 1) return UNEVEN;
    for (let i = 0; i < boundCount; i++) if (!(bounds[i] > (i > 0 ? bounds[i - 1] : -Infinity))) return UNORDERED;
  } else if (kind === PointKind.Exponential) {
    if (point.scale < MIN_NATIVE_SCHEMA || point.scale > MAX_SCALE) return BAD_SCALE;
  } else return undefined;
  return countWithoutBucket(point) >= 0 ? undefined : OVERFULL;
}

/** How many of a histogram's observations are in none of its buckets. A sender may leave the buckets out. */
export function countWithoutBucket({ kind, count, counts, countCount, zeroCount }: Point): number {
  let inBuckets = kind === PointKind.Exponential ? zeroCount : 0;
  for (let i = 0; i < countCount; i++) inBuckets += counts[i];
  return count - inBuckets;
}
