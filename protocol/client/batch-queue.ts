import type { Batch } from './batch.js';

/** Holds the closed batches that wait to be sent, oldest first. It is certain that no daemon has counted them. */
export class BatchQueue {
  private readonly batches: Batch[] = [];

  /** A merged batch has its oldest part's deadline, so only deadlines within `maxSpreadMs` of it are merged. */
  constructor(private readonly maxSpreadMs: number) {}

  get first(): Batch | undefined {
    return this.batches[0];
  }

  push(batch: Batch): void {
    this.batches.push(batch);
  }

  /** Inserts batches by their serial, so that the first batch still has the lowest serial and earliest deadline. */
  putBack(...batches: Batch[]): void {
    const at = this.batches.findIndex((other) => other.facts.firstSerial >= batches[0].facts.firstSerial);
    this.batches.splice(at < 0 ? this.batches.length : at, 0, ...batches);
  }

  /** Takes the first batch, and those after it that can be merged with it into `maxBytes`. */
  takeRun(maxBytes: number): Batch[] {
    const { batches } = this;
    const [first] = batches;
    let sizeBytes = first.sizeBytes;
    let length = 1;
    for (; length < batches.length && !first.isCompressed; length++) {
      const next = batches[length];
      sizeBytes += next.sizeBytes;
      const follows = next.facts.firstSerial === batches[length - 1].facts.lastSerial + 1;
      const isNear = next.facts.deadlineMs - first.facts.deadlineMs <= this.maxSpreadMs;
      if (sizeBytes > maxBytes || next.isCompressed || !follows || !isNear) break;
    }
    return batches.splice(0, length);
  }

  takeExpired(nowMs: number): Batch[] {
    const length = this.batches.findIndex((batch) => batch.facts.deadlineMs > nowMs);
    return this.batches.splice(0, length < 0 ? this.batches.length : length);
  }
}
