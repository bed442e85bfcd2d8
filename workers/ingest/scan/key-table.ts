import type { Inbox } from './inbox.js';

/**
 * A line in the inbox, cut in three. Its key is all but its value: the head from `start` to `valueAt`, and the tail
 * from `valueEnd`, with the newline, to `next`. A line with no value is all head, and has its newline for a tail too.
 */
export class ScannedLine {
  start = 0;
  valueAt = 0;
  valueEnd = 0;
  next = 0;
  /** How many of the line's numbers are in the inbox's `values`. If it has none, `values[0]` is 1. */
  valueCount = 0;
  hash = 0;
  /** Its key's entry, or 0. */
  entry = 0;
}

/** The words of an entry. */
export const enum Cached {
  /** The length of the head in the low 16 bits, and of the tail above. No cached key is long enough to overflow it. */
  Size,
  /** The count of removals when the slot was last seen alive, or `UNCHECKED`. Until that changes, the slot is valid. */
  Checked,
  Slot,
  Generation,
  Cell,
  Recipe,
  /** Head and tail are kept in chunks of eight bytes. These are the last of each, filled up with zeros. */
  HeadLow,
  HeadHigh,
  TailLow,
  TailHigh,
  /** The other chunks of the head, then those of the tail. */
  Key,
}

/** Open addressing. Each place holds an entry's position, and above it bits of its hash. */
export const enum Table {
  Places = 1 << 20,
  /** The word after the last place. Only the places up to this mask are in use. */
  MaskAt = Places,
  PositionMask = (1 << 23) - 1,
  /** A key that is not this near its place is not cached, so colliding keys cost no more than others. */
  Probes = 32,
}

const enum KeyLimit {
  /** 16 MiB: about 150,000 lines of 70 bytes. An entry's position must fit in `PositionMask`. */
  Words = 4 << 20,
  KeyBytes = 8192,
}

export const UNCHECKED = -1;
/** The entry 0 stands for none. */
const FIRST_ENTRY = Cached.Key;

/** The keys of cached lines, in a hash table. Its arrays are public because the hot loop searches them itself. */
export class KeyTable {
  readonly places = new Int32Array(Table.Places + 1);
  readonly entries = new Int32Array(KeyLimit.Words);
  /** `entries` as doubles, to compare eight bytes at once. Valid UTF-8 never forms a NaN, which would not match. */
  readonly chunks = new Float64Array(this.entries.buffer);
  usedWords = 0;
  /** How much of `entries` may be used. */
  limitWords: number = KeyLimit.Words;
  private readonly entryBytes = new Uint8Array(this.entries.buffer);
  /** The hash of each entry, in their order. Only `relink` reads them. */
  private readonly hashes = new Int32Array(Table.Places / 2);
  private count = 0;

  constructor(private readonly inbox: Inbox) {}

  /** How full the table is, from 0 to 1. At 1 the longest key might not fit. */
  get fullness(): number {
    return Math.min(this.usedWords / (this.limitWords - Cached.Key - KeyLimit.KeyBytes), 1);
  }

  clear(): void {
    [this.usedWords, this.count] = [FIRST_ENTRY, 0];
    this.relink(1024);
  }

  /** Marks every entry as unchecked. Its next use checks it, so those that stay unchecked were not used since. */
  uncheckAll(): void {
    for (let entry = FIRST_ENTRY; entry < this.usedWords; entry += this.wordsOf(entry)) {
      this.entries[entry + Cached.Checked] = UNCHECKED;
    }
  }

  /** Drops the entries that are unchecked, and moves the others together. */
  dropUnchecked(): void {
    const { entries, hashes, usedWords: end } = this;
    [this.usedWords, this.count] = [FIRST_ENTRY, 0];
    for (let entry = FIRST_ENTRY, words: number, i = 0; entry < end; entry += words, i++) {
      words = this.wordsOf(entry);
      if (entries[entry + Cached.Checked] === UNCHECKED) continue;
      if (this.usedWords < entry) entries.copyWithin(this.usedWords, entry, entry + words);
      hashes[this.count++] = hashes[i];
      this.usedWords += words;
    }
    this.relink(this.places[Table.MaskAt] + 1);
  }

  /** Makes an entry for a line that has none. The table must not be full. Returns 0 if the key cannot be kept. */
  add({ hash, start, valueAt, valueEnd, next }: ScannedLine): number {
    const { usedWords: entry, places } = this;
    if (next - start > KeyLimit.KeyBytes) return 0;
    const tail = this.copy(start, valueAt, entry + Cached.Key, entry + Cached.HeadLow);
    const end = this.copy(valueEnd, next, tail, entry + Cached.TailLow);
    // Chunks are compared as doubles, where 0 equals -0, so a key with such a chunk could match other bytes.
    for (let word = entry + Cached.Key; word < end; word += 2) if (this.chunks[word >> 1] === 0) return 0;
    if (this.count * 2 > places[Table.MaskAt]) this.relink(2 * (places[Table.MaskAt] + 1));
    if (!this.link(entry, hash)) return 0;
    this.entries[entry + Cached.Size] = (valueAt - start) | ((next - valueEnd) << 16);
    this.hashes[this.count++] = hash;
    this.usedWords = end;
    return entry;
  }

  /** Copies from the inbox: the last chunk to the word `last`, and the others to `first`. Returns where those end. */
  private copy(start: number, end: number, first: number, last: number): number {
    const words = leadingWords(end - start);
    const [from, to] = [this.inbox.bytes, this.entryBytes];
    let at = start;
    for (let i = 4 * first; i < 4 * (first + words); i++) to[i] = from[at++];
    for (let i = 4 * last; i < 4 * last + 8; i++) to[i] = at < end ? from[at++] : 0;
    return first + words;
  }

  private link(entry: number, hash: number): boolean {
    const { places } = this;
    const mask = places[Table.MaskAt];
    for (let probe = hash; probe < hash + Table.Probes; probe++) {
      if (places[probe & mask] !== 0) continue;
      places[probe & mask] = ((hash << 1) & ~Table.PositionMask) | entry;
      return true;
    }
    return false;
  }

  private wordsOf(entry: number): number {
    const size = this.entries[entry + Cached.Size];
    return Cached.Key + leadingWords(size & 0xffff) + leadingWords(size >> 16);
  }

  /** Fills the hash table anew, with this many places. */
  private relink(size: number): void {
    const { places } = this;
    places.fill(0, 0, places[Table.MaskAt] + 1);
    places[Table.MaskAt] = size - 1;
    for (let entry = FIRST_ENTRY, i = 0; i < this.count; entry += this.wordsOf(entry), i++) {
      this.link(entry, this.hashes[i]);
    }
  }
}

/** The words of all chunks but the last. */
function leadingWords(bytes: number): number {
  return 2 * ((bytes - 1) >> 3);
}
