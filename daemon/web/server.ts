import type { IncomingMessage, ServerResponse } from 'node:http';
import { inspect } from 'node:util';
import type { Logger } from 'pino';
import { Problem } from '../../protocol/api/problem.js';
import { waitFor } from '../../protocol/model/clock.js';
import { type ConnectionLimits, Connections } from '../../workers/net/connections.js';
import type { Bound } from '../../workers/net/handles.js';
import { HttpPort } from '../../workers/net/http-port.js';
import { requireMethod, requireOwnOrigin, targetOf } from '../../workers/net/request.js';
import type { WebSecurity } from '../../workers/net/security.js';
import { RELOADABLE, type Settings } from '../config/settings.js';
import { Readers } from './readers.js';
import { type Call, READ, type Route, sendText } from './routes.js';
import { StatusPage } from './status-page.js';

const LOOPBACK = /^(::1$|(::ffff:)?127\.)/;
/** At a stop, requests under way get this long. */
const STOP_PATIENCE_MS = 2000;

/** What the web port serves once the daemon has started. */
export interface Site {
  readonly isReady: () => boolean;
  readonly scrape: (call: Call) => Promise<void>;
  readonly routes: readonly Route[];
}

/** The web port. It answers the health routes from the first moment, and the others once the daemon serves. */
export class WebServer {
  private readonly port: HttpPort;
  private readonly page = new StatusPage();
  private site: Site | undefined;
  private readonly started: Promise<Site>;
  private onStart!: (site: Site) => void;
  /** These have separate limits, so that readers of the API cannot keep Prometheus out. */
  private readonly scrapes: Readers;
  private readonly listings: Readers;

  constructor(
    private readonly settings: () => Settings,
    security: WebSecurity,
    limits: ConnectionLimits,
    log: Logger,
  ) {
    this.started = new Promise((resolve) => (this.onStart = resolve));
    const timeoutMs = settings()['http.request-timeout'];
    this.scrapes = new Readers(settings()['limits.max-scrapes'], timeoutMs);
    this.listings = new Readers(settings()['limits.max-scrapes'], timeoutMs);
    const connections: Connections = new Connections(limits, {
      open: () => connections.size,
      change: () => undefined,
      refuse: () =>
        log.warn({ limit: limits.open }, 'closed a connection to the web port: --limits.max-connections is reached'),
    });
    this.port = new HttpPort({
      security,
      token: '',
      timeoutMs,
      connections,
      serve: (request, response) => this.answer(request, response),
      onHandshakeFailure: (failure) => log.warn(failure, 'a TLS handshake on the web port failed'),
      onFault: (error) => log.error({ cause: inspect(error) }, 'serving a request failed'),
    });
  }

  get refusedScrapes(): number {
    return this.scrapes.refusals;
  }

  async listen(sockets: readonly Bound[]): Promise<void> {
    for (const socket of sockets) await this.port.listen(socket);
  }

  serve(site: Site): void {
    this.site = site;
    this.onStart(site);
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
      requireMethod(request, ...READ);
      if (path === '/-/ready' && !this.site?.isReady())
        throw new Problem('not_ready', 'the daemon is starting or stopping, or replaces a worker');
      return sendText(response, `meterd is ${path.slice(3)}.`);
    }
    const site = this.site ?? (await this.started);
    const isTrusted = this.port.needsCredentials || LOOPBACK.test(request.socket.remoteAddress ?? '');
    const call = { request, response, query, isTrusted };
    if (path === this.settings()['web.telemetry-path']) {
      requireMethod(request, ...READ);
      this.scrapes.admit(response);
      return site.scrape(call);
    }
    if (path.startsWith('/v1/')) this.listings.admit(response);
    const routes = site.routes.filter((route) => route.path === path);
    return routes.length > 0 ? this.follow(routes, call) : this.sendAsset(path, call);
  }

  /** `routes` share the call's path. */
  private follow(routes: Route[], call: Call): Promise<void> | void {
    const { request } = call;
    requireMethod(request, ...routes.flatMap(({ methods }) => methods));
    const { flag, serve } = routes.find(({ methods }) => methods.includes(request.method!))!;
    if (flag) requireOwnOrigin(request);
    if (flag && !this.settings()[flag]) {
      const byReload = RELOADABLE.includes(flag) ? `, or set ${flag}: true in its config file and reload it` : '';
      throw new Problem('disabled', `start the daemon with --${flag}${byReload}`);
    }
    return serve(call);
  }

  private sendAsset(path: string, { request, response }: Call): void {
    if (path === '/v1/events') {
      throw new Problem('not_found', 'this is the web port: send events to the port of --http.listen-address');
    }
    const asset = this.page.asset(path);
    if (!asset) throw new Problem('not_found', 'the status page is at /');
    requireMethod(request, ...READ);
    response.writeHead(200, asset.headers).end(asset.body);
  }
}
