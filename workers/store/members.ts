import { estimateDistinct, mergeDistinct } from '../../protocol/model/distinct.js';
import { Need } from './budget.js';
import { Size } from './layout.js';
import type { Sketches } from './sketches.js';
import type { SlotTable } from './slot-table.js';

/** The words of a block, which is named by its first word in the heap. */
const enum MemberBlock {
  /** The block that was the newest before it. */
  Next,
  /** The tick at which its members leave the window. */
  Expires,
  /** How many entries its table has room for, or 0 if it holds registers. */
  Capacity,
  /** How many entries are taken. */
  Taken,
  Body,
}

/** Each table of a step is up to this many times as large as the one before. After the largest come registers. */
const FIRST_CAPACITY = 8;
const GROWTH = 8;
const MAX_CAPACITY = 256;
/** A table is full at this share. The largest then holds well over the 100 members up to which a set must be exact. */
const MAX_LOAD = 5 / 8;
/** With this many registers, of a byte each, the standard error of HyperLogLog is 0.8%. */
const REGISTERS = 16_384;

/**
 * The sliding windows of sets. A member is a hash in two words. A set's *owner* cell, in the coordinator's lane, heads a
 * list of blocks, newest first. A block is a hash table of members or, once a step has filled the largest, the registers of a
 * HyperLogLog. The count is that of the union of all blocks, so it does no harm if a member is in several.
 *
 * All writers add to the newest block alone, atomically. Any of them puts a new block in front when that is full or is of
 * an earlier step. Only the coordinator reads the other blocks, and takes them out.
 */
export class Members {
  private readonly words: Int32Array;
  private readonly bytes: Uint8Array;
  private readonly heads: Int32Array;

  /** `sketches` keeps the time at which the next window must slide. */
  constructor(
    private readonly table: SlotTable,
    private readonly sketches: Sketches,
  ) {
    const { heap, lanes, limits } = table.memory;
    this.words = new Int32Array(heap);
    this.bytes = new Uint8Array(heap);
    this.heads = new Int32Array(lanes[limits.workers]);
  }

  /** Adds a member until the tick `expires`. `high` has 20 bits. Returns false if there is no memory for it. */
  add(owner: number, high: number, low: number, expires: number): boolean {
    const { words } = this;
    for (;;) {
      const block = Atomics.load(this.heads, 2 * owner);
      let capacity = FIRST_CAPACITY;
      if (block !== 0 && words[block + MemberBlock.Expires] < expires) capacity = this.capacityAfter(block);
      else if (block !== 0) {
        capacity = words[block + MemberBlock.Capacity];
        if (capacity === 0) return this.raiseRegister(block, high, low);
        // A word of an entry is never 0, which stands for a free one.
        if (this.insert(block, capacity, high + 1, low || 1)) return true;
        capacity = capacity === MAX_CAPACITY ? 0 : grown(capacity);
      }
      if (!this.addBlock(owner, block, capacity, expires)) return false;
    }
  }

  /** How many different members the window has. Only for the coordinator, as are `slide` and `free`. */
  count(owner: number, nowTick: number): number {
    const { words, bytes } = this;
    const members = new Set<number>();
    let registers: Uint8Array | undefined;
    for (const block of this.listFrom(Atomics.load(this.heads, 2 * owner))) {
      if (words[block + MemberBlock.Expires] <= nowTick) break;
      const body = block + MemberBlock.Body;
      const capacity = words[block + MemberBlock.Capacity];
      for (let at = body; at < body + 2 * capacity; at += 2) {
        if (words[at + 1] !== 0) members.add((words[at + 1] - 1) * 2 ** 32 + (words[at] >>> 0));
      }
      if (capacity > 0) continue;
      const own = bytes.subarray(4 * body, 4 * body + REGISTERS);
      if (registers) mergeDistinct(registers, own);
      else registers = own.slice();
    }
    if (!registers) return members.size;
    for (const member of members) {
      const register = (member / 2 ** 32) & (REGISTERS - 1);
      registers[register] = Math.max(registers[register], rankOf(member | 0));
    }
    return estimateDistinct(registers);
  }

