import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { type IncomingMessage, Server as HttpServer, type ServerResponse } from 'node:http';
import { Server as HttpsServer } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { messageOf } from '../../model/error.js';
import { RequestNamer } from '../../request/namer.js';
import { DEFAULT_REQUEST_RULES, type RequestRules } from '../../request/request.js';
import { isRoutePattern } from '../../request/route.js';
import { check } from '../options.js';
import { nameOfThrown, type Outcomes } from '../outcomes.js';
import { OUTCOMES, type Producer } from '../producer.js';
import { startOfResponse, wasAborted } from './abort.js';
import { ExpressRoutes } from './express.js';
import { FASTIFY_CHANNEL, FastifyRoutes, type HandlerStart } from './fastify.js';

export interface WatchOptions {
  /** Patterns such as `/orders/:id` and `/files/*`, for requests whose route no framework tells. */
  routes?: readonly string[];
  /** The lowest status that is an error. Default: 400. */
  minErrorStatus?: number;
}

/** Node tells of each request here before any listener gets it, also of one that asks to continue. */
const REQUEST_CHANNEL = 'http.server.request.start';

interface RequestStart {
  readonly request: IncomingMessage;
  /** `err` is where a program puts the error that ended the request, as it does for pino-http. */
  readonly response: ServerResponse & { err?: unknown };
  readonly server: HttpServer;
  readonly socket: Socket;
}

const watchedServers = new WeakSet<HttpServer>();

/** Counts each request of `server` in its meter, with its duration. Returns a function that stops it. */
export function watchRequests(server: HttpServer, producer: Producer, options: WatchOptions = {}): () => void {
  const isServer = server instanceof HttpServer || (server as unknown) instanceof HttpsServer;
  check(
    isServer,
    "the server must be one of node:http or node:https, such as Express' app.listen() or Fastify's app.server",
  );
  check(producer?.[OUTCOMES] !== undefined, 'the second argument must be a Producer');
  const watch = new RequestWatch(server, producer[OUTCOMES], new RequestNamer(readRules(options)));
  const onRequest = (message: unknown): void => watch.begin(message as RequestStart);
  const onHandler = (message: unknown): void => watch.fastify.note(message as HandlerStart);
  subscribe(REQUEST_CHANNEL, onRequest);
  subscribe(FASTIFY_CHANNEL, onHandler);
  watchedServers.add(server);
  return () => {
    watchedServers.delete(server);
    unsubscribe(REQUEST_CHANNEL, onRequest);
    unsubscribe(FASTIFY_CHANNEL, onHandler);
  };
}

class RequestWatch {
  readonly fastify: FastifyRoutes;
  private readonly express = new ExpressRoutes();
  private hasWarned = false;

  constructor(
    private readonly server: HttpServer,
    private readonly outcomes: Outcomes,
    private readonly namer: RequestNamer,
  ) {
    this.fastify = new FastifyRoutes(server);
  }

  begin({ request, response, server, socket }: RequestStart): void {
    if (server !== this.server && !this.isTwin(server, socket)) return;
    const startMs = performance.now();
    const bytesBefore = startOfResponse(socket);
    // Routers rewrite these.
    const { method, url: path } = request;
    this.express.follow(request);
    // An aborted request never finishes, but each one closes.
    response.on('close', () => {
      const name = this.namer.name({
        method,
        path,
        route: this.routeOf(request),
        errorName: response.err ? nameOfThrown(response.err) : undefined,
        isAborted: wasAborted(response, socket, bytesBefore),
        status: response.headersSent ? response.statusCode : undefined,
      });
      this.outcomes.countRequest(name, startMs);
    });
  }

  /** For `localhost`, Fastify listens with a second server, which has the same handler and port at the other address. */
  private isTwin(other: HttpServer, socket: Socket): boolean {
    if (watchedServers.has(other)) return false;
    const [handler] = other.listeners('request');
    if (!handler || handler !== this.server.listeners('request')[0]) return false;
    return socket.localPort !== undefined && socket.localPort === (this.server.address() as AddressInfo | null)?.port;
  }

  /** It calls a framework's code, and a fault there must not end the service. */
  private routeOf(request: IncomingMessage): string | undefined {
    try {
      return this.express.routeOf(request) ?? this.fastify.routeOf(request);
    } catch (error) {
      if (!this.hasWarned) process.emitWarning(`a route could not be read: ${messageOf(error)}`, 'MeterdWarning');
      this.hasWarned = true;
      return undefined;
    }
  }
}

function readRules(options: WatchOptions): Pick<RequestRules, 'routes' | 'minErrorStatus'> {
  check(typeof options === 'object' && options !== null, 'the options must be an object');
  const { routes = [], minErrorStatus = DEFAULT_REQUEST_RULES.minErrorStatus, ...others } = options;
  const [unknown] = Object.keys(others);
  check(unknown === undefined, `there is no option "${unknown}"; there are routes and minErrorStatus`);
  check(Array.isArray(routes), 'routes must be a list');
  for (const route of routes) {
    const isValid = typeof route === 'string' && isRoutePattern(route);
    check(isValid, `a route must look like /orders/:id or /files/*, and ${String(route)} does not`);
  }
  const isStatus = Number.isInteger(minErrorStatus) && minErrorStatus >= 100 && minErrorStatus <= 600;
  check(isStatus, 'minErrorStatus must be a whole number from 100 to 600');
  return { routes, minErrorStatus };
}
