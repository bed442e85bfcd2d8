import t from 'tap';
import { Stat } from '../../../../workers/store/stats.ts';
import { otlpReceiver } from '../../../support/otlp/receiver.mjs';
import { counter, CUMULATIVE, DELTA, histogram, http, metrics, nanos, point } from '../../../support/otlp/requests.mjs';
import { encode } from '../../../support/otlp/schema.mjs';
import { rowsOf } from '../../../support/worker.mjs';

const served = (count, attributes, fields) =>
  point({ count, sum: count, explicitBounds: [1], bucketCounts: [count, 0], ...fields }, attributes);
const metersOf = (receiver) => Object.entries(receiver.shown()).filter(([key]) => key.startsWith('api_events_total'));

t.test('each kind of point becomes its kind of series', async (t) => {
  const receiver = otlpReceiver({ resourceLabels: ['k8s.namespace.name'] });
  const data = (fields) => ({ dataPoints: [point(fields)], aggregationTemporality: CUMULATIVE });
  const list = [
    counter('orders', [point({ asInt: 3 })]),
    histogram('job', 's', [served(2)]),
    { name: 'size', exponentialHistogram: data({ count: 2, sum: 5, scale: 20, positive: { bucketCounts: [2] } }) },
    { name: 'pause', unit: 'ms', summary: data({ count: 4, sum: 9, quantileValues: [{ quantile: 0.5, value: 2 }] }) },
    { name: 'busy', unit: '1', sum: data({ asInt: -2 }) },
    { name: 'load', unit: '1', gauge: data({ asDouble: 0.5 }) },
  ];
  for (const pod of ['a', 'b']) {
    const resource = { 'service.name': 'shop', 'k8s.namespace.name': 'eu', 'k8s.pod.name': pod };
    t.equal(await receiver.send(metrics(resource, list)), undefined);
  }
  const values = {
    ...{ orders_total: 6, job_seconds_sum: 4, job_seconds_count: 4, size_sum: 10, size_count: 4 },
    ...{ pause_milliseconds_sum: 18, pause_milliseconds_count: 8, busy: -4, load_ratio: 0.5 },
  };
  const labelled = Object.entries(values).map(([name, n]) => [`${name}{k8s_namespace_name="eu",service="shop"}`, n]);
  t.strictSame(receiver.shown(), Object.fromEntries(labelled));
  t.equal(receiver.reader.misses, list.length, 'the second process finds what the first has left in the cache');
});

t.test("a metric's first description stays, but not that of a request that was refused", async (t) => {
  const receiver = otlpReceiver();
  const described = (description) =>
    metrics('shop', [{ ...counter('a', [point({ asInt: 1 }, { description })]), description }]);
  const cut = Buffer.concat([encode('metrics', described('Lost.')), Buffer.of(10, 9)]);
  await t.rejects(receiver.sendBytes('metrics', cut), { status: 400 });
  for (const description of [`x${'é'.repeat(600)}`, 'Second.']) await receiver.send(described(description));
  const helps = rowsOf(receiver.coordinator).map(({ shape, help }) => help ?? shape.help);
  t.strictSame(helps, Array(2).fill(`x${'é'.repeat(511)}`));
});

t.test('refused points are listed with service, metric and cause, and the others count', async (t) => {
  const receiver = otlpReceiver();
  const one = [point({ asInt: 1 })];
  const refused = [
    [{ name: 'good_total', gauge: { dataPoints: one } }, 'conflict'],
    [counter('negative', [point({ asInt: -1 })]), 'negative_counter'],
    [counter('timeless', one, 0), 'missing_field'],
    [counter('empty', [point({})]), 'missing_field'],
    [counter('...', one), 'missing_field'],
    [counter('meterd.lines', one), 'reserved_name'],
    [counter('n'.repeat(1025), one), 'too_large'],
    [histogram('uneven', '', [served(1, {}, { explicitBounds: [1, 2] })]), 'malformed'],
    [histogram('clash', '', [served(1, { le: '1' })]), 'reserved_label'],
  ];
  const skipped = counter('good', [point({ asDouble: NaN }, { a: 1 }), point({ asInt: 5, flags: 1 }, { a: 2 })]);
  const partial = await receiver.send(metrics('shop', [counter('good', one), skipped, ...refused.map(([m]) => m)]));
  t.match(partial, { rejected: refused.length, message: /^service="shop" metric="good_total": ./ });
  t.strictSame(
    receiver.rejects.map(({ line, reason }) => [line, reason]),
    refused.map(([{ name }, reason]) => [`service="shop" metric="${name.slice(0, 100)}"`, reason]),
  );
  t.strictSame(receiver.shown(), { 'good_total{service="shop"}': 1 });
});

