import type { Clock } from '../model/clock.js';
import { MAX_COUNTER_STEP } from '../model/limits.js';
import { Refusal } from '../model/refusal.js';
import { Accumulator } from './accumulator.js';
import type { Batch } from './batch.js';
import { Dispatcher, type BatchOutcome } from './dispatcher.js';
import type { LossCode } from './loss-error.js';
import { Losses } from './losses.js';
import { MemoryBudget } from './memory.js';
import { Meter, readMark } from './meter.js';
import { MeterCache, type MarkPath, pathOf } from './meter-cache.js';
import type { ClientSettings } from './options.js';
import { type ProducerStats, StatsRecorder } from './stats.js';
import type { Acknowledgement } from './attempt.js';

/** A daemon takes a description of up to 256 KiB, of which the JSON list of APIs may use this much. */
const MAX_DESCRIBED_API_BYTES = 64 * 1024;

/** Implements `Producer`. `meterd tune` and the tests use it directly, to set the clock and to observe batches. */
export class Sender {
  private readonly cache = new MeterCache();
  private readonly recorder = new StatsRecorder();
  private readonly memory: MemoryBudget;
  private readonly losses: Losses;
  private readonly dispatcher: Dispatcher;
  private readonly accumulator: Accumulator;
  private closing: Promise<void> | undefined;

  constructor(
    private readonly settings: ClientSettings,
    clock: Clock,
    private readonly onSettled?: (batch: Batch, outcome: BatchOutcome) => void,
  ) {
    this.memory = new MemoryBudget(settings.bufferMemory);
    this.losses = new Losses(settings.onError);
    this.dispatcher = new Dispatcher(settings, clock, {
      settled: (batch, outcome) => this.settled(batch, outcome),
      description: () => this.description(),
      free: () => this.accumulator.closeIfDue(),
      held: (changeBytes) => this.memory.add(changeBytes),
      retried: () => this.recorder.retries++,
    });
    this.accumulator = new Accumulator(settings, clock, this.memory, {
      isFree: () => this.dispatcher.isFree,
      take: (batch, trigger) => {
        this.recorder.batches[trigger]++;
        this.dispatcher.enqueue(batch);
      },
    });
  }

  /** This is the number of the batch that took the latest mark. */
  get serial(): number {
    return this.accumulator.serial;
  }

  mark(api: unknown, error: unknown, count: unknown, labels: unknown): boolean {
    try {
      const meter = this.cache.find(api, error, labels);
      if (meter === undefined || !isCount(count)) return this.markUnknown(api, error, count, labels);
      // Most marks end here: their line is in the open batch and does not grow, so there is nothing to account for.
      const sum = meter.count + count;
      if (sum >= meter.ceiling || !Number.isInteger(count)) return this.add(meter, count);
      meter.count = sum;
      return true;
    } catch {
      return this.lose('invalid_event', eventsOf(count), 'reading the labels threw');
    }
  }

  ready(): Promise<void> {
    if (!this.memory.hasRoom) this.accumulator.closeIfDue(true);
    return this.memory.room();
  }

  flush(): Promise<void> {
    return this.losses.throwAfter(this.drain());
  }

  close(): Promise<void> {
    this.closing ??= this.drain().then(() => this.dispatcher.close());
    return this.losses.throwAfter(this.closing.then(() => this.clearCache()));
  }

  stats(): ProducerStats {
    return this.recorder.snapshot(this.memory.usedBytes);
  }

  private markUnknown(api: unknown, error: unknown, count: unknown, given: unknown): boolean {
    // The labels are copied, so that a getter cannot give one value to the check and another to the cache.
    const isPlain = typeof given === 'object' && given !== null && !Array.isArray(given) && !(given instanceof Map);
    const labels = isPlain ? { ...given } : given;
    const mark = readMark({ api, error, count, labels });
    if (mark instanceof Refusal) return this.lose('invalid_event', eventsOf(count), `${mark.reason}: ${mark.message}`);
    if (this.closing) return this.lose('closed', mark.count, 'the producer is closed');
    const meter = this.remember(pathOf(api, error, labels), mark.head);
    return meter ? this.add(meter, mark.count) : this.drop(mark.count);
  }

