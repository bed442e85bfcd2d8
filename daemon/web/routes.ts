import type { IncomingMessage, ServerResponse } from 'node:http';
import { messageOf } from '../../protocol/model/error.js';
import { Problem } from '../../protocol/api/problem.js';
import { sendJson } from '../../workers/net/reply.js';
import { requireMethod, requireOwnOrigin } from '../../workers/net/request.js';
import type { Settings } from '../config/settings.js';
import { listMeters } from '../meters/meter-list.js';
import type { Parts } from './parts.js';
import { removeMeters, removeSeries } from './removal.js';
import { statusOf } from './status.js';
import { pageAsset } from './status-page.js';

export interface Call {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly path: string;
  readonly query: URLSearchParams;
  /** The caller is on this machine, or has shown credentials. */
  readonly isTrusted: boolean;
}

/** Serves the read API, the admin API and the status page. */
export async function route(parts: Parts, { request, response, path, query, isTrusted }: Call): Promise<void> {
  const { coordinator } = parts;
  // The routes that need a flag are the ones that write.
  const requireFlag = (flag: keyof Settings): void => {
    requireOwnOrigin(request);
    if (!parts.configuration().settings[flag]) throw new Problem('disabled', `start the daemon with --${flag}`);
  };
  switch (path) {
    case '/-/reload':
      requireMethod(request, 'POST', 'PUT');
      requireFlag('web.enable-lifecycle');
      await parts.reload().catch((error) => {
        throw new Problem('reload_failed', messageOf(error));
      });
      return sendText(response, 'meterd has reloaded.');
    case '/-/quit':
      requireMethod(request, 'POST', 'PUT');
      requireFlag('web.enable-lifecycle');
      response.once('close', parts.quit);
      return sendText(response, 'meterd is stopping.');
    case '/v1/series':
      requireMethod(request, 'DELETE');
      requireFlag('web.enable-admin-api');
      return sendJson(response, { removed: await removeSeries(parts, query) });
    case '/v1/meters':
      requireMethod(request, 'GET', 'HEAD', 'DELETE');
      if (request.method === 'DELETE') {
        requireFlag('web.enable-admin-api');
        return sendJson(response, { removed: await removeMeters(parts, query) });
      }
      await coordinator.refresh();
      return sendJson(response, await listMeters(parts.meters, query));
    case '/v1/rejects':
      requireMethod(request, 'GET', 'HEAD');
      return sendJson(response, { rejects: parts.rejects.list(isTrusted) });
    case '/v1/producers':
      requireMethod(request, 'GET', 'HEAD');
      coordinator.producers.askForDescriptions();
      return sendJson(response, producersJson(parts));
    case '/v1/status':
      requireMethod(request, 'GET', 'HEAD');
      return sendJson(response, await statusOf(parts));
    case '/v1/events':
      throw new Problem('not_found', 'this is the web port: send events to the port of --http.listen-address');
  }
  const asset = pageAsset(path);
  if (!asset) throw new Problem('not_found', 'the status page is at /');
  requireMethod(request, 'GET', 'HEAD');
  response.writeHead(200, asset.headers).end(asset.body);
}

export function sendText(response: ServerResponse, text: string): void {
  response.writeHead(200, { 'Content-Type': 'text/plain; charset=utf-8' }).end(`${text}\n`);
}

/** Descriptions are kept as JSON, and go out as they are. */
function producersJson({ coordinator }: Parts): string {
  const items = coordinator.producers.list().map(({ description, ...producer }) => {
    return `${JSON.stringify(producer).slice(0, -1)},"description":${description ?? 'null'}}`;
  });
  return `{"producers":[${items.join()}]}`;
}
