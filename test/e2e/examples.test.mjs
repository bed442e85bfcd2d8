import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { parse } from 'yaml';
import { startDaemon } from '../support/daemon.mjs';
import { needs } from '../support/programs.mjs';
import { startPrometheus } from '../support/prometheus.mjs';
import { until } from '../support/until.mjs';

const example = (name) => fileURLToPath(new URL(`../../docs/examples/${name}`, import.meta.url));
const read = (name) => parse(readFileSync(example(name), 'utf8'));
const rules = read('alerts.yml').groups.flatMap((group) => group.rules);

t.test('promtool accepts the scrape config, and the alerts pass their tests', needs('promtool'), async (t) => {
  const promtool = (...args) => execFileSync('promtool', args, { encoding: 'utf8' });
  t.match(promtool('check', 'config', example('prometheus.yml')), `${rules.length} rules found`);
  t.match(promtool('test', 'rules', example('alerts.test.yml')), 'SUCCESS');
  const cases = read('alerts.test.yml').tests.flatMap((test) => test.alert_rule_test);
  for (const { alert } of rules) {
    const fires = cases.filter(({ alertname }) => alertname === alert).map(({ exp_alerts }) => exp_alerts.length > 0);
    t.ok(fires.includes(true) && fires.includes(false), `${alert} is tested firing and quiet`);
  }
});

t.test('every query of the dashboard and every metric of the alerts has data', needs('prometheus'), async (t) => {
  // With this limit, the two meters below make a large metric.
  const daemon = await startDaemon(t, ['--limits.max-series-per-metric=4']);
  const [job] = read('prometheus.yml').scrape_configs;
  const prometheus = await startPrometheus(t, {
    scrape_configs: [{ ...job, scrape_interval: '1s', static_configs: [{ targets: [`127.0.0.1:${daemon.webPort}`] }] }],
  });
  const lines = '{"api":"Fetch","error":null,"count":9}\n{"api":"Fetch","error":"TIMEOUT"}\nbad';
  const sender = setInterval(() => daemon.udp(lines), 50);
  t.teardown(() => clearInterval(sender));

  const { panels, templating } = read('grafana-dashboard.json');
  const variables = { job: 'meterd', instance: '.*', api: '.*', __rate_interval: '1m', __range: '1h' };
  const queries = [
    ...panels.flatMap(({ targets = [] }) => targets.map(({ expr }) => expr)),
    ...templating.list
      .filter(({ type }) => type === 'query')
      .map(({ query }) => query.replace(/^label_values\((.*), (\w+)\)$/, 'count($1 unless on ($2) vector(1))')),
    ...new Set(rules.flatMap(({ expr }) => expr.match(/\b(meterd|api)_\w+/g) ?? [])),
  ];
  t.ok(queries.length > 25);
  await until(() => prometheus.value('sum(rate(api_events_total{error="TIMEOUT"}[1m]))'), 'errors to be scraped');
  for (const query of queries) {
    const filled = query.replace(/\$(\w+)/g, (_, name) => variables[name]);
    await t.resolves(
      until(async () => Number.isFinite(await prometheus.value(filled)), filled),
      query,
    );
  }
  clearInterval(sender);
});
