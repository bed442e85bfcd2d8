import { once } from 'node:events';
import { createServer, type Server, type Socket } from 'node:net';
import { messageOf } from '../../../protocol/model/error.js';
import type { Connections } from '../../net/connections.js';
import { BACKLOG, type Bound } from '../../net/handles.js';
import { senderOf } from '../../net/socket-address.js';
import { LONG_WORK_MS } from '../fair-queue.js';
import type { LaneSink } from '../sinks/lane-sink.js';
import type { ServerOptions, TransportServer } from './server.js';

/** Finds the lines in the bytes of one connection. */
export interface Framing {
  take(chunk: Buffer): void;
  /** The sender has ended the connection in good order. */
  end?(): void;
  /** The connection is gone, in whatever way. */
  close(): void;
}

/** Serves connections that carry lines and get no reply. A subclass says how the lines are framed. */
export abstract class StreamServer implements TransportServer {
  activity = 0;
  private readonly connections: Connections;
  private readonly servers: Server[] = [];
  protected readonly sink: LaneSink;
  /** The sender of the connection that is being read. It is kept here because all connections share one sink. */
  private sender: string | null = null;

  constructor(private readonly options: ServerOptions) {
    const { context, transport, settings } = options;
    this.connections = context.connections(transport.name, settings.connections);
    this.sink = context.laneSink(transport.name);
    this.sink.sender = () => this.sender;
  }

  async listen(bound: Bound): Promise<void> {
    const server = createServer({ keepAlive: true, keepAliveInitialDelay: 60_000 }, (socket) => this.serve(socket));
    await once(server.listen(bound, BACKLOG), 'listening');
    server.on('error', (error) =>
      this.options.context.log('warn', 'accepting a connection failed', { cause: messageOf(error) }),
    );
    this.servers.push(server);
  }

  stopAccepting(): void {
    for (const server of this.servers) server.close();
  }

  close(): void {
    this.connections.destroyAll();
  }

  /** Ends a connection for which there is no room. */
  protected abstract turnAway(socket: Socket): void;

  protected abstract framingOf(socket: Socket): Framing;

  private serve(socket: Socket): void {
    this.activity++;
    socket.on('error', () => undefined);
    if (!this.connections.admit(socket)) return this.turnAway(socket);
    const sender = this.options.transport.family === 'inet' ? senderOf(socket) : null;
    const framing = this.framingOf(socket);

    socket.setTimeout(this.options.settings.tcpIdleTimeoutMs, () => socket.destroy());
    socket.on('data', (chunk: Buffer) => {
      this.activity++;
      this.sender = sender;
      const startMs = performance.now();
      framing.take(chunk);
      if (performance.now() - startMs > LONG_WORK_MS) this.sitOut(socket);
    });
    socket.on('end', () => {
      this.activity++;
      this.sender = sender;
      framing.end?.();
    });
    socket.on('close', () => {
      this.sender = sender;
      framing.close();
    });
  }

  /** Lets the worker's other sockets go first, after a read that took long. */
  private sitOut(socket: Socket): void {
    socket.pause();
    void this.options.context.fairQueue.next().then(() => {
      this.activity++;
      socket.resume();
    });
  }

  protected count(lines: Buffer): void {
    this.options.relay?.add(lines);
    this.options.context.countLines(lines, this.sink, this.options.log);
  }
}
