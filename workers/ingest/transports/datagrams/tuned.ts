import type { RemoteInfo } from 'node:dgram';
import { Refusal } from '../../../../protocol/model/refusal.js';
import type { Transport } from '../../../../protocol/model/transports.js';
import { duplicate, type Libc, Linux } from '../../../net/libc.js';
import type { Context } from '../../context.js';
import type { LogInput } from '../../log-input.js';
import { InboxAt } from '../../scan/inbox.js';
import { SpanWord } from '../../scan/layout.js';
import type { Relay } from '../relay.js';
import { MAX_DRAIN_MS, PlainDatagrams } from './plain.js';
import { MAX_DATAGRAM_BYTES, MultiReceiver } from './recvmmsg.js';

/**
 * Under load the socket is read on a timer, so that one wake-up serves many datagrams. A wake-up costs as much as
 * dozens of them. The timer is a millisecond for each MiB of the socket's buffer, which is more than a worker can
 * count in that time, so a sudden burst still finds room.
 */
const MAX_LINGER_MS = 8;
const BUFFER_BYTES_PER_MS = 1 << 20;
/** This many datagrams in one period of the timer switch to the timer; this many empty reads in a row switch back. */
const BUSY_DATAGRAMS = 4;
const IDLE_READS = 8;
/** After this many calls in a row, or this long, the worker's other sockets get their turn. */
const READS_PER_TURN = 16;
const MAX_TURN_MS = 200;
/** What one call reads is counted without a pause, so it asks for about this much at most. */
const BYTES_PER_READ = 256 * 1024;
/** The kernel charges a datagram about this much besides its bytes. */
const DATAGRAM_OVERHEAD_BYTES = 768;
const TOO_LARGE = new Refusal('too_large', `a datagram may take ${MAX_DATAGRAM_BYTES} bytes at most`);

/**
 * Reads a datagram socket with `recvmmsg`. While little comes, Node's event for a datagram is the wake-up. Under
 * load the duplicate that gives these events is closed, and the socket is read on a timer.
 */
