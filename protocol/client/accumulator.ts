import type { Cancel, Clock } from '../model/clock.js';
import { MAX_COUNTER_STEP } from '../model/limits.js';
import { Batch, BATCH_OVERHEAD_BYTES } from './batch.js';
import type { MemoryBudget } from './memory.js';
import type { Meter } from './meter.js';
import type { ClientSettings } from './options.js';
import type { Trigger } from './stats.js';

export interface BatchReceiver {
  /** Whether a batch would go at once. */
  isFree(): boolean;
  take(batch: Batch, trigger: Trigger): void;
}

/**
 * The open batch, and when it closes. There is one for all daemons: it fills for one of them and the next fills
 * for another, so more daemons do not make batches smaller.
 */
export class Accumulator {
  /** Of the batch that took the latest mark, open or not. */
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

  /** Returns false if there is no memory for it. */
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

  /** While no request can go, the batch stays open: a mark that is summed into it takes no room. */
  closeIfDue(isShort = this.memory.isShort): void {
    if ((this.hasLingered || isShort) && this.receiver.isFree()) this.close(this.hasLingered ? 'linger' : 'memory');
  }

  close(trigger: Trigger): void {
    const { meters, sizeBytes, openedAtMs, serial } = this;
    if (meters.length === 0) return;
    this.cancelTimer?.();
    const events = meters.reduce((sum, meter) => sum + meter.count, 0);
    // Not from Node's pool, of which a small batch would keep a whole slab.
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
      // A batch is given up whole, so one that stayed open through an outage would take fresh marks with it.
      this.cancelTimer = this.clock.after(this.settings.deliveryTimeoutMs / 10, () => this.close('linger'));
    });
  }
}
