import { cell, counts, createSeries, inTurns, offer, pick, running, sendDuring } from '../cells.mjs';
import { PAIRS } from '../load.mjs';
import { sized } from '../options.mjs';
import { Meterd } from '../peers/meterd.mjs';
import { figure, mib } from '../report.mjs';
import { median, quantile, sum } from '../statistics.mjs';

export const about = 'Acknowledged batches with and without the journal, and disk use';

const CYCLES = 3;
const CYCLE_WAIT_SECONDS = sized(15, 0.1);

async function acknowledgements(report) {
  const cells = [
    cell(Meterd, PAIRS, 'tagged'),
    cell(Meterd, PAIRS, 'no-journal', { form: 'tagged', flags: ['--data.dir='] }),
  ].flat();
  const results = await running(cells, async () => {
    for (const each of cells) await createSeries(each, 'batch');
    const measured = await inTurns(cells, 'batch', (each, seconds) => offer(each, 'batch', Infinity, seconds));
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

/** Follows the data directory from checkpoint to checkpoint. Unpaced batches fill it fastest. */
async function diskUse(report, each) {
  const { peer } = each;
  await createSeries(each, 'batch');
  const [atStart] = await peer.own('meterd_journal_checkpoints_total');
  const cycles = [];
  for (let cycle = 0; cycle < CYCLES; cycle++) {
    const [peak, tallies] = await sendDuring(
      () => peer.nextCheckpoint(CYCLE_WAIT_SECONDS),
      () => offer(each, 'batch', Infinity, sized(0.5, 0.1)),
    );
    const [checkpoints] = await peer.own('meterd_journal_checkpoints_total');
    cycles.push({
      'Checkpoints so far': checkpoints - atStart,
      'Events since the last': sum(tallies.map(({ events }) => events)),
      'Most MiB on disk': mib(peak.bytes),
      Counts: await counts(peer),
    });
  }
  report.table(`The data directory under steady load, ${figure(each.series)} series`, cycles);
  const growth = cycles.at(-1)['Most MiB on disk'] / cycles[0]['Most MiB on disk'];
  report.target('Disk use stays bounded: its last peak / its first', growth, 'at most', 1.2);
}

export async function run(report) {
  await acknowledgements(report);
  for (const each of cell(Meterd, PAIRS, 'tagged')) await running([each], () => diskUse(report, each));
}