export class TunedDatagrams extends PlainDatagrams {
  private readonly receiver: MultiReceiver;
  private bufferBytes = 0;
  /** What the last `drain` took from the socket's buffer. */
  private drainedBytes = 0;
  /** Whether the last drain ended before the socket was empty. */
  private isBehind = false;
  /** The mean size of the latest datagrams, as the kernel charges them. */
  private usualBytes = DATAGRAM_OVERHEAD_BYTES;
  private recent = 0;
  private recentSinceMs = 0;
  private emptyReads = 0;
  private isStopped = false;
  private lingerMs = 1;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    context: Context,
    transport: Transport,
    relay: Relay | undefined,
    log: LogInput | undefined,
    private readonly libc: Libc,
    private readonly fd: number,
  ) {
    super(context, transport, relay, log);
    this.sink.sender = (line) => this.senderOf(line);
    this.receiver = new MultiReceiver(libc, fd, transport.family === 'inet', context.pipeline.inbox);
    this.watch();
  }

  override growBuffer(sizeBytes: number): number {
    const granted = super.growBuffer(sizeBytes);
    this.bufferBytes = 2 * granted;
    this.lingerMs = Math.max(1, Math.min(Math.floor(this.bufferBytes / BUFFER_BYTES_PER_MS), MAX_LINGER_MS));
    return granted;
  }

  override stop(): Promise<void> {
    this.isStopped = true;
    this.socket?.close();
    const deadlineMs = performance.now() + MAX_DRAIN_MS;
    do this.drain();
    while (this.isBehind && performance.now() < deadlineMs);
    return Promise.resolve();
  }

  protected override onDatagram(datagram: Buffer, from: RemoteInfo): void {
    // Node does not say whether a datagram that fills its buffer was cut, so it must be taken for cut.
    if (this.transport.family === 'unix' && datagram.length >= MAX_DATAGRAM_BYTES) datagram = this.cutShort(datagram);
    super.onDatagram(datagram, from);
    this.usualBytes = datagram.length + DATAGRAM_OVERHEAD_BYTES;
    const nowMs = performance.now();
    if (nowMs - this.recentSinceMs > this.lingerMs) [this.recent, this.recentSinceMs] = [0, nowMs];
    this.recent += 1 + this.drain();
    // A Unix socket holds only a few datagrams, and then makes its senders wait, so it is never read on a timer.
    if (this.recent < BUSY_DATAGRAMS || this.transport.family === 'unix') return;
    this.socket!.close();
    this.socket = undefined;
    this.emptyReads = 0;
    this.poll();
  }

  private senderOf(line: Buffer): string | null {
    if (this.from) return this.sender();
    return this.receiver.sender(Math.floor((line.byteOffset - InboxAt.Start) / InboxAt.Stride));
  }

  private watch(): void {
    const { libc } = this;
    if (this.transport.family === 'inet') return this.open({ fd: duplicate(libc, this.fd) });
    // Node opens only IP sockets. So it gets one, which is swapped for ours before the event loop first looks at it.
    const fd = libc.check(libc.socket(Linux.AF_INET, Linux.SOCK_DGRAM | Linux.SOCK_CLOEXEC, 0), 'socket');
    this.open({ fd });
    libc.check(libc.dup3(this.fd, fd, Linux.SOCK_CLOEXEC), 'dup3');
    libc.check(libc.fcntl(fd, Linux.F_SETFL, Linux.SOCK_NONBLOCK), 'fcntl');
  }

  private poll(): void {
    if (this.socket || this.isStopped) return;
    const datagrams = this.drain();
    this.emptyReads = datagrams === 0 ? this.emptyReads + 1 : 0;
    // Waiting is safe only while the socket's buffer would hold several times what has just come.
    const mustHurry = this.isBehind || this.drainedBytes * 4 > this.bufferBytes;
    if (mustHurry && datagrams > 0) setImmediate(() => this.poll());
    else if (this.emptyReads < IDLE_READS) this.linger();
    else this.watchAgain();
  }

  private linger(): void {
    this.timer = this.timer?.refresh() ?? setTimeout(() => this.poll(), this.lingerMs);
  }

  private watchAgain(): void {
    try {
      this.watch();
    } catch {
      // The process is out of descriptors for now. The timer needs none.
      this.linger();
    }
  }

  /** Returns how many datagrams it counted. */
  private drain(): number {
    let total = 0;
    this.from = undefined;
    this.drainedBytes = 0;
    const untilMs = performance.now() + MAX_TURN_MS;
    for (let reads = 0; reads < READS_PER_TURN; reads++) {
      const wanted = Math.min(Math.ceil(BYTES_PER_READ / this.usualBytes), InboxAt.Datagrams);
      const datagrams = this.receiver.receive(wanted);
      if (datagrams > 0) this.countInbox(datagrams);
      total += datagrams;
      this.isBehind = datagrams === wanted;
      if (!this.isBehind || performance.now() > untilMs) break;
    }
    return total;
  }

  private countInbox(datagrams: number): void {
    const { receiver, sink, relay, log } = this;
    const { pipeline } = this.context;
    const { inbox } = pipeline;
    let bytes = 0;
    pipeline.enter();
    sink.readClock();
    for (let i = 0; i < datagrams; i++) {
      const start = InboxAt.Start + i * InboxAt.Stride;
      let length = receiver.length(i);
      bytes += length + DATAGRAM_OVERHEAD_BYTES;
      if (length > MAX_DATAGRAM_BYTES) length = this.cutShort(inbox.bytes.subarray(start, start + length)).length;
      relay?.add(inbox.bytes.subarray(start, start + length));
      inbox.setSpan(i, start, start + length);
    }
    pipeline.count(datagrams, sink, log);
    pipeline.leave();
    if (log) this.context.logTally.collect(log);
    for (let i = 0; i < datagrams; i++) sink.noteReceived(inbox.get(i, SpanWord.Lines));
    this.drainedBytes += bytes;
    this.usualBytes = bytes / datagrams;
  }

  /** Only a Unix datagram can be longer than what is read. Its whole lines count, and the rest is one refusal. */
  private cutShort(datagram: Buffer): Buffer {
    const end = datagram.lastIndexOf('\n') + 1;
    this.sink.rejectUnread(TOO_LARGE, datagram.subarray(end));
    return datagram.subarray(0, end);
  }
}
