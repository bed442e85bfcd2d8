import { Problem } from '../../protocol/api/problem.js';
import { limitOf } from '../../workers/net/request.js';
import type { Coordinator } from '../commit/coordinator.js';
import type { Evidence } from '../meters/evidence/evidence.js';
import { listSamples } from '../meters/evidence/sample-list.js';
import { sendList } from './list-reply.js';
import { type Call, READ, type Route } from './routes.js';

const [DEFAULT_LIMIT, MAX_LIMIT] = [1000, 20_000];

export function samplesRoute(coordinator: Pick<Coordinator, 'refresh'>, { samples: store, options }: Evidence): Route {
  const serve = async ({ response, query, isTrusted }: Call): Promise<void> => {
    if (!options.keepsSamples) throw new Problem('disabled', 'the daemon was started with --no-events.samples');
    if (!isTrusted) {
      const detail = "samples may be private: ask on the daemon's machine, or set up a login with --web.config.file";
      throw new Problem('untrusted_reader', detail);
    }
    const limit = limitOf(query, DEFAULT_LIMIT, MAX_LIMIT);
    await coordinator.refresh();
    const wanted = { api: query.get('api') ?? '', error: query.get('error') ?? '', limit };
    const { samples, total } = await listSamples(store, options.apiLabel, wanted);
    await sendList(response, 'samples', samples, { total });
  };
  return { path: '/v1/samples', methods: READ, serve };
}
