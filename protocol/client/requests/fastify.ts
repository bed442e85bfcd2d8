// Finds a request's route in Fastify 5, which tells of each request that reaches a handler on a diagnostics channel.
import type { IncomingMessage } from 'node:http';
import { barePath } from '../../request/route.js';
import { keepErrorStatus } from './fastify-status.js';
import { type PathParameters, restorePattern } from './parameters.js';
import { Spellings } from './spellings.js';

export const FASTIFY_CHANNEL = 'tracing:fastify.request.handler:start';
const ROUTE = Symbol('route');

interface FastifyApp {
  readonly server: unknown;
  findRoute(target: { method?: string; url?: string }): { params: PathParameters } | null;
}

export interface HandlerStart {
  readonly request: { readonly raw: RoutedRequest; readonly server: FastifyApp };
  readonly route: { readonly url?: string };
}

interface RoutedRequest extends IncomingMessage {
  [ROUTE]?: string;
}

export class FastifyRoutes {
  /** A server does not lead to its application. So that is known only once one of its handlers has run. */
  private app: FastifyApp | undefined;
  private readonly declared = new Set<string>();
  private readonly spellings = new Spellings();

  constructor(private readonly server: unknown) {}

  note(message: HandlerStart): void {
    const { request, route } = message;
    keepErrorStatus(message);
    request.raw[ROUTE] = route.url;
    if (request.server.server !== this.server) return;
    this.app = request.server;
    if (route.url === undefined || this.declared.has(route.url)) return;
    this.declared.add(route.url);
    this.spellings.declare(route.url);
  }

  routeOf(request: RoutedRequest): string | undefined {
    if (request[ROUTE] !== undefined) return request[ROUTE];
    const pattern = this.app && lookUp(this.app, request);
    return pattern && (this.declared.has(pattern) ? pattern : this.spellings.of(pattern));
  }
}

/** For a request that a hook or a schema has turned away before its handler. */
function lookUp(app: FastifyApp, { method, url = '' }: IncomingMessage): string | undefined {
  const path = barePath(url);
  const found = path === undefined ? null : app.findRoute({ method, url });
  if (!found) return undefined;
  const { '*': rest, ...named } = found.params;
  // Escapes would let a scanner spell one route in endless ways.
  const pattern = rest === undefined ? restorePattern(path!, Object.entries(named)) : undefined;
  return pattern && !/%|\/\/|;/.test(pattern) ? pattern : undefined;
}
