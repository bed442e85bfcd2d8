import { setTimeout as sleep } from 'node:timers/promises';
import { acquaint, cell, counts, createSeries, pick, running } from '../cells.mjs';
import { cpuWatch, residentBytes } from '../kernel.mjs';
import { census, PAIRS, SIZES, timings } from '../load.mjs';
import { options, sized } from '../options.mjs';
import { Baseline } from '../peers/baseline.mjs';
import { Collectd } from '../peers/collectd.mjs';
import { Meterd } from '../peers/meterd.mjs';
import { Netdata } from '../peers/netdata.mjs';
import { figure, mib } from '../report.mjs';
import { median } from '../statistics.mjs';
import { deliverUdp } from '../udp-sender.mjs';

export const about = 'Resident memory, scrape time, idle CPU, laziness and summaries';
export const needs = ['cc'];

const SETTLE_MS = sized(500, 0);
/** V8 collects the garbage of the start some seconds later, once. That is no cost of being idle. */
const IDLE_AFTER_MS = sized(20_000, 0);
/** What release 0.1.0 takes under Node 20, rounded up. */
const MAX_IDLE_MIB = 73;
/** Two starts of one build can differ by this much. */
const IDLE_NOISE_MIB = 1;

async function idle(report, cells, startedAt) {
  if (cells.length === 0) return;
  await sleep(Math.max(0, startedAt + IDLE_AFTER_MS - performance.now()));
  const [seconds, watches] = [sized(10, 0.5), cells.map(({ peer }) => cpuWatch(peer.pid))];
  await sleep(seconds * 1000);
  const rows = cells.map(({ peer }, at) => ({
    Receiver: peer.name,
    '% of a core': (100 * watches[at]()) / (seconds * 1e9),
    MiB: mib(residentBytes(peer.pid)),
  }));
  report.table('Idle', rows);
  const [own, other] = rows;
  report.target('Idle: % of a core', own['% of a core'], 'below', 0.5);
  report.target('Idle: MiB resident', own.MiB, 'at most', MAX_IDLE_MIB);
  report.target('Idle: MiB more than the other build', own.MiB - other?.MiB, 'at most', IDLE_NOISE_MIB);
}

async function laziness(report, each) {
  const rows = [];
  for (const series of [0, 6, PAIRS]) {
    if (series > 0) await createSeries({ ...each, series });
    const [slots, bytes] = await each.peer.own('meterd_series', 'meterd_memory_used_bytes');
    rows.push({ 'Pairs seen': series, Series: slots, 'Bytes in use': bytes, Counts: await counts(each.peer) });
  }
  report.table(`Laziness, of ${figure(PAIRS)} possible pairs`, rows);
}

/** Creates the series of a new peer and scrapes them. What the scrapes leave resident counts too. */
async function footprint(each) {
  const { peer } = each;
  await sleep(SETTLE_MS);
  const idleBytes = residentBytes(peer.pid);
  await createSeries(each);
  const scrapesMs = [];
  for (let turn = 0; turn < options.repeats; turn++) scrapesMs.push(await peer.skim());
  const bytes = residentBytes(peer.pid);
  const bytesPerSeries = (bytes - idleBytes) / each.series;
  if (each.id === 'meterd') await acquaint(each, census(each.form, each.series));
  const busyBytes = each.id === 'meterd' ? residentBytes(peer.pid) : NaN;
  return {
    ...each,
    idleBytes,
    bytes,
    busyBytes,
    bytesPerSeries,
    scrapeMs: median(scrapesMs),
    counts: await counts(peer),
  };
}

async function footprints(report) {
  const cells = sized(SIZES, [200]).flatMap((series) => [
    ...cell(Meterd, series, 'tagged'),
    ...cell(Baseline, series, 'tagged'),
    ...cell(Meterd, series, 'dotted'),
    ...cell(Netdata, series, 'dotted'),
    ...(series === 200 ? cell(Collectd, series, 'dotted') : []),
  ]);
  const results = [];
  for (const each of cells) results.push(await running([each], () => footprint(each)));
  report.table(
    'Resident memory before the first event and after the scrapes',
    results.map((result) => ({
      Series: result.series,
      Names: result.variant,
      Receiver: result.peer.name,
      'MiB idle': mib(result.idleBytes),
      MiB: mib(result.bytes),
      // With few series the difference is compiled code and buffers.
      'Bytes per series': result.series > 200 ? result.bytesPerSeries : NaN,
      'MiB with every series busy': mib(result.busyBytes),
      'Scrape ms': result.scrapeMs,
      Counts: result.counts,
    })),
  );
  const largest = (id, variant) => pick(results, { id, variant, series: 100_000 });
  for (const variant of ['tagged', 'dotted'])
    report.target(`Bytes per series at 100,000, ${variant}`, largest('meterd', variant).bytesPerSeries, 'at most', 400);
  const ratio = largest('meterd', 'tagged').scrapeMs / largest('baseline', 'tagged').scrapeMs;
  report.target("Scrape of 100,000 series / the baseline's", ratio, 'below', 0.25);
}

/** The values go round the summaries from 16 sockets, so every worker sees every summary. */
async function summaries(report, { peer, series }) {
  const values = sized(1000, 10);
  await sleep(SETTLE_MS);
  const idleBytes = residentBytes(peer.pid);
  await deliverUdp(peer, timings(series, values));
  const checked = await counts(peer);
  const added = mib(residentBytes(peer.pid) - idleBytes);
  const [usedBytes] = await peer.own('meterd_memory_used_bytes');
  const what = `${figure(series)} summaries of ${figure(values)} log-normal values`;
  report.table(what, [{ 'MiB more resident': added, 'MiB in use by its own count': mib(usedBytes), Counts: checked }]);
  report.target(`${what}: MiB more resident`, added, 'at most', 60);
}

export async function run(report) {
  const [idlers, startedAt] = [cell(Meterd, PAIRS, 'tagged'), performance.now()];
  await running(idlers, async () => {
    await footprints(report);
    await idle(report, idlers, startedAt);
    if (idlers.length > 0) await laziness(report, idlers[0]);
  });
  for (const each of cell(Meterd, 10_000, 'timer')) await running([each], () => summaries(report, each));
}
