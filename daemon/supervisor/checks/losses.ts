import type { HealthProblem } from '../../../protocol/api/web-port.js';
import { TRANSPORTS } from '../../../protocol/model/transports.js';
import { Stat, type Stats, transportStat, TransportStat } from '../../../workers/store/stats.js';
import { counted, type Health, type HealthCheck } from '../../telemetry/health.js';

/** The totals that are not among the workers' `Stats`. */
export interface OtherLossTotals {
  readonly droppedDatagrams: () => number;
  readonly refusedProducers: () => number;
  readonly refusedScrapes: () => number;
}

interface CountedLoss {
  readonly code: HealthProblem['code'];
  readonly total: () => number;
  /** What follows "In the last minute". */
  readonly describe: (count: number) => string;
}

/** Reports what is a problem as soon as it happens once. Each clears a minute after the last time. */
export function lossCheck(health: Health, stats: Stats, totals: OtherLossTotals): HealthCheck {
  const losses = lossesOf(stats, totals).map((loss) => ({ ...loss, increase: health.follow(loss.total) }));
  return () =>
    losses.flatMap(({ code, describe, increase }) => {
      const count = increase.inLast(1);
      return count > 0 ? { code, message: `In the last minute ${describe(count)}` } : [];
    });
}

function lossesOf(stats: Stats, totals: OtherLossTotals): CountedLoss[] {
  return [
    {
      code: 'datagrams_dropped',
      total: totals.droppedDatagrams,
      describe: (count) =>
        `the kernel dropped ${counted(count, 'UDP datagram')} from a full queue, so counts are too low. ` +
        'For bursts, raise --statsd.read-buffer and net.core.rmem_max. ' +
        'For a steady load, send more lines in each datagram, or raise --workers.',
    },
    {
      code: 'observations_dropped',
      total: () => stats.total(Stat.SketchDrops),
      describe: (count) =>
        `sets, quantiles or native buckets had no memory for ${counted(count, 'observation')}. ` +
        'Raise --limits.max-memory, or map timers to histograms with classic buckets.',
    },
    ...TRANSPORTS.filter(({ kind }) => kind === 'stream').map(({ name }): CountedLoss => ({
      code: 'connections_refused',
      total: () => stats.total(transportStat(name, TransportStat.ConnectionsRefused)),
      describe: (count) =>
        `the ${name} listener refused or closed ${counted(count, 'connection')} at its limit. ` +
        'Raise --limits.max-connections and the limit on open files, or find the sender that leaves connections open.',
    })),
    {
      code: 'producers_refused',
      total: totals.refusedProducers,
      describe: (count) =>
        `the daemon refused ${counted(count, 'join')} of new producers, whose batches cannot be counted. ` +
        'Raise --limits.max-producers, lower --limits.producer-silence, or have clients close their producers.',
    },
    {
      code: 'scrapes_refused',
      total: totals.refusedScrapes,
      describe: (count) =>
        `the daemon refused ${counted(count, 'scrape')}, because too many were under way. ` +
        'Raise --limits.max-scrapes, or scrape less often.',
    },
    {
      code: 'relay_dropping',
      total: () => stats.total(Stat.RelayDrops),
      describe: (count) =>
        `the relay dropped ${counted(count, 'line')}, which the other server lacks. ` +
        'Raise --statsd.relay.packet-length if lines are longer, and check --statsd.relay.address.',
    },
  ];
}