t.test('streams stay apart where a rule or a limit joins their series', async (t) => {
  const relabel = '[{action: drop, source_labels: [__name__], regex: noise_total}]';
  const receiver = otlpReceiver({ droppedLabels: ['user'], relabel, limits: { maxSeriesPerMetric: 1 } });
  for (const step of [1, 2]) {
    const points = (key) =>
      [1, 10, 100].map((n) => point({ asInt: n * step, timeUnixNano: nanos(step) }, { [key]: n }));
    const list = Object.entries({ joined: 'user', full: 'id', noise: 'id' }).map(([name, key]) =>
      counter(name, points(key)),
    );
    await receiver.send(metrics('shop', list));
  }
  t.strictSame(receiver.shown(), {
    'joined_total{service="shop"}': 222,
    'full_total{id="1",service="shop"}': 2,
    'full_total{meterd_overflow="true"}': 220,
  });
  t.strictSame([receiver.total(Stat.Overflowed), receiver.total(Stat.DroppedByRule)], [4, 6]);
});

t.test('a point whose stream finds no room is refused by name', async (t) => {
  const receiver = otlpReceiver({ droppedLabels: ['id'], limits: { maxMemoryBytes: 1 << 20 } });
  const points = Array.from({ length: 20_000 }, (_, id) => point({ asInt: 1 }, { id }));
  const { rejected, message } = await receiver.send(metrics('shop', [counter('many', points)]));
  t.match(message, 'service="shop" metric="many": no room for another stream');
  t.strictSame(receiver.shown(), { 'many_total{service="shop"}': points.length - rejected });
});

t.test('a delta counts once if it has a time, and each time if it has none', async (t) => {
  const receiver = otlpReceiver();
  for (const [name, timeUnixNano] of Object.entries({ timed: nanos(-1), untimed: 0 })) {
    const request = metrics('shop', [counter(name, [point({ asInt: 2, timeUnixNano })], DELTA)]);
    await Promise.all([receiver.send(request), receiver.send(request)]);
  }
  t.strictSame(receiver.shown(), { 'timed_total{service="shop"}': 2, 'untimed_total{service="shop"}': 4 });
});

t.test('meters come from the duration histograms of the services that are set so', async (t) => {
  const receiver = otlpReceiver({ meterSources: [['shop', 'metrics']] });
  const old = { 'http.method': 'GET', 'http.route': '/a', 'http.status_code': 503 };
  const list = (count) => {
    const points = (attributes) => [served(count, attributes, { timeUnixNano: nanos(count) })];
    return [
      histogram('http.server.duration', 'ms', points(old)),
      histogram('http.server.request.duration', 's', points({ ...http('/a', 503), 'error.type': '503' })),
      histogram('rpc.server.duration', 'ms', points({ 'rpc.service': 'Cart', 'rpc.method': 'Add' })),
      histogram('http.client.request.duration', 's', points(http('/b', 200))),
    ];
  };
  for (const count of [2, 5])
    for (const service of ['shop', 'mail']) await receiver.send(metrics(service, list(count)));
  await receiver.send(metrics('shop', list(9).slice(0, 1)));
  t.strictSame(
    Object.fromEntries(metersOf(receiver)),
    {
      'api_events_total{api="GET /a",error="503",service="shop"}': 5,
      'api_events_total{api="Cart/Add",error="NONE",service="shop"}': 5,
    },
    'a histogram that comes under its old and its new name counts once',
  );
});

t.test('a large request is read in slices, as JSON too', async (t) => {
  const receiver = otlpReceiver();
  const points = Array.from({ length: 300 }, () => point({ asInt: 1 }, { note: 'n'.repeat(3000) }));
  const request = metrics('shop', [counter('a', points, DELTA)]);
  const bodies = { protobuf: [encode('metrics', request), 10], json: [Buffer.from(JSON.stringify(request)), 20] };
  for (const [encoding, [body, least]] of Object.entries(bodies)) {
    let turns = 0;
    let timer = setImmediate(function count() {
      [turns, timer] = [turns + 1, setImmediate(count)];
    });
    await receiver.sendBytes('metrics', body, encoding);
    clearImmediate(timer);
    t.ok(turns >= least, `${turns} turns of the event loop for ${encoding}`);
  }
  t.strictSame(Object.values(receiver.shown()), [600]);
});
