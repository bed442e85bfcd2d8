import t from 'tap';
import { PROTOBUF_CONTENT_TYPE } from '../../protocol/exposition/negotiation.ts';
import { startDaemon } from '../support/daemon.mjs';
import { needs } from '../support/programs.mjs';
import { scrapeJob, startPrometheus } from '../support/prometheus.mjs';
import { parseFamilies } from '../support/protobuf.mjs';
import { until } from '../support/until.mjs';

/** A histogram has native buckets unless their factor is 1. */
const MAPPING = `
defaults: { observer_type: histogram }
mappings:
  - { match: timer, name: timer, observer_type: summary }
  - { match: classic, name: classic, histogram_options: { buckets: [0.005, 1, 2.5], native_histogram_bucket_factor: 1 } }
  - { match: mixed.classic.*, name: mixed, labels: { n: c$1 }, histogram_options: { native_histogram_bucket_factor: 1 } }
  - { match: mixed.native.*, name: mixed, labels: { n: n$1 } }
`;

const start = (t) => startDaemon(t, ['--statsd.mapping-config=mapping.yml'], { files: { 'mapping.yml': MAPPING } });

async function counterFamily(daemon) {
  const reply = await fetch(`${daemon.web}/metrics`, { headers: { accept: PROTOBUF_CONTENT_TYPE } });
  const families = parseFamilies(Buffer.from(await reply.arrayBuffer()));
  return { type: reply.headers.get('content-type'), metric: families.find(({ name }) => name === 'c').metrics[0] };
}

/** The series that both formats can carry. Prometheus 2 spells the bound 1 as 1.0 when it reads protobuf. */
async function seriesIn(prometheus) {
  const result = await prometheus.query('{__name__=~"api_events_total|level|timer.*|classic.*"}');
  return result.map(({ metric, value }) => `${JSON.stringify(metric).replace('"1.0"', '"1"')} ${value[1]}`).sort();
}

t.test('a counter has its time of creation, and a restart keeps it', async (t) => {
  const daemon = await start(t);
  const beforeSeconds = Math.floor(Date.now() / 1000);
  await daemon.post('c:2|c');
  const { type, metric } = await counterFamily(daemon);
  t.equal(type, PROTOBUF_CONTENT_TYPE);
  t.equal(metric.counter.value, 2);
  t.ok(metric.counter.created.seconds >= beforeSeconds && metric.counter.created.seconds <= Date.now() / 1000);
  await daemon.restart();
  t.strictSame((await counterFamily(daemon)).metric, metric);
});

t.test('Prometheus reads both formats', needs('prometheus'), async (t) => {
  const daemon = await start(t);
  const lines = [
    JSON.stringify({ api: 'Fé "tch"\\\n😀', error: 'x'.repeat(300), count: 3 }),
    'level:-2.5|g',
    'timer:250:250|ms',
    'classic:1:500:2000:9000|ms',
    ...['native.1', 'classic.1', 'native.2', 'classic.2'].map((name) => `mixed.${name}:1|h`),
    ...Array.from({ length: 1000 }, (_, i) => `native:${i - 99}|h`),
  ];
  t.equal((await daemon.post(lines.join('\n'))).status, 200);
  // This flag is what makes Prometheus 2 ask for protobuf.
  const [text, protobuf] = await Promise.all(
    [[], ['--enable-feature=native-histograms']].map((flags) =>
      startPrometheus(t, { scrape_configs: [scrapeJob(daemon)] }, flags),
    ),
  );
  for (const prometheus of [text, protobuf]) await until(async () => (await prometheus.value('classic_count')) === 4);

  await t.test('alike', async (t) => {
    const series = await seriesIn(text);
    t.equal(series.length, 13);
    t.strictSame(await seriesIn(protobuf), series);
    t.equal(await protobuf.value('classic_bucket{le="2.5"}'), 3);
  });

  await t.test('and finds the quantiles of a native histogram to within a bucket', async (t) => {
    t.equal(await protobuf.value('histogram_count(native)'), 1000);
    t.equal(await protobuf.value('histogram_sum(native)'), 400_500);
    for (const rank of [0.05, 0.2, 0.5, 0.9, 0.99]) {
      const [found, exact] = [await protobuf.value(`histogram_quantile(${rank}, native)`), rank * 1000 - 100];
      // Prometheus takes a bucket's values as evenly spread, which is true of all but the partly filled last one.
      t.ok(Math.abs(found / exact - 1) < (rank === 0.99 ? 0.1 : 0.02), `${rank}: ${found} for ${exact}`);
    }
    t.equal(await text.value('native_count'), 1000);
  });

  await t.test('and takes each series of a mixed metric for what it is', async (t) => {
    const names = async (query) => (await protobuf.query(`${query} == 1`)).map(({ metric }) => metric.n).sort();
    t.strictSame(await names('histogram_count(mixed)'), ['n1', 'n2']);
    t.strictSame(await names('mixed_count'), ['c1', 'c2']);
  });
});
