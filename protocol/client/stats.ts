import type { Batch } from './batch.js';
import type { LossCode } from './loss-error.js';

export type Trigger = 'linger' | 'size' | 'memory' | 'flush';

/** The figures cover the producer's whole life. Means are over acknowledged requests, and are 0 before the first. */
export interface ProducerStats {
  /** Batches, by what closed them. */
  batches: Record<Trigger, number>;
  /** Acknowledged requests. They are fewer than the batches when those were merged. */
  requests: number;
  /** The events that daemons have counted. */
  events: number;
  /** The mean request, before compression. */
  effectiveBatchSize: { events: number; lines: number; bytes: number };
  /** Bytes sent for each byte of lines: 1 without compression. */
  compressionRatio: number;
  /** The time from a batch's first mark until the batch left the queue. */
  queueTimeMs: { mean: number; max: number };
  /** The number of attempts to send a batch, not counting the first of each. */
  retries: number;
  /** Marks that found the buffer full. */
  drops: number;
  lostEvents: Record<LossCode, number>;
  /** What counts toward `bufferMemory` now. */
  bufferedBytes: number;
}

export class StatsRecorder {
  readonly batches = { linger: 0, size: 0, memory: 0, flush: 0 };
  readonly lostEvents = { invalid_event: 0, buffer_full: 0, closed: 0, refused: 0, undelivered: 0, in_doubt: 0 };
  retries = 0;
  drops = 0;
  private requests = 0;
  private events = 0;
  private lines = 0;
  private bytes = 0;
  private sentBytes = 0;
  private queueMs = 0;
  private maxQueueMs = 0;

  acknowledged(batch: Batch, countedEvents: number): void {
    const queueMs = batch.sentAtMs - batch.facts.openedAtMs;
    this.requests++;
    this.events += countedEvents;
    this.lines += batch.facts.lineCount;
    this.bytes += batch.sizeBytes;
    this.sentBytes += batch.body.length;
    this.queueMs += queueMs;
    this.maxQueueMs = Math.max(this.maxQueueMs, queueMs);
  }

  snapshot(bufferedBytes: number): ProducerStats {
    const { requests, events, retries, drops } = this;
    const mean = (sum: number): number => (requests > 0 ? sum / requests : 0);
    return {
      batches: { ...this.batches },
      requests,
      events,
      effectiveBatchSize: { events: mean(events), lines: mean(this.lines), bytes: mean(this.bytes) },
      compressionRatio: requests > 0 ? this.sentBytes / this.bytes : 1,
      queueTimeMs: { mean: mean(this.queueMs), max: this.maxQueueMs },
      retries,
      drops,
      lostEvents: { ...this.lostEvents },
      bufferedBytes,
    };
  }
}
