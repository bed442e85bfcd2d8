import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import t from 'tap';
import { meterd, startDaemon } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { needs } from '../support/programs.mjs';
import { startPrometheus } from '../support/prometheus.mjs';
import { startReceiver } from '../support/receiver.mjs';
import { scratch } from '../support/scratch.mjs';
import { makeCertificates } from '../support/tls.mjs';
import { until } from '../support/until.mjs';

const FILES = {
  'mapping.yml': `
mappings:
  - { match: brief, name: brief, ttl: 1s }
  - { match: native, name: native, observer_type: histogram }
`,
  'remote.yml': 'send_native_histograms: true\nqueue_config: { max_backoff: 100ms }',
};

function startPusher(t, url, flags = [], files = {}) {
  const always = ['--workers=1', `--remote-write.url=${url}`, '--remote-write.interval=200ms'];
  const config = ['--statsd.mapping-config=mapping.yml', '--remote-write.config.file=remote.yml'];
  return startDaemon(t, [...always, ...config, ...flags], { files: { ...FILES, ...files } });
}

async function startStore(t) {
  const flags = ['--web.enable-remote-write-receiver', '--enable-feature=native-histograms'];
  const prometheus = await startPrometheus(t, {}, flags);
  const reads = (query, value) => until(async () => (await prometheus.value(query)) === value, `${query} = ${value}`);
  return { prometheus, url: `${prometheus.url}/api/v1/write`, reads };
}

const event = (error, count = 1, labels) => JSON.stringify({ api: 'Fetch', error, count, labels });
const requests = async (daemon, outcome) =>
  (await daemon.scrape())[`meterd_remote_write_requests_total{outcome="${outcome}"}`];

t.test('three daemons sum exactly in a Prometheus that was stopped for a while', needs('prometheus'), async (t) => {
  const { prometheus, url, reads } = await startStore(t);
  const daemons = await Promise.all([1, 2, 3].map(() => startPusher(t, url)));
  const sent = {};
  const sendAll = (...errors) =>
    Promise.all(
      daemons.map(async (daemon, i) => {
        for (const error of errors) sent[error] = (sent[error] ?? 0) + 101 * (i + 1);
        t.equal((await daemon.post(errors.map((error) => event(error, 101 * (i + 1))).join('\n'))).status, 200);
      }),
    );

  await sendAll('NONE', 'BEFORE');
  await reads('sum(api_events_total)', 1212);
  await prometheus.stop();
  await sendAll('NONE', 'DURING');
  for (const daemon of daemons) await until(async () => (await requests(daemon, 'retry')) > 3);
  await daemons[0].restart('SIGKILL');
  await sendAll('NONE', 'LATE');
  await prometheus.start();
  await sendAll('NONE', 'AFTER');

  await reads('sum(api_events_total)', 4848);
  const sums = await prometheus.query('sum without (instance) (api_events_total)');
  t.strictSame(Object.fromEntries(sums.map(({ metric, value }) => [metric.error, Number(value[1])])), sent);
  t.equal(await prometheus.value('sum(resets(api_events_total[10m]))'), 0, 'nothing ever fell');
  t.equal(await prometheus.value('count(min_over_time(api_events_total{error="LATE"}[10m]) == 0)'), 3, 'no 0 was lost');
  t.equal(await prometheus.value('count(meterd_build_info{job="meterd"})'), 3);

  const page = readFileSync(new URL('../../docs/fleet.md', import.meta.url), 'utf8');
  const queries = [...page.matchAll(/```promql\n(.*?)```/gs)].flatMap(([, block]) => block.split('\n\n'));
  for (const query of queries) await t.resolves(prometheus.query(query), query);
  await daemons[0].stop();
  await reads(`count(${queries.at(-1).replace('[2m]', '[1s]')})`, 1);
});

t.test('one daemon pushes to Prometheus', needs('prometheus'), async (t) => {
  const { prometheus, url, reads } = await startStore(t);
  const [daemon, plain] = await Promise.all([
    startPusher(t, url, ['--web.enable-admin-api', '--remote-write.label=region=eu']),
    startPusher(t, url, ['--web.zero-first=0s']),
  ]);
  const remove = (metric) => daemon.get(`/v1/series?metric=${metric}`, { method: 'DELETE' });

  await t.test('the first event is an increase, unless zero-first is off', async (t) => {
    await Promise.all([daemon.post(event('FIRST')), plain.post(event('UNSEEN'))]);
    await reads('count(count_over_time(api_events_total[1m]) > 2)', 2);
    t.ok((await prometheus.value('increase(api_events_total{error="FIRST"}[1m])')) >= 1);
    t.equal(await prometheus.value('increase(api_events_total{error="UNSEEN"}[1m])'), 0);
  });

  await t.test("labels name the daemon, and a client's yield", async (t) => {
    await daemon.post('tagged:1|c|#job:cron,region:us');
    const [{ metric }] = await until(async () => (await prometheus.value('tagged')) && prometheus.query('tagged'));
    const ours = { job: 'meterd', instance: `${hostname()}:${daemon.webPort}`, region: 'eu' };
    t.strictSame(metric, { __name__: 'tagged', exported_job: 'cron', exported_region: 'us', ...ours });
  });

  await t.test('a native histogram gives its quantiles, from 0', async (t) => {
    await daemon.post(Array.from({ length: 1000 }, (_, i) => `native:${i + 1}|ms`).join('\n'));
    await reads('histogram_count(native)', 1000);
    t.ok(Math.abs((await prometheus.value('histogram_quantile(0.9, native)')) - 0.9) < 0.02);
    t.ok((await prometheus.value('histogram_count(increase(native[1m]))')) >= 1000);
    t.equal(await prometheus.value('native_count'), 1000);
  });

  await t.test('deleted and expired series end, and can come back', async (t) => {
    await Promise.all([daemon.post('brief:5|c'), remove('native'), remove('tagged')]);
    await reads('max_over_time(brief[1m])', 5);
    await reads('absent({__name__=~"native.*|tagged|brief"})', 1);
    await daemon.post('native:1|ms\ntagged:4|c|#job:cron,region:us');
    await reads('histogram_count(native)', 1);
    await reads('tagged', 4);
    t.equal(await requests(daemon, 'refused'), 0);
  });
});

