/*
 * Sparse buckets on a logarithmic scale, for summaries' sketches and for native histograms. A bin is a whole number
 * that rises with the values in it: ZERO for zero, and ZERO ± (index + BIAS) for the bucket of that index and sign.
 * A native histogram may also hold bins that came at a lower schema than its own: each step down adds RANGE to them.
 * The journal stores the bins of native histograms, so these numbers must stay.
 */
import type { NativeBucket, NativeBuckets } from './row.js';

const enum Bin {
  Zero = 400_000,
  Bias = 40_000,
  Range = 800_000,
}

/** Bins and their weights in turn, rising by bin. */
export type Bins = readonly number[];

export const NO_BINS: Bins = [];

/** Each bucket of a sketch ends this many times higher than it starts, so its middle is within 1% of all in it. */
const GROWTH = 1.0099 / 0.9901;
const BUCKETS_PER_LOG = 1 / Math.log(GROWTH);
const NATIVE_ZERO_THRESHOLD = 2 ** -128;
export const MIN_NATIVE_SCHEMA = -4;
export const MAX_NATIVE_SCHEMA = 8;
export const ZERO_BIN: number = Bin.Zero;
export const MAX_BIN = Bin.Range * (1 + MAX_NATIVE_SCHEMA - MIN_NATIVE_SCHEMA);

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

/** The bin of a native bucket. One within the zero threshold or beyond the largest double goes to that end. */
export function binOfIndex(index: number, sign: number, schema: number): number {
  const perDoubling = 2 ** schema;
  if (index <= -128 * perDoubling) return Bin.Zero;
  return Bin.Zero + sign * (Math.min(index, 1024 * perDoubling) + Bin.Bias);
}

/** The highest value that a native bin holds. */
export function upperBoundOf(bin: number, schema: number): number {
  const distance = bin - Bin.Zero;
  const index = Math.abs(distance) - Bin.Bias - +(distance < 0);
  return Math.sign(distance) * 2 ** (index / 2 ** schema);
}

/** The same observations at a schema that is `steps` lower. */
export function coarsen(bins: Bins, steps: number): Bins {
  if (steps === 0) return bins;
  const merged: number[] = [];
  for (let i = 0; i < bins.length; i += 2) {
    const distance = bins[i] - Bin.Zero;
    const bin = Bin.Zero + Math.sign(distance) * (((Math.abs(distance) - Bin.Bias - 1) >> steps) + 1 + Bin.Bias);
    if (merged[merged.length - 2] === bin) merged[merged.length - 1] += bins[i + 1];
    else merged.push(bin, bins[i + 1]);
  }
  return merged;
}

/**
 * Bins of the schema `from`, as a histogram of the schema `own` adds them to those that it has `stored`. They are kept no
 * finer than it will ever show again, which bounds what it stores.
 */
export function toStoredBins(bins: Bins, from: number, own: number, stored: Bins, maxBuckets: number): Bins {
  const lowest = stepsOf(stored.at(-2));
  const isTooFine = maxBuckets > 0 && stepsOf(stored.at(-2 * (maxBuckets + 2)) ?? -1) === lowest;
  const schema = Math.max(Math.min(from, own - lowest - +isTooFine), MIN_NATIVE_SCHEMA);
  return coarsen(bins, from - schema).map((number, i) => (i % 2 === 0 ? number + (own - schema) * Bin.Range : number));
}

/** How many steps below its histogram's own schema a stored bin is. */
const stepsOf = (bin = 0): number => Math.floor(bin / Bin.Range);

/** Merges a histogram's stored bins down to the lowest schema among them, and says how many steps down that is. */
function atLowestSchema(stored: Bins): [bins: Bins, steps: number] {
  const lowest = stepsOf(stored.at(-2));
  if (lowest === 0) return [stored, 0];
  const bySteps = Array.from({ length: lowest + 1 }, (): number[] => []);
  for (let i = 0; i < stored.length; i += 2) bySteps[stepsOf(stored[i])].push(stored[i] % Bin.Range, stored[i + 1]);
  return [bySteps.map((bins, steps) => coarsen(bins, lowest - steps)).reduce(mergeBins), lowest];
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
export function nativeBucketsOf(stored: Bins, ownSchema: number, maxBuckets: number): NativeBuckets {
  const [bins, steps] = atLowestSchema(stored);
  let schema = ownSchema - steps;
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

/** The sum of two lists, which is one of them if the other is empty. */
export function mergeBins(some: Bins, others: Bins): Bins {
  if (some.length === 0 || others.length === 0) return some.length === 0 ? others : some;
  const merged: number[] = [];
  for (let i = 0, j = 0; i < some.length || j < others.length;) {
    const order = i === some.length ? 1 : j === others.length ? -1 : some[i] - others[j];
    const bin = order <= 0 ? some[i] : others[j];
    merged.push(bin, (order <= 0 ? some[(i += 2) - 1] : 0) + (order >= 0 ? others[(j += 2) - 1] : 0));
  }
  return merged;
}

/** The sum of many lists. They are merged in halves, so that a long one is not copied for each short one. */
export function mergeAllBins(lists: readonly Bins[]): Bins {
  if (lists.length <= 1) return lists[0] ?? NO_BINS;
  const half = lists.length >> 1;
  return mergeBins(mergeAllBins(lists.slice(0, half)), mergeAllBins(lists.slice(half)));
}
