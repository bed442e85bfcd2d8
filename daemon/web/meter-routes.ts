import type { Coordinator } from '../commit/coordinator.js';
import { listErrors } from '../meters/error-list.js';
import type { SampleStore } from '../meters/evidence/sample-store.js';
import { listMeters } from '../meters/meter-list.js';
import type { MeterRead, MeterSource } from '../meters/meter-source.js';
import { listApis, readHistory, splitByLabels } from '../meters/recent-reports.js';
import { sendList } from './list-reply.js';
import { type Call, READ, type Route } from './routes.js';

/** The routes that read meters. */
export function meterRoutes(coordinator: Coordinator, meters: MeterSource, samples: SampleStore): Route[] {
  /** `key` names the list in the reply that can be long. */
  const route = <Key extends string>(
    path: string,
    key: Key,
    read: MeterRead<Record<Key, readonly object[]>>,
  ): Route => {
    const serve = async ({ response, query }: Call): Promise<void> => {
      await coordinator.refresh();
      // A reader that has left no longer counts toward the limit on readers, so its work must end too.
      const { [key]: items, ...rest } = await read(meters, query, () => response.destroyed);
      await sendList(response, key, items, rest);
    };
    return { path, methods: READ, serve };
  };
  return [
    route('/v1/meters', 'meters', listMeters),
    route('/v1/apis', 'apis', listApis),
    route('/v1/errors', 'errors', (source, query, isAbandoned) =>
      listErrors(source, query, isAbandoned, (pair) => samples.byPair.get(pair)?.[0].timeMs),
    ),
    route('/v1/history', 'series', readHistory),
    route('/v1/split', 'labels', splitByLabels),
  ];
}
