import { randomInt } from 'node:crypto';
import { NumberList } from '../../protocol/wire/number-list.js';
import { Need } from './budget.js';
import { Size } from './layout.js';
import type { SlotTable } from './slot-table.js';

/** The first words of each block. The rest is its user's. */
export const enum BlockWord {
  KeyHigh,
  KeyLow,
  /** Its size in units, and above that its `BlockMark`s. */
  Units,
  Body,
}

/** They let a block be copied once in a commit and stored once in a batch, however often it is changed. */
const enum BlockMark {
  /** `undo` knows what the block was. */
  Undoable = 1 << 24,
  /** `takeChanges` has yet to tell of it. */
  Changed = 1 << 25,
  Removed = 1 << 26,
  UnitsMask = Undoable - 1,
}

/** The index is in this many parts, so that growing one, or walking through one, is a short piece of work. */
export const SHARDS = 256;
const MIN_SHARD_WORDS = 8;
const MAX_LOAD = 0.85;

const enum Step {
  Added,
  Edited,
  Removed,
}

/**
 * Blocks in the heap, each found by a key of 64 bits, which count toward the memory limit as series do. Only the
 * coordinator uses them. A block is named by its first word in `words`, and 0 stands for none. Every change can be
 * taken back with `undo` until `commit`.
 */
export class KeyedBlocks {
  size = 0;
  bytes = 0;
  /** Two views of the heap. A block starts at an even word, so its floats start at half its name. */
  readonly words: Int32Array;
  readonly floats: Float64Array;
  /** Each is an open-addressed table of pairs: a hash, and a block. It is made on first use. */
  private readonly shards: (Int32Array | undefined)[] = [];
  private readonly shardSizes: number[] = [];
  /** Senders choose the keys, but cannot know which of them collide. */
  private readonly seed = randomInt(2 ** 31);
  /** Pairs of a `Step` and its block, and the words that the edited blocks had. */
  private readonly steps = new NumberList();
  private readonly oldWords = new NumberList();
  private readonly changed = new NumberList();

  constructor(private readonly table: SlotTable) {
    this.words = table.slots.heapWords;
    this.floats = new Float64Array(table.memory.heap);
  }

  find(high: number, low: number): number {
    const { words } = this;
    const hash = this.hash(high, low);
    const shard = this.shards[hash >>> 24];
    if (!shard) return 0;
    for (let mask = shard.length - 1, at = (hash << 1) & mask; ; at = (at + 2) & mask) {
      const block = shard[at + 1];
      if (block === 0) return 0;
      if (shard[at] === hash && words[block] === high && words[block + BlockWord.KeyLow] === low) return block;
    }
  }

  /** Makes a block of zeros with at least `wordCount` words, for a key that has none. Returns 0 if there is no room. */
  add(high: number, low: number, wordCount: number, need: Need): number {
    const block = this.take(high, low, wordCount, need);
    if (block !== 0) this.insert(block);
    return block;
  }

  /** Moves a block to a larger one, and returns that. If there is no room it returns 0, and changes nothing. */
  enlarge(block: number, wordCount: number, need: Need): number {
    const { words } = this;
    const larger = this.take(words[block], words[block + BlockWord.KeyLow], wordCount, need);
    if (larger === 0) return 0;
    this.copyBody(block, larger);
    this.remove(block);
    this.insert(larger);
    return larger;
  }

  copyBody(from: number, to: number): void {
    this.words.copyWithin(to + BlockWord.Body, from + BlockWord.Body, from + this.wordCountOf(from));
  }

  wordCountOf(block: number): number {
    return (this.words[block + BlockWord.Units] & BlockMark.UnitsMask) * Size.UnitWords;
  }

  /** Call it before a block is changed. */
  edit(block: number): void {
    const { words } = this;
    if (!(words[block + BlockWord.Units] & BlockMark.Undoable)) {
      this.oldWords.pushRun(words, block + BlockWord.Body, block + this.wordCountOf(block));
      this.note(Step.Edited, block);
    }
    this.markChanged(block);
  }

  /** The block can still be read until `commit`. */
  remove(block: number): void {
    this.unlink(block);
    this.note(Step.Removed, block);
    this.markChanged(block);
    this.words[block + BlockWord.Units] |= BlockMark.Removed;
  }

  /** Tells of each block that was added, edited or removed since the last call. Of two with one key, the later is last. */
  takeChanges(visit: (block: number, isRemoved: boolean) => void): void {
    const { changed, words } = this;
    for (let i = 0; i < changed.length; i++) {
      const block = changed.at(i);
      visit(block, ((words[block + BlockWord.Units] &= ~BlockMark.Changed) & BlockMark.Removed) !== 0);
    }
    changed.clear();
  }

  commit(): void {
    const { steps, words } = this;
    for (let i = 0; i < steps.length; i += 2) {
      const block = steps.at(i + 1);
      words[block + BlockWord.Units] &= BlockMark.UnitsMask;
      if (steps.at(i) === Step.Removed) this.free(block);
    }
    this.forgetSteps();
  }

