// The memory of a thread's line cache. It lies in constants of this module, like the inbox, because the compiler
// then knows each array's address and length.
import { INBOX } from './inbox.js';
import { firstBytes, type LineScanner } from './line-scanner.js';

/** The words of an entry. The head of its key follows, then the tail, each filled up to a multiple of eight bytes. */
export const enum Cached {
  /** The bytes of the head, and above them those of the tail. */
  Size,
  /** The count of removals at which the slot was last seen exposed, or -1. */
  Checked,
  Slot,
  Life,
  Cell,
  Recipe,
  Key,
}

const enum Limit {
  /** 16 MiB: about 170,000 lines of 60 bytes. An entry's position must fit in `PositionMask`. */
  Words = 4 << 20,
  PositionMask = (1 << 23) - 1,
  Table = 1 << 20,
  KeyBytes = 8192,
  NearEntries = 2048,
  /** A key that is not this near its place is not cached, so colliding keys cost no more than others. */
  Probes = 32,
}

/** The entry 0 stands for none, and stays empty. */
const FIRST_ENTRY = Cached.Key;

const view = new DataView(INBOX);
const entries = new Int32Array(Limit.Words);
const chunks = new Float64Array(entries.buffer);
/** The positions of entries, with bits of their hashes above. Only the part up to `mask` is in use. */
const table = new Int32Array(Limit.Table);
/** The hash of each entry, in their order. Only a growing table reads them. */
const hashes = new Int32Array(Limit.Table / 2);
const masks = firstBytes();
let mask = 0;
let used = 0;
let count = 0;

export const ENTRIES = entries;

export function clearKeys(): void {
  table.fill(0, 0, mask + 1);
  [mask, used, count] = [1023, FIRST_ENTRY, 0];
}

export function isFull(): boolean {
  return used + Cached.Key + Limit.KeyBytes > Limit.Words;
}

/** Whether the entries outgrow the processor's nearest caches. */
export function isLarge(): boolean {
  return count > Limit.NearEntries;
}

/** The entry that a hash most likely leads to, or 0. It takes no branch, so the processor never waits to decide. */
export function likelyEntry(hash: number): number {
  const first = table[hash & mask];
  const second = table[(hash + 1) & mask];
  const isFirst = (((first ^ (hash << 1)) >> 23) - 1) >> 31;
  return ((first & isFirst) | (second & ~isFirst)) & Limit.PositionMask;
}

/** The entry of the key that the scanner has, or 0. */
export function findKey(scanner: LineScanner): number {
  const { hash, start, valueAt, valueEnd, next } = scanner;
  for (let probe = hash | 0, end = (hash + Limit.Probes) | 0; probe < end; probe = (probe + 1) | 0) {
    const held = table[probe & mask];
    if (held === 0) return 0;
    const entry = held & Limit.PositionMask;
    if ((held ^ (hash << 1)) > Limit.PositionMask) continue;
    if (entries[entry + Cached.Size] !== ((valueAt - start) | ((next - valueEnd) << 16))) continue;
    const tail = compare((entry + Cached.Key) >> 1, start, valueAt);
    if (tail !== 0 && next - start <= Limit.KeyBytes && compare(tail, valueEnd, next) !== 0) return entry;
  }
  return 0;
}

/** Makes an entry for the key that the scanner has, if the table is not full. Returns 0 if the key cannot be kept. */
export function addKey({ hash, start, valueAt, valueEnd, next }: LineScanner): number {
  const entry = used;
  if (next - start > Limit.KeyBytes) return 0;
  const end = copy(copy((entry + Cached.Key) >> 1, start, valueAt), valueEnd, next);
  // As numbers, 0 and -0 are equal, so eight NULs would match other bytes.
  for (let chunk = (entry + Cached.Key) >> 1; chunk < end; chunk++) if (chunks[chunk] === 0) return 0;
  if (count * 2 > mask) grow();
  if (!link(entry, hash)) return 0;
  entries[entry + Cached.Size] = (valueAt - start) | ((next - valueEnd) << 16);
  hashes[count++] = hash;
  used = 2 * end;
  return entry;
}

/**
 * Returns the chunk after the bytes, or 0 if they differ. Eight bytes are compared as one Float64; they are never
 * NaN, which no UTF-8 spells.
 */
const compare = (first: number, start: number, end: number): number => {
  let chunk = first | 0;
  let at = start | 0;
  for (const last = (end - 8) | 0; at < last; at = (at + 8) | 0, chunk = (chunk + 1) | 0) {
    if (chunks[chunk] !== view.getFloat64(at, true)) return 0;
  }
  const rest = (end - at) << 1;
  const low = (entries[chunk << 1] ^ view.getInt32(at, true)) & masks[rest];
  const high = (entries[(chunk << 1) | 1] ^ view.getInt32((at + 4) | 0, true)) & masks[rest | 1];
  return (low | high) === 0 ? (chunk + 1) | 0 : 0;
};

function copy(chunk: number, at: number, end: number): number {
  do {
    entries[2 * chunk] = view.getInt32(at, true);
    entries[2 * chunk++ + 1] = view.getInt32(at + 4, true);
  } while ((at += 8) < end);
  return chunk;
}

function link(entry: number, hash: number): boolean {
  for (let probe = hash; probe < hash + Limit.Probes; probe++) {
    if (table[probe & mask] !== 0) continue;
    table[probe & mask] = ((hash << 1) & ~Limit.PositionMask) | entry;
    return true;
  }
  return false;
}

function grow(): void {
  table.fill(0, 0, mask + 1);
  mask = mask * 2 + 1;
  const wordsOf = (bytes: number): number => 2 * Math.max((bytes + 7) >> 3, 1);
  for (let entry = FIRST_ENTRY, i = 0; i < count; i++) {
    link(entry, hashes[i]);
    const size = entries[entry + Cached.Size];
    entry += Cached.Key + wordsOf(size & 0xffff) + wordsOf(size >> 16);
  }
}
