import { cpSync } from 'node:fs';
import t from 'tap';
import { meterd, startDaemon } from '../support/daemon.mjs';
import { counter, DELTA, histogram, metrics, pairs, point } from '../support/otlp/requests.mjs';
import { bucketsOf, parseFamilies } from '../support/protobuf.mjs';
import { scratch } from '../support/scratch.mjs';

const PROTOBUF = 'application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited';

/** The fixture's points start at second 0, and are of second 10. */
const nanos = (second) => `${1_700_000_000 + second}000000000`;
const at = (second, fields, attributes) =>
  point({ startTimeUnixNano: nanos(0), timeUnixNano: nanos(second), ...fields }, attributes);
const level = (name, dataPoints) => ({ name, sum: { dataPoints, aggregationTemporality: 2 } });
const exponential = (name, dataPoints) => ({ name, exponentialHistogram: { dataPoints, aggregationTemporality: 2 } });

function post(daemon, instance, list) {
  const request = metrics({ 'service.name': 'shop', 'service.instance.id': instance }, list);
  request.resourceMetrics[0].scopeMetrics[0].scope = { name: 'till', version: '1', attributes: pairs({ a: 1 }) };
  return daemon.post(JSON.stringify(request), { path: '/v1/metrics', headers: { 'Content-Type': 'application/json' } });
}

// The fixture holds hashes, so this also fails if the reader ever hashes a stream, a resource or a request differently.
t.test('a directory of format 2 opens whole, and its streams go on', async (t) => {
  const folder = scratch();
  cpSync(new URL('../fixtures/format-2', import.meta.url), folder, { recursive: true });
  const { stdout } = await meterd(['journal', 'inspect', folder]);
  t.match(stdout, /^format +2$/m);
  t.match(
    stdout,
    /^records +streams 6, forgotten streams 1, gauge streams 3, gauges 2, resources 2, runs 3, digests 2, samples 1$/m,
  );

  const daemon = await startDaemon(t, ['--workers=1', `--data.dir=${folder}`, '--events.keep-messages']);
  const shown = async () => {
    const series = Object.entries(await daemon.series());
    return Object.fromEntries(
      series.map(([key, value]) => [key.replace(/,?service="shop"/, '').replace('{}', ''), value]),
    );
  };
  const stored = {
    silent_total: 1,
    sent_total: 8,
    'api_events_total{api="Pay",error="DECLINED"}': 1,
    'orders_total{paid="true"}': 2.5,
    unknown_total: 3,
    shared_total: 9,
    'wait_seconds_bucket{le="1"}': 1,
    'wait_seconds_bucket{le="+Inf"}': 3,
    wait_seconds_sum: 4.5,
    wait_seconds_count: 3,
    'size_bucket{le="+Inf"}': 3,
    size_sum: 6,
    size_count: 3,
    pause_sum: 2,
    pause_count: 1,
    busy: 5,
    heat: -1.5,
  };
  t.strictSame(await shown(), stored);
  const seen = '2026-12-29T23:43:57.687Z';
  t.has((await daemon.get('/v1/meters')).body.meters, [{ firstSeen: seen, lastSeen: seen }]);
  const sample = { sender: '127.0.0.1:39768', traceId: '4bf92f3577b34da6a3ce929d0e0e4736', message: 'no funds' };
  t.has((await daemon.get('/v1/samples')).body.samples, [sample]);

  await post(daemon, 'a', [counter('sent', [at(10, { asInt: 4 })], DELTA)]);
  await post(daemon, 'a', [
    counter('silent', [at(20, { asInt: 50 })]),
    counter('orders', [at(20, { asDouble: 4 }, { paid: true })]),
    counter('unknown', [at(30, { startTimeUnixNano: nanos(10), asInt: 8 })]),
    counter('shared', [at(30, { asInt: 2 })]),
    histogram('wait', 's', [at(20, { count: 4, sum: 5, explicitBounds: [1], bucketCounts: [2, 2] })]),
    exponential('size', [at(20, { count: 4, sum: 9, scale: 1, positive: { offset: 1, bucketCounts: [1, 0, 3] } })]),
    { name: 'pause', summary: { dataPoints: [at(20, { count: 2, sum: 3 })] } },
    level('busy', [at(200, { asInt: 1 })]),
  ]);
  t.strictSame(await shown(), {
    ...stored,
    'orders_total{paid="true"}': 4,
    unknown_total: 8,
    'wait_seconds_bucket{le="1"}': 2,
    'wait_seconds_bucket{le="+Inf"}': 4,
    wait_seconds_sum: 5,
    wait_seconds_count: 4,
    'size_bucket{le="+Inf"}': 4,
    size_sum: 9,
    size_count: 4,
    pause_sum: 3,
    pause_count: 2,
    busy: 4,
  });
  t.match((await daemon.get('/v1/health')).body.problems, [{ code: 'overlapping_writers', message: /shared_total/ }]);

  const reply = await fetch(`${daemon.web}/metrics`, { headers: { Accept: PROTOBUF } });
  const families = parseFamilies(Buffer.from(await reply.arrayBuffer()));
  const { histogram: native } = families.find(({ name }) => name === 'size').metrics[0];
  t.equal(String(bucketsOf(native.positiveSpans, native.positiveDeltas)), '2,1,4,3');
  t.equal(families.find(({ name }) => name === 'orders_total').help, 'Orders taken.');
});
