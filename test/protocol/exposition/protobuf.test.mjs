import { deepStrictEqual } from 'node:assert';
import fc from 'fast-check';
import t from 'tap';
import { AppendBuffer } from '../../../protocol/wire/append-buffer.ts';
import { ProtobufWriter } from '../../../protocol/exposition/protobuf.ts';
import { zeroed } from '../../../protocol/model/row.ts';
import { bucketsOf, parseFamilies } from '../../support/protobuf.mjs';
import { counterRow, gaugeRow, histogramRow, nativeBuckets, summaryRow } from '../../support/rows.mjs';

const created = { seconds: 1_700_000_000, nanos: 123_000_000 };

/** Empties the buffer after each row, as a streaming reply does. */
function familiesOf(rows) {
  const out = AppendBuffer.ofSize(1);
  const writer = new ProtobufWriter(out);
  const chunks = rows.map((row) => {
    writer.add(row);
    const chunk = Buffer.from(out.contents());
    out.length = 0;
    return chunk;
  });
  writer.finish();
  return parseFamilies(Buffer.concat([...chunks, out.contents()]));
}

const histogramOf = (row) => familiesOf([row])[0].metrics[0].histogram;

t.test('each kind has its type, its values and its time of creation', async (t) => {
  const rows = [counterRow('c', { a: '1' }, 2), counterRow('c', {}, 0), gaugeRow('g', {}, -1.5)];
  const families = familiesOf([...rows, summaryRow('s', {}), histogramRow('h', {})]);
  t.strictSame(
    families.map(({ name, help, type }) => `${name} ${type} ${help}`),
    ['c 0 Help for c.', 'g 1 Help for g.', 's 2 Help for s.', 'h 4 Help for h.'],
  );
  const quantiles = [
    { rank: 0.5, value: 2 },
    { rank: 0.99, value: NaN },
  ];
  const buckets = [
    { count: 1, bound: 1 },
    { count: 2, bound: 2.5 },
  ];
  t.strictSame(
    families.flatMap(({ metrics }) => metrics),
    [
      { labels: [{ name: 'a', value: '1' }], counter: { value: 2, created } },
      { counter: { value: 0, created } },
      { gauge: { value: -1.5 } },
      { summary: { count: 3, sum: 6, quantiles, created } },
      { histogram: { count: 3, sum: 6, buckets, created } },
    ],
  );
  t.strictSame(familiesOf([]), []);
});

t.test('native buckets become spans and deltas', async (t) => {
  const native = nativeBuckets({ positive: { '-2': 3, '-1': 5, 2: 1, 4: 3, 5: 2 }, zeroCount: 1, schema: -1 });
  const histogram = histogramOf(histogramRow('h', {}, 1, native));
  t.has(histogram, { schema: -1, zeroCount: 1, zeroThreshold: 2 ** -128, count: 15 });
  t.strictSame(histogram.positiveSpans.flatMap(Object.values), [-2, 2, 2, 1, 1, 2]);
  t.strictSame(histogram.positiveDeltas, [3, 2, -4, 2, -1]);
});

t.test('the count and the classic buckets never exceed the native buckets', async (t) => {
  const { count, buckets } = histogramOf(histogramRow('h', {}, 1, nativeBuckets({ positive: { 0: 1 } })));
  t.strictSame([count, ...buckets.map(({ count }) => count)], [1, 1, 1]);
});

t.test('an empty native histogram can be told from a classic one', async (t) => {
  const row = histogramRow('h', {}, 1, nativeBuckets({ positive: { 0: 3 }, zeroThreshold: 0 }));
  t.strictSame(histogramOf(zeroed(row)).positiveSpans, [{ offset: 0, length: 0 }]);
});

t.test('native and classic series of one metric never share a family', async (t) => {
  const native = nativeBuckets({ positive: { 0: 3 } });
  const families = familiesOf([0, 1, 2, 3].map((i) => histogramRow('h', { i: `${i}` }, i, i % 2 ? undefined : native)));
  t.strictSame(
    families.map(({ name, metrics }) => `${name} ${metrics.map(({ labels }) => labels[0].value)}`),
    ['h 1,3', 'h 0,2'],
  );
});

t.test('a count beyond 64 bits stays at the top instead of breaking the scrape', async (t) => {
  const row = histogramRow('h', {}, 1, nativeBuckets({ positive: { 0: 1e30 } }));
  t.has(histogramOf(row), { count: 2 ** 63 - 1024, positiveDeltas: [2 ** 63 - 1024] });
});

t.test('any labels and buckets read back as they were', async (t) => {
  const text = fc.oneof(
    fc.string({ unit: 'binary', minLength: 1, maxLength: 60 }),
    fc.constantFrom(120, 127, 128, 16_370, 16_384).chain((n) => fc.nat(12).map((more) => 'x'.repeat(n - 6 + more))),
  );
  const count = fc.oneof(fc.integer({ min: 1, max: 200 }), fc.maxSafeNat());
  const counts = fc.dictionary(
    fc.oneof(fc.integer({ min: -9, max: 9 }), fc.integer({ min: -3e5, max: 3e5 })).map(String),
    count,
  );
  const property = fc.property(text, counts, counts, (value, positive, negative) => {
    const native = nativeBuckets({ positive, negative });
    const [{ labels, histogram }] = familiesOf([histogramRow('h', { a: value }, 1, native)])[0].metrics;
    deepStrictEqual(labels, [{ name: 'a', value }]);
    deepStrictEqual(bucketsOf(histogram.positiveSpans, histogram.positiveDeltas), native.positive);
    deepStrictEqual(bucketsOf(histogram.negativeSpans, histogram.negativeDeltas), native.negative);
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 300 }));
});
