import type { IncomingMessage, ServerResponse } from 'node:http';
import { inspect } from 'node:util';
import { Problem } from '../../../../protocol/api/problem.js';
import type { Access } from '../../../messages/task.js';
import type { Connections } from '../../../net/connections.js';
import type { Bound } from '../../../net/handles.js';
import { HttpPort } from '../../../net/http-port.js';
import { sendJson } from '../../../net/reply.js';
import { isTrue, requireMethod, requireOwnOrigin, targetOf } from '../../../net/request.js';
import { COUNTED_PROBLEMS, problemStat } from '../../../store/stats.js';
import type { ServerOptions, TransportServer } from '../server.js';
import { Body } from './body.js';
import { EventsRoute } from './events.js';
import { originOf, PRODUCER_PATH, serveProducer } from './producers.js';

/** The ingestion port, as one worker serves it. */
export class HttpIngest implements TransportServer {
  private readonly port: HttpPort;
  private readonly connections: Connections;
  private readonly events: EventsRoute;

  constructor(private readonly options: ServerOptions) {
    const { context, transport, settings, link, access } = options;
    this.events = new EventsRoute(context, link, settings.isDurable);
    this.connections = context.connections(transport.name, settings.connections);
    this.port = new HttpPort({
      ...access,
      timeoutMs: settings.requestTimeoutMs,
      connections: this.connections,
      serve: (request, response) => this.serve(request, response),
      onProblem: ({ code }) => {
        const counted = COUNTED_PROBLEMS.find((each) => each === code);
        if (counted) context.stats.add(problemStat(counted), 1);
      },
      onHandshakeFailure: (failure) => context.log('warn', 'a TLS handshake on the ingestion port failed', failure),
      onFault: (error) => context.log('error', 'serving a request failed', { cause: inspect(error) }),
    });
  }

  get activity(): number {
    return this.connections.bytesRead;
  }

  get isBusy(): boolean {
    return this.port.pending > 0;
  }

  listen(socket: Bound): Promise<void> {
    return this.port.listen(socket);
  }

  renew({ security, token }: Access): void {
    this.port.renew(security, token);
  }

  stopAccepting(): void {
    this.port.stopAccepting();
  }

  close(): void {
    this.connections.destroyAll();
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    requireOwnOrigin(request);
    const body = new Body(this.options.context.stats, this.options.settings.maxBytesInFlight);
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
      const bytes = await body.read(request, this.options.settings.maxRequestBytes, '--http.max-request-size');
      return this.events.post(request, bytes, isPartial, origin);
    }
    const producer = PRODUCER_PATH.exec(path);
    if (producer) return serveProducer(request, producer, body, this.options.link);
    throw new Problem('not_found', 'this port takes POST /v1/events; scrapes and the status page are on the web port');
  }
}
