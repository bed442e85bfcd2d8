import { type RecordSink, RecordType, RecordWriter } from '../../protocol/journal/records.js';
import type { Snapshot } from '../../protocol/journal/snapshot.js';
import type { Budget } from '../../workers/store/budget.js';
import type { JournalClock } from './journal-clock.js';
import type { RecordKeeper } from './record-keeper.js';

const KEEP_SECONDS = 600;
const MAX_DIGESTS = 100_000;
const DIGEST_BYTES = 16;
const RECORD_BYTES = DIGEST_BYTES + 8;
/** A string, and its places in the map and in the queue. */
const MEMORY_BYTES = 96;
const SLICE_DIGESTS = 2048;

/** The digests of the latest requests that have counted and have no producer, so that a retry counts nothing. */
export class Digests implements RecordKeeper {
  /** How many were let go before their time, because there were too many. */
  evictions = 0;
  /** When each was taken, in seconds on the journal's clock. A key has one character for each byte. */
  private readonly times = new Map<string, number>();
  /** The keys, oldest first, from `oldest` on. Those from `committed` on belong to the commit under way. */
  private queue: string[] = [];
  private oldest = 0;
  private committed = 0;
  private charged = 0;
  private readonly writer = new RecordWriter(RecordType.Digest);

  constructor(
    private readonly clock: JournalClock,
    private readonly budget: Pick<Budget, 'charge'>,
  ) {}

  get size(): number {
    return this.times.size;
  }

  get storedBytes(): number {
    return this.size * RECORD_BYTES;
  }

  /** It includes the commit under way, whose answers all wait for the same sync. */
  has(digest: Uint8Array): boolean {
    this.trim();
    return this.times.has(keyOf(digest));
  }

  add(digest: Uint8Array, journal: RecordSink | undefined): void {
    const key = keyOf(digest);
    this.times.set(key, Math.ceil(this.clock.nowMs / 1000));
    this.queue.push(key);
    this.write(key);
    this.writer.flush(journal);
  }

  commit(): void {
    this.committed = this.queue.length;
    this.trim();
  }

  undo(): void {
    for (const key of this.queue.splice(this.committed)) this.times.delete(key);
  }

  /** No record says that a digest is gone, since the same bounds apply here. */
  restore(snapshot: Snapshot): void {
    const { times } = this;
    const keepNewest = (): void => {
      this.queue = [...times.keys()].sort((a, b) => times.get(a)! - times.get(b)!);
      this.oldest = 0;
      this.commit();
    };
    snapshot.readRecords(RecordType.Digest, (record) => {
      const seconds = record.value.varint();
      if (!this.isOld(seconds)) times.set(record.keyText, seconds);
      if (times.size > 2 * MAX_DIGESTS) keepNewest();
    });
    keepNewest();
    this.evictions = 0;
  }

  sweep(): void[] {
    this.trim();
    return [];
  }

  *copyTo(segment: RecordSink): Generator<void> {
    for (const keys = this.queue.slice(this.oldest); keys.length > 0; yield) {
      for (const key of keys.splice(0, SLICE_DIGESTS)) if (this.times.has(key)) this.write(key);
      this.writer.flush(segment);
      segment.endLongFrame();
    }
  }

  private trim(): void {
    const { times, queue } = this;
    for (; this.oldest < this.committed; times.delete(queue[this.oldest++])) {
      if (this.isOld(times.get(queue[this.oldest])!)) continue;
      if (this.committed - this.oldest <= MAX_DIGESTS) break;
      this.evictions++;
    }
    if (this.oldest > queue.length / 8) {
      [this.queue, this.committed, this.oldest] = [queue.slice(this.oldest), this.committed - this.oldest, 0];
    }
    if (times.size !== this.charged) this.budget.charge((times.size - this.charged) * MEMORY_BYTES);
    this.charged = times.size;
  }

  private isOld(seconds: number): boolean {
    return this.clock.nowMs > (seconds + KEEP_SECONDS) * 1000;
  }

  private write(key: string): void {
    const { writer } = this;
    writer.beginKey();
    for (let i = 0; i < key.length; i++) writer.out.byte(key.charCodeAt(i));
    writer.beginValue();
    writer.out.varint(this.times.get(key)!);
    writer.end();
  }
}

function keyOf({ buffer, byteOffset }: Uint8Array): string {
  return Buffer.from(buffer, byteOffset, DIGEST_BYTES).toString('latin1');
}
