import { type BindOptions, createSocket, type RemoteInfo, type Socket } from 'node:dgram';
import { setImmediate as turn } from 'node:timers/promises';
import { messageOf } from '../../../../protocol/model/error.js';
import type { Transport } from '../../../../protocol/model/transports.js';
import type { Bound } from '../../../net/handles.js';
import { formatEndpoint } from '../../../net/socket-address.js';
import type { Context } from '../../context.js';
import type { LogInput } from '../../log-input.js';
import type { LaneSink } from '../../sinks/lane-sink.js';
import type { Relay } from '../relay.js';

/** At a stop, a flood that outruns the worker is read for this long. */
export const MAX_DRAIN_MS = 3000;

/** Reads a datagram socket as Node does: an event for each datagram. */
export class PlainDatagrams {
  protected socket: Socket | undefined;
  protected readonly sink: LaneSink;
  protected from: RemoteInfo | undefined;
  private datagrams = 0;

  constructor(
    protected readonly context: Context,
    protected readonly transport: Transport,
    protected readonly relay: Relay | undefined,
    protected readonly log: LogInput | undefined,
  ) {
    this.sink = context.laneSink(transport.name);
    this.sink.sender = () => this.sender();
  }

  /** Takes over a duplicate of the socket. */
  open(bound: Bound): void {
    this.socket = createSocket('udp4', (datagram, from) => this.onDatagram(datagram, from));
    this.socket.on('error', (error) =>
      this.context.log('warn', 'reading a datagram failed', { cause: messageOf(error) }),
    );
    this.socket.bind(bound as BindOptions);
  }

  /** Asks for a read buffer, unless the socket has a larger one, and returns what it has then. */
  growBuffer(sizeBytes: number): number {
    const socket = this.socket!;
    // Linux doubles what it is asked for, for its own bookkeeping, and reports the double.
    const granted = (): number => socket.getRecvBufferSize() / (process.platform === 'linux' ? 2 : 1);
    try {
      if (sizeBytes > granted()) socket.setRecvBufferSize(sizeBytes);
    } catch {
      // Linux grants less than was asked, but other systems throw. Either way the daemon warns of a small buffer.
    }
    return granted();
  }

  /** Counts what has arrived, then closes the duplicate. */
  async stop(): Promise<void> {
    const deadlineMs = performance.now() + MAX_DRAIN_MS;
    for (let seen = -1; seen !== this.datagrams && performance.now() < deadlineMs;) {
      seen = this.datagrams;
      await turn();
      await turn();
    }
    this.socket?.close();
  }

  protected onDatagram(datagram: Buffer, from: RemoteInfo): void {
    this.datagrams++;
    this.from = from;
    this.relay?.add(datagram);
    this.context.countLines(datagram, this.sink, this.log);
  }

  protected sender(): string | null {
    return this.from?.address ? formatEndpoint({ host: this.from.address, port: this.from.port }) : null;
  }
}
