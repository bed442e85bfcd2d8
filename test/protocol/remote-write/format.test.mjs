import t from 'tap';
import { SampleClock } from '../../../daemon/export/remote-write/sample-clock.ts';
import { AppendBuffer } from '../../../protocol/wire/append-buffer.ts';
import { SeriesEncoder } from '../../../protocol/remote-write/series-encoder.ts';
import { bucketsOf, parseWriteRequest } from '../../support/protobuf.mjs';
import { counterRow, histogramRow, nativeBuckets, summaryRow } from '../../support/rows.mjs';

const NATIVE = nativeBuckets({ positive: { 0: 1, 3: 1 }, negative: { '-4': 1 }, schema: 3 });
const REPORTS = {
  value: { valueMs: 1000 },
  zero: { zeroMs: 999 },
  first: { zeroMs: 999, valueMs: 1000 },
  last: { valueMs: 999, staleMs: 1000 },
  only: { zeroMs: 998, valueMs: 999, staleMs: 1000 },
};

function encode(row, report, { labels = {}, native = false } = {}) {
  const out = AppendBuffer.ofSize(1);
  const count = new SeriesEncoder(labels, native).append(out, row, REPORTS[report]);
  const samples = parseWriteRequest(out.contents());
  if (count !== samples.length) throw new Error(`counted ${count} of ${samples.length} samples`);
  return samples;
}

const lines = (...args) => encode(...args).map(({ key, value, timeMs }) => `${key} ${value} @${timeMs}`);

t.test('a histogram is its buckets, sum and count, with le in its sorted place', async (t) => {
  t.strictSame(lines(histogramRow('h', { Z: '1', m: '2' }), 'value', { labels: { zone: 'z', job: 'j' } }), [
    'h_bucket{Z="1",job="j",le="1",m="2",zone="z"} 1 @1000',
    'h_bucket{Z="1",job="j",le="2.5",m="2",zone="z"} 2 @1000',
    'h_bucket{Z="1",job="j",le="+Inf",m="2",zone="z"} 3 @1000',
    'h_sum{Z="1",job="j",m="2",zone="z"} 6 @1000',
    'h_count{Z="1",job="j",m="2",zone="z"} 3 @1000',
  ]);
});

t.test('all but quantiles start at 0', async (t) => {
  t.strictSame(lines(counterRow('c', {}, 5), 'first'), ['c{} 0 @999', 'c{} 5 @1000']);
  t.strictSame(lines(summaryRow('s', {}), 'zero'), ['s_sum{} 0 @999', 's_count{} 0 @999']);
  t.strictSame(lines(summaryRow('s', {}), 'first'), [
    's{quantile="0.5"} 2 @1000',
    's{quantile="0.99"} NaN @1000',
    's_sum{} 0 @999',
    's_sum{} 6 @1000',
    's_count{} 0 @999',
    's_count{} 3 @1000',
  ]);
});

t.test('every series of a removed row ends with its value and a stale marker', async (t) => {
  const samples = encode(histogramRow('h', {}, 1, NATIVE), 'last', { native: true });
  t.strictSame(
    samples.map(({ value }) => value),
    [1, 2, 3, 6, 3, 6].flatMap((value) => [value, 'stale']),
  );
  t.strictSame(lines(counterRow('c', {}, 5), 'only'), ['c{} 0 @998', 'c{} 5 @999', 'c{} stale @1000']);
});

t.test("a client's label that clashes becomes exported_NAME, and displaces no other", async (t) => {
  const row = counterRow('c', { job: 'a', exported_job: 'b', instance: 'c', f: 'd' }, 1);
  t.equal(
    encode(row, 'value', { labels: { job: 'J', instance: 'I' } })[0].key,
    'c{exported_exported_job="a",exported_instance="c",exported_job="b",f="d",instance="I",job="J"}',
  );
});

t.test('native buckets are sent beside the classic ones, when asked for', async (t) => {
  const row = histogramRow('h', {}, 1, NATIVE);
  t.notOk(encode(row, 'first').some(({ native }) => native));
  const [zero, first] = encode(row, 'first', { native: true }).filter(({ native }) => native);
  t.has(zero, { key: 'h{}', value: 0, timeMs: 999, native: { count: 0, schema: 3 } });
  t.has(first, { key: 'h{}', value: 6, timeMs: 1000, native: { count: 3, schema: 3, zeroThreshold: 2 ** -128 } });
  t.strictSame(bucketsOf(first.native.positiveSpans, first.native.positiveDeltas), NATIVE.positive);
  t.strictSame(bucketsOf(first.native.negativeSpans, first.native.negativeDeltas), NATIVE.negative);
});

function fakeClock() {
  const time = { wallMs: 1e12, steadyMs: 0 };
  const clock = new SampleClock(
    () => time.wallMs,
    () => time.steadyMs,
  );
  const after = (ms) => {
    time.wallMs += ms;
    time.steadyMs += ms;
    return clock.next(2);
  };
  return { time, clock, after };
}

t.test('after the clock steps back, times keep rising and meet it again', async (t) => {
  const { time, after } = fakeClock();
  t.strictSame([after(0), after(0), after(15_000)], [1e12, 1e12 + 2, 1e12 + 15_000]);
  time.wallMs -= 60_000;
  t.equal(after(15_000), 1e12 + 28_500);
  for (let i = 0; i < 40; i++) after(15_000);
  t.equal(after(15_000), time.wallMs);
});

t.test('a time far in the future is forgotten only if the receiver never took it', async (t) => {
  const { time, clock, after } = fakeClock();
  const acceptedMs = after(0);
  time.wallMs += 1e10;
  const futureMs = after(15_000);
  time.wallMs -= 1e10;
  clock.forgetFutureAfter(futureMs);
  t.ok(after(15_000) > futureMs);
  clock.forgetFutureAfter(acceptedMs);
  t.equal(after(15_000), time.wallMs);
});
