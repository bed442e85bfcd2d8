/*
 * Sparse buckets on a logarithmic scale, for summaries' sketches and for native histograms. A bin is a whole number
 * that rises with the values in it: ZERO for zero, and ZERO ± (index + BIAS) for the bucket of that index and sign.
 * The journal stores the bins of native histograms, so these numbers must stay.
 */
import type { NativeBucket, NativeBuckets } from './row.js';

const enum Bin {
  Zero = 400_000,
  Bias = 40_000,
}

/** Bins and their weights in turn, rising by bin. */
export type Bins = readonly number[];

export const NO_BINS: Bins = [];

/** Each bucket of a sketch ends this many times higher than it starts, so its middle is within 1% of all in it. */
const GROWTH = 1.0099 / 0.9901;
const BUCKETS_PER_LOG = 1 / Math.log(GROWTH);
const NATIVE_ZERO_THRESHOLD = 2 ** -128;
const MIN_NATIVE_SCHEMA = -4;

const float = new Float64Array(1);
const floatWords = new Int32Array(float.buffer);
/** The logarithms of 1 to 2 in 256 steps. */
const LOGS = Float64Array.from({ length: 257 }, (_, step) => Math.log(1 + step / 256));

/** Within 0.000003 of `Math.log`, and faster, because that is a call out of the compiled code. */
function roughLog(value: number): number {
  float[0] = value;
  const high = floatWords[1];
  if (high < 1 << 20) return Math.log(value);
  const step = (high >> 12) & 255;
  return ((high >> 20) - 1023) * Math.LN2 + LOGS[step] + (LOGS[step + 1] - LOGS[step]) * ((high & 4095) / 4096);
}

export function sketchBin(value: number): number {
  if (value === 0) return Bin.Zero;
  const distance = (Math.ceil(roughLog(Math.abs(value)) * BUCKETS_PER_LOG) | 0) + Bin.Bias;
  return value > 0 ? Bin.Zero + distance : Bin.Zero - distance;
}

/** `bucketsPerDoubling` is 2 to the power of the schema. */
export function nativeBin(value: number, bucketsPerDoubling: number): number {
  const magnitude = Math.abs(value);
  if (magnitude <= NATIVE_ZERO_THRESHOLD) return Bin.Zero;
  const distance = (Math.ceil(Math.log2(magnitude) * bucketsPerDoubling) | 0) + Bin.Bias;
  return value > 0 ? Bin.Zero + distance : Bin.Zero - distance;
}

/** For each quantile, the least value that has at least that share of the weight at or below it. */
export function quantilesOf(bins: Bins, quantiles: readonly number[]): number[] {
  let total = 0;
  for (let i = 1; i < bins.length; i += 2) total += bins[i];
  return quantiles.map((quantile) => {
    if (total === 0) return NaN;
    const rank = quantile * total * (1 - 1e-12);
    let i = 0;
    for (let weight = bins[1]; weight < rank && i + 2 < bins.length; weight += bins[i + 1]) i += 2;
    const distance = bins[i] - Bin.Zero;
    const middle = Math.exp((Math.abs(distance) - Bin.Bias) / BUCKETS_PER_LOG + Math.log(2 / (GROWTH + 1)));
    return Math.sign(distance) * Math.min(middle, Number.MAX_VALUE);
  });
}

/** Rounds down, but forgives the rounding error by which a sum of fractions can fall short of a whole number. */
export function wholeCount(weight: number): number {
  return Math.floor(weight + 1e-6);
}

/** Halves the resolution until `maxBuckets` suffice. Buckets only ever fill, so the schema never rises again. */
export function nativeBucketsOf(bins: Bins, schema: number, maxBuckets: number): NativeBuckets {
  let [positive, negative]: NativeBucket[][] = [[], []];
  let zeroCount = 0;
  let count = 0;
  for (let i = 0; i < bins.length; i += 2) {
    const distance = bins[i] - Bin.Zero;
    const whole = wholeCount(bins[i + 1]);
    count += whole;
    if (distance === 0) zeroCount = whole;
    else (distance > 0 ? positive : negative).push([Math.abs(distance) - Bin.Bias, whole]);
  }
  negative.reverse();
  for (; maxBuckets > 0 && positive.length + negative.length > maxBuckets && schema > MIN_NATIVE_SCHEMA; schema--) {
    [positive, negative] = [halve(positive), halve(negative)];
  }
  return { schema, zeroThreshold: NATIVE_ZERO_THRESHOLD, zeroCount, positive, negative, count };
}

function halve(buckets: readonly NativeBucket[]): NativeBucket[] {
  const merged: [number, number][] = [];
  for (const [fine, count] of buckets) {
    const index = (fine + 1) >> 1;
    const last = merged.at(-1);
    if (last?.[0] === index) last[1] += count;
    else merged.push([index, count]);
  }
  return merged;
}

/** Adds `weight` to one bin of a list, which stays in order. */
export function addToBins(bins: number[], bin: number, weight: number): void {
  let low = 0;
  for (let high = bins.length >> 1; low < high;) {
    const middle = (low + high) >> 1;
    if (bins[2 * middle] < bin) low = middle + 1;
    else high = middle;
  }
  if (bins[2 * low] === bin) bins[2 * low + 1] += weight;
  else bins.splice(2 * low, 0, bin, weight);
}

/** The sum of two lists. */
export function mergeBins(some: Bins, others: Bins): Bins {
  const merged: number[] = [];
  for (let i = 0, j = 0; i < some.length || j < others.length;) {
    const bin = Math.min(some[i] ?? Infinity, others[j] ?? Infinity);
    merged.push(bin, (some[i] === bin ? some[(i += 2) - 1] : 0) + (others[j] === bin ? others[(j += 2) - 1] : 0));
  }
  return merged;
}
