// Rows as the daemon hands them to the scrape formats and to remote write.

/** `labels` is an object. */
export function counterRow(name, labels, value, id = 1) {
  const sorted = Object.entries(labels).sort(([a], [b]) => (a < b ? -1 : 1));
  const shape = { kind: 'counter', help: `Help for ${name}.`, ttlMs: 0 };
  return { id, name, labels: sorted, shape, createdMs: 1_700_000_000_123, value };
}

export function gaugeRow(...args) {
  const row = counterRow(...args);
  return { ...row, shape: { ...row.shape, kind: 'gauge' } };
}

/** Three observations that add up to 6. */
export function summaryRow(name, labels, id) {
  const row = counterRow(name, labels, 6, id);
  const shape = { ...row.shape, kind: 'summary', quantiles: [0.5, 0.99] };
  return { ...row, shape, observed: { count: 3, buckets: [], quantiles: [2, NaN] } };
}

/** The observations 1, 2 and 3, under the bounds 1 and 2.5. `native` is given to the row as it is. */
export function histogramRow(name, labels, id, native) {
  const row = counterRow(name, labels, 6, id);
  const shape = { ...row.shape, kind: 'histogram', buckets: [1, 2.5], nativeSchema: native?.schema };
  return { ...row, shape, observed: { count: 3, buckets: [1, 2], quantiles: [], native } };
}

/** `positive` and `negative` map indexes to counts. */
export function nativeBuckets({ positive = {}, negative = {}, zeroCount = 0, schema = 0, zeroThreshold = 2 ** -128 }) {
  const listed = (counts) =>
    Object.entries(counts)
      .map(([index, count]) => [Number(index), count])
      .sort(([a], [b]) => a - b);
  const count = [...Object.values(positive), ...Object.values(negative)].reduce((a, b) => a + b, zeroCount);
  return { schema, zeroThreshold, zeroCount, positive: listed(positive), negative: listed(negative), count };
}