  undo(): void {
    const { steps, words, oldWords } = this;
    for (let i = steps.length - 2, saved = oldWords.length; i >= 0; i -= 2) {
      const [step, block] = [steps.at(i), steps.at(i + 1)];
      words[block + BlockWord.Units] &= BlockMark.UnitsMask;
      if (step === Step.Removed) this.link(block);
      else if (step === Step.Added) this.free(this.unlink(block));
      else
        for (let at = this.wordCountOf(block) - 1; at >= BlockWord.Body; at--) words[block + at] = oldWords.at(--saved);
    }
    this.forgetSteps();
  }

  shardOf(block: number): number {
    return this.hashOf(block) >>> 24;
  }

  blocksOf(shardNumber: number): number[] {
    const blocks: number[] = [];
    const shard = this.shards[shardNumber] ?? [];
    for (let at = 1; at < shard.length; at += 2) if (shard[at] !== 0) blocks.push(shard[at]);
    return blocks;
  }

  private take(high: number, low: number, wordCount: number, need: Need): number {
    const { words, table } = this;
    const units = Math.ceil(wordCount / Size.UnitWords);
    const hasRoom = need === Need.Stored || (table.budget.hasRoom(need) && table.budget.allows(need));
    const block = hasRoom ? table.heapArena.take(units, need) * Size.UnitWords : 0;
    if (block === 0) return 0;
    words.fill(0, block, block + units * Size.UnitWords);
    words[block + BlockWord.KeyHigh] = high;
    words[block + BlockWord.KeyLow] = low;
    words[block + BlockWord.Units] = units;
    this.bytes += units * Size.UnitBytes;
    return block;
  }

  private free(block: number): void {
    const units = this.words[block + BlockWord.Units];
    this.bytes -= units * Size.UnitBytes;
    this.table.heapArena.free(block / Size.UnitWords, units);
  }

  private insert(block: number): void {
    this.link(block);
    this.note(Step.Added, block);
    this.markChanged(block);
  }

  private markChanged(block: number): void {
    if (!(this.words[block + BlockWord.Units] & BlockMark.Changed)) this.changed.push(block);
    this.words[block + BlockWord.Units] |= BlockMark.Changed | BlockMark.Undoable;
  }

  private forgetSteps(): void {
    if (this.steps.length > 0) for (const list of [this.steps, this.oldWords, this.changed]) list.clear();
  }

  private note(step: Step, block: number): void {
    this.steps.push(step);
    this.steps.push(block);
  }

  private link(block: number): void {
    const hash = this.hashOf(block);
    place(this.resize(hash >>> 24, +1), hash, block);
  }

  /** Later entries move up into the gap, so that a search can end at the first empty place. */
  private unlink(block: number): number {
    const hash = this.hashOf(block);
    const shard = this.shards[hash >>> 24]!;
    const mask = shard.length - 1;
    let gap = (hash << 1) & mask;
    while (shard[gap + 1] !== block) gap = (gap + 2) & mask;
    for (let at = (gap + 2) & mask; shard[at + 1] !== 0; at = (at + 2) & mask) {
      if (((at - (shard[at] << 1)) & mask) < ((at - gap) & mask)) continue;
      shard.copyWithin(gap, at, at + 2);
      gap = at;
    }
    shard[gap + 1] = 0;
    this.resize(hash >>> 24, -1);
    return block;
  }

  /** Counts a block in or out, and returns the shard, which is made anew if it is too full or too empty. */
  private resize(number: number, change: number): Int32Array {
    while (this.shards.length < SHARDS) this.shardSizes[this.shards.push(undefined) - 1] = 0;
    const old = this.shards[number];
    const usedWords = 2 * (this.shardSizes[number] += change);
    this.size += change;
    let length = old?.length ?? MIN_SHARD_WORDS;
    if (usedWords > length * MAX_LOAD) length *= 2;
    else if (usedWords < length / 8 && length > MIN_SHARD_WORDS) length /= 2;
    if (length === old?.length) return old;
    const shard = (this.shards[number] = new Int32Array(length));
    for (let at = 0; old && at < old.length; at += 2) if (old[at + 1] !== 0) place(shard, old[at], old[at + 1]);
    this.table.budget.charge(shard.byteLength - (old?.byteLength ?? 0));
    return shard;
  }

  private hashOf(block: number): number {
    return this.hash(this.words[block + BlockWord.KeyHigh], this.words[block + BlockWord.KeyLow]);
  }

  private hash(high: number, low: number): number {
    return mixBits(mixBits(high ^ this.seed) ^ low);
  }
}

function place(shard: Int32Array, hash: number, block: number): void {
  const mask = shard.length - 1;
  let at = (hash << 1) & mask;
  while (shard[at + 1] !== 0) at = (at + 2) & mask;
  shard[at] = hash;
  shard[at + 1] = block;
}

/** Spreads each bit of a word over all of them. No two words give the same result, and 0 gives 0. Stored keys depend on it. */
export function mixBits(word: number): number {
  word = Math.imul(word ^ (word >>> 16), 0x7feb352d);
  word = Math.imul(word ^ (word >>> 15), 0x2c1b3c6d);
  return word ^ (word >>> 16);
}