  /** Takes out the blocks that have expired by `tick`, and returns them, to be freed after a grace period. */
  slide(owner: number, tick: number): number[] {
    const { words, heads } = this;
    for (;;) {
      const blocks = this.listFrom(Atomics.load(heads, 2 * owner));
      const kept = blocks.findLastIndex((block) => words[block + MemberBlock.Expires] > tick) + 1;
      if (kept > 0) {
        words[blocks[kept - 1] + MemberBlock.Next] = 0;
        this.sketches.noteDue(words[blocks[kept - 1] + MemberBlock.Expires]);
      } else if (blocks.length > 0 && Atomics.compareExchange(heads, 2 * owner, blocks[0], 0) !== blocks[0]) continue;
      return blocks.slice(kept);
    }
  }

  free(block: number): void {
    this.table.heapArena.free(block / Size.UnitWords, unitsFor(this.words[block + MemberBlock.Capacity]));
  }

  /** A new step starts with a table that would have held the last, but never with registers, which are not exact. */
  private capacityAfter(block: number): number {
    if (this.words[block + MemberBlock.Capacity] === 0) return MAX_CAPACITY;
    const taken = this.words[block + MemberBlock.Taken];
    let capacity = FIRST_CAPACITY;
    while (capacity < MAX_CAPACITY && taken > MAX_LOAD * capacity) capacity = grown(capacity);
    return capacity;
  }

  /**
   * Returns false if the member is not in the table and that is too full. An entry is claimed by its first word, and
   * counts once its second is there.
   */
  private insert(block: number, capacity: number, high: number, low: number): boolean {
    const { words } = this;
    for (let probes = 0; probes < capacity; probes++) {
      const at = block + MemberBlock.Body + 2 * ((low + probes) & (capacity - 1));
      if (words[at] === low && words[at + 1] === high) return true;
      if (words[at] !== 0) continue;
      if (words[block + MemberBlock.Taken] >= MAX_LOAD * capacity) return false;
      if (Atomics.compareExchange(words, at, 0, low) !== 0) continue;
      words[at + 1] = high;
      // Racing writers may lose a step of this count, which only makes the table a little fuller.
      words[block + MemberBlock.Taken]++;
      return true;
    }
    return false;
  }

  private raiseRegister(block: number, high: number, low: number): true {
    const { bytes } = this;
    const at = 4 * (block + MemberBlock.Body) + (high & (REGISTERS - 1));
    const rank = rankOf(low);
    for (let seen = bytes[at]; seen < rank;) seen = Atomics.compareExchange(bytes, at, seen, rank);
    return true;
  }

  /** Puts an empty block in front of `newest`, unless another writer is quicker. Returns false if there is no room. */
  private addBlock(owner: number, newest: number, capacity: number, expires: number): boolean {
    const { words } = this;
    const { heapArena, budget } = this.table;
    const units = unitsFor(capacity);
    const unit = budget.hasRoom(Need.Bins) ? heapArena.take(units, Need.Bins) : 0;
    if (unit === 0) return false;
    const block = unit * Size.UnitWords;
    words.fill(0, block, block + units * Size.UnitWords);
    // A writer whose clock is behind must not break the order of the list.
    if (newest !== 0) expires = Math.max(expires, words[newest + MemberBlock.Expires]);
    words[block + MemberBlock.Next] = newest;
    words[block + MemberBlock.Expires] = expires;
    words[block + MemberBlock.Capacity] = capacity;
    if (Atomics.compareExchange(this.heads, 2 * owner, newest, block) === newest) this.sketches.noteDue(expires);
    else heapArena.putBack(unit, units);
    return true;
  }

  private listFrom(first: number): number[] {
    const blocks: number[] = [];
    for (let block = first; block !== 0; block = this.words[block + MemberBlock.Next]) blocks.push(block);
    return blocks;
  }
}

function grown(capacity: number): number {
  return Math.min(capacity * GROWTH, MAX_CAPACITY);
}

function unitsFor(capacity: number): number {
  return (4 * MemberBlock.Body + (capacity === 0 ? REGISTERS : 8 * capacity)) / Size.UnitBytes;
}

/** One more than the number of zeros that the word starts with, and 30 at most. */
function rankOf(low: number): number {
  return Math.clz32(low | 4) + 1;
}
