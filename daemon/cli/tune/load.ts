import { setTimeout as sleep } from 'node:timers/promises';
import type { Batch } from '../../../protocol/client/batch.js';
import type { BatchOutcome } from '../../../protocol/client/dispatcher.js';
import { type ProducerOptions, resolveOptions } from '../../../protocol/client/options.js';
import { Sender } from '../../../protocol/client/sender.js';
import type { Trigger } from '../../../protocol/client/stats.js';
import { systemClock } from '../../../protocol/model/clock.js';
import { addLatency, type Latencies, noLatencies } from './latencies.js';

const ERRORS = ['NONE', 'REQUEST_TIMED_OUT', 'NOT_LEADER_OR_FOLLOWER', 'UNKNOWN_TOPIC_OR_PARTITION'];
const LEAD_IN_MS = 300;
const DELIVERY_TIMEOUT_MS = 20_000;
/** This limit lets a thread that has fallen behind still return to its event loop and read the replies. */
const MAX_MARKS_PER_TICK = 50_000;

export interface Load {
  /** The rate is in events a second. */
  readonly rate: number;
  readonly producers: number;
  readonly meters: number;
  readonly durationMs: number;
  readonly options: Omit<ProducerOptions, 'onError'>;
}

export interface LoadResult {
  readonly latencies: Latencies;
  readonly batches: Record<Trigger, number>;
  /** This is the share of the time, from 0 to 1, that the thread was busy. */
  utilization: number;
  marks: number;
  /** The events, requests and bytes count only what a daemon acknowledged. */
  events: number;
  requests: number;
  bytes: number;
}

/** This pairs a producer with the times of its marks that are not yet acknowledged. */
interface LoadProducer {
  readonly sender: Sender;
  /** The marks are grouped by the serial number of the batch that they went into. */
  readonly marks: Map<number, { readonly atMs: number; count: number }[]>;
}

/** Marks at a steady rate, whatever the daemon does, each time on a producer and a meter drawn at random. */
export class LoadGenerator {
  private readonly sources: LoadProducer[];
  private readonly apis: string[];
  private result = emptyResult();

  constructor(private readonly load: Load) {
    this.apis = Array.from({ length: Math.ceil(load.meters / ERRORS.length) }, (_, index) => `Api${index}`);
    this.sources = Array.from({ length: load.producers }, () => {
      // Errors are ignored here, because a loss shows as the difference between marks and events.
      const settings = resolveOptions({ deliveryTimeoutMs: DELIVERY_TIMEOUT_MS, ...load.options, onError: () => {} });
      const sender = new Sender(settings, systemClock, (batch, outcome) => this.settled(source, batch, outcome));
      const source: LoadProducer = { sender, marks: new Map() };
      return source;
    });
  }

  /** Runs briefly without measuring, so that the one-time cost of connecting and joining stays out of the trial. */
  async leadIn(): Promise<void> {
    for (const { sender } of this.sources) sender.mark(this.apis[0], ERRORS[0], 0, undefined);
    await this.generate(Math.min(LEAD_IN_MS, this.load.durationMs));
  }

  measure(): Promise<LoadResult> {
    return this.generate(this.load.durationMs);
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.sources.map(({ sender }) => sender.close()));
  }

  private async generate(durationMs: number): Promise<LoadResult> {
    const result = (this.result = emptyResult());
    this.countBatches(-1);
    const loopAtStart = performance.eventLoopUtilization();
    const startMs = performance.now();
    for (let elapsedMs = 0; elapsedMs < durationMs;) {
      await sleep(1);
      const nowMs = performance.now();
      elapsedMs = Math.min(nowMs - startMs, durationMs);
      const due = Math.min(Math.ceil((elapsedMs * this.load.rate) / 1000) - result.marks, MAX_MARKS_PER_TICK);
      for (let i = 0; i < due; i++) this.mark(nowMs);
      result.marks += due;
    }
    result.utilization = performance.eventLoopUtilization(loopAtStart).utilization;
    await Promise.allSettled(this.sources.map(({ sender }) => sender.flush()));
    this.countBatches(1);
    return result;
  }

  private mark(atMs: number): void {
    const { sender, marks } = this.sources[Math.floor(Math.random() * this.sources.length)];
    const meter = Math.floor(Math.random() * this.load.meters);
    if (!sender.mark(this.apis[Math.floor(meter / ERRORS.length)], ERRORS[meter % ERRORS.length], 1, undefined)) return;
    const groups = marks.get(sender.serial);
    const last = groups?.at(-1);
    if (last?.atMs === atMs) last.count++;
    else if (groups) groups.push({ atMs, count: 1 });
    else marks.set(sender.serial, [{ atMs, count: 1 }]);
  }

  private settled({ marks }: LoadProducer, batch: Batch, outcome: BatchOutcome): void {
    const { result } = this;
    const isCounted = outcome.kind === 'counted';
    const nowMs = performance.now();
    for (let serial = batch.facts.firstSerial; serial <= batch.facts.lastSerial; serial++) {
      const groups = (isCounted && marks.get(serial)) || [];
      for (const { atMs, count } of groups) addLatency(result.latencies, nowMs - atMs, count);
      marks.delete(serial);
    }
    if (!isCounted) return;
    result.requests++;
    result.events += batch.events;
    result.bytes += batch.sizeBytes;
  }

  /** A sender's statistics cover its whole life, so a run subtracts them at its start and adds them at its end. */
  private countBatches(sign: 1 | -1): void {
    for (const { sender } of this.sources) {
      for (const [trigger, count] of Object.entries(sender.stats().batches)) {
        this.result.batches[trigger as Trigger] += sign * count;
      }
    }
  }
}

function emptyResult(): LoadResult {
  const batches = { linger: 0, size: 0, memory: 0, flush: 0 };
  return { latencies: noLatencies(), batches, utilization: 0, marks: 0, events: 0, requests: 0, bytes: 0 };
}
