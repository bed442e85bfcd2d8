// A cell is one peer under one load. This is how cells are set up, and how their CPU is measured.
import { setTimeout as sleep } from 'node:timers/promises';
import { findProgram } from '../support/programs.mjs';
import { deliverHttp, sendHttp } from './http-sender.mjs';
import { cpuWatch } from './kernel.mjs';
import { census, stream } from './load.mjs';
import { options, sized, wants } from './options.mjs';
import { Baseline } from './peers/baseline.mjs';
import { Collectd } from './peers/collectd.mjs';
import { Floor } from './peers/floor.mjs';
import { Meterd } from './peers/meterd.mjs';
import { Netdata } from './peers/netdata.mjs';
import { figure } from './report.mjs';
import { median, sum } from './statistics.mjs';
import { deliverUdp, sendUdp } from './udp-sender.mjs';

/** Events offered per second: enough that fixed costs are small, and few enough that the C daemons keep up. */
export const RATES = { single: 100_000, full: 2_000_000, batch: 400_000 };
/** V8 compiles the way of a request only after some thousands of them. */
const WARM_UP_SECONDS = { single: 2, full: 2, batch: 6 };
/** Time for a peer to count the last datagrams that it has read. */
export const TAIL_MS = 10;

/** A cell of a `Kind` of peer. `form` is that of its lines; `config` goes to the peer. */
export function cell(Kind, series, variant, { form = variant, ...config } = {}) {
  const isWanted = wants({ peer: Kind.id, series, variant }) && Kind.needs.every(findProgram);
  if (!isWanted) return [];
  const own = { peer: new Kind(config), id: Kind.id, series, variant, form };
  if (Kind !== Meterd || !options.against) return [own];
  return [own, { ...own, id: 'other', peer: new Kind({ ...config, main: options.against, name: 'other build' }) }];
}

/** All peers under dotted names, which all can read. collectd's writer falls behind for good with many series. */
export function rivals(series) {
  const kinds = series === 200 ? [Meterd, Collectd, Netdata, Baseline, Floor] : [Meterd, Netdata, Baseline];
  return kinds.flatMap((Kind) => cell(Kind, series, 'dotted'));
}

/** Starts the peers of `cells` for the time of `work`. */
export async function running(cells, work) {
  try {
    for (const { peer } of cells) await peer.start();
    return await work();
  } finally {
    for (const { peer } of cells) await peer.stop();
  }
}

/** Sends one event for each series of a cell, and waits until the peer shows them. */
export async function createSeries({ peer, form, series }, packet = 'full') {
  await (packet === 'batch' ? deliverHttp : deliverUdp)(peer, census(form, series, packet));
  await peer.audit();
}

/** Sends `load` without a drop until every worker has seen each line often enough to keep it, or the time is up. */
export async function acquaint({ peer }, load) {
  const deadline = performance.now() + sized(8000, 0);
  for (let pass = 0; pass < 8 && performance.now() < deadline; pass++) await deliverUdp(peer, load);
}

/** Brings a cell to the state that it has after its stream has run for a while. */
export async function prepare(each) {
  await createSeries(each);
  if (each.series > 200) await acquaint(each, stream(each.form, each.series, 'full'));
}

/** Offers a cell its stream of events. */
export function offer({ peer, form, series }, packet, eventsPerSecond, seconds) {
  const send = packet === 'batch' ? sendHttp : sendUdp;
  return send(peer, stream(form, series, packet), eventsPerSecond, seconds);
}

/** Repeats `send` until `disturbance` is over. Returns what that gave, and the tallies. */
export function sendDuring(disturbance, send) {
  let isOver = false;
  const keepSending = async () => {
    const tallies = [];
    while (!isOver) tallies.push(await send());
    return tallies;
  };
  return Promise.all([disturbance().finally(() => (isOver = true)), keepSending()]);
}

/** What a table says of the counts of a peer, after these `tallies` were sent to it. */
export async function counts(peer, tallies = []) {
  const lost = sum(tallies.map(({ dropped }) => dropped)) / sum(tallies.map(({ packets }) => packets));
  return (await peer.audit()) || (lost > 0 ? `LOST ${figure(100 * lost)}%` : 'exact');
}

/** Warms the cells up, then gives each a turn at `measure` again and again, so that noise falls on all alike. */
export async function inTurns(cells, packet, measure, repeats = options.repeats) {
  for (const each of cells) {
    const { dropped } = await measure(each, sized(WARM_UP_SECONDS[packet], 0.1));
    // What was dropped is an estimate. Settling it here keeps the account of the windows exact.
    if (dropped > 0) await each.peer.audit();
  }
  const windows = cells.map(() => []);
  for (let turn = 0; turn < repeats; turn++)
    for (const [at, each] of cells.entries()) windows[at].push(await measure(each, options.seconds));
  return Promise.all(
    cells.map(async (each, at) => ({ ...each, windows: windows[at], counts: await counts(each.peer, windows[at]) })),
  );
}

/** Measures running cells. Returns them with `packet`, `ns` of CPU per counted event, and `columns` for a table. */
export async function cpuPerEvent(cells, packet, repeats) {
  const measure = async (each, seconds) => {
    const cpuNs = cpuWatch(each.peer.pid);
    const tally = await offer(each, packet, RATES[packet], seconds);
    await sleep(TAIL_MS);
    return { ...tally, ns: cpuNs() / (tally.events * (1 - tally.dropped / tally.packets)) };
  };
  return (await inTurns(cells, packet, measure, repeats)).map((result) => {
    const all = result.windows.map(({ ns }) => ns);
    const offered = median(result.windows.map(({ events, sendSeconds }) => events / sendSeconds));
    const columns = {
      'CPU ns per event': median(all),
      Range: `${figure(Math.min(...all))}-${figure(Math.max(...all))}`,
      Counts: result.counts + (offered < 0.9 * RATES[packet] ? `, at only ${figure(offered)}/s` : ''),
    };
    return { ...result, packet, ns: median(all), columns };
  });
}

/** The first of `results` that has all these `fields`; if none ran, an object whose figures are undefined. */
export function pick(results, fields) {
  return results.find((result) => Object.entries(fields).every(([key, value]) => result[key] === value)) ?? {};
}
