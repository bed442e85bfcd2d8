import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { cell, counts, createSeries, inTurns, offer, pick, running } from '../cells.mjs';
import { PAIRS } from '../load.mjs';
import { sized } from '../options.mjs';
import { Meterd } from '../peers/meterd.mjs';
import { figure, mib } from '../report.mjs';
import { median, quantile, sum } from '../statistics.mjs';

export const about = 'Acknowledged batches with and without the journal, and disk use';

const DISK_SAMPLE_MS = 20;
const DISK_PERIODS = 4;

async function acknowledgements(report) {
  const cells = [
    cell(Meterd, PAIRS, 'tagged'),
    cell(Meterd, PAIRS, 'no-journal', { form: 'tagged', flags: ['--data.dir='] }),
  ].flat();
  const results = await running(cells, async () => {
    for (const each of cells) await createSeries(each, 'batch');
    const measured = await inTurns(cells, (each, seconds) => offer(each, 'batch', Infinity, seconds));
    for (const result of measured) {
      result.rate = median(result.windows.map(({ events, seconds }) => events / seconds));
      if (result.variant === 'no-journal') continue;
      const [syncs, batches] = await result.peer.own('meterd_journal_syncs_total', 'meterd_batches_total');
      result.syncsPerBatch = syncs / batches;
    }
    return measured;
  });
  report.table(
    `16 KiB batches from 16 producers, each sent when the last is acknowledged, ${figure(PAIRS)} series`,
    results.map(({ variant, rate, syncsPerBatch, windows, counts }) => {
      const latenciesMs = windows.flatMap((window) => window.latenciesMs);
      return {
        Journal: variant === 'no-journal' ? 'off' : 'on',
        'Events per second': Math.round(rate / 1000) * 1000,
        'Syncs per batch': syncsPerBatch,
        'p50 ms': quantile(latenciesMs, 0.5),
        'p99 ms': quantile(latenciesMs, 0.99),
        Counts: counts,
      };
    }),
  );
  const rate = (variant) => pick(results, { variant }).rate;
  report.target('Acknowledged events with the journal / without', rate('tagged') / rate('no-journal'), 'at least', 0.5);
}

function folderBytes(folder) {
  return sum(readdirSync(folder).map((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0));
}

/** Unpaced batches fill the journal fastest, so a short run sees it cut back several times. */
async function diskUse(report, each) {
  const seconds = sized(5, 0.1);
  const periods = [];
  await createSeries(each, 'batch');
  for (let period = 1; period <= DISK_PERIODS; period++) {
    let peakBytes = 0;
    const sample = () => (peakBytes = Math.max(peakBytes, folderBytes(each.peer.daemon.path('data'))));
    const sampler = setInterval(sample, DISK_SAMPLE_MS);
    const { events } = await offer(each, 'batch', Infinity, seconds).finally(() => clearInterval(sampler));
    const [checkpoints] = await each.peer.own('meterd_journal_checkpoints_total');
    periods.push({
      'Until second': period * seconds,
      Events: events,
      'Most MiB on disk': mib(sample()),
      'Checkpoints so far': checkpoints,
      Counts: await counts(each.peer),
    });
  }
  report.table(`The data directory under steady load, ${figure(each.series)} series`, periods);
  const peak = (some) => Math.max(...some.map((period) => period['Most MiB on disk']));
  const growth = peak(periods.slice(DISK_PERIODS / 2)) / peak(periods.slice(0, DISK_PERIODS / 2));
  report.target('Disk use stays bounded: its peak in the second half / in the first', growth, 'at most', 1.2);
}

export async function run(report) {
  await acknowledgements(report);
  for (const each of cell(Meterd, PAIRS, 'tagged')) await running([each], () => diskUse(report, each));
}
