import type { IncomingMessage, ServerResponse } from 'node:http';
import { inspect } from 'node:util';
import type { Logger } from 'pino';
import { Problem } from '../../protocol/api/problem.js';
import { requireMethod, targetOf } from '../../workers/net/request.js';
import type { WebSecurity } from '../../workers/net/security.js';
import { Connections } from '../../workers/net/connections.js';
import type { Bound } from '../../workers/net/handles.js';
import { HttpPort } from '../../workers/net/http-port.js';
import type { Settings } from '../config/settings.js';
import { waitFor } from '../series/wait.js';
import type { Parts } from './parts.js';
import { Readers } from './readers.js';
import { route, sendText } from './routes.js';
import { scrape } from './scrape.js';

const LOOPBACK = /^(::1$|(::ffff:)?127\.)/;
/** At a stop, requests under way get this long. */
const STOP_PATIENCE_MS = 2000;

/** The web port. It answers the health routes from the first moment, and the others once the daemon serves. */
export class WebServer {
  private readonly port: HttpPort;
  private parts: Parts | undefined;
  private readonly started: Promise<Parts>;
  private onStart!: (parts: Parts) => void;
  /** Apart, so that readers of the API cannot keep Prometheus out. */
  private readonly scrapes: Readers;
  private readonly listings: Readers;

  constructor(
    private readonly settings: Settings,
    security: WebSecurity,
    log: Logger,
  ) {
    this.started = new Promise((resolve) => (this.onStart = resolve));
    const timeoutMs = settings['http.request-timeout'];
    this.scrapes = new Readers(settings['limits.max-scrapes'], timeoutMs);
    this.listings = new Readers(settings['limits.max-scrapes'], timeoutMs);
    const connections: Connections = new Connections(settings['limits.max-connections'], {
      open: () => connections.size,
      change: () => undefined,
      refuse: () => log.warn('closed a connection to the web port: --limits.max-connections is reached'),
    });
    this.port = new HttpPort({
      security,
      token: '',
      timeoutMs,
      connections,
      serve: (request, response) => this.answer(request, response),
      onFault: (error) => log.error({ cause: inspect(error) }, 'serving a request failed'),
    });
  }

  async listen(sockets: readonly Bound[]): Promise<void> {
    for (const socket of sockets) await this.port.listen(socket);
  }

  serve(parts: Parts): void {
    this.parts = parts;
    this.onStart(parts);
  }

  renew(security: WebSecurity): void {
    this.port.renew(security, '');
  }

  async stop(): Promise<void> {
    this.port.stopAccepting();
    await waitFor(() => this.port.pending === 0, STOP_PATIENCE_MS);
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { path, query } = targetOf(request);
    response.setHeader('X-Content-Type-Options', 'nosniff');
    if (path === '/-/healthy' || path === '/-/ready') {
      requireMethod(request, 'GET', 'HEAD');
      if (path === '/-/ready' && !this.parts?.pool.isReady)
        throw new Problem('not_ready', 'the daemon is starting or stopping, or replaces a worker');
      return sendText(response, `meterd is ${path.slice(3)}.`);
    }
    const parts = this.parts ?? (await this.started);
    if (path === this.settings['web.telemetry-path']) {
      requireMethod(request, 'GET', 'HEAD');
      this.scrapes.admit(response);
      return scrape(parts, request, response, query);
    }
    if (path.startsWith('/v1/')) this.listings.admit(response);
    const isTrusted = this.port.needsCredentials || LOOPBACK.test(request.socket.remoteAddress ?? '');
    return route(parts, { request, response, path, query, isTrusted });
  }
}
