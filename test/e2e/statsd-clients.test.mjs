// Real clients against real daemons: hot-shots in two modes, DogStatsD's stream socket, and sets across a restart.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { connect } from 'node:net';
import { Writable } from 'node:stream';
import StatsD from 'hot-shots';
import t from 'tap';
import { startDaemon } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { startReceiver } from '../support/receiver.mjs';
import { until } from '../support/until.mjs';

const receiver = await startReceiver(t);
const datadog = await startDaemon(t, [
  '--statsd.dialect=dogstatsd',
  '--statsd.listen-unixstream=stream.sock',
  '--limits.max-connections=8',
  `--remote-write.url=${receiver.url}`,
]);

function packet(text) {
  const bytes = Buffer.from(`size${text}`);
  bytes.writeUInt32LE(bytes.length - 4);
  return bytes;
}

const openStream = () =>
  connect(datadog.path('stream.sock'))
    .on('error', () => {})
    .resume();

/** Calls each method that both modes have, closes the client, and returns the series once all have arrived. */
async function useEveryMethod(daemon, options, more) {
  const client = new StatsD({ host: '127.0.0.1', port: daemon.statsdPort, globalTags: { env: 'a' }, ...options });
  client.increment('hits');
  client.increment(['hits', 'visits'], 2);
  client.decrement('hits');
  client.gauge('temp', 7);
  client.gaugeDelta('temp', -2);
  client.timing('wait', 250);
  client.histogram('size', 3);
  client.distribution('spread', 4);
  client.set('users', 'ann');
  client.unique('users', 7);
  client.set('users', 'ann');
  client.timer(() => 1, 'timed')();
  await client.asyncTimer(async () => 1, 'timed')();
  await client.asyncDistTimer(async () => 1, 'timed')();
  more?.(client);
  client.childClient({ prefix: 'child.', globalTags: { tier: 'web' } }).increment('hits');
  await new Promise((resolve) => client.flush(resolve));
  await until(async () => 'child_hits{env="a",tier="web"}' in (await daemon.series()));
  await new Promise((resolve) => client.close(resolve));
  return daemon.scrape();
}

const IN_BOTH_MODES = {
  'hits{env="a"}': 3,
  'visits{env="a"}': 2,
  'wait_sum{env="a"}': 0.25,
  'size_sum{env="a"}': 3,
  'spread_sum{env="a"}': 4,
  'users{env="a"}': 2,
  'timed_count{env="a"}': 3,
  // This is `decrement`, since a counter cannot go down.
  'meterd_lines_rejected_total{reason="negative_counter"}': 1,
};

t.test("hot-shots in Datadog's mode", async (t) => {
  const options = { datadog: true, containerID: 'c0ffee', cardinality: 'low', includeDatadogTelemetry: false };
  const samples = await useEveryMethod(datadog, options, (client) => {
    client.increment('tagged', 1, ['canary', 'zone=b', 'dd.internal.entity_id:x']);
    client.check('db.up', client.CHECKS.CRITICAL, { hostname: 'db1', message: 'no | reply' }, ['zone:b']);
    client.event('Größe', 'two\nlines | 😀', { alert_type: 'error', priority: 'low', date_happened: new Date() });
    client.event('deployed');
  });
  t.has(samples, {
    ...IN_BOTH_MODES,
    'temp{env="a"}': -2,
    'tagged{canary="true",env="a",zone="b"}': 1,
    'db_up_status{env="a",zone="b"}': 2,
    'dogstatsd_events_total{alert_type="error",env="a"}': 1,
    'dogstatsd_events_total{alert_type="info",env="a"}': 1,
  });
  t.equal(total(samples, 'meterd_lines_rejected_total'), 1);
});

t.test("hot-shots in Telegraf's mode, which has no checks or events", async (t) => {
  const samples = await useEveryMethod(await startDaemon(t), { telegraf: true, protocol: 'tcp' });
  t.has(samples, { ...IN_BOTH_MODES, 'temp{env="a"}': 5 });
  t.equal(total(samples, 'meterd_lines_rejected_total'), 1);
});

const shows = (name, value) => until(async () => (await datadog.scrape())[name] === value, `${name} to be ${value}`);

t.test('the stream socket takes packets in any pieces, and refuses those that are cut off or too large', async (t) => {
  const bytes = Buffer.concat([packet('a:1|c\na:1|c'), packet(''), packet('a:1|c'), packet('a:2|c'.padEnd(65_536))]);
  const stream = openStream();
  stream.write(bytes.subarray(0, 17));
  await shows('a', 2);
  stream.end(Buffer.concat([bytes.subarray(17), packet('a:1|c|#zone:a').subarray(0, 9)]));
  await shows('meterd_lines_rejected_total{reason="malformed"}', 1);

  const unframed = openStream();
  unframed.write('a:1|c\n');
  await once(unframed, 'close');
  await shows('meterd_lines_rejected_total{reason="too_large"}', 1);
  await shows('a', 5);
  t.has(await datadog.scrape(), { 'meterd_connections_total{transport="unixstream"}': 2 });
  t.equal((await datadog.get('/v1/status')).body.lines.byTransport.unixstream, 6);
});

t.test('hot-shots reaches the stream socket through a stream that adds the lengths', async (t) => {
  const socket = openStream();
  const stream = new Writable({ write: (lines, _, done) => socket.write(packet(lines), done) });
  const client = new StatsD({ protocol: 'stream', stream, datadog: true, includeDatadogTelemetry: false });
  client.increment('streamed', 3, ['canary']);
  await shows('streamed{canary="true"}', 3);
  await new Promise((resolve) => client.close(resolve));
  socket.end();
  t.equal(total(await datadog.scrape(), 'streamed'), 3);
});

// The daemon notices a moment later that the crowd has left, so no test connects to the socket before it restarts.
t.test('the stream socket closes connections past the limit', async (t) => {
  const crowd = Array.from({ length: 20 }, openStream);
  await until(() => crowd.some(({ destroyed }) => destroyed), 'a connection past the limit to be closed');
  for (const each of crowd) each.destroy();
  t.ok((await datadog.scrape())['meterd_connections_refused_total{transport="unixstream"}'] > 0);
});

t.test('a set is a gauge that no restart keeps, and the socket file is replaced or removed', async (t) => {
  t.equal((await datadog.post('seen:ann|s\nseen:a:b|s')).status, 200);
  t.equal((await datadog.post('seen:ann|s\nkept:1|c')).status, 200);
  t.match((await datadog.get('/metrics')).text, '# TYPE seen gauge\nseen 2\n');
  t.same((await datadog.get('/v1/series?metric=seen')).body.series, [
    { metric: 'seen', type: 'gauge', labels: {}, value: 2 },
  ]);
  for (const signal of ['SIGKILL', 'SIGTERM']) {
    await datadog.restart(signal);
    t.match(await datadog.series(), { kept: 1, seen: undefined }, signal);
    await datadog.post('seen:bo|s');
    t.has(await datadog.series(), { seen: 1 });
  }
  t.equal(await datadog.stop(), 0);
  t.equal(receiver.samples('seen').findLast(({ value }) => Number.isFinite(value)).value, 1, 'a stop pushes it');
  t.notOk(existsSync(datadog.path('stream.sock')));
});
