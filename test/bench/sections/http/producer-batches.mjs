import { cell, cpuPerEvent, createSeries, offer, pick, RATES, running } from '../../cells.mjs';
import { SIZES } from '../../load.mjs';
import { sized } from '../../options.mjs';
import { Baseline } from '../../peers/baseline.mjs';
import { Meterd } from '../../peers/meterd.mjs';
import { figure } from '../../report.mjs';

/** Batches as the client sends them. */
export async function producerBatches(report) {
  const results = [];
  for (const series of sized(SIZES, [200])) {
    const cells = [
      cell(Meterd, series, 'tagged'),
      cell(Meterd, series, 'json'),
      cell(Baseline, series, 'tagged'),
    ].flat();
    await running(cells, async () => {
      for (const each of cells) await createSeries(each, 'batch');
      for (const result of await cpuPerEvent(cells, 'batch')) {
        const { events, seconds } = await offer(result, 'batch', Infinity, sized(1, 0.1));
        const fault = await result.peer.audit();
        if (fault) result.columns.Counts = fault;
        results.push({ ...result, rate: Math.round(events / seconds / 1000) * 1000 });
      }
    });
  }
  report.table(
    `${figure(RATES.batch)} events per second, in 16 KiB batches from 16 connections`,
    results.map(({ series, peer, variant, columns, rate }) => ({
      Series: series,
      Receiver: peer.name,
      Lines: variant === 'json' ? 'JSON' : 'StatsD',
      ...columns,
      'Per second, unpaced': rate,
    })),
  );
  for (const series of SIZES) {
    const ns = (variant) => pick(results, { id: 'meterd', series, variant }).ns;
    report.target(`JSON event / its StatsD twin, ${figure(series)} series`, ns('json') / ns('tagged'), 'at most', 2);
  }
}
