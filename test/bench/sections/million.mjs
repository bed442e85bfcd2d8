import { setTimeout as sleep } from 'node:timers/promises';
import { acquaint, cell, counts, createSeries, offer, pick, RATES, running, sendDuring } from '../cells.mjs';
import { highestRate } from '../highest-rate.mjs';
import { deliverHttp, sendHttp } from '../http-sender.mjs';
import { peakWatch } from '../kernel.mjs';
import { census, stream } from '../load.mjs';
import { options, sized, wants } from '../options.mjs';
import { Meterd } from '../peers/meterd.mjs';
import { figure, mib } from '../report.mjs';
import { median, quantile, sum } from '../statistics.mjs';

export const about = '1,000,000 series: creation, scrapes, start-up, and drops meanwhile';
export const needs = ['cc'];

const [SMALL, LARGE] = sized([100_000, 1_000_000], [1000, 10_000]);
const CHECKPOINT_WAIT_SECONDS = sized(40, 0.2);
const CHECKPOINTS = 'meterd_journal_checkpoints_total';

/** Series are created over HTTP, where the last reply tells exactly when they all exist. */
async function lifeCycle(each) {
  const { peer, form, series } = each;
  const created = await deliverHttp(peer, census(form, series, 'batch'));
  const peakBytes = peakWatch(peer.pid);
  const scrapesMs = [];
  for (let turn = 0; turn < options.repeats; turn++) scrapesMs.push(await peer.skim());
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

/** Offers `rate` until `disturbance` is over. */
async function dropsDuring(what, each, rate, disturbance) {
  // Enters the drops of earlier floods into the account, so that this one can be exact.
  await each.peer.audit();
  const [before] = await each.peer.own(CHECKPOINTS);
  const peakBytes = peakWatch(each.peer.pid);
  const [, tallies] = await sendDuring(disturbance, () => offer(each, 'full', rate, sized(3, 0.1)));
  const peak = mib(peakBytes());
  const [events, seconds, dropped] = ['events', 'seconds', 'dropped'].map((key) => sum(tallies.map((one) => one[key])));
  const [after] = await each.peer.own(CHECKPOINTS);
  return {
    During: what,
    'Events per second': Math.round(events / seconds / 1000) * 1000,
    Seconds: seconds,
    Checkpoints: after - before,
    'Datagrams dropped': dropped,
    'Most MiB': peak,
    Counts: await counts(each.peer, tallies),
  };
}

/**
 * Datagrams would take minutes to bring a checkpoint on. Batches fill the journal far faster: once to learn at what
 * size it is replaced, and again to just below that.
 */
async function approachCheckpoint({ peer, form }) {
  // Few enough series to be cached, and none twice in a batch, so that each line is a change to write.
  const fill = () => sendHttp(peer, census(form, SMALL / 20, 'batch'), Infinity, 0.2);
  const [full] = await sendDuring(() => peer.nextCheckpoint(CHECKPOINT_WAIT_SECONDS), fill);
  const deadline = performance.now() + CHECKPOINT_WAIT_SECONDS * 1000;
  while (peer.disk().segmentBytes < 0.97 * full.segmentBytes && performance.now() < deadline) await fill();
}

/** Batches come at a steady pace, from before a checkpoint begins until it has ended. */
async function waitsInCheckpoint(report, each) {
  const { peer, form, series } = each;
  await createSeries(each, 'batch');
  const load = census(form, SMALL / 20, 'batch');
  const send = (seconds) => sendHttp(peer, load, RATES.batch, seconds);
  await approachCheckpoint(each);
  const [, tallies] = await sendDuring(
    () => peer.nextCheckpoint(CHECKPOINT_WAIT_SECONDS),
    () => send(sized(4, 0.1)),
  );
  const during = tallies.slice(-2).flatMap(({ latenciesMs }) => latenciesMs);
  const without = (await send(sized(8, 0.1))).latenciesMs;
  const checked = await counts(peer);
  const rows = Object.entries({ 'with a checkpoint': during, 'without one': without }).map(([Time, waitsMs]) => ({
    Time,
    'Median ms': median(waitsMs),
    'p99 ms': quantile(waitsMs, 0.99),
    'Longest ms': Math.max(...waitsMs),
    Counts: checked,
  }));
  report.table(
    `Waits for an acknowledgement at ${figure(RATES.batch)} events a second, ${figure(series)} series`,
    rows,
  );
  report.target(
    'The longest wait with a checkpoint / the median',
    rows[0]['Longest ms'] / rows[0]['Median ms'],
    'at most',
    3,
  );
}

async function drops(report, each) {
  const { peer, series } = each;
  await acquaint(each, stream(each.form, series, 'full'));
  const rates = [];
  for (let turn = 0; turn < options.repeats; turn++) rates.push((await highestRate(each, 'full')).rate);
  const half = median(rates.filter(Boolean)) / 2;
  if (Number.isNaN(half)) throw new Error('meterd dropped datagrams at every rate');
  const inScrapes = await dropsDuring('scrapes', each, half, async () => {
    await sleep(100);
    for (let turn = 0; turn < options.repeats; turn++) await peer.skim();
  });
  await approachCheckpoint(each);
  const inCheckpoint = await dropsDuring('a checkpoint', each, half, () =>
    peer.nextCheckpoint(CHECKPOINT_WAIT_SECONDS),
  );
  report.table(`${figure(series)} series, at half the highest rate`, [inScrapes, inCheckpoint]);
  report.target('MiB resident during scrapes under this traffic', inScrapes['Most MiB'], 'at most', 350);
  report.target('Datagrams dropped during scrapes', inScrapes['Datagrams dropped'], 'at most', 0);
  if (inCheckpoint.Checkpoints === 0) report.print(`Not judged: no checkpoint came in ${CHECKPOINT_WAIT_SECONDS} s.`);
  else report.target('Datagrams dropped during a checkpoint', inCheckpoint['Datagrams dropped'], 'at most', 0);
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
  if (dropsOf && wants({ packet: 'batch' })) await running([dropsOf], () => waitsInCheckpoint(report, dropsOf));
  if (dropsOf && wants({ packet: 'full' })) await running([dropsOf], () => drops(report, dropsOf));
}
