// The client's counters, gauges, timers and `measure` against real daemons, and the JSON line that carries them.
import { runInNewContext } from 'node:vm';
import t from 'tap';
import { Producer } from '../../protocol/client/index.ts';
import { meterd, startDaemon } from '../support/daemon.mjs';

const MAPPING = 'mappings:\n- {match: jobs.*, name: jobs_total, labels: {queue: $1}, scale: 2}\n';
const [daemon, other] = await Promise.all([
  startDaemon(t, ['--statsd.mapping-config=m.yml'], { files: { 'm.yml': MAPPING } }),
  startDaemon(t, ['--events.api-label=endpoint']),
]);
const producerFor = (options) => new Producer({ urls: [daemon.http], onError() {}, ...options });
const seriesOf = async (each, text) =>
  Object.fromEntries(Object.entries(await each.series()).filter(([key]) => key.includes(text)));

t.test('a JSON metric counts on any transport, and passes through the mapping', async (t) => {
  const lines = [
    '{"metric":"depth","type":"gauge","value":3,"labels":{"queue":"a,b|c"}}',
    '{"metric":"depth","type":"gauge","value":-7,"labels":{"queue":"a,b|c"}}',
    '{ "Metric": " jobs.mail ", "TYPE": "Counter", "value": "2", "labels": {"api": "x", "no": null}, "more": 1 }',
    '{"m\\u0065tric":"wait.time","type":"timer","value":[1,"2",0.5]}',
    '{"metric":"wait.time","type":"timer","value":4}',
    '{"metric":"unused","type":"gauge","value":1,"api":"A","error":"E"}',
  ].join('\n');
  await daemon.udp(lines);
  await daemon.afterLines(6);
  t.equal((await daemon.post(lines)).status, 200);
  t.has(await daemon.series(), {
    'depth{queue="a,b|c"}': -7,
    'jobs_total{api="x",queue="mail"}': 8,
    wait_time_sum: 15,
    wait_time_count: 8,
    'api_events_total{api="A",error="E"}': 2,
  });
  t.same(await seriesOf(daemon, 'unused'), {}, 'a line with an API is an event');
});

t.test('a bad JSON metric is refused whole, with its cause', async (t) => {
  const cases = [
    ['{"metric":"","type":"gauge","value":1}', 'missing_field', /"metric"/],
    ['{"metric":"bad","value":1}', 'missing_field', /"type" must be/],
    ['{"metric":"bad","type":"histogram","value":1}', 'unsupported_type', /counter, gauge or timer/],
    ['{"metric":"bad","type":"counter"}', 'missing_field', /"value"/],
    ['{"metric":"bad","type":"counter","value":-1}', 'negative_counter', /./],
    ['{"metric":"bad","type":"counter","value":[1]}', 'bad_value', /"value"/],
    ['{"metric":"bad","type":"timer","value":[]}', 'bad_value', /"value"/],
    ['{"metric":"bad","type":"timer","value":[1,null]}', 'bad_value', /"value"/],
    ['{"metric":"bad","type":"gauge","value":1e999}', 'bad_value', /"value"/],
    ['{"metric":"bad","type":"timer","value":1,"labels":{"quantile":1}}', 'reserved_label', /quantile/],
    ['{"metric":"meterd_bad","type":"gauge","value":1}', 'reserved_name', /own metrics/],
  ];
  const { body } = await daemon.post(cases.map(([line]) => line).join('\n'), { path: '/v1/events?partial=true' });
  t.match(
    body.rejects,
    cases.map(([, reason, message]) => ({ reason, message })),
  );
  t.same(await seriesOf(daemon, 'bad'), {});
});

t.test('meterd explain shows the rule that a JSON metric meets', async (t) => {
  const line = '{"metric":"jobs.mail","type":"counter","value":2,"unit":"s"}';
  const { stdout } = await meterd(['explain', `--statsd.mapping-config=${daemon.path('m.yml')}`, line]);
  t.match(stdout, /glob jobs\.\*[^]*jobs_total\{queue="mail"\}[^]*"unit": not a key of a metric/);
});

t.test("each method reaches its series, with the producer's labels unless the call has its own", async (t) => {
  const producer = producerFor({ labels: { service: 'one', zone: 'a' } });
  const results = [
    producer.mark('Pay', null),
    producer.mark('Pay', null, 2, { zone: 'b' }),
    producer.mark('Pay', null, 4, { zone: null }),
    producer.mark('Pay', null, 8, { zone: undefined }),
    producer.count('emails_total'),
    producer.count('emails_total', 0.5),
    producer.gauge('level', 9),
    producer.gauge('level', -2.5),
    ...Array.from({ length: 5000 }, (_, index) => producer.observe('size', index)),
  ];
  t.ok(results.every(Boolean));
  await producer.close();
  t.equal(producer.stats().events, 15 + 1.5 + 1 + 5000);
  t.has(await daemon.series(), {
    'api_events_total{api="Pay",error="NONE",service="one",zone="a"}': 9,
    'api_events_total{api="Pay",error="NONE",service="one",zone="b"}': 2,
    'api_events_total{api="Pay",error="NONE",service="one"}': 4,
    'emails_total{service="one",zone="a"}': 1.5,
    'level{service="one",zone="a"}': -2.5,
    'size_count{service="one",zone="a"}': 5000,
    'size_sum{service="one",zone="a"}': (5000 * 4999) / 2,
  });
});

