const LEAST_MS = 0.01;
const GROWTH = 1.01;
/** This many buckets cover latencies of more than an hour. */
const BUCKETS = 2000;

/** This is a histogram of latencies. Each bucket's bound is 1% above that of the one before. */
export type Latencies = Float64Array;

export function noLatencies(): Latencies {
  return new Float64Array(BUCKETS);
}

export function addLatency(latencies: Latencies, latencyMs: number, count: number): void {
  const bucket = Math.round(Math.log(Math.max(latencyMs, LEAST_MS) / LEAST_MS) / Math.log(GROWTH));
  latencies[Math.min(bucket, BUCKETS - 1)] += count;
}

/** Returns a quantile of all the histograms together, or NaN if they are empty. */
export function quantileMs(parts: readonly Latencies[], fraction: number): number {
  const counts = noLatencies().map((_, bucket) => parts.reduce((sum, part) => sum + part[bucket], 0));
  const rank = fraction * counts.reduce((sum, count) => sum + count);
  let seen = 0;
  for (const [bucket, count] of counts.entries()) {
    seen += count;
    if (count > 0 && seen >= rank) return LEAST_MS * GROWTH ** bucket;
  }
  return NaN;
}
