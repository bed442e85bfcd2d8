// OpenTelemetry's own SDK and exporters, in services that know nothing of meterd.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { startDaemon } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { startFaultyProxy } from '../support/faulty-proxy.mjs';
import { freePort } from '../support/ports.mjs';
import { needs } from '../support/programs.mjs';
import { scrapeJob, startPrometheus } from '../support/prometheus.mjs';
import { until } from '../support/until.mjs';

const SERVICE = new URL('../support/otlp/service.cjs', import.meta.url);
const ALERTS = fileURLToPath(new URL('../../docs/examples/alerts.yml', import.meta.url));
/** The meters of the service `traced` come from its spans, and those of `measured` from its histograms. */
const SERVICES = ['traced', 'measured'];
const FLAGS = ['--otlp.meters-from=measured=metrics'];
const meter = (name, error) => `api_events_total{api="GET /${name}/:status",error="${error}",service="${name}"}`;

async function startService(t, name, endpoint, variables) {
  const env = {
    OTEL_SERVICE_NAME: name,
    OTEL_EXPORTER_OTLP_ENDPOINT: endpoint,
    OTEL_LOGS_EXPORTER: 'none',
    // On a busy machine a restart of the daemon can outlast the usual 10 s.
    OTEL_EXPORTER_OTLP_TIMEOUT: '30000',
    ...variables,
  };
  const child = fork(SERVICE, { env, execArgv: [], stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  t.teardown(() => child.kill('SIGKILL'));
  const exited = once(child, 'exit');
  const answer = () => Promise.race([once(child, 'message'), exited.then(() => Promise.reject(new Error('it ended')))]);
  const [port] = await answer();
  return {
    async serve(...statuses) {
      for (const status of statuses) await (await fetch(`http://127.0.0.1:${port}/${name}/${status}`)).text();
    },
    flush: () => child.send('export') && answer(),
    async stop() {
      child.disconnect();
      t.equal((await exited)[0], 0);
    },
  };
}

t.jobs = 2;

t.test('twenty processes count exactly, through lost replies and crashes', needs('prometheus'), async (t) => {
  const grpcAddress = `127.0.0.1:${await freePort()}`;
  const daemon = await startDaemon(t, [...FLAGS, `--otlp.listen-grpc=${grpcAddress}`, '--workers=1']);
  const prometheus = await startPrometheus(t, { scrape_configs: [scrapeJob(daemon, { scrape_interval: '250ms' })] });

  // Each process loses the reply to its first request of each signal. For some, the daemon is killed before the retry.
  const attempts = new Map();
  let [running, kills] = [Promise.resolve(), 0];
  const proxy = await startFaultyProxy(t, daemon.httpPort, async ({ url, headers }) => {
    const key = `${headers.process} ${url}`;
    const attempt = attempts.set(key, (attempts.get(key) ?? 0) + 1).get(key);
    if (attempt === 2 && ['2 /v1/traces', '7 /v1/metrics', '12 /v1/traces', '13 /v1/metrics'].includes(key)) {
      running = running.then(() => daemon.restart('SIGKILL')).then(() => kills++);
    }
    await running;
    return attempt === 1 ? 'resetReply' : 'pass';
  });

  const expected = {};
  const live = async (id, endpoint, variables) => {
    const name = SERVICES[id % 2];
    const service = await startService(t, name, endpoint, {
      OTEL_EXPORTER_OTLP_HEADERS: `process=${id}`,
      OTEL_EXPORTER_OTLP_COMPRESSION: id % 3 === 0 ? 'gzip' : 'none',
      OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE: id % 6 === 1 ? 'delta' : 'cumulative',
      ...variables,
    });
    const [before, after] = [Array(1 + (id % 5)).fill(200), [200, 404, ...Array(id % 4).fill(503)]];
    await service.serve(...before);
    await service.flush();
    await service.serve(...after);
    await service.stop();
    for (const status of [...before, ...after]) {
      const keys = [meter(name, status === 200 ? 'NONE' : status), `orders_total{service="${name}"}`];
      for (const key of keys) expected[key] = (expected[key] ?? 0) + 1;
    }
  };
  // Node's gRPC exporter never retries, so its processes live between the crashes.
  for (let id = 0; id < 20; id += 5) {
    const protocols = ['http/protobuf', 'http/protobuf', 'http/protobuf', 'http/json'];
    await Promise.all(protocols.map((each, i) => live(id + i, proxy.url, { OTEL_EXPORTER_OTLP_PROTOCOL: each })));
    await live(id + 4, `http://${grpcAddress}`, { OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' });
  }
  t.strictSame([kills, proxy.seen.resetReply], [4, 32]);

  const scrapedAfter = (time) => prometheus.value(`count(timestamp(orders_total) > ${time / 1000})`);
  for (const round of [1, 2]) await until(scrapedAfter.bind(null, Date.now()), `scrape ${round}`);
  const series = await daemon.series();
  const counted = Object.entries(series).filter(([key]) => /^(api_events|orders)_total/.test(key));
  t.strictSame(Object.fromEntries(counted), expected);
  const requests = total(expected, 'orders_total');
  t.equal(total(series, 'http_server_request_duration_seconds_count'), requests);
  t.equal(await prometheus.value('sum(api_events_total)'), requests);

  const histories = await prometheus.query('{__name__=~"api_events_total|orders_total|http_server_request_.*"}[10m]');
  const falling = histories.filter(({ values }) => values.some(([, value], i) => i > 0 && +value < +values[i - 1][1]));
  t.strictSame(falling, [], `none of ${histories.length} totals ever falls`);
  t.ok((await prometheus.value('min(changes(orders_total[10m]))')) >= 4, 'and Prometheus has watched them rise');
});

t.test('the first 503 of a process that has run for long fires NewApiError', needs('prometheus'), async (t) => {
  const daemon = await startDaemon(t, [...FLAGS, '--workers=1']);
  const config = {
    global: { evaluation_interval: '500ms' },
    rule_files: [ALERTS],
    scrape_configs: [scrapeJob(daemon)],
  };
  const prometheus = await startPrometheus(t, config);
  const variables = { AGE_MS: String(24 * 3_600_000) };
  const services = await Promise.all(SERVICES.map((name) => startService(t, name, daemon.http, variables)));
  await services[1].serve(500);
  for (const service of services) await service.serve(200, 200).then(service.flush);
  await until(() => prometheus.value(`count_over_time(${meter('measured', 500)}[5m]) >= 3`), 'three scrapes');

  for (const service of services) await service.serve(503).then(service.flush);
  const alerts = () => prometheus.query('ALERTS{alertname="NewApiError",alertstate="firing"}');
  await until(async () => (await alerts()).length >= 2, 'both alerts');
  t.strictSame(
    (await alerts()).map(({ metric }) => `${metric.api} ${metric.error}`).sort(),
    ['GET /measured/:status 503', 'GET /traced/:status 503'],
    "yesterday's 500 is no new error",
  );
});
