import type { BriefStatus, Status } from '../../protocol/api/web-port.js';
import type { Coordinator } from '../commit/coordinator.js';
import { errorRatios } from '../meters/meter-list.js';
import type { Meters } from '../meters/meters.js';
import { topMetrics } from '../series/top-metrics.js';
import type { Health } from '../telemetry/health.js';
import { jsonRoute, READ, type Route } from './routes.js';

const TOP_METRICS = 10;
const TOP_APIS = 20;
const SHOWN_PRODUCERS = 50;

/** The part of the status that only the supervisor knows: settings, sockets and workers. */
export type DaemonStatus = Omit<
  Status,
  'series' | 'memoryUsedBytes' | 'journal' | 'meters' | 'producers' | 'topMetrics' | 'apis' | 'problems' | 'reader'
>;

export function healthRoute(coordinator: Coordinator, health: Health): Route {
  return jsonRoute({ path: '/v1/health', methods: READ }, async ({ isTrusted }) => {
    await coordinator.refresh();
    return health.read(isTrusted);
  });
}

export function statusRoute(
  coordinator: Coordinator,
  meters: Meters,
  health: Health,
  daemonStatus: () => DaemonStatus,
): Route {
  return jsonRoute(
    { path: '/v1/status', methods: READ },
    async ({ isTrusted, query }): Promise<Status | BriefStatus> => {
      await coordinator.refresh();
      const { series, memoryUsedBytes, journal, producers: count } = coordinator.figures;
      const sample = coordinator.producers.list().slice(0, SHOWN_PRODUCERS);
      const brief: BriefStatus = {
        ...daemonStatus(),
        reader: { trusted: isTrusted },
        series,
        memoryUsedBytes,
        journal,
        meters: meters.size,
        producers: { count, sample: sample.map(({ id, sequence }) => ({ id, sequence })) },
        problems: (await health.read(isTrusted)).problems,
      };
      if (query.get('brief') === 'true') return brief;
      return {
        ...brief,
        topMetrics: await topMetrics(coordinator.series, TOP_METRICS),
        apis: await errorRatios(meters, TOP_APIS),
      };
    },
  );
}
