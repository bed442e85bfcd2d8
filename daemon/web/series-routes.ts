import { limitOf } from '../../workers/net/request.js';
import type { Coordinator } from '../commit/coordinator.js';
import type { Meters } from '../meters/meters.js';
import type { Cardinality } from '../series/cardinality.js';
import { listSeries } from '../series/series-list.js';
import { sendList } from './list-reply.js';
import { removeMeters, removeSeries } from './removal.js';
import { jsonRoute, READ, type Route } from './routes.js';
import { MATCH, matchersOf, requireOnly } from './series-query.js';

const [DEFAULT_SERIES, MAX_SERIES] = [1000, 20_000];
const [DEFAULT_METRICS, MAX_METRICS] = [100, 1000];

/** Lists series, and removes series and meters. */
export function seriesRoutes(coordinator: Coordinator, meters: Meters, cardinality: Cardinality['list']): Route[] {
  const removal = { methods: ['DELETE'], flag: 'web.enable-admin-api' } as const;
  return [
    {
      path: '/v1/series',
      methods: READ,
      serve: async ({ response, query }) => {
        requireOnly(query, [MATCH, 'metric', 'limit']);
        const selection = { matchers: matchersOf(query), isAbandoned: () => response.destroyed };
        const limit = limitOf(query, DEFAULT_SERIES, MAX_SERIES);
        await coordinator.refresh();
        const { items, total } = await listSeries(coordinator.series, selection, limit);
        await sendList(response, 'series', items, { total });
      },
    },
    {
      path: '/v1/cardinality',
      methods: READ,
      serve: async ({ response, query }) => {
        requireOnly(query, ['metric', 'limit']);
        const [metric, limit] = [query.get('metric'), limitOf(query, DEFAULT_METRICS, MAX_METRICS)];
        await coordinator.refresh();
        const { metrics, total } = await cardinality(limit, metric ? [metric] : undefined, () => response.destroyed);
        await sendList(response, 'metrics', metrics, { total });
      },
    },
    jsonRoute({ path: '/v1/meters', ...removal }, ({ query }) => removeMeters(coordinator, meters.apiLabel, query)),
    jsonRoute({ path: '/v1/series', ...removal }, ({ query, response }) => {
      // A large removal can outlast the timeout, which is meant for clients that stall.
      response.setTimeout(0);
      return removeSeries(coordinator, query, () => response.destroyed);
    }),
  ];
}
