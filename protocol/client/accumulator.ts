import type { Cancel, Clock } from '../model/clock.js';
import { Batch, BATCH_OVERHEAD_BYTES } from './batch.js';
import { type BatchLine, GaugeLine } from './batch-line.js';
import type { MemoryBudget } from './memory.js';
import type { ClientSettings, Pace } from './options.js';
import type { Trigger } from './stats.js';

export interface BatchReceiver {
  /** Returns whether a batch that closed now would be sent at once. */
  isFree(): boolean;
  take(batch: Batch, trigger: Trigger): void;
}

/**
 * Gathers values in the open batch, and decides when that batch closes. All daemons share one open batch and get the
 * closed ones in turn, so more daemons do not make batches smaller.
 */
export class Accumulator {
  /** Batches are numbered from 1. This is the number of the one that took the latest mark, even if it has closed. */
  serial = 0;
  private lines: BatchLine[] = [];
  private sizeBytes = 0;
  private writes = 0;
  private openedAtMs = 0;
  private lingerMs = 0;
  private hasLingered = false;
  private cancelTimer: Cancel | undefined;

  constructor(
    private readonly settings: ClientSettings,
    private readonly clock: Clock,
    private readonly memory: MemoryBudget,
    private readonly receiver: BatchReceiver,
  ) {}

  /** Adds `value` to a line of the open batch, which then closes by `pace`, or sooner. Returns false if there is no memory. */
  add(line: BatchLine, value: number, { lingerMs, batchSize }: Pace): boolean {
    let lineBytes = line.bytesWith(value);
    let growthBytes = lineBytes - line.lineBytes;
    const isFull = growthBytes > 0 && this.sizeBytes + growthBytes > batchSize;
    if (isFull) growthBytes = lineBytes = line.bytesAlone(value);
    const isNew = isFull || this.lines.length === 0;
    const neededBytes = growthBytes + (isNew ? BATCH_OVERHEAD_BYTES : 0);
    if (neededBytes > Math.max(0, this.memory.freeBytes)) {
      this.closeIfDue(true);
      return false;
    }
    if (isFull) this.close('size');
    if (isNew) this.open();
    if (isNew || (lingerMs < this.lingerMs && !this.hasLingered)) this.linger(lingerMs);
    if (line.lineBytes === 0) this.lines.push(line);
    line.put(value, lineBytes, ++this.writes);
    this.sizeBytes += growthBytes;
    this.memory.add(neededBytes);
    if (this.sizeBytes > batchSize) this.close('size');
    else this.closeIfDue();
    return true;
  }

  /** Closes a batch that is due, if it can be sent now. If not, it stays open, as summing into it needs no memory. */
  closeIfDue(isShort = this.memory.isShort): void {
    if ((this.hasLingered || isShort) && this.receiver.isFree()) this.close(this.hasLingered ? 'linger' : 'memory');
  }

  close(trigger: Trigger): void {
    const { lines, sizeBytes, openedAtMs, serial } = this;
    if (lines.length === 0) return;
    this.cancelTimer?.();
    // A daemon's rules may make one gauge of several lines, and then the last write must win.
    if (lines.every((line) => line instanceof GaugeLine)) lines.sort((a, b) => a.lastWrite - b.lastWrite);
    const events = lines.reduce((sum, line) => sum + line.count, 0);
    const text = lines.map((line) => line.take()).join('');
    // A buffer from Node's pool would keep the pool's whole block in memory, however small the batch.
    const body = Buffer.allocUnsafeSlow(Buffer.byteLength(text));
    body.write(text);
    const deadlineMs = this.clock.nowMs() + this.settings.deliveryTimeoutMs;
    const lineCount = lines.length;
    const facts = { firstSerial: serial, lastSerial: serial, firstLine: 1, lineCount, openedAtMs, deadlineMs };
    this.lines = [];
    this.sizeBytes = 0;
    this.hasLingered = false;
    this.memory.add(-sizeBytes - BATCH_OVERHEAD_BYTES);
    this.receiver.take(new Batch(body, facts, events), trigger);
  }

  private open(): void {
    this.serial++;
    this.openedAtMs = this.clock.nowMs();
  }

  private linger(lingerMs: number): void {
    this.cancelTimer?.();
    this.lingerMs = lingerMs;
    this.cancelTimer = this.clock.after(lingerMs, () => {
      if (this.receiver.isFree()) return this.close('linger');
      this.hasLingered = true;
      // A batch expires as a whole. Closing it during a long outage keeps new marks from expiring with old ones.
      this.cancelTimer = this.clock.after(this.settings.deliveryTimeoutMs / 10, () => this.close('linger'));
    });
  }
}
