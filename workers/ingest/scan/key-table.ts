// The memory of a thread's line cache. It lies in constants of this module, like the inbox, because the compiler
// then knows each array's address and length. `countKnownLines` and `WarmUp` read it; all else is here.
import { BYTES } from './inbox.js';

/**
 * A line in the inbox, cut in three. Its key is all but its value: the head from `start` to `valueAt`, and the tail
 * from `valueEnd`, with the newline, to `next`. A line with no value is all head, and has its newline for a tail too.
 */
export class ScannedLine {
  start = 0;
  valueAt = 0;
  valueEnd = 0;
  next = 0;
  /** How many numbers it has put in `VALUES`. With none, a 1 stands there. */
  valueCount = 0;
  hash = 0;
  /** Its key's entry, or 0. */
  entry = 0;
}

/** The words of an entry. */
export const enum Cached {
  /** The bytes of the head, and above them those of the tail. Where that overflows, the head reads as too short for a key. */
  Size,
  /** The count of removals at which the slot was last seen exposed, or `UNCHECKED`. */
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

export const TABLE = new Int32Array(Table.Places + 1);
export const ENTRIES = new Int32Array(KeyLimit.Words);
/** A chunk is compared as one Float64. It is never NaN, which no UTF-8 spells. */
export const CHUNKS = new Float64Array(ENTRIES.buffer);
const entryBytes = new Uint8Array(ENTRIES.buffer);
/** The hash of each entry, in their order. Only `relink` reads them. */
const hashes = new Int32Array(Table.Places / 2);
let used = 0;
let count = 0;

export function clearKeys(): void {
  [used, count] = [FIRST_ENTRY, 0];
  relink(1024);
}

export function usedWords(): number {
  return used;
}

/** From 0 to 1, at which the longest key might not fit. */
export function fullness(): number {
  return Math.min(used / (KeyLimit.Words - Cached.Key - KeyLimit.KeyBytes), 1);
}

/** Has every entry checked at its next use. So those that stay unchecked were not used since. */
export function uncheckKeys(): void {
  for (let entry = FIRST_ENTRY; entry < used; entry += wordsOf(entry)) ENTRIES[entry + Cached.Checked] = UNCHECKED;
}

/** Moves the other entries together. */
export function dropUncheckedKeys(): void {
  const end = used;
  [used, count] = [FIRST_ENTRY, 0];
  for (let entry = FIRST_ENTRY, words: number, i = 0; entry < end; entry += words, i++) {
    words = wordsOf(entry);
    if (ENTRIES[entry + Cached.Checked] === UNCHECKED) continue;
    if (used < entry) ENTRIES.copyWithin(used, entry, entry + words);
    hashes[count++] = hashes[i];
    used += words;
  }
  relink(TABLE[Table.MaskAt] + 1);
}

/** Makes an entry for a line that has none, if the table is not full. Returns 0 if its key cannot be kept. */
export function addKey({ hash, start, valueAt, valueEnd, next }: ScannedLine): number {
  const entry = used;
  if (next - start > KeyLimit.KeyBytes) return 0;
  const tail = copy(start, valueAt, entry + Cached.Key, entry + Cached.HeadLow);
  const end = copy(valueEnd, next, tail, entry + Cached.TailLow);
  // As numbers, 0 and -0 are equal, so eight NULs would match other bytes.
  for (let word = entry + Cached.Key; word < end; word += 2) if (CHUNKS[word >> 1] === 0) return 0;
  if (count * 2 > TABLE[Table.MaskAt]) relink(2 * (TABLE[Table.MaskAt] + 1));
  if (!link(entry, hash)) return 0;
  ENTRIES[entry + Cached.Size] = (valueAt - start) | ((next - valueEnd) << 16);
  hashes[count++] = hash;
  used = end;
  return entry;
}

/** The words of all chunks but the last. */
function leadingWords(bytes: number): number {
  return 2 * ((bytes - 1) >> 3);
}

/** Puts the last chunk at the word `last` and the others at `first`, and returns where those end. */
function copy(start: number, end: number, first: number, last: number): number {
  const words = leadingWords(end - start);
  const [bytes, to] = [BYTES, entryBytes];
  let at = start;
  for (let i = 4 * first; i < 4 * (first + words); i++) to[i] = bytes[at++];
  for (let i = 4 * last; i < 4 * last + 8; i++) to[i] = at < end ? bytes[at++] : 0;
  return first + words;
}

function link(entry: number, hash: number): boolean {
  const mask = TABLE[Table.MaskAt];
  for (let probe = hash; probe < hash + Table.Probes; probe++) {
    if (TABLE[probe & mask] !== 0) continue;
    TABLE[probe & mask] = ((hash << 1) & ~Table.PositionMask) | entry;
    return true;
  }
  return false;
}

function wordsOf(entry: number): number {
  const size = ENTRIES[entry + Cached.Size];
  return Cached.Key + leadingWords(size & 0xffff) + leadingWords(size >> 16);
}

/** Fills the table anew, with this many places. */
function relink(places: number): void {
  TABLE.fill(0, 0, TABLE[Table.MaskAt] + 1);
  TABLE[Table.MaskAt] = places - 1;
  for (let entry = FIRST_ENTRY, i = 0; i < count; entry += wordsOf(entry), i++) link(entry, hashes[i]);
}
