import { setTimeout as sleep } from 'node:timers/promises';
import { acquaint, cell, inTurns, pick, running, TAIL_MS } from '../cells.mjs';
import { cpuWatch, residentBytes } from '../kernel.mjs';
import { Load, PACKET_TITLES } from '../load.mjs';
import { sized } from '../options.mjs';
import { Floor } from '../peers/floor.mjs';
import { Meterd } from '../peers/meterd.mjs';
import { figure, mib } from '../report.mjs';
import { median, sum } from '../statistics.mjs';
import { TRAFFIC } from '../traffic-lines.mjs';
import { deliverUdp, sendUdp } from '../udp-sender.mjs';

export const about = 'CPU per line of realistic and of awkward traffic, as a multiple of only receiving it';
export const needs = ['cc'];

const LINES_PER_SECOND = 300_000;
export const SOCKETS = 8;

export const COUNTERS_AND_TIMERS = /^shop_\w+_(?:total|time_count)\{\S* (\S+)$/gm;
/** For each load: the most that it may cost, and the samples of a scrape that add up to the amounts of its lines. */
const EXPECTED = {
  counters: { bound: 5, samples: COUNTERS_AND_TIMERS },
  mixed: { bound: 7.5, samples: COUNTERS_AND_TIMERS },
  shuffled: { bound: 7.5, samples: COUNTERS_AND_TIMERS },
  many: { bound: 7.5, samples: COUNTERS_AND_TIMERS },
  json: { bound: 7.5, samples: /^api_events_total\S* (\S+)$/gm },
  overflow: { bound: 7.5, samples: /^shop_\w+\{meterd_overflow="true"\} (\S+)$/gm },
  broken: { bound: 7.5, samples: /^meterd_lines_rejected_total\{reason="malformed"\} (\S+)$/gm },
};

const seriesOf = (variant) => TRAFFIC[variant].series / sized(1, 50);

/** Gives a daemon its own stream of lines, and creates the series. */
async function prepare(each) {
  const { census, next } = TRAFFIC[each.variant].open(each.series);
  each.next = next;
  if (each.series === 0) return;
  const load = new Load('full', each.series, census, SOCKETS);
  await deliverUdp(each.peer, load);
  if (each.variant !== 'overflow') await acquaint(each, load);
  load.discard();
}

/**
 * Offers lines for `seconds`. They are made anew before each second, off the clock, so that a daemon never gets the
 * same stretch twice. The floor, which reads none of them, gets the `latest` load that was made.
 */
export async function measure({ peer, next }, seconds, latest) {
  const total = { packets: 0, dropped: 0, events: 0, sendSeconds: 0 };
  let ns = 0;
  for (let left = seconds; left > 0; left--) {
    const lines = Math.ceil(LINES_PER_SECOND * Math.min(left, 1));
    if (next) {
      latest.load?.discard();
      latest.load = new Load('full', lines, next, SOCKETS);
    }
    // The sender's file is written on first use, which must not fall into the measurement.
    void latest.load.file;
    const cpuNs = cpuWatch(peer.pid);
    const tally = await sendUdp(peer, latest.load, LINES_PER_SECOND, lines / LINES_PER_SECOND);
    await sleep(TAIL_MS);
    ns += cpuNs();
    for (const key of Object.keys(total)) total[key] += tally[key];
  }
  const linesRead = total.events * (1 - total.dropped / total.packets);
  return { ...total, ns: ns / linesRead, bytes: residentBytes(peer.pid) };
}

/** Checks what must be exact even if the kernel dropped datagrams. Returns what is wrong, or ''. */
async function auditOwnMetrics({ peer, variant, series }) {
  const names = ['meterd_series', 'meterd_lines_rejected_total', 'meterd_lines_overflowed_total'];
  const [lines, ...shown] = await peer.own('meterd_lines_total', ...names);
  const expected = [series, variant === 'broken' ? lines : 0, variant === 'overflow' ? lines - series : 0];
  const at = shown.findIndex((value, index) => value !== expected[index]);
  return at < 0 ? '' : `WRONG: ${names[at]} is ${shown[at]}, not ${expected[at]}`;
}

async function runLoad(variant) {
  const series = seriesOf(variant);
  const flags = variant === 'overflow' ? [`--limits.max-series-per-metric=${series}`] : [];
  const daemons = cell(Meterd, series, variant, { flags, samples: EXPECTED[variant].samples });
  if (daemons.length === 0) return [];
  const cells = [...daemons, ...cell(Floor, series, variant)];
  const latest = {};
  const results = await running(cells, async () => {
    for (const each of daemons) await prepare(each);
    const measured = await inTurns(cells, 'full', (each, seconds) => measure(each, seconds, latest));
    for (const each of measured.slice(0, daemons.length)) each.counts = (await auditOwnMetrics(each)) || each.counts;
    return measured;
  });
  latest.load.discard();
  const floor = pick(results, { id: 'floor' });
  return results.map((result) => summarize(result, floor));
}

/** The multiple is the median over the turns, so that it compares windows that were close in time. */
function summarize(result, floor) {
  const of = (key) => result.windows.map((window) => window[key]);
  const offered = sum(of('events')) / sum(of('sendSeconds'));
  return {
    ...result,
    ns: median(of('ns')),
    range: `${figure(Math.min(...of('ns')))}-${figure(Math.max(...of('ns')))}`,
    multiple: median(of('ns').map((ns, turn) => ns / floor.windows?.[turn].ns)),
    dropped: sum(of('dropped')),
    percentRead: 100 * (1 - sum(of('dropped')) / sum(of('packets'))),
    mib: mib(Math.max(...of('bytes'))),
    counts: result.counts + (offered < 0.9 * LINES_PER_SECOND ? `, at only ${figure(offered)}/s` : ''),
  };
}

export async function run(report) {
  const results = [];
  for (const variant of Object.keys(TRAFFIC)) results.push(...(await runLoad(variant)));
  report.table(
    `${figure(LINES_PER_SECOND)} lines per second, ${PACKET_TITLES.full}, ${SOCKETS} sockets`,
    results.map((result) => ({
      Load: result.variant,
      Series: result.series,
      Receiver: result.peer.name,
      'CPU ns per line': result.ns,
      Range: result.range,
      'Times the floor': result.multiple,
      '% read': result.percentRead,
      MiB: result.mib,
      Counts: result.counts,
    })),
  );
  const own = results.filter(({ id }) => id === 'meterd');
  for (const { variant, multiple } of own)
    report.target(`${TRAFFIC[variant].title}: times the floor`, multiple, 'at most', EXPECTED[variant].bound);
  if (own.length > 0) report.target('Datagrams dropped', sum(own.map(({ dropped }) => dropped)), 'at most', 0);
  const many = pick(own, { variant: 'many' });
  report.target(`MiB resident with ${figure(many.series)} active series`, many.mib, 'at most', 180);
}