t.test('a timer with the longest labels and values still fits in a line', async (t) => {
  const producer = producerFor({ batchSize: 2 ** 20 });
  const labels = { text: '\x01'.repeat(4080) };
  for (let i = 0; i < 3000; i++) producer.observe('wide', -1.2345678901234567e-6, labels);
  await producer.close();
  t.equal(producer.stats().events, 3000);
});

t.test('an invalid call returns false and is reported, known series or not', async (t) => {
  const producer = producerFor();
  const hostile = new Proxy({}, { ownKeys: () => JSON.parse('') });
  for (const method of ['count', 'gauge', 'observe']) {
    t.ok(producer[method](`valid_${method}`, 1));
    const calls = [[NaN], [Infinity], [[1]], [null], [1n], [1, hostile], [1, new Map()], [1, { __a: 1 }], [1, 'a']];
    for (const call of calls) t.equal(producer[method](`valid_${method}`, ...call), false);
    t.equal(producer[method]('', 1), false);
  }
  t.equal(producer.count('valid_count', -1), false);
  await t.rejects(producer.close(), { eventsByCode: { invalid_event: 31 } });
  t.equal(producer.gauge('valid_gauge', 2), false);
  t.has(await daemon.series(), { valid_count: 1, valid_gauge: 1, valid_observe_count: 1 });
});

t.test('what the daemon refuses is reported by its values', async (t) => {
  await daemon.post('taken:1|s');
  const producer = producerFor();
  for (const value of [10, 20, 30]) ['count', 'gauge', 'observe'].forEach((method) => producer[method]('taken', value));
  await t.rejects(producer.close(), { eventsByCode: { refused: 60 + 1 + 3 }, message: /conflict/ });
});

t.test('a gauge goes to the first daemon only, and its last value wins', async (t) => {
  const producer = producerFor({ urls: [daemon.http, other.http], batchSize: 0 });
  for (let value = 1; value <= 300; value++) {
    producer.gauge('spread_gauge', value);
    producer.count('spread_total');
    if (value % 10 === 0) await new Promise(setImmediate);
  }
  await producer.close();
  const [first, second] = [await daemon.series(), await other.series()];
  t.same([first.spread_gauge, second.spread_gauge], [300, undefined]);
  t.equal(first.spread_total + second.spread_total, 300);
});

t.test('of gauges that the daemon makes one, the last write wins', async (t) => {
  const producer = producerFor();
  ['merged.gauge', 'merged_gauge', 'merged.gauge'].forEach((name, index) => producer.gauge(name, index));
  await producer.close();
  t.same(await seriesOf(daemon, 'merged'), { merged_gauge: 2 });
});

t.test('an Error is marked by its code, or else by its name', async (t) => {
  const producer = producerFor({ labels: { service: 'errors' } });
  const withCode = (code, error = new RangeError('a message')) => Object.assign(error, { code });
  const errors = [
    withCode('ECONNRESET'),
    withCode(14),
    withCode(' '),
    new Error('a'),
    runInNewContext('new TypeError()'),
  ];
  errors.push(AbortSignal.abort().reason, Object.assign(new Error(), { name: '' }));
  t.ok(errors.every((error) => producer.mark('Call', error)));
  t.notOk([undefined, { code: 'X' }].some((error) => producer.mark('Call', error)));
  await t.rejects(producer.close(), { eventsByCode: { invalid_event: 2 } });
  const counts = { ECONNRESET: 1, RangeError: 2, Error: 1, TypeError: 1, AbortError: 1, ERROR: 1 };
  const expected = Object.entries(counts).map(([error, count]) => [
    `api_events_total{api="Call",error="${error}",service="errors"}`,
    count,
  ]);
  t.same(await seriesOf(daemon, 'service="errors"'), Object.fromEntries(expected));
});

t.test('measure marks outcome and duration, and returns or throws as the work does', async (t) => {
  const producer = producerFor({ urls: [other.http] });
  const failure = new TypeError();
  const fail = (thrown) => () => {
    throw thrown;
  };
  let thens = 0;
  let waitedMs = 0;
  const wait = async () => {
    for (const startMs = performance.now(); waitedMs < 20; waitedMs = performance.now() - startMs) await null;
    return 'late';
  };
  t.strictSame([producer.measure('Work', () => 1), producer.measure('Work', () => null)], [1, null]);
  t.equal(await producer.measure('Work', wait), 'late');
  t.equal(await producer.measure('Work', () => ({ then: (resolve) => resolve(++thens) })), 1);
  t.throws(() => producer.measure('Work', fail(failure)), failure);
  t.equal(await producer.measure('Work', () => Promise.reject(failure)).catch((error) => error), failure);
  for (const thrown of ['text', null, undefined]) {
    t.equal(
      await producer.measure('Work', () => Promise.reject(thrown), { a: 1 }).then(t.fail, (same) => same),
      thrown,
    );
  }
  await producer.close();
  t.equal(
    producer.measure('Work', () => 2),
    2,
    'a closed producer still does the work',
  );

  const series = await other.series();
  t.has(series, {
    'api_events_total{endpoint="Work",error="NONE"}': 4,
    'api_events_total{endpoint="Work",error="TypeError"}': 2,
    'api_events_total{a="1",endpoint="Work",error="ERROR"}': 3,
    'api_duration_seconds_bucket{endpoint="Work",le="+Inf"}': 6,
    'api_duration_seconds_count{a="1",endpoint="Work"}': 3,
  });
  const seconds = series['api_duration_seconds_sum{endpoint="Work"}'];
  t.ok(seconds >= 0.02 && seconds < 20, `${seconds} s`);
});
