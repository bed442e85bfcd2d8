import { cell, cpuPerEvent, createSeries, pick, RATES, running } from '../cells.mjs';
import { PACKET_TITLES } from '../load.mjs';
import { options } from '../options.mjs';
import { Baseline } from '../peers/baseline.mjs';
import { Meterd } from '../peers/meterd.mjs';
import { figure } from '../report.mjs';

export const about = 'What tags, JSON, timers, mapping rules and the journal cost over UDP';
export const needs = ['cc'];

const RULES = 200;
const TITLES = {
  dotted: 'Dotted counters',
  mapped: `Dotted counters, ${RULES} mapping rules`,
  'no-journal': 'Dotted counters, no journal',
  tagged: 'Tagged counters',
  json: 'JSON events',
  timer: 'Tagged timers',
};

/** Only the last rule matches. */
function mappingFile() {
  const rule = (prefix, name) =>
    `  - match: "${prefix}.*.*.*"\n    name: ${name}\n    labels: { broker: "$1", api: "$2", error: "$3" }\n`;
  const others = Array.from({ length: RULES - 1 }, (_, at) => rule(`service${at}`, `service${at}_requests_total`));
  return `mappings:\n${others.join('')}${rule('kafka', 'kafka_requests_total')}`;
}

export async function run(report) {
  const series = Number(options.series?.split(',')[0] ?? 200);
  const mapping = { flags: ['--statsd.mapping-config=mapping.yml'], files: { 'mapping.yml': mappingFile() } };
  const cells = [
    cell(Meterd, series, 'no-journal', { form: 'dotted', flags: ['--data.dir='] }),
    cell(Meterd, series, 'dotted'),
    cell(Meterd, series, 'mapped', { form: 'dotted', ...mapping }),
    cell(Meterd, series, 'json'),
    cell(Meterd, series, 'tagged'),
    cell(Meterd, series, 'timer'),
    cell(Baseline, series, 'tagged'),
  ].flat();
  const results = await running(cells, async () => {
    await Promise.all(cells.map((each) => createSeries(each)));
    // Bounds of 10% need more windows than the others.
    return cpuPerEvent(cells, 'full', 2 * options.repeats - 1);
  });
  report.table(
    `${figure(RATES.full)} events per second, ${PACKET_TITLES.full}, ${figure(series)} series`,
    results.map(({ variant, peer, columns }) => ({ Lines: TITLES[variant], Receiver: peer.name, ...columns })),
  );

  const ns = (variant) => pick(results, { id: 'meterd', variant }).ns;
  report.target('With the journal / without', ns('dotted') / ns('no-journal'), 'at most', 1.1);
  report.target(`${RULES} mapping rules / none`, ns('mapped') / ns('dotted'), 'at most', 1.1);
  report.target('JSON event / its StatsD twin', ns('json') / ns('tagged'), 'at most', 2);
  report.target('Timer / counter', ns('timer') / ns('tagged'), 'at most', 2);
}
