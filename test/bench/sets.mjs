// Compares sets with timers that have the same names and tags.
import { acquaint, cell, inTurns, running } from './cells.mjs';
import { Load } from './load.mjs';
import { sized } from './options.mjs';
import { Meterd } from './peers/meterd.mjs';
import { figure } from './report.mjs';
import { COUNTERS_AND_TIMERS, measure, SOCKETS } from './sections/traffic.mjs';
import { median } from './statistics.mjs';
import { TIMERS } from './traffic-lines.mjs';
import { deliverUdp } from './udp-sender.mjs';

/** Small sets keep their members, and many of them are the worst load. Large ones keep a HyperLogLog. */
const LOADS = {
  'small-sets': { series: 10_000 / sized(1, 50), members: 100, tolerance: 0 },
  'large-sets': { series: 500 / sized(1, 50), members: 1000, tolerance: 0.03 },
};
const SETS = /^shop_\w+_time\{\S* (\S+)$/gm;

/** Turns timers' lines into those of sets, each of which goes round its `members`. `linesOf` counts them by series. */
function asSets(members, linesOf) {
  return ({ line }) => {
    const [name, tags] = [line.slice(0, line.indexOf(':')), line.slice(line.indexOf('|#'))];
    const count = linesOf.get(name + tags) ?? 0;
    linesOf.set(name + tags, count + 1);
    return { line: `${name}:user-${count % members}|s${tags}`, amount: 0 };
  };
}

async function prepare(each, convert) {
  const { census, next } = TIMERS.open(each.series);
  each.next = () => convert(next());
  each.census = (index) => convert(census(index % each.series));
  const load = new Load('full', each.series, each.census, SOCKETS);
  await deliverUdp(each.peer, load);
  await acquaint(each, load);
  load.discard();
}

/** Compares the sizes of the sets, in order, with those that were sent. Returns what is wrong, or ''. */
async function auditSets(peer, linesOf, { members, tolerance }) {
  const shown = Float64Array.from((await peer.scrape()).matchAll(SETS), ([, size]) => Number(size)).sort();
  const sent = Float64Array.from(linesOf.values(), (lines) => Math.min(lines, members)).sort();
  const at = sent.findIndex((size, i) => !(Math.abs(shown[i] - size) <= tolerance * size));
  return at < 0 ? '' : `WRONG: a set shows ${shown[at]} of ${sent[at]}`;
}

async function compare(variant, load) {
  const [timers, sets] = [0, 1].map(() => cell(Meterd, load.series, variant, { samples: COUNTERS_AND_TIMERS })[0]);
  if (!sets) return [];
  const [linesOf, latest] = [new Map(), {}];
  return running([timers, sets], async () => {
    await prepare(timers, (line) => line);
    await prepare(sets, asSets(load.members, linesOf));
    const [ofTimers, ofSets] = await inTurns([timers, sets], 'full', (each, seconds) => measure(each, seconds, latest));
    latest.load.discard();
    // On a slow machine the turns outlast a set's window, so each member is sent once more.
    const round = new Load('full', load.series * load.members, sets.census, SOCKETS);
    await deliverUdp(sets.peer, round);
    round.discard();
    const fault = [ofTimers.counts, ofSets.counts].find((counts) => counts !== 'exact');
    return {
      Series: load.series,
      Members: load.members,
      'CPU ns per set line': median(ofSets.windows.map(({ ns }) => ns)),
      'Per timer line': median(ofTimers.windows.map(({ ns }) => ns)),
      Ratio: median(ofSets.windows.map(({ ns }, turn) => ns / ofTimers.windows[turn].ns)),
      Counts:
        fault ??
        ((await auditSets(sets.peer, linesOf, load)) || (load.tolerance ? `within ${100 * load.tolerance}%` : 'exact')),
    };
  });
}

export async function compareSetsWithTimers(report) {
  const rows = [];
  for (const [variant, load] of Object.entries(LOADS)) rows.push(await compare(variant, load));
  const measured = rows.flat();
  if (measured.length > 0) report.table('Sets and timers', measured);
  for (const { Members, Ratio } of measured) report.target(`Sets of ${figure(Members)} / timers`, Ratio, 'at most', 1);
}