t.test('a stop pushes the last events, and the restart goes on in order with no second 0', async (t) => {
  const receiver = await startReceiver(t);
  const daemon = await startPusher(t, receiver.url, ['--remote-write.interval=1h']);
  await daemon.udp('c:3|c');
  await daemon.afterLines(1);
  t.equal(await daemon.stop(), 0);
  t.strictSame(receiver.values('c{'), [0, 3]);
  await daemon.start();
  await daemon.post('c:1|c');
  await daemon.stop();
  t.strictSame(receiver.values('c{'), [0, 3, 4]);
  t.strictSame(receiver.outOfOrder(), []);
});

t.test('every series of a large expiry or deletion ends with its value and a marker', async (t) => {
  const receiver = await startReceiver(t);
  const daemon = await startPusher(t, receiver.url, ['--remote-write.interval=1h', '--web.enable-admin-api']);
  const lines = (name) => Array.from({ length: 10_000 }, (_, id) => `${name}:2|c|#id:${id}`).join('\n');
  for (const name of ['brief', 'deleted']) await daemon.post(lines(name));
  t.same((await daemon.get('/v1/series?metric=deleted', { method: 'DELETE' })).body, { removed: 10_000 });
  const count = (wanted) =>
    receiver.samples().filter(({ key, value }) => key.includes('id=') && value === wanted).length;
  await until(() => count('stale') === 20_000);
  t.equal(count(2), 20_000);
  t.strictSame(receiver.outOfOrder(), []);
});

t.test('authentication, TLS and headers come from the config file', needs('openssl'), async (t) => {
  const { ca, server, client } = makeCertificates();
  const receiver = await startReceiver(t, {
    tls: { cert: server.cert, key: server.key, ca: ca.cert, requestCert: true },
  });
  const config = {
    authorization: { credentials_file: 'token' },
    tls_config: { ca_file: ca.certFile, cert_file: client.certFile, key_file: client.keyFile },
    headers: { 'X-Scope-OrgID': 'shop' },
  };
  const files = { 'remote.yml': JSON.stringify(config), token: 's3cret\n' };
  const daemon = await startPusher(t, `${receiver.url}?key=s3cret`, ['--log.level=debug'], files);
  t.has(await until(() => receiver.requests[0]), {
    client: 'meterd test client',
    headers: { authorization: 'Bearer s3cret', 'x-scope-orgid': 'shop' },
  });
  t.notMatch(daemon.log, 's3cret');
});

t.test('--check-config refuses a key that would have no effect', async (t) => {
  const cwd = scratch({ 'remote.yml': 'oauth2: { client_secret: s3cret }' });
  const flags = ['--remote-write.url=http://127.0.0.1:1/', '--remote-write.config.file=remote.yml'];
  const { status, stderr } = await meterd(['--check-config', ...flags], { cwd });
  t.equal(status, 2);
  t.match(stderr, 'remote.yml:1: oauth2 is not a known setting');
});

t.test('batches are acknowledged while the receiver hangs, and it gets the totals afterwards', async (t) => {
  const receiver = await startReceiver(t);
  let recover;
  const recovered = new Promise((resolve) => (recover = resolve));
  receiver.answer = () => recovered;
  const daemon = await startPusher(t, receiver.url);
  await until(() => receiver.requests[0]);
  for (let i = 0; i < 20; i++) t.equal((await daemon.post(`c:1|c\nd${i}:1|c`)).status, 200);
  const scrape = await daemon.scrape();
  t.equal(scrape.c, 20);
  t.equal(total(scrape, 'meterd_remote_write_requests_total'), 0);
  t.ok(scrape.meterd_remote_write_queue_bytes > 0);
  t.ok(scrape['meterd_coordinator_append_buffer_size_bytes{coordinator="remote_write"}'] >= 0);

  recover([204]);
  await until(() => receiver.values('c{').includes(20));
  t.strictSame(receiver.values('d19{'), [0, 1]);
  t.strictSame(receiver.outOfOrder(), []);
});
