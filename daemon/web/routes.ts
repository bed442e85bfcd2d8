import type { IncomingMessage, ServerResponse } from 'node:http';
import { Problem } from '../../protocol/api/problem.js';
import { messageOf } from '../../protocol/model/error.js';
import { sendJson } from '../../workers/net/reply.js';
import type { Producers } from '../commit/producers.js';
import type { RecentRejects } from '../telemetry/recent-rejects.js';

/** One request to the web port. */
export interface Call {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly query: URLSearchParams;
  /** The caller is on this machine, or has shown credentials. */
  readonly isTrusted: boolean;
}

export interface Route {
  readonly path: string;
  readonly methods: readonly string[];
  /** The flag that enables the route. Every route that changes something has one. */
  readonly flag?: 'web.enable-lifecycle' | 'web.enable-admin-api';
  /** Sends the reply, or throws a `Problem`. */
  readonly serve: (call: Call) => Promise<void> | void;
}

export const READ = ['GET', 'HEAD'];

/** A route whose reply is JSON: an object, or a string that is JSON already. */
export function jsonRoute(
  route: Omit<Route, 'serve'>,
  reply: (call: Call) => object | string | Promise<object>,
): Route {
  return { ...route, serve: async (call) => sendJson(call.response, await reply(call)) };
}

export function sendText(response: ServerResponse, text: string): void {
  response.writeHead(200, { 'Content-Type': 'text/plain; charset=utf-8' }).end(`${text}\n`);
}

export function lifecycleRoutes(reload: () => Promise<void>, quit: () => void): Route[] {
  const route = { methods: ['POST', 'PUT'], flag: 'web.enable-lifecycle' } as const;
  const serveReload = async ({ response }: Call): Promise<void> => {
    await reload().catch((error) => {
      throw error instanceof Problem ? error : new Problem('reload_failed', messageOf(error));
    });
    sendText(response, 'meterd has reloaded.');
  };
  return [
    { ...route, path: '/-/reload', serve: serveReload },
    {
      ...route,
      path: '/-/quit',
      serve: ({ response }) => sendText(response.once('close', quit), 'meterd is stopping.'),
    },
  ];
}

export function producersRoute(producers: Producers): Route {
  return jsonRoute({ path: '/v1/producers', methods: READ }, () => {
    producers.askForDescriptions();
    // Descriptions are kept as JSON, and go out as they are.
    const items = producers.list().map(({ description, ...producer }) => {
      return `${JSON.stringify(producer).slice(0, -1)},"description":${description ?? 'null'}}`;
    });
    return `{"producers":[${items.join()}]}`;
  });
}

export function rejectsRoute(rejects: RecentRejects): Route {
  return jsonRoute({ path: '/v1/rejects', methods: READ }, ({ isTrusted }) => ({ rejects: rejects.list(isTrusted) }));
}