  /** Caches a meter. A full cache is cleared, but the open batch closes first, because it uses the cached meters. */
  private remember(path: MarkPath, head: string): Meter | undefined {
    const { cache, memory } = this;
    const meter = cache.findByHead(head) ?? new Meter(head);
    let costBytes = cache.costOf(path, meter);
    if (costBytes > 0 && cache.sizeBytes > 0 && cache.sizeBytes + costBytes > memory.maxCacheBytes) {
      this.accumulator.close('memory');
      this.clearCache();
      costBytes = cache.costOf(path, meter);
    }
    // A meter that is too large for the cache is used once without being cached.
    if (costBytes > memory.maxCacheBytes) return meter;
    if (costBytes > Math.max(0, memory.freeBytes)) return undefined;
    cache.add(path, meter, costBytes);
    memory.add(costBytes);
    return meter;
  }

  private add(meter: Meter, count: number): boolean {
    if (this.closing) return this.lose('closed', count, 'the producer is closed');
    return this.accumulator.add(meter, count) || this.drop(count);
  }

  private drop(count: number): false {
    this.recorder.drops++;
    return this.lose('buffer_full', count, 'bufferMemory is full; await ready() before mark() to wait instead');
  }

  private lose(code: LossCode, events: number, cause: string): false {
    this.recorder.lostEvents[code] += events;
    this.losses.add(code, events, cause);
    return false;
  }

  private settled(batch: Batch, outcome: BatchOutcome): void {
    if (outcome.kind === 'counted') this.recorder.acknowledged(batch, batch.events - this.loseRefused(batch, outcome));
    else this.lose(outcome.kind === 'too_large' ? 'refused' : outcome.kind, batch.events, outcome.message);
    this.onSettled?.(batch, outcome);
  }

  /** Records refused lines and returns their events. A daemon names only 20, so any others count as average lines. */
  private loseRefused(batch: Batch, { rejected, rejects }: Acknowledgement): number {
    if (rejected === 0) return 0;
    let events = batch.eventsIn(rejects.map(({ line }) => line));
    const unnamed = rejected - rejects.length;
    if (unnamed > 0) {
      events += Math.round(((batch.events - events) * unnamed) / (batch.facts.lineCount - rejects.length));
    }
    const cause = rejects.length > 0 ? `${rejects[0].reason}: ${rejects[0].message}` : 'no reason given';
    this.lose('refused', events, cause);
    return events;
  }

  private drain(): Promise<void> {
    this.accumulator.close('flush');
    return this.dispatcher.settledUpTo(this.accumulator.serial);
  }

  private clearCache(): void {
    this.memory.add(-this.cache.sizeBytes);
    this.cache.clear();
  }

  private description(): object {
    const { lingerMs, batchSize, bufferMemory, maxInFlight, compression, deliveryTimeoutMs } = this.settings;
    const settings = { lingerMs, batchSize, bufferMemory, maxInFlight, compression, deliveryTimeoutMs };
    const apis: string[] = [];
    let sizeBytes = 0;
    for (const api of this.cache.apis()) {
      sizeBytes += Buffer.byteLength(`${JSON.stringify(api)},`);
      if (sizeBytes > MAX_DESCRIBED_API_BYTES) break;
      apis.push(api);
    }
    return { client: 'meterd/client', settings, apis };
  }
}

function isCount(count: unknown): count is number {
  return typeof count === 'number' && count >= 0 && count <= MAX_COUNTER_STEP;
}

/** Returns the events that a lost mark stands for. One with an invalid count is reported as one event. */
function eventsOf(count: unknown): number {
  return isCount(count) ? count : 1;
}
