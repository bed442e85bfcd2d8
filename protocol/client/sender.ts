import { isObject } from '../lines/json-values.js';
import type { Clock } from '../model/clock.js';
import { MAX_COUNTER_STEP } from '../model/limits.js';
import { Refusal } from '../model/refusal.js';
import type { Acknowledgement } from './attempt.js';
import type { Batch } from './batch.js';
import { type BatchLine, GaugeLine, SumLine } from './batch-line.js';
import { type ValidCall, type MetricKind, nameOfError, readMark } from './calls.js';
import { Channel, inOrder } from './channel.js';
import type { BatchOutcome } from './dispatcher.js';
import { type CallPath, LineCache, pathOf } from './line-cache.js';
import type { LossCode } from './loss-error.js';
import { Losses } from './losses.js';
import { MemoryBudget } from './memory.js';
import type { ClientSettings, Pace } from './options.js';
import { type ProducerStats, StatsRecorder } from './stats.js';

/** A daemon takes a description of up to 256 KiB, of which the JSON list of APIs may use this much. */
const MAX_DESCRIBED_API_BYTES = 64 * 1024;
const NO_MAP = new Refusal('bad_value', '"labels" must be a plain object, not a Map');

/** Implements `Producer`. `meterd tune` and the tests use it directly, to set the clock and to observe batches. */
export class Sender {
  private readonly cache = new LineCache();
  private readonly recorder = new StatsRecorder();
  private readonly memory: MemoryBudget;
  private readonly losses: Losses;
  /** Gauges take the second, and all else the first. */
  private readonly channels: readonly Channel[];
  private closing: Promise<unknown> | undefined;

  constructor(
    readonly settings: ClientSettings,
    private readonly clock: Clock,
    private readonly onSettled?: (batch: Batch, outcome: BatchOutcome) => void,
  ) {
    this.memory = new MemoryBudget(settings.bufferMemory);
    this.losses = new Losses(settings.onError);
    this.channels = [settings, inOrder(settings)].map(
      (each) =>
        new Channel(each, clock, this.memory, this.recorder, {
          settled: (batch, outcome) => this.settled(batch, outcome),
          description: () => this.description(),
        }),
    );
  }

  /** This is the number of the batch that took the latest mark. */
  get serial(): number {
    return this.channels[0].accumulator.serial;
  }

  mark(api: unknown, error: unknown, count: unknown, labels: unknown, pace?: Pace): boolean {
    try {
      const line = this.cache.find(api, error, labels) as SumLine | undefined;
      if (line === undefined || !isCount(count)) return this.markUnknown(api, error, count, labels, pace);
      // Most marks end here: their line is in the open batch and does not grow, so there is nothing to account for.
      const sum = line.count + count;
      if (sum >= line.ceiling || !Number.isInteger(count)) return this.add(line, count, pace);
      line.count = sum;
      return true;
    } catch {
      return this.lose('invalid_event', eventsOf(count), 'reading the labels or the error threw');
    }
  }

  record(kind: MetricKind, name: unknown, value: unknown, labels: unknown, pace?: Pace): boolean {
    const events = kind.isSum ? eventsOf(value) : 1;
    try {
      const line = this.cache.find(kind.key, name, labels);
      if (line && (kind.isSum ? isCount(value) : Number.isFinite(value))) return this.add(line, value as number, pace);
      return this.learn(kind.key, name, labels, events, pace, (all) => kind.read(name, value, all));
    } catch {
      return this.lose('invalid_event', events, 'reading the labels threw');
    }
  }

  ready(): Promise<void> {
    if (!this.memory.hasRoom) for (const { accumulator } of this.channels) accumulator.closeIfDue(true);
    return this.memory.room();
  }

  flush(): Promise<void> {
    return this.losses.throwAfter(this.drain());
  }

  close(timeoutMs?: number): Promise<void> {
    this.closing ??= this.drain().then(() => Promise.all(this.channels.map(({ dispatcher }) => dispatcher.close())));
    const abort = (): void => {
      for (const { dispatcher } of this.channels) dispatcher.abort(`close() gave up after ${timeoutMs} ms`);
    };
    const cancelAbort = timeoutMs === undefined ? undefined : this.clock.after(timeoutMs, abort);
    return this.losses.throwAfter(this.closing.then(cancelAbort).then(() => this.clearCache()));
  }

  stats(): ProducerStats {
    return this.recorder.snapshot(this.memory.usedBytes);
  }

  private markUnknown(api: unknown, error: unknown, count: unknown, labels: unknown, pace?: Pace): boolean {
    const name = nameOfError(error);
    if (name !== undefined) return this.mark(api, name, count, labels, pace);
    return this.learn(api, error, labels, eventsOf(count), pace, (all) => readMark(api, error, count, all));
  }

  /** Takes a call that the cache does not know. `read` checks it, and is given its labels with the producer's own. */
  private learn(
    first: unknown,
    second: unknown,
    given: unknown,
    events: number,
    pace: Pace | undefined,
    read: (labels: unknown) => ValidCall | Refusal,
  ): boolean {
    // The labels are copied, so that a getter cannot give one value to the check and another to the cache.
    const labels = isObject(given) ? { ...given } : (given ?? {});
    const call =
      given instanceof Map ? NO_MAP : read(isObject(labels) ? withDefaults(labels, this.settings.labels) : labels);
    if (call instanceof Refusal) return this.lose('invalid_event', events, `${call.reason}: ${call.message}`);
    const line = this.closing ? call.line : this.remember(pathOf(first, second, labels), call.line);
    return line ? this.add(line, call.value, pace) : this.drop(eventsFor(call.line, call.value));
  }

  /** Caches a line. A full cache is cleared, but the open batches close first, because they use the cached lines. */
  private remember(path: CallPath, fresh: BatchLine): BatchLine | undefined {
    const { cache, memory } = this;
    const line = cache.findByHead(fresh.head) ?? fresh;
    let costBytes = cache.costOf(path, line);
    if (costBytes > 0 && cache.sizeBytes > 0 && cache.sizeBytes + costBytes > memory.maxCacheBytes) {
      for (const { accumulator } of this.channels) accumulator.close('memory');
      this.clearCache();
      costBytes = cache.costOf(path, line);
    }
    // A line that is too large for the cache is used once without being cached.
    if (costBytes > memory.maxCacheBytes) return line;
    if (costBytes > Math.max(0, memory.freeBytes)) return undefined;
    cache.add(path, line, costBytes);
    memory.add(costBytes);
    return line;
  }

  private add(line: BatchLine, value: number, pace: Pace = this.settings): boolean {
    if (this.closing) return this.lose('closed', eventsFor(line, value), 'the producer is closed');
    const { accumulator } = this.channels[line instanceof GaugeLine ? 1 : 0];
    return accumulator.add(line, value, pace) || this.drop(eventsFor(line, value));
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

  private async drain(): Promise<void> {
    await Promise.all(this.channels.map((channel) => channel.drain()));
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

function withDefaults(labels: object, defaults: object | undefined): object {
  return { ...defaults, ...Object.fromEntries(Object.entries(labels).filter(([, value]) => value !== undefined)) };
}

function isCount(count: unknown): count is number {
  return typeof count === 'number' && count >= 0 && count <= MAX_COUNTER_STEP;
}

/** Returns the events that a lost mark stands for. One with an invalid count is reported as one event. */
function eventsOf(count: unknown): number {
  return isCount(count) ? count : 1;
}

function eventsFor(line: BatchLine, value: number): number {
  return line instanceof SumLine ? value : 1;
}
