import { once } from 'node:events';
import type { Http2SecureServer, Http2Server, ServerHttp2Session } from 'node:http2';
import type { Socket } from 'node:net';
import type { Server as TlsServer } from 'node:tls';
import { inspect } from 'node:util';
import type { Access } from '../../../messages/task.js';
import { guardServer } from '../../../net/admission.js';
import { Authenticator } from '../../../net/authenticator.js';
import type { Connections } from '../../../net/connections.js';
import { BACKLOG, type Bound } from '../../../net/handles.js';
import type { HandshakeFailure } from '../../../net/handshake-failure.js';
import { applyTls } from '../../../net/security.js';
import type { ServerOptions, TransportServer } from '../server.js';

/** Calls at once on one connection. */
const MAX_CALLS = 100;
/** HTTP/2 starts with a window of 64 KiB, which would cost a usual request several round trips. */
const WINDOW_BYTES = 1024 * 1024;
/** This outlasts the minute between two exports of metrics. */
const IDLE_MS = 125_000;

/** OTLP/gRPC, as one worker serves it, with the ingestion port's credentials and TLS. */
export class GrpcIngest implements TransportServer {
  private readonly connections: Connections;
  private readonly servers: (Http2Server | Http2SecureServer)[] = [];
  private readonly sessions = new Set<ServerHttp2Session>();
  private access: Access;
  private authenticator: Authenticator;
  private pending = 0;

  constructor(private readonly options: ServerOptions) {
    const { context, transport, settings, access } = options;
    this.connections = context.connections(transport.name, settings.connections);
    this.access = access;
    this.authenticator = new Authenticator(access.security, access.token);
  }

  get activity(): number {
    return this.connections.bytesRead;
  }

  get isBusy(): boolean {
    return this.pending > 0;
  }

  async listen(socket: Bound): Promise<void> {
    const { options, connections } = this;
    const { context } = options;
    const [http2, { serveCall }] = await Promise.all([import('node:http2'), import('./call.js')]);
    const { tls } = this.access.security;
    const settings = { maxConcurrentStreams: MAX_CALLS, initialWindowSize: WINDOW_BYTES };
    const server = tls
      ? http2.createSecureServer({ settings, ...tls, handshakeTimeout: options.settings.requestTimeoutMs })
      : http2.createServer({ settings });
    const onHandshakeFailure = (failure: HandshakeFailure): void =>
      context.log('warn', 'a TLS handshake on the gRPC port failed', failure);
    guardServer(server, { tls, connections, refuse: (connection: Socket) => connection.destroy(), onHandshakeFailure });
    server.setTimeout(IDLE_MS);
    server.on('session', (session) => this.open(session));
    server.on('sessionError', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'ERR_HTTP2_ERROR') return;
      const advice = 'OTLP over HTTP goes to --http.listen-address; both ends must agree on TLS';
      context.log('warn', 'a client of the gRPC port does not speak HTTP/2', { cause: error.message, advice });
    });
    server.on('stream', (stream, headers) => {
      this.pending++;
      stream.once('close', () => this.pending--);
      void serveCall(stream, headers, this.authenticator, options);
    });
    await once(server.listen(socket, BACKLOG), 'listening');
    server.on('error', (error) => context.log('error', 'serving gRPC failed', { cause: inspect(error) }));
    this.servers.push(server);
  }

  renew(access: Access): void {
    const { security, token } = (this.access = access);
    this.authenticator = new Authenticator(security, token);
    if (security.tls) for (const server of this.servers) applyTls(server as TlsServer, security.tls);
  }

  /** Calls that have begun are still answered. A client sends its next ones to whoever listens then. */
  stopAccepting(): void {
    for (const server of this.servers) server.close();
    for (const session of this.sessions) session.close();
  }

  close(): void {
    for (const session of this.sessions) session.destroy();
    this.connections.destroyAll();
  }

  private open(session: ServerHttp2Session): void {
    this.sessions.add(session);
    session.once('close', () => this.sessions.delete(session));
    if (!session.destroyed) session.setLocalWindowSize(WINDOW_BYTES);
  }
}
