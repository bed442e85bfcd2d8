import type { Row } from '../../../protocol/model/row.js';

/** Expiry waits while this many series are in the backlog or about to be. */
const PACED_ROWS = 4096;
/** Only a removal that cannot wait, that of a replaced metric, comes near this. */
const MAX_BYTES = 64 * 1024 * 1024;

export interface RemovalOutlet {
  /** Sends the row's last value and stale marker, or counts them as dropped. */
  write(row: Row): void;
  /** Returns a wait if the thread or the receiver needs one before the next row. */
  pause(): Promise<void> | undefined;
  /** Called when the backlog is empty again. `wasFull` says that expiry was told to wait meanwhile. */
  onEmpty(wasFull: boolean): void;
}

/** Holds removed series until they are written, so that the commit that removes them need not wait for that. */
export class RemovalBacklog {
  /** New rows are pushed to `incoming`. `outgoing` holds the older ones, with the oldest last. */
  private incoming: Row[] = [];
  private outgoing: Row[] = [];
  private bytes = 0;
  private wasFull = false;
  private draining: Promise<void> | undefined;

  constructor(private readonly outlet: RemovalOutlet) {}

  get isEmpty(): boolean {
    return this.draining === undefined;
  }

  /** Past the bound on memory, the oldest rows are written at once. */
  add(row: Row): void {
    this.incoming.push(row);
    this.bytes += heapBytesOf(row);
    while (this.bytes > MAX_BYTES) this.writeOldest();
    this.draining ??= Promise.resolve().then(() => this.drain());
  }

  hasRoomAfter(count: number): boolean {
    const hasRoom = this.length + count < PACED_ROWS;
    this.wasFull ||= !hasRoom;
    return hasRoom;
  }

  async caughtUp(): Promise<void> {
    await this.draining;
  }

  private get length(): number {
    return this.incoming.length + this.outgoing.length;
  }

  private async drain(): Promise<void> {
    while (this.length > 0) {
      const pause = this.outlet.pause();
      if (pause) await pause;
      else this.writeOldest();
    }
    const { wasFull } = this;
    [this.draining, this.wasFull] = [undefined, false];
    this.outlet.onEmpty(wasFull);
  }

  private writeOldest(): void {
    if (this.outgoing.length === 0) [this.outgoing, this.incoming] = [this.incoming.reverse(), []];
    const row = this.outgoing.pop()!;
    this.bytes -= heapBytesOf(row);
    this.outlet.write(row);
  }
}

/** An estimate, from the sizes of V8's objects. */
function heapBytesOf({ name, labels, observed }: Row): number {
  const keyBytes = labels.reduce((sum, label) => sum + 96 + label[0].length + label[1].length, name.length);
  if (!observed) return 200 + keyBytes;
  const { buckets, quantiles, native } = observed;
  const nativeBuckets = native ? native.positive.length + native.negative.length : 0;
  return 320 + keyBytes + 8 * (buckets.length + quantiles.length) + 72 * nativeBuckets;
}
