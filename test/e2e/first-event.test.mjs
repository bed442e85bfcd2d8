import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { parse } from 'yaml';
import { startDaemon } from '../support/daemon.mjs';
import { needs } from '../support/programs.mjs';
import { scrapeJob, startPrometheus } from '../support/prometheus.mjs';
import { until } from '../support/until.mjs';

const ALERTS = fileURLToPath(new URL('../../docs/examples/alerts.yml', import.meta.url));
const METER = 'api_events_total{api="Fetch",error="CORRUPT_MESSAGE"}';
const event = (count = 1) => JSON.stringify({ api: 'Fetch', error: 'CORRUPT_MESSAGE', count });

t.jobs = 2;

t.test('the first error of a kind alerts, unless holding is off', needs('prometheus'), async (t) => {
  const [holding, plain] = await Promise.all([startDaemon(t), startDaemon(t, ['--web.zero-first=0s'])]);
  const prometheus = await startPrometheus(t, {
    global: { evaluation_interval: '500ms' },
    rule_files: [ALERTS],
    scrape_configs: [scrapeJob(holding, { scrape_interval: '2s' }), scrapeJob(plain, { job_name: 'plain' })],
  });
  await until(async () => (await prometheus.value('sum(up)')) === 2, 'both daemons to be scraped');
  await plain.udp(event());
  await until(async () => (await prometheus.value(`count_over_time(${METER}[5m])`)) >= 2, 'two samples');
  await holding.udp(event());

  const alerts = 'ALERTS{alertname="NewApiError",alertstate="firing"}';
  await until(() => prometheus.value(`${alerts} and on (job) up{job="meterd"}`), 'the alert');
  t.match(await prometheus.query(alerts), { length: 1, 0: { metric: { api: 'Fetch', error: 'CORRUPT_MESSAGE' } } });
  const increase = (job) => prometheus.value(`increase(${METER}[5m]) and on (job) up{job="${job}"}`);
  t.ok((await increase('meterd')) >= 1, 'increase() has the event');
  t.equal(await increase('plain'), 0, 'without holding it is lost');

  const { expr } = parse(readFileSync(ALERTS, 'utf8')).groups[0].rules[0];
  const jobs = (await prometheus.query(expr)).map(({ metric }) => metric.job);
  t.same(jobs, ['meterd'], 'and so is the alert');
});

t.test('scrapers at two intervals see no false reset across expiry and restarts', needs('prometheus'), async (t) => {
  const daemon = await startDaemon(t, ['--events.ttl=1s']);
  const intervals = { fast: '1s', slow: '2300ms' };
  const jobs = Object.keys(intervals);
  const scrape_configs = jobs.map((job) =>
    scrapeJob(daemon, { job_name: job, params: { scraper: [job] }, scrape_interval: intervals[job] }),
  );
  const prometheus = await startPrometheus(t, { scrape_configs });
  const both = (query, what) => until(async () => (await prometheus.query(query)).length === 2, what);
  const bothScrape = () => both(`timestamp(steady) > ${Date.now() / 1000}`, 'a scrape by both');

  // Unacknowledged and never expiring: a crash loses its last counts, which no scraper may have seen.
  const sender = setInterval(() => daemon.udp('steady:1|c'), 10);
  t.teardown(() => clearInterval(sender));

  // Each life of the meter is shorter than the slow interval, and ends higher or lower than the one before.
  const lives = [{ count: 5, endedBy: 'SIGKILL' }, { count: 2, endedBy: 'SIGTERM' }, { count: 7 }];
  for (const { count, endedBy } of lives) {
    await bothScrape();
    t.equal((await daemon.post(event(count))).status, 200);
    await both(`last_over_time(${METER}[5m]) == ${count}`, `both to see ${count}`);
    if (!endedBy) break;
    await daemon.restart(endedBy);
    await until(async () => !(METER in (await daemon.series())), 'the meter to expire');
  }
  clearInterval(sender);

  const samples = async (query) => (await prometheus.query(query)).map(({ values }) => values.map(([, v]) => +v));
  const steps = (await samples(`${METER}[5m]`)).map((values) => values.filter((value, i) => value !== values[i - 1]));
  t.same(steps, Array(2).fill([0, 5, 0, 2, 0, 7]), 'each life starts at 0, so increases add up to the events');
  const resets = (await prometheus.query('resets(steady[5m])')).map(({ value }) => value[1]);
  t.same(resets, ['0', '0'], 'a counter that lives on never falls');
});
