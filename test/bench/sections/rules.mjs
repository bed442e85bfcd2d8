import { acquaint, cell, inTurns, pick, running } from '../cells.mjs';
import { Load } from '../load.mjs';
import { sized } from '../options.mjs';
import { Meterd } from '../peers/meterd.mjs';
import { figure } from '../report.mjs';
import { compareSetsWithTimers } from '../sets.mjs';
import { median } from '../statistics.mjs';
import { TRAFFIC } from '../traffic-lines.mjs';
import { deliverUdp } from '../udp-sender.mjs';
import { COUNTERS_AND_TIMERS, measure, SOCKETS } from './traffic.mjs';

export const about = 'What dropping a tag that never repeats costs, what relabel rules do, and sets beside timers';
export const needs = ['cc'];

const SERIES = 10_000 / sized(1, 50);
const rewrite = (n) =>
  `- {source_labels: [status, method], regex: '(.)..;(.*)', target_label: class${n % 2}, replacement: '$1'}`;
const relabeling = (text) => ({ flags: ['--relabel.config=relabel.yml'], files: { 'relabel.yml': text } });

/** Each is compared with the first. `hasUser` puts a tag that never repeats among the others. */
const VARIANTS = {
  'no-rules': { title: 'Tagged counters' },
  'labels-drop': {
    title: 'A tag dropped by --labels.drop',
    bound: 1.3,
    hasUser: true,
    flags: ['--labels.drop=user_id'],
  },
  labeldrop: {
    title: 'A tag dropped by labeldrop',
    bound: 1.3,
    hasUser: true,
    ...relabeling('- {action: labeldrop, regex: user.*}'),
  },
  'twenty-rules': {
    title: 'Twenty relabel rules',
    bound: 1.1,
    ...relabeling(Array.from({ length: 20 }, (_, n) => rewrite(n)).join('\n')),
  },
};

async function prepare(each) {
  const { census, next } = TRAFFIC.counters.open(SERIES);
  let users = 1e8;
  const withUser = ({ line, amount }) => ({ line: line.replace(',version:', `,user_id:${users++},version:`), amount });
  each.next = VARIANTS[each.variant].hasUser ? () => withUser(next()) : next;
  const load = new Load(
    'full',
    SERIES,
    VARIANTS[each.variant].hasUser ? (index) => withUser(census(index)) : census,
    SOCKETS,
  );
  await deliverUdp(each.peer, load);
  await acquaint(each, load);
  load.discard();
}

async function compareRules(report) {
  const cells = Object.entries(VARIANTS).flatMap(([variant, { flags, files }]) =>
    cell(Meterd, SERIES, variant, { flags, files, samples: COUNTERS_AND_TIMERS }),
  );
  if (cells.length === 0) return;
  const latest = {};
  const measured = await running(cells, async () => {
    for (const each of cells) await prepare(each);
    return inTurns(cells, 'full', (each, seconds) => measure(each, seconds, latest));
  });
  latest.load.discard();
  const plain = pick(measured, { variant: 'no-rules' });
  const results = measured.map(({ variant, windows, counts }) => ({
    ...VARIANTS[variant],
    counts,
    ns: median(windows.map(({ ns }) => ns)),
    ratio: median(windows.map(({ ns }, turn) => ns / plain.windows?.[turn].ns)),
  }));
  report.table(
    `The counters of the section traffic, ${figure(SERIES)} series`,
    results.map(({ title, ns, ratio, counts }) => ({
      Load: title,
      'CPU ns per line': ns,
      Ratio: ratio,
      Counts: counts,
    })),
  );
  for (const { title, ratio, bound } of results) if (bound) report.target(`${title} / none`, ratio, 'at most', bound);
}

export async function run(report) {
  await compareRules(report);
  await compareSetsWithTimers(report);
}
