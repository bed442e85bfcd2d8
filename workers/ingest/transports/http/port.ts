import type { IncomingMessage, ServerResponse } from 'node:http';
import { inspect } from 'node:util';
import { Problem } from '../../../../protocol/api/problem.js';
import type { Access } from '../../../messages/task.js';
import type { Connections } from '../../../net/connections.js';
import type { Bound } from '../../../net/handles.js';
import { HttpPort } from '../../../net/http-port.js';
import { sendJson, sendProblem } from '../../../net/reply.js';
import { isTrue, requireMethod, requireOwnOrigin, targetOf } from '../../../net/request.js';
import type { ServerOptions, TransportServer } from '../server.js';
import { Body } from './body.js';
import { EventsRoute } from './events.js';
import { logQueryOf } from './log-query.js';
import { originOf, PRODUCER_PATH, serveProducer } from './producers.js';

const GRPC_ADVICE = 'set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf there, or send to --otlp.listen-grpc';
const OTLP_PATHS = new Map((['traces', 'metrics', 'logs'] as const).map((signal) => [`/v1/${signal}`, signal]));

/** The ingestion port, as one worker serves it. */
export class HttpIngest implements TransportServer {
  private readonly port: HttpPort;
  private readonly connections: Connections;
  private readonly events: EventsRoute;
  private otlp: typeof import('./otlp.js') | undefined;

  constructor(private readonly options: ServerOptions) {
    const { context, transport, settings, link, access } = options;
    this.events = new EventsRoute(context, link, settings.isDurable);
    this.connections = context.connections(transport.name, settings.connections);
    this.port = new HttpPort({
      ...access,
      timeoutMs: settings.requestTimeoutMs,
      connections: this.connections,
      serve: (request, response) => this.serve(request, response),
      sendProblem: async (response, problem) => {
        if (!OTLP_PATHS.has(targetOf(response.req).path)) return sendProblem(response, problem);
        (await import('./otlp.js')).sendFailure(response.req, response, problem);
      },
      onProblem: (problem) => context.countProblem(problem),
      onHttp2: () =>
        context.log('warn', 'a client of the ingestion port speaks HTTP/2, perhaps for gRPC', { advice: GRPC_ADVICE }),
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
    const { context, settings, link } = this.options;
    requireOwnOrigin(request);
    const { path, query } = targetOf(request);
    const body = new Body(context.stats, settings.maxBytesInFlight);
    try {
      if (path === '/v1/events') {
        requireMethod(request, 'POST');
        const log = logQueryOf(request, query, context.pipeline, settings.lines.apiLabel);
        // Nobody can mend a line of a log and send it again, so a bad one never refuses its neighbours.
        const isPartial = isTrue(query, 'partial') || log !== undefined;
        const origin = originOf(request);
        const blocks = await body.read(request, settings.maxRequestBytes, '--http.max-request-size');
        return sendJson(response, await this.events.post(request, blocks, isPartial, origin, log));
      }
      const signal = OTLP_PATHS.get(path);
      if (signal) {
        const read = (): Promise<Buffer[]> => body.read(request, settings.maxRequestBytes, '--http.max-request-size');
        this.otlp ??= await import('./otlp.js');
        return await this.otlp.serveExport(request, response, signal, this.options.otlp, read);
      }
      const producer = PRODUCER_PATH.exec(path);
      if (producer) return sendJson(response, await serveProducer(request, producer, body, link));
      throw new Problem(
        'not_found',
        'this port takes POST /v1/events, /v1/traces and /v1/metrics; scrapes and the status page are on the web port',
      );
    } finally {
      body.release();
    }
  }
}
