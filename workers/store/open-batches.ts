import { wordOf, Writer } from './layout.js';
import type { SharedMemory } from './memory.js';
import { currentTick, Tick } from './pages.js';

export interface OpenBatch {
  readonly sinceTick: number;
  isRetried: boolean;
}

/**
 * Batches that are being read or wait for their reply. A batch is read again if one of its slots is removed. So that
 * this cannot go on for ever, the coordinator meanwhile puts off the removals that can wait.
 */
export class OpenBatches {
  private readonly control: Int32Array;
  private readonly workers: number;
  /** This thread's open batches, oldest first. */
  private readonly own: OpenBatch[] = [];

  constructor(
    memory: SharedMemory,
    private readonly writer: number,
  ) {
    this.control = new Int32Array(memory.control);
    this.workers = memory.limits.workers;
  }

  /** The age of the oldest open batch of any worker, or 0. */
  get oldestMs(): number {
    const nowTick = currentTick();
    let oldestTick = nowTick;
    for (let worker = 0; worker < this.workers; worker++) {
      const word = Atomics.load(this.control, wordOf(worker, Writer.OpenSince));
      if (word !== 0) oldestTick = Math.min(oldestTick, word - 1);
    }
    return (nowTick - oldestTick) * Tick.Ms;
  }

  get isAnyRetried(): boolean {
    for (let worker = 0; worker < this.workers; worker++) {
      if (Atomics.load(this.control, wordOf(worker, Writer.Retried)) !== 0) return true;
    }
    return false;
  }

  /** Follow it with `close`, whatever becomes of the batch. */
  open(): OpenBatch {
    const batch = { sinceTick: currentTick(), isRetried: false };
    if (this.own.push(batch) === 1) this.tellOldest();
    return batch;
  }

  close(batch: OpenBatch): void {
    const { own } = this;
    if (batch === own[0]) own.shift();
    else own.splice(own.indexOf(batch), 1);
    this.tellOldest();
    if (batch.isRetried) Atomics.sub(this.control, wordOf(this.writer, Writer.Retried), 1);
  }

  noteRetry(batch: OpenBatch): void {
    if (!batch.isRetried) Atomics.add(this.control, wordOf(this.writer, Writer.Retried), 1);
    batch.isRetried = true;
  }

  /** Forgets a dead worker's batches. Call it only once its thread has ended. */
  closeForDead(worker: number): void {
    for (const word of [Writer.OpenSince, Writer.Retried]) Atomics.store(this.control, wordOf(worker, word), 0);
  }

  private tellOldest(): void {
    const oldest = this.own.at(0);
    Atomics.store(this.control, wordOf(this.writer, Writer.OpenSince), oldest ? oldest.sinceTick + 1 : 0);
  }
}
