import { Control, type Memory, Writer } from './layout.js';
import { currentTick, Tick } from './pages.js';

/** Batches that are being read or wait for their verdict. The slots that they made are unwritten, yet not abandoned. */
export class OpenBatches {
  private readonly control: Int32Array;
  private readonly workers: number;
  /** This thread's, oldest first. */
  private readonly open = new Set<{ readonly sinceTick: number }>();

  constructor(memory: Memory) {
    this.control = new Int32Array(memory.control);
    this.workers = memory.limits.workers;
  }

  /** The age of the oldest one of any worker, or 0. */
  get oldestMs(): number {
    const nowTick = currentTick();
    let oldestTick = nowTick;
    for (let worker = 0; worker < this.workers; worker++) {
      const word = Atomics.load(this.control, wordAt(worker));
      if (word !== 0) oldestTick = Math.min(oldestTick, word - 1);
    }
    return (nowTick - oldestTick) * Tick.Ms;
  }

  async during<Result>(worker: number, work: () => Promise<Result>): Promise<Result> {
    const batch = { sinceTick: currentTick() };
    this.open.add(batch);
    this.tell(worker);
    try {
      return await work();
    } finally {
      this.open.delete(batch);
      this.tell(worker);
    }
  }

  /** Only once its thread has ended. */
  closeForDead(worker: number): void {
    Atomics.store(this.control, wordAt(worker), 0);
  }

  private tell(worker: number): void {
    const [oldest] = this.open;
    Atomics.store(this.control, wordAt(worker), oldest ? oldest.sinceTick + 1 : 0);
  }
}

function wordAt(worker: number): number {
  return Control.Writers + worker * Writer.Words + Writer.OpenSince;
}
