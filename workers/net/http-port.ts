import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Server as TlsServer } from 'node:tls';
import { Problem } from '../../protocol/api/problem.js';
import { guardServer } from './admission.js';
import { Authenticator } from './authenticator.js';
import type { Connections } from './connections.js';
import { BACKLOG, type Bound } from './handles.js';
import type { HandshakeFailure } from './handshake-failure.js';
import { sendProblem } from './reply.js';
import { applyTls, type WebSecurity } from './security.js';

export interface HttpPortOptions {
  readonly security: WebSecurity;
  readonly token: string;
  /** A client has this long to send its request, and may pause this long while it reads the reply. */
  readonly timeoutMs: number;
  readonly connections: Connections;
  /** Answers a request. A `Problem` that it throws becomes the reply. */
  readonly serve: (request: IncomingMessage, response: ServerResponse) => Promise<void> | void;
  /** Replaces the usual problem document. */
  readonly sendProblem?: (response: ServerResponse, problem: Problem) => Promise<void> | void;
  readonly onProblem?: (problem: Problem) => void;
  /** Is told of a client that begins with HTTP/2, which gets a bare 400. */
  readonly onHttp2?: () => void;
  readonly onHandshakeFailure: (failure: HandshakeFailure) => void;
  readonly onFault: (error: unknown) => void;
}

/** This outlasts the usual scrape intervals and clients' idle timeouts, so that the client closes first. */
const KEEP_ALIVE_MS = 125_000;
const TOO_MANY = JSON.stringify(new Problem('busy', 'too many connections: see --limits.max-connections').document);
const TOO_MANY_REPLY =
  'HTTP/1.1 429 Too Many Requests\r\nConnection: close\r\nRetry-After: 1\r\n' +
  `Content-Type: application/problem+json\r\nContent-Length: ${TOO_MANY.length}\r\n\r\n${TOO_MANY}`;
/** A refused connection is read for a moment, or the kernel would reset it and lose the reply. */
const REFUSING_MS = 1000;
/** This many requests in all may wait behind an earlier one on their connection. */
const MAX_PIPELINED = 512;

/** Serves the ingest port or the web port, with TLS, credentials, limits on connections and time, and error replies. */
export class HttpPort {
  /** The number of requests that have not been answered yet. */
  pending = 0;
  private readonly servers: Server[] = [];
  private security: WebSecurity;
  private authenticator: Authenticator;
  private isClosing = false;
  private refusing = 0;
  private pipelined = 0;
  private readonly onConnectionError = ({ code }: NodeJS.ErrnoException): void => {
    if (code === 'HPE_PAUSED_H2_UPGRADE') this.options.onHttp2!();
  };
  private readonly onAnswered = (): void => void this.pending--;

  constructor(private readonly options: HttpPortOptions) {
    this.security = options.security;
    this.authenticator = new Authenticator(options.security, options.token);
  }

  get needsCredentials(): boolean {
    return this.authenticator.required;
  }

  async listen(socket: Bound): Promise<void> {
    const { timeoutMs, connections, onHandshakeFailure, onFault } = this.options;
    const { tls } = this.security;
    const timeouts = {
      requestTimeout: timeoutMs,
      headersTimeout: timeoutMs,
      keepAliveTimeout: KEEP_ALIVE_MS,
      connectionsCheckingInterval: Math.ceil(Math.min(timeoutMs / 4, 5000)),
    };
    const server = tls
      ? (await import('node:https')).createServer({ ...timeouts, ...tls, handshakeTimeout: timeoutMs })
      : createServer(timeouts);
    guardServer(server, { tls, connections, refuse: (connection) => this.refuse(connection), onHandshakeFailure });
    if (this.options.onHttp2)
      server.on('connection', (connection: Socket) => connection.on('error', this.onConnectionError));
    server.on('request', (request, response) => void this.answer(request, response));
    // A client may end its half of the connection and still wait for the acknowledgement.
    Object.assign(server, { httpAllowHalfOpen: true });
    await once(server.listen(socket, BACKLOG), 'listening');
    this.servers.push(server.on('error', onFault));
  }

  /** Applies reloaded credentials and certificates. It cannot turn TLS on or off. */
  renew(security: WebSecurity, token: string): void {
    this.security = security;
    this.authenticator = new Authenticator(security, token);
    if (security.tls) for (const server of this.servers) applyTls(server as unknown as TlsServer, security.tls);
  }

  /** Takes no more connections, and has each one end after its request. */
  stopAccepting(): void {
    this.isClosing = true;
    for (const server of this.servers) server.close();
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      for (const name in this.security.headers) response.setHeader(name, this.security.headers[name]);
      if (!response.socket && !(await this.waitForTurn(request, response))) return;
      this.pending++;
      response.on('close', this.onAnswered);
      if (this.isClosing) response.setHeader('Connection', 'close');
      if (this.authenticator.required) await this.authenticator.demand(request.headers.authorization);
      await this.options.serve(request, response);
    } catch (error) {
      if (error instanceof Problem) this.options.onProblem?.(error);
      else if (!request.socket.destroyed) this.options.onFault(error);
      const problem = error instanceof Problem ? error : new Problem('internal', "see the daemon's log");
      if (response.headersSent) response.destroy();
      else await (this.options.sendProblem ?? sendProblem)(response, problem);
    }
    // A client that stops reading its reply is disconnected after the timeout.
    if (response.socket?.writableLength) response.setTimeout(this.options.timeoutMs);
  }

  /**
   * Waits until the earlier requests on the connection are answered, and returns false if it ends first. Node emits
   * pipelined requests at once: they could overtake each other, and a queued response might never emit `close`.
   */
  private async waitForTurn(request: IncomingMessage, response: ServerResponse): Promise<boolean> {
    if (this.pipelined >= MAX_PIPELINED) throw new Problem('busy', 'too many pipelined requests are waiting');
    this.pipelined++;
    await new Promise((resolve) => {
      response.once('socket', resolve);
      request.once('close', resolve);
    });
    this.pipelined--;
    return response.socket?.destroyed === false;
  }

  private refuse(connection: Socket): void {
    const { limits } = this.options.connections;
    if (this.security.tls || this.refusing >= limits.refusing) return void connection.destroy();
    this.refusing++;
    const timer = setTimeout(() => connection.destroy(), REFUSING_MS);
    connection.on('error', () => undefined);
    connection.once('close', () => {
      this.refusing--;
      clearTimeout(timer);
    });
    connection.resume().end(TOO_MANY_REPLY);
  }
}
