import type { Key } from './key.js';
import { Control, Size, Slot } from './layout.js';
import type { SharedMemory } from './memory.js';
import { type Slots, State } from './slots.js';

const enum IndexEntry {
  Empty = 0,
  Tombstone = -1,
  /** Was empty when the area was closed for a rebuild: go on in the other area. */
  Sealed = -2,
}

/**
 * Finds slots by key: open addressing, in which a key tries one bucket in each of several levels of rising size,
 * and then goes on linearly in the last. So few keys touch few pages, and the index never has to grow.
 *
 * An entry changes from empty to a slot, and from there to a tombstone, and never back. Every thread that inserts
 * a key therefore reaches the same first empty entry, and one `compareExchange` picks the winner.
 */
export class SlotIndex {
  private readonly entries: Int32Array;
  private readonly control: Int32Array;
  private readonly areaWords: number;
  /** For each level, where it starts in an area and how many buckets it has. */
  private readonly starts: number[] = [];
  private readonly buckets: readonly number[];
  /** An entry has the slot in these bits, and bits of the hash in the others. */
  private readonly slotMask: number;
  private sealedWords = 0;
  /** While it is set, a slot may be in either area, or in both. */
  private isRebuilding = false;

  constructor(
    memory: SharedMemory,
    private readonly slots: Slots,
  ) {
    this.entries = new Int32Array(memory.index);
    this.control = new Int32Array(memory.control);
    this.areaWords = this.entries.length >> 1;
    this.buckets = memory.indexLevels;
    this.buckets.reduce((start, count) => (this.starts.push(start), start + count * Size.IndexBucketWords), 0);
    this.slotMask = -1 >>> Math.clz32(memory.slotCapacity);
  }

  /** Returns the slot that has `key`, or 0. */
  find(key: Key): number {
    return this.probe(this.area, key.hash, key, 0);
  }

  /** Publishes `slot`, which has `key`, unless another has it. Returns the winner, or 0 if the index is full. */
  insert(key: Key, slot: number): number {
    return this.probe(this.area, key.hash, key, slot);
  }

  /** Whether the slot was published. Only the coordinator calls this and the public methods below. */
  has(slot: number): boolean {
    const { area } = this;
    return this.locate(area, slot) >= 0 || (this.isRebuilding && this.locate(area ^ 1, slot) >= 0);
  }

  remove(slot: number): void {
    this.removeFrom(this.area, slot);
    if (this.isRebuilding) this.removeFrom(this.area ^ 1, slot);
  }

  /**
   * Moves to the other area, without the tombstones, and yields after each slice of entries. Call `clearOldArea` a
   * grace period after its end, before the next.
   */
  *rebuild(sliceEntries: number): Generator<void> {
    const { entries, area } = this;
    const base = area * this.areaWords;
    let at = base;
    let seen = 0;
    this.isRebuilding = true;
    for (let level = 0, isReached = true; isReached && level < this.buckets.length; level++) {
      // A key gets to the next level only through a full bucket of this one.
      isReached = false;
      for (let bucket = 0; bucket < this.buckets[level]; bucket++, at += Size.IndexBucketWords) {
        let i = 0;
        for (; i < Size.IndexBucketWords; i++) {
          const entry = Atomics.compareExchange(entries, at + i, IndexEntry.Empty, IndexEntry.Sealed);
          if (entry === IndexEntry.Empty) break;
          const slot = entry & this.slotMask;
          if (entry > 0) this.probe(area ^ 1, this.slots.get(slot, Slot.Hash), undefined, slot);
        }
        isReached ||= i === Size.IndexBucketWords;
        if ((seen += i + 1) < sliceEntries) continue;
        seen = 0;
        yield;
      }
    }
    this.sealedWords = at - base;
    this.isRebuilding = false;
    Atomics.store(this.control, Control.IndexArea, area ^ 1);
  }

  clearOldArea(): void {
    const base = (this.area ^ 1) * this.areaWords;
    this.entries.fill(IndexEntry.Empty, base, base + this.sealedWords);
  }

  private get area(): number {
    return Atomics.load(this.control, Control.IndexArea);
  }

  private tagOf(hash: number): number {
    return (hash >>> 1) & ~this.slotMask;
  }

  /** The first word of the bucket that a hash tries at `step`, or -1 when it has tried them all. */
  private bucketAt(area: number, hash: number, step: number): number {
    const level = Math.min(step, this.buckets.length - 1);
    const count = this.buckets[level];
    if (step - level === count) return -1;
    return area * this.areaWords + this.starts[level] + ((hash + step - level) & (count - 1)) * Size.IndexBucketWords;
  }

  private probe(area: number, hash: number, key: Key | undefined, newSlot: number): number {
    const { entries, slotMask } = this;
    const tag = this.tagOf(hash);
    for (let step = 0, at: number; (at = this.bucketAt(area, hash, step)) >= 0; step++) {
      for (const end = at + Size.IndexBucketWords; at < end; at++) {
        // A plain read is enough to pass an entry by, since it can only become a tombstone.
        let entry = entries[at];
        if (entry > 0 && (entry & ~slotMask) !== tag) continue;
        if (newSlot === 0) entry = Atomics.load(entries, at);
        else entry = Atomics.compareExchange(entries, at, IndexEntry.Empty, tag | newSlot);
        if (entry === IndexEntry.Empty) return newSlot;
        if (entry === IndexEntry.Sealed) return this.probe(area ^ 1, hash, key, newSlot);
        if (entry > 0 && key && this.isLiveMatch(entry & slotMask, key)) return entry & slotMask;
      }
    }
    return 0;
  }

  private isLiveMatch(slot: number, key: Key): boolean {
    if (!this.slots.hasKey(slot, key)) return false;
    const state = this.slots.state(slot);
    // The caller may make the slot's successor before the evicting thread has told the coordinator, so tell it now.
    if (state === State.Evicted) this.slots.noteEviction();
    return state < State.Evicted;
  }

  private removeFrom(area: number, slot: number): void {
    const at = this.locate(area, slot);
    if (at >= 0) Atomics.store(this.entries, at, IndexEntry.Tombstone);
  }

  private locate(area: number, slot: number): number {
    const { entries } = this;
    const hash = this.slots.get(slot, Slot.Hash);
    const wanted = this.tagOf(hash) | slot;
    for (let step = 0, at: number; (at = this.bucketAt(area, hash, step)) >= 0; step++) {
      for (const end = at + Size.IndexBucketWords; at < end; at++) {
        const entry = entries[at] || Atomics.load(entries, at);
        if (entry === wanted) return at;
        if (entry === IndexEntry.Empty || entry === IndexEntry.Sealed) return -1;
      }
    }
    return -1;
  }
}
