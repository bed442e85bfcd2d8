import type { IncomingMessage, ServerResponse } from 'node:http';
import { inspect } from 'node:util';
import { Problem } from '../../../../protocol/api/problem.js';
import { sendJson } from '../../../net/reply.js';
import { isTrue, requireMethod, requireOwnOrigin, targetOf } from '../../../net/request.js';
import type { Connections } from '../../../net/connections.js';
import { HttpPort } from '../../../net/http-port.js';
import { COUNTED_PROBLEMS, Stat, Transport } from '../../../store/stats.js';
import type { Context } from '../../context.js';
import type { CoordinatorLink } from '../../coordinator-link.js';
import { Body } from './body.js';
import { EventsRoute } from './events.js';
import { originOf, PRODUCER_PATH, serveProducer } from './producers.js';
import type { Access, WorkerSettings } from '../../../messages/messages.js';

/** The ingestion port, as one worker serves it. */
export class HttpIngest {
  readonly port: HttpPort;
  readonly connections: Connections;
  private readonly events: EventsRoute;

  constructor(
    private readonly context: Context,
    private readonly settings: WorkerSettings,
    private readonly link: CoordinatorLink,
    access: Access,
  ) {
    this.events = new EventsRoute(context, link, settings.isDurable);
    this.connections = context.connections(Transport.Http, settings.maxConnections);
    this.port = new HttpPort({
      ...access,
      timeoutMs: settings.requestTimeoutMs,
      connections: this.connections,
      serve: (request, response) => this.serve(request, response),
      onProblem: ({ code }) => {
        const index = (COUNTED_PROBLEMS as readonly string[]).indexOf(code);
        if (index >= 0) context.stats.add(Stat.Problems + index, 1);
      },
      onFault: (error) => context.log('error', 'serving a request failed', { cause: inspect(error) }),
    });
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    requireOwnOrigin(request);
    const body = new Body(this.context.stats, this.settings.maxBytesInFlight);
    try {
      sendJson(response, await this.route(request, body));
    } finally {
      body.release();
    }
  }

  private async route(request: IncomingMessage, body: Body): Promise<object> {
    const { path, query } = targetOf(request);
    if (path === '/v1/events') {
      requireMethod(request, 'POST');
      const [isPartial, origin] = [isTrue(query, 'partial'), originOf(request)];
      const bytes = await body.read(request, this.settings.maxRequestBytes, '--http.max-request-size');
      return this.events.post(request, bytes, isPartial, origin);
    }
    const producer = PRODUCER_PATH.exec(path);
    if (producer) return serveProducer(request, producer, body, this.link);
    throw new Problem('not_found', 'this port takes POST /v1/events; scrapes and the status page are on the web port');
  }
}
