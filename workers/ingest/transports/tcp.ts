import { once } from 'node:events';
import { createServer, type Server, type Socket } from 'node:net';
import { messageOf } from '../../../protocol/model/error.js';
import { MAX_LINE_BYTES } from '../../../protocol/model/limits.js';
import { LINE_TOO_LONG, skipPadding } from '../../../protocol/lines/line-text.js';
import { Refusal } from '../../../protocol/model/refusal.js';
import type { Connections } from '../../net/connections.js';
import { BACKLOG, type Bound } from '../../net/handles.js';
import { senderOf } from '../../net/socket-address.js';
import { Stat, Transport } from '../../store/stats.js';
import type { Context } from '../context.js';
import type { WorkerSettings } from '../../messages/messages.js';
import type { Relay } from './relay.js';
import type { LaneSink } from '../sink.js';
import { LONG_WORK_MS } from '../fair-queue.js';

const NEWLINE = 10;
const NOTHING = Buffer.alloc(0);
const CUT_OFF = new Refusal('malformed', 'the connection broke in the middle of a line');

/** Reads lines from TCP connections. Each holds at most one unfinished line. */
export class TcpLines {
  readonly connections: Connections;
  /** Rises with every connection, read and end. */
  activity = 0;
  private readonly servers: Server[] = [];
  private readonly sink: LaneSink;
  /** Of the connection that is being read: all of them share one sink. */
  private sender: string | null = null;

  constructor(
    private readonly context: Context,
    private readonly settings: WorkerSettings,
    private readonly relay: Relay | undefined,
  ) {
    this.connections = context.connections(Transport.Tcp, settings.maxConnections);
    this.sink = context.laneSink('tcp');
    this.sink.sender = () => this.sender;
  }

  async listen(bound: Bound): Promise<void> {
    const server = createServer({ keepAlive: true, keepAliveInitialDelay: 60_000 }, (socket) => this.serve(socket));
    await once(server.listen(bound, BACKLOG), 'listening');
    server.on('error', (error) =>
      this.context.log('warn', 'accepting a connection failed', { cause: messageOf(error) }),
    );
    this.servers.push(server);
  }

  stopAccepting(): void {
    for (const server of this.servers) server.close();
  }

  private serve(socket: Socket): void {
    this.activity++;
    socket.on('error', () => undefined);
    if (!this.connections.admit(socket)) return void socket.resetAndDestroy();
    const sender = senderOf(socket);
    let unfinished: Buffer = NOTHING;
    // True in the rest of a line that was refused as too long.
    let isSkipping = false;

    socket.setTimeout(this.settings.tcpIdleTimeoutMs, () => socket.destroy());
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
      this.refuse(LINE_TOO_LONG, unfinished);
      [unfinished, isSkipping] = [NOTHING, true];
    });
    socket.on('end', () => {
      this.activity++;
      this.sender = sender;
      if (unfinished.length > 0) this.count(unfinished);
      unfinished = NOTHING;
    });
    // Half of a line can be a whole line of another meaning.
    socket.on('close', () => {
      this.sender = sender;
      if (skipPadding(unfinished, 0, unfinished.length) < unfinished.length) this.refuse(CUT_OFF, unfinished);
    });
  }

  private sitOut(socket: Socket): void {
    socket.pause();
    void this.context.fairQueue.next().then(() => {
      this.activity++;
      socket.resume();
    });
  }

  private count(lines: Buffer): void {
    this.relay?.add(lines);
    this.context.stats.addBatch(Transport.Tcp, this.context.countLines(lines, this.sink));
  }

  private refuse(refusal: Refusal, line: Buffer): void {
    this.context.stats.add(Stat.Lines + Transport.Tcp, 1);
    this.sink.reject(refusal, line);
  }
}
