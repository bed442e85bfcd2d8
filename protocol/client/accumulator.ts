import type { Cancel, Clock } from '../model/clock.js';
import { MAX_COUNTER_STEP } from '../model/limits.js';
import { Batch, BATCH_OVERHEAD_BYTES } from './batch.js';
import type { MemoryBudget } from './memory.js';
import type { Meter } from './meter.js';
import type { ClientSettings } from './options.js';
import type { Trigger } from './stats.js';

export interface BatchReceiver {
  /** Returns whether a batch that closed now would be sent at once. */
  isFree(): boolean;
  take(batch: Batch, trigger: Trigger): void;
}

/**
 * Sums marks into the open batch, and decides when that batch closes. All daemons share one open batch and get the
 * closed ones in turn, so more daemons do not make batches smaller.
 */
export class Accumulator {
  /** Batches are numbered from 1. This is the number of the one that took the latest mark, even if it has closed. */
  serial = 0;
  private meters: Meter[] = [];
  private sizeBytes = 0;
  private openedAtMs = 0;
  private hasLingered = false;
  private cancelTimer: Cancel | undefined;

  constructor(
    private readonly settings: ClientSettings,
    private readonly clock: Clock,
    private readonly memory: MemoryBudget,
    private readonly receiver: BatchReceiver,
  ) {}

  /** Adds `count` to the meter's line in the open batch. Returns false if there is no memory for it. */
  add(meter: Meter, count: number): boolean {
    let sum = meter.count + count;
    let lineBytes = meter.lineBytesAt(sum);
    let growthBytes = lineBytes - meter.lineBytes;
    const isFull =
      sum > MAX_COUNTER_STEP || (growthBytes > 0 && this.sizeBytes + growthBytes > this.settings.batchSize);
    if (isFull) {
      sum = count;
      growthBytes = lineBytes = meter.lineBytesAt(count);
    }
    const isNew = isFull || this.meters.length === 0;
    const neededBytes = growthBytes + (isNew ? BATCH_OVERHEAD_BYTES : 0);
    if (neededBytes > Math.max(0, this.memory.freeBytes)) {
      this.closeIfDue(true);
      return false;
    }
    if (isFull) this.close('size');
    if (isNew) this.open();
    if (meter.lineBytes === 0) this.meters.push(meter);
    meter.set(sum, lineBytes);
    this.sizeBytes += growthBytes;
    this.memory.add(neededBytes);
    if (this.sizeBytes > this.settings.batchSize) this.close('size');
    else this.closeIfDue();
    return true;
  }

  /** Closes a batch that is due, if it can be sent now. If not, it stays open, as summing into it needs no memory. */
  closeIfDue(isShort = this.memory.isShort): void {
    if ((this.hasLingered || isShort) && this.receiver.isFree()) this.close(this.hasLingered ? 'linger' : 'memory');
  }

  close(trigger: Trigger): void {
    const { meters, sizeBytes, openedAtMs, serial } = this;
    if (meters.length === 0) return;
    this.cancelTimer?.();
    const events = meters.reduce((sum, meter) => sum + meter.count, 0);
    // A buffer from Node's pool would keep the pool's whole block in memory, however small the batch.
    const body = Buffer.allocUnsafeSlow(sizeBytes);
    body.write(meters.map((meter) => meter.takeLine()).join(''));
    const deadlineMs = this.clock.nowMs() + this.settings.deliveryTimeoutMs;
    const lineCount = meters.length;
    const facts = { firstSerial: serial, lastSerial: serial, firstLine: 1, lineCount, openedAtMs, deadlineMs };
    this.meters = [];
    this.sizeBytes = 0;
    this.hasLingered = false;
    this.memory.add(-sizeBytes - BATCH_OVERHEAD_BYTES);
    this.receiver.take(new Batch(body, facts, events), trigger);
  }

  private open(): void {
    this.serial++;
    this.openedAtMs = this.clock.nowMs();
    this.cancelTimer = this.clock.after(this.settings.lingerMs, () => {
      if (this.receiver.isFree()) return this.close('linger');
      this.hasLingered = true;
      // A batch expires as a whole. Closing it during a long outage keeps new marks from expiring with old ones.
      this.cancelTimer = this.clock.after(this.settings.deliveryTimeoutMs / 10, () => this.close('linger'));
    });
  }
}
