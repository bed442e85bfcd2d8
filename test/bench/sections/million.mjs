import { setTimeout as sleep } from 'node:timers/promises';
import { cell, counts, offer, pick, running } from '../cells.mjs';
import { highestRate } from '../highest-rate.mjs';
import { deliverHttp } from '../http-sender.mjs';
import { peakWatch } from '../kernel.mjs';
import { census } from '../load.mjs';
import { options, sized } from '../options.mjs';
import { Meterd } from '../peers/meterd.mjs';
import { figure, mib } from '../report.mjs';
import { median, sum } from '../statistics.mjs';
import { sendUdp } from '../udp-sender.mjs';

export const about = '1,000,000 series: creation, scrapes, start-up, and drops meanwhile';
export const needs = ['cc'];

const [SMALL, LARGE] = sized([100_000, 1_000_000], [1000, 10_000]);
const CHECKPOINT_WAIT_SECONDS = sized(40, 0.5);
const CHECKPOINTS = 'meterd_journal_checkpoints_total';

/** Series are created over HTTP, where the last reply tells exactly when they all exist. */
async function lifeCycle(each) {
  const { peer, form, series } = each;
  const created = await deliverHttp(peer, census(form, series, 'batch'));
  const peakBytes = peakWatch(peer.pid);
  const scrapesMs = [];
  for (let turn = 0; turn < options.repeats; turn++) scrapesMs.push((await peer.scrape()).ms);
  const result = { series, createMs: created.seconds * 1000, scrapeMs: scrapesMs[0], peakBytes: peakBytes() };

  // After a kill, which leaves the journal to replay, and then after a clean stop.
  const startsMs = [];
  for (const signal of ['SIGKILL', 'SIGTERM']) {
    await peer.stop(signal);
    const started = performance.now();
    await peer.start();
    startsMs.push(performance.now() - started);
  }
  return { ...result, laterScrapeMs: median(scrapesMs), startsMs, counts: await counts(peer) };
}

/** Repeats `send` until `disturbance` is over. Returns the tallies. */
async function sendDuring(disturbance, send) {
  let isOver = false;
  const tallies = [];
  const keepSending = async () => {
    while (!isOver) tallies.push(await send());
  };
  await Promise.all([disturbance().finally(() => (isOver = true)), keepSending()]);
  return tallies;
}

async function drops(report, each) {
  const { peer, form, series } = each;
  await offer(each, 'full', Infinity, sized(1, 0.1));
  const half = (await highestRate(each, 'full')).rate / 2;
  if (Number.isNaN(half)) throw new Error(`meterd dropped datagrams at every rate, with ${figure(series)} series`);
  const send = () => offer(each, 'full', half, sized(2, 0.1));
  const rows = [];
  const record = async (during, tallies) => {
    const [sent, dropped] = ['packets', 'dropped'].map((field) => sum(tallies.map((tally) => tally[field])));
    rows.push({ During: during, Datagrams: sent, Dropped: dropped, Counts: await counts(peer, tallies) });
    report.target(`Datagrams dropped during ${during}`, dropped, 'at most', 0);
  };

  const scrapes = async () => {
    await sleep(100);
    for (let turn = 0; turn < options.repeats; turn++) await peer.scrape();
  };
  await record('scrapes', await sendDuring(scrapes, send));

  // The journal grows with the series that change, so this load goes round all of them to bring a checkpoint on.
  const everySeries = census(form, series);
  const roundRate = Math.min(half, (await highestRate({ ...each, load: everySeries }, 'full')).rate / 2);
  const [before] = await peer.own(CHECKPOINTS);
  const deadline = performance.now() + CHECKPOINT_WAIT_SECONDS * 1000;
  const tallies = [];
  let [after] = [before];
  while (after === before && performance.now() < deadline) {
    tallies.push(await sendUdp(peer, everySeries, roundRate, sized(5, 0.1)));
    [after] = await peer.own(CHECKPOINTS);
  }
  if (after > before) await record('a checkpoint', tallies);
  report.table(`${figure(series)} series at half the highest rate, ${figure(half)} events per second`, rows);
  if (after === before) report.print(`Not measured: no checkpoint came within ${CHECKPOINT_WAIT_SECONDS} s.`);
}

export async function run(report) {
  const flags = [`--limits.max-series-per-metric=${LARGE}`];
  const results = [];
  let dropsOf;
  for (const each of [SMALL, LARGE].flatMap((series) => cell(Meterd, series, 'tagged', { flags }))) {
    results.push(await running([each], () => lifeCycle(each)));
    if (each.series === LARGE) dropsOf = each;
  }
  report.table(
    'One metric with many series',
    results.map((result) => ({
      Series: result.series,
      'Create ms': result.createMs,
      'First scrape ms': result.scrapeMs,
      'Median scrape ms': result.laterScrapeMs,
      'Most MiB in scrapes': mib(result.peakBytes),
      'Start ms after a kill': result.startsMs[0],
      'Start ms after a stop': result.startsMs[1],
      Counts: result.counts,
    })),
  );
  const [small, large] = [SMALL, LARGE].map((series) => pick(results, { series }));
  const [ofLarge, ofBoth] = [`${figure(LARGE)} series`, `${figure(LARGE)} series / ${figure(SMALL)}`];
  const workMs = ({ createMs, scrapeMs }) => createMs + scrapeMs;
  const startMs = ({ startsMs = [NaN] }) => Math.max(...startsMs);
  report.target(`MiB resident during scrapes, ${ofLarge}`, mib(large.peakBytes), 'at most', 350);
  report.target(`Create and scrape, ${ofBoth}`, workMs(large) / workMs(small), 'at most', 12);
  report.target(`The slower start-up, ${ofBoth}`, startMs(large) / startMs(small), 'at most', 12);
  report.target(`The slower start-up in seconds, ${ofLarge}`, startMs(large) / 1000, 'at most', 3);
  if (dropsOf) await running([dropsOf], () => drops(report, dropsOf));
}
