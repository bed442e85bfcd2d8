import { once } from 'node:events';
import { createServer, type Server, type Socket } from 'node:net';
import { LINE_TOO_LONG, skipPadding } from '../../../protocol/lines/line-text.js';
import { messageOf } from '../../../protocol/model/error.js';
import { MAX_LINE_BYTES } from '../../../protocol/model/limits.js';
import { Refusal } from '../../../protocol/model/refusal.js';
import type { Connections } from '../../net/connections.js';
import { BACKLOG, type Bound } from '../../net/handles.js';
import { senderOf } from '../../net/socket-address.js';
import { LONG_WORK_MS } from '../fair-queue.js';
import type { LaneSink } from '../sinks/lane-sink.js';
import type { ServerOptions, TransportServer } from './server.js';

const NEWLINE = 10;
const NOTHING = Buffer.alloc(0);
const CUT_OFF = new Refusal('malformed', 'the connection broke in the middle of a line');

/** Reads lines from TCP connections. Each holds at most one unfinished line. */
export class TcpLines implements TransportServer {
  activity = 0;
  private readonly connections: Connections;
  private readonly servers: Server[] = [];
  private readonly sink: LaneSink;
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

  private serve(socket: Socket): void {
    this.activity++;
    socket.on('error', () => undefined);
    if (!this.connections.admit(socket)) return void socket.resetAndDestroy();
    const sender = senderOf(socket);
    let unfinished: Buffer = NOTHING;
    // True in the rest of a line that was refused as too long.
    let isSkipping = false;

    socket.setTimeout(this.options.settings.tcpIdleTimeoutMs, () => socket.destroy());
    socket.on('data', (chunk: Buffer) => {
      this.activity++;
      this.sender = sender;
      if (isSkipping) {
        isSkipping = !chunk.includes(NEWLINE);
        chunk = isSkipping ? NOTHING : chunk.subarray(chunk.indexOf(NEWLINE) + 1);
      }
      const end = chunk.lastIndexOf(NEWLINE) + 1;
      if (end > 0) {
        const startMs = performance.now();
        this.count(
          unfinished.length > 0 ? Buffer.concat([unfinished, chunk.subarray(0, end)]) : chunk.subarray(0, end),
        );
        unfinished = NOTHING;
        if (performance.now() - startMs > LONG_WORK_MS) this.sitOut(socket);
      }
      if (end < chunk.length) unfinished = Buffer.concat([unfinished, chunk.subarray(end)]);
      if (unfinished.length <= MAX_LINE_BYTES) return;
      this.sink.rejectUnread(LINE_TOO_LONG, unfinished);
      [unfinished, isSkipping] = [NOTHING, true];
    });
    socket.on('end', () => {
      this.activity++;
      this.sender = sender;
      if (unfinished.length > 0) this.count(unfinished);
      unfinished = NOTHING;
    });
    // A line that was cut off is refused, because its first part could be a valid line with another meaning.
    socket.on('close', () => {
      this.sender = sender;
      if (skipPadding(unfinished, 0, unfinished.length) < unfinished.length)
        this.sink.rejectUnread(CUT_OFF, unfinished);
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

  private count(lines: Buffer): void {
    this.options.relay?.add(lines);
    this.options.context.countLines(lines, this.sink);
  }
}
