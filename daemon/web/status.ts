import type { Status } from '../../protocol/api/web-port.js';
import type { Coordinator } from '../commit/coordinator.js';
import { errorRatios } from '../meters/meter-list.js';
import type { Meters } from '../meters/meters.js';
import { Ranking } from '../series/ranking.js';
import type { SeriesReader } from '../series/series-reader.js';
import { jsonRoute, READ, type Route } from './routes.js';

const TOP_METRICS = 10;
const TOP_APIS = 20;
const SHOWN_PRODUCERS = 50;

/** The part of the status that only the supervisor knows: settings, sockets and workers. */
export type DaemonStatus = Omit<
  Status,
  'series' | 'memoryUsedBytes' | 'journal' | 'meters' | 'producers' | 'topMetrics' | 'apis'
>;

export function statusRoute(coordinator: Coordinator, meters: Meters, daemonStatus: () => DaemonStatus): Route {
  return jsonRoute({ path: '/v1/status', methods: READ }, async (): Promise<Status> => {
    await coordinator.refresh();
    const { series, memoryUsedBytes, journal, producers: count } = coordinator.figures;
    const sample = coordinator.producers.list().slice(0, SHOWN_PRODUCERS);
    return {
      ...daemonStatus(),
      series,
      memoryUsedBytes,
      journal,
      meters: meters.size,
      producers: { count, sample: sample.map(({ id, sequence }) => ({ id, sequence })) },
      topMetrics: topMetrics(coordinator.series),
      apis: await errorRatios(meters, TOP_APIS),
    };
  });
}

function topMetrics(reader: SeriesReader): Status['topMetrics'] {
  const { refs } = reader.list();
  const ranking = new Ranking<{ first: number; series: number }>(
    TOP_METRICS,
    (a, b) => b.series - a.series || a.first - b.first,
  );
  for (let first = 0, end = 1; first < refs.length; first = end++) {
    while (end < refs.length && reader.metricOf(refs[end]) === reader.metricOf(refs[first])) end++;
    ranking.offer({ first, series: end - first });
  }
  return [...ranking.drain()]
    .reverse()
    .map(({ first, series }) => ({ name: reader.name(refs[first]), kind: reader.shape(refs[first]).kind, series }));
}
