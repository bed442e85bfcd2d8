import { createSocket, type Socket } from 'node:dgram';
import { isIPv4 } from 'node:net';
import { messageOf } from '../../../protocol/model/error.js';
import type { WorkerSettings } from '../../messages/task.js';
import { Stat } from '../../store/stats.js';
import type { Context } from '../context.js';

const FLUSH_AFTER_MS = 1000;
/** Datagrams that may wait for the socket. Past that, lines are dropped and counted. */
const MAX_QUEUED = 4096;

/** Passes every line on, as it came, to another StatsD server. */
export class Relay {
  private readonly socket: Socket;
  private readonly packet: Buffer;
  private length = 0;
  private lines = 0;
  private queued = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly context: Context,
    private readonly target: NonNullable<WorkerSettings['relay']>,
  ) {
    this.packet = Buffer.alloc(target.packetBytes);
    this.socket = createSocket(isIPv4(target.host) ? 'udp4' : 'udp6').on('error', (error) => this.warn(error));
  }

  get isIdle(): boolean {
    return this.queued === 0;
  }

  /** `lines` is borrowed. */
  add(lines: Buffer): void {
    for (let start = 0, end: number; start < lines.length; start = end + 1) {
      end = lines.indexOf(10, start);
      if (end < 0) end = lines.length;
      if (end - start >= this.packet.length) this.context.stats.add(Stat.RelayDrops, 1);
      else if (end > start) this.addLine(lines, start, end);
    }
  }

  flush(): void {
    const { stats } = this.context;
    const { lines, length } = this;
    clearTimeout(this.timer);
    this.timer = undefined;
    this.lines = this.length = 0;
    if (lines === 0 || this.queued >= MAX_QUEUED) return stats.add(Stat.RelayDrops, lines);
    this.queued++;
    this.socket.send(Buffer.from(this.packet.subarray(0, length)), this.target.port, this.target.host, (error) => {
      this.queued--;
      stats.add(error ? Stat.RelayDrops : Stat.RelayLines, lines);
      if (error) this.warn(error);
      else stats.add(Stat.RelayDatagrams, 1);
    });
  }

  close(): void {
    this.socket.close();
  }

  private addLine(source: Buffer, start: number, end: number): void {
    if (this.length + end - start >= this.packet.length) this.flush();
    this.length += source.copy(this.packet, this.length, start, end);
    this.packet[this.length++] = 10;
    this.lines++;
    this.timer ??= setTimeout(() => this.flush(), FLUSH_AFTER_MS);
  }

  private warn(error: Error): void {
    this.context.log('warn', 'relaying failed', { cause: messageOf(error) });
  }
}
