import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import t from 'tap';
import { NO_MAPPING } from '../../protocol/mapping/config.ts';
import { labelText } from '../../protocol/model/label-text.ts';
import { LabelRules } from '../../protocol/relabel/label-rules.ts';
import { RELABEL_ACTIONS } from '../../protocol/relabel/config.ts';
import { needs } from '../support/programs.mjs';
import { startPrometheus } from '../support/prometheus.mjs';
import { relabelGenerator } from '../support/relabel-generator.mjs';
import { scratch } from '../support/scratch.mjs';
import { choices } from '../support/twin/choices.mjs';
import { labelRulesOf } from '../support/twin/label-rules.mjs';
import { until } from '../support/until.mjs';

const [JOBS, SERIES_PER_JOB] = [150, 20];
const METERS = { eventsMetric: 'api_events_total', apiLabel: 'api' };
/** meterd never removes the name, and the test needs the others to tell series apart. */
const KEPT = '__name__|job|serial';

/** Rewrites a filter so that it spares the labels in `KEPT`. */
function sparing(rule) {
  if (rule.action === 'labelkeep') return { ...rule, regex: `${KEPT}|${rule.regex}` };
  return rule.action === 'labeldrop' && rule.regex === '[^a]+' ? { ...rule, regex: 'b|c' } : rule;
}

t.test('generated rules give the series that a real Prometheus gives', needs('prometheus'), async (t) => {
  const choose = choices(Number(process.env.RELABEL_SEED ?? 1));
  const generator = relabelGenerator(choose);
  const jobs = Array.from({ length: JOBS }, () => ({
    rules: choose.some(1, 5, generator.rule).map(sparing),
    series: Array.from({ length: SERIES_PER_JOB }, generator.series),
  }));
  for (const { series } of jobs) series.forEach(([, labels], serial) => labels.set('serial', String(serial)));

  const server = createServer((request, response) => {
    const lines = jobs[request.url.slice(1)].series.map(([name, labels]) => `${name}{${labelText([...labels])}} 1\n`);
    response.setHeader('Content-Type', 'text/plain; version=0.0.4').end(lines.join(''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  const prometheus = await startPrometheus(t, {
    global: { scrape_interval: '2s' },
    scrape_configs: jobs.map(({ rules }, job) => ({
      job_name: String(job),
      metrics_path: `/${job}`,
      static_configs: [{ targets: [`127.0.0.1:${server.address().port}`] }],
      metric_relabel_configs: [{ action: 'labeldrop', regex: 'instance' }, ...rules],
    })),
  });
  await until(async () => (await prometheus.value('sum(up)')) === JOBS, 'every job to be scraped', 60_000);
  const stored = (await prometheus.query('{serial!=""}')).map(({ metric }) => metric);

  const bySerial = (a, b) => a.serial - b.serial;
  const differing = jobs.flatMap(({ rules, series }, job) => {
    const labelRules = new LabelRules(METERS, labelRulesOf(JSON.stringify(rules)));
    const ours = series
      .flatMap(([name, labels]) => labelRules.targetOf(name, labels, NO_MAPPING.shapes.gauge, '') ?? [])
      .map(({ name, labels }) => ({ __name__: name, job: String(job), ...Object.fromEntries(labels) }));
    const theirs = stored.filter((labels) => labels.job === String(job)).sort(bySerial);
    return isDeepStrictEqual(ours, theirs) ? [] : [{ rules, ours, theirs }];
  });
  t.same(differing[0]?.ours, differing[0]?.theirs, JSON.stringify(differing[0]?.rules ?? 'all are equal'));
  t.ok(stored.length > 1000 && stored.length < JOBS * SERIES_PER_JOB, `${stored.length} series were kept`);
});

/** Good and bad settings of a rule, apart from those on which docs/labels.md says that the two differ. */
const SETTINGS = {
  source_labels: ['[a]', '[]', 'a', '[1]', '~'],
  separator: ['";"', '""', '[a]'],
  regex: ['a', '""', '"("', '"(?=a)"', '"a{1001}"'],
  target_label: ['b', '""', '~'],
  replacement: ['"$1"', 'x', '""'],
  modulus: ['0', '-1', '2', '18446744073709551615'],
  unknown: ['1'],
};

t.test('the same files are refused as by promtool', needs('promtool'), async (t) => {
  const files = RELABEL_ACTIONS.flatMap((action) =>
    Object.entries(SETTINGS).flatMap(([key, values]) =>
      values.map((value) => {
        const rule = { action, ...(action.startsWith('label') ? {} : { target_label: 'b' }), [key]: value };
        return `[{${Object.entries(rule)
          .map((entry) => entry.join(': '))
          .join(', ')}}]`;
      }),
    ),
  );
  const configs = files.map((rules, i) => [
    `${i}.yml`,
    `scrape_configs: [{job_name: j, metric_relabel_configs: ${rules}}]`,
  ]);
  const { stdout } = spawnSync('promtool', ['check', 'config', ...configs.map(([name]) => name)], {
    cwd: scratch(Object.fromEntries(configs)),
    encoding: 'utf8',
  });
  const theirs = files.filter((_, i) => stdout.includes(`SUCCESS: ${i}.yml `));
  const ours = files.filter((rules) => {
    try {
      return labelRulesOf(rules);
    } catch {
      return false;
    }
  });
  t.same(ours, theirs);
  t.ok(ours.length > 50 && ours.length < files.length - 50, `${ours.length} of ${files.length} are valid`);
});
