// Reads the two protobuf formats with a library, so that the tests share no code with what writes them.
import protobuf from 'protobufjs';

const { root } = protobuf.parse(`
  syntax = "proto2";
  message Label { optional string name = 1; optional string value = 2; }
  message Span { optional sint32 offset = 1; optional uint32 length = 2; }

  message Time { optional int64 seconds = 1; optional int32 nanos = 2; }
  message Value { optional double value = 1; optional Time created = 3; }
  message Quantile { optional double rank = 1; optional double value = 2; }
  message Bucket { optional uint64 count = 1; optional double bound = 2; }
  message Summary {
    optional uint64 count = 1; optional double sum = 2; repeated Quantile quantiles = 3; optional Time created = 4;
  }
  message Histogram {
    optional uint64 count = 1; optional double sum = 2; repeated Bucket buckets = 3; optional Time created = 15;
    optional sint32 schema = 5; optional double zeroThreshold = 6; optional uint64 zeroCount = 7;
    repeated Span negativeSpans = 9; repeated sint64 negativeDeltas = 10;
    repeated Span positiveSpans = 12; repeated sint64 positiveDeltas = 13;
  }
  message Metric {
    repeated Label labels = 1;
    optional Value gauge = 2; optional Value counter = 3; optional Summary summary = 4; optional Histogram histogram = 7;
  }
  message Family { optional string name = 1; optional string help = 2; optional int32 type = 3; repeated Metric metrics = 4; }

  // Doubles are read as their bits here, to tell a stale marker from any other NaN.
  message Sample { optional fixed64 bits = 1; optional int64 timeMs = 2; }
  message NativeSample {
    optional uint64 count = 1; optional fixed64 bits = 3; optional int64 timeMs = 15;
    optional sint32 schema = 4; optional double zeroThreshold = 5; optional uint64 zeroCount = 6;
    repeated Span negativeSpans = 8; repeated sint64 negativeDeltas = 9;
    repeated Span positiveSpans = 11; repeated sint64 positiveDeltas = 12;
  }
  message Series { repeated Label labels = 1; repeated Sample samples = 2; repeated NativeSample histograms = 4; }
  message WriteRequest { repeated Series series = 1; }
`);
const [Family, NativeSample, WriteRequest] = ['Family', 'NativeSample', 'WriteRequest'].map((n) => root.lookupType(n));

/** The families of a scrape in the delimited format. */
export function parseFamilies(bytes) {
  const reader = protobuf.Reader.create(bytes);
  const families = [];
  while (reader.pos < reader.len) families.push(Family.toObject(Family.decodeDelimited(reader), { longs: Number }));
  return families;
}

/**
 * An uncompressed write request as `{ key, value, timeMs, native? }` for each sample. `key` is `name{a="b"}` with the
 * labels in the order sent; `value` is 'stale' for a stale marker, and the sum for a native histogram.
 */
export function parseWriteRequest(bytes) {
  return WriteRequest.decode(bytes).series.flatMap(({ labels, samples, histograms }) => {
    if (labels.some(({ name }, i) => i > 0 && labels[i - 1].name >= name)) throw new Error('labels out of order');
    const others = labels.filter(({ name }) => name !== '__name__').map(({ name, value }) => `${name}="${value}"`);
    const key = `${labels.find(({ name }) => name === '__name__').value}{${others}}`;
    const read = ({ bits, timeMs }) => ({ key, value: doubleOf(bits), timeMs: Number(timeMs) });
    const readNative = (sample) => ({ ...read(sample), native: NativeSample.toObject(sample, { longs: Number }) });
    return [...samples.map(read), ...histograms.map(readNative)];
  });
}

/** The `[index, count]` pairs that spans and deltas stand for. */
export function bucketsOf(spans = [], deltas = []) {
  const buckets = [];
  let [index, count] = [0, 0];
  for (const { offset, length } of spans) {
    index += offset;
    for (let i = 0; i < length; i++) buckets.push([index++, (count += deltas[buckets.length])]);
  }
  if (buckets.length !== deltas.length) throw new Error('the spans do not cover the deltas');
  return buckets;
}

function doubleOf({ low, high }) {
  if (high === 0x7ff00000 && low === 2) return 'stale';
  return new Float64Array(Int32Array.of(low, high).buffer)[0];
}
