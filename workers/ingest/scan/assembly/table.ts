// The scanner's tables: entries of any size in one arena, and hash indexes that lead to them. Nothing is removed,
// but all at once. The worker sees to it that the arena has room before it lets the scanner learn.
import { Area, PieceKind } from '../layout';

/** What an entry's bytes are. Those from `Piece` to `Route` are the first of several, one for each `PieceKind` or `LineType`. */
export const enum Holds {
  /** A piece of a line, which has a number. */
  Piece = 0,
  /** The start of a piece up to its value, which leads to a label. */
  Key = PieceKind.End,
  /** A piece that was cut down to its key, which has a number: see dropped.ts. */
  Dropped = 2 * PieceKind.End,
  /** The name of lines with pieces, which has a number. */
  Name = 32,
  /** The name of lines without pieces, which leads to their series. */
  WholeName = 40,
  /** A name that leads to its metric. */
  Route = 48,
  /** The name of a label, as Prometheus shows it, which has a number. */
  Label = 56,
  IgnoredKey,
  /** A log format with a sender's labels, a log line's key, and the start of one: see ../logs/layout.ts. */
  LogSource,
  Request,
  RequestContext,
  /** The numbers of a name and its pieces, which lead to their series. They take two bytes each, or four. */
  NarrowSeries,
  WideSeries,
  /** More of the route or the request before it. No index has it. */
  RouteDetail,
}

const HEADER_BYTES: u32 = 12;
const ALIGNMENT: u32 = 16;

/** A header of three words, and then bytes. What the last two words mean depends on what the entry holds. */
@unmanaged
export class TableEntry {
  /** From the lowest: 8 bits of `Holds`, 12 of the length, and 12 of `extra`. */
  head: u32;
  first: u32;
  second: u32;

  get holds(): Holds {
    return this.head & 255;
  }
  get length(): u32 {
    return (this.head >> 8) & 4095;
  }
  get bytes(): usize {
    return changetype<usize>(this) + HEADER_BYTES;
  }
  get next(): TableEntry {
    return changetype<TableEntry>((this.bytes + this.length + ALIGNMENT - 1) & ~(ALIGNMENT - 1));
  }
  /** The recipe of a series or a route, or a label's traits. */
  get extra(): u32 {
    return this.head >> 20;
  }
  /** For what has a number. */
  get number(): u32 {
    return this.first;
  }
  /** For a piece or a name. */
  get hash(): u32 {
    return this.second;
  }
  /** For a key. It is null if lines with the key need the parser. */
  get label(): TableEntry | null {
    return changetype<TableEntry | null>(this.first);
  }
  /** For a key: the one that last came after it in a line. */
  get nextKey(): TableEntry | null {
    return changetype<TableEntry | null>(this.second);
  }
  set nextKey(key: TableEntry | null) {
    this.second = changetype<u32>(key);
  }
  /** For an ignored key: the last batch that was told of it. */
  get batch(): u32 {
    return this.first;
  }
  set batch(batch: u32) {
    this.first = batch;
  }

  is(holds: Holds, length: u32): bool {
    return this.has((length << 8) | holds);
  }

  /** `head` is without `extra`. */
  has(head: u32): bool {
    return (this.head & 0xfffff) == head;
  }

  /** Reads from both of the processor's cache lines that a short entry may lie in. */
  fetch(): u32 {
    return this.head ^ load<u8>(this.bytes, 19);
  }

  /** For a series, a whole name or a route. */
  leadTo(slot: u32, generation: u32, extra: u32): void {
    this.head = (this.head & 0xfffff) | (extra << 20);
    this.first = slot;
    this.second = generation;
  }
}

/** A word of an index has an entry's place in the arena in these low bits, and bits of its hash above them. 0 is an empty word. */
const PLACE_BITS = 25;
const PLACE_MASK: u32 = (1 << PLACE_BITS) - 1;
const FIRST_INDEX_WORDS: u32 = 1024;
/** An entry that is not this near its home cannot be found. So hashes that collide never cost more than this. */
export const MAX_PROBE_WORDS: u32 = 256;

/** Open addressing, searched four words at a time. It does not wrap around: there is room after its last word. */
@unmanaged
export class HashIndex {
  start: usize;
  mask: u32;
  count: u32;
  /** Whether an entry could not be linked. Then none may be added, since it might have an entry already. */
  hasLostEntry: bool;

  get bytes(): u32 {
    return 4 * this.mask;
  }

  get isCrowded(): bool {
    return this.count * 8 > this.mask * 5;
  }

  /** The first word that a hash tries. */
  home(hash: u32): usize {
    return this.start + 4 * (hash & this.mask);
  }

  /** The entry that most likely has that hash. If none has, it is some other. */
  guess(hash: u32): TableEntry {
    const home = this.home(hash);
    return candidate(home, candidates(home, hash));
  }

  link(entry: TableEntry, hash: u32): void {
    let at = this.home(hash);
    const end = at + 4 * MAX_PROBE_WORDS;
    while (at < end && load<u32>(at) != 0) at += 4;
    if (at < end) store<u32>(at, wordFor(entry, hash));
    else this.hasLostEntry = true;
  }

  /** For an index that may forget: the entry takes one of the four words that `guess` looks at, if need be from another. */
  linkNear(entry: TableEntry, hash: u32): void {
    const home = this.home(hash);
    const fitting = candidates(home, hash) | i32x4.bitmask(i32x4.eq(v128.load(home), i32x4.splat(0)));
    store<u32>(home + 4 * (fitting != 0 ? ctz(fitting) : (hash >> 22) & 3), wordFor(entry, hash));
  }

  /** Empties the index, and gives it this many words. */
  resize(words: u32): void {
    memory.fill(this.start, 0, 4 * (this.mask + 2 * MAX_PROBE_WORDS));
    this.mask = words - 1;
  }

  reset(start: usize): void {
    this.start = start;
    this.count = 0;
    this.hasLostEntry = false;
    if (this.mask != 0) this.resize(FIRST_INDEX_WORDS);
    this.mask = FIRST_INDEX_WORDS - 1;
  }
}

export const stringIndex = changetype<HashIndex>(memory.data(offsetof<HashIndex>(), 4));
export const seriesIndex = changetype<HashIndex>(memory.data(offsetof<HashIndex>(), 4));

/** Leads from the hash of a line's tags, as they are written, to their series: see usual.ts. */
export const shortcutIndex = changetype<HashIndex>(memory.data(offsetof<HashIndex>(), 4));

function wordFor(entry: TableEntry, hash: u32): u32 {
  return (hash & ~PLACE_MASK) | (<u32>(changetype<usize>(entry) - Area.Arena));
}

/** A bit for each of the four words at `at` that may lead to an entry with that hash. */
export function candidates(at: usize, hash: u32): u32 {
  return i32x4.bitmask(i32x4.eq(i32x4.shr_u(v128.load(at), PLACE_BITS), i32x4.splat(hash >> PLACE_BITS)));
}

/** The entry of the lowest bit of `candidates`. Without any it is that of a later word. */
export function candidate(at: usize, bits: u32): TableEntry {
  return changetype<TableEntry>(Area.Arena + (load<u32>(at + 4 * ctz(bits)) & PLACE_MASK));
}

/** Whether a search ends with the four words at `at`, because one is empty. */
export function endsSearch(at: usize): bool {
  return !i32x4.all_true(v128.load(at));
}

@unmanaged
class EntryArena {
  /** How many are in use. */
  bytes: u32;
}

export const arena = changetype<EntryArena>(memory.data(offsetof<EntryArena>(), 4));

export function firstEntry(): TableEntry {
  return changetype<TableEntry>(Area.Arena);
}

export function isPastLast(entry: TableEntry): bool {
  return changetype<usize>(entry) == Area.Arena + arena.bytes;
}

/** The caller fills in the bytes. It may overwrite what follows them. */
export function addEntry(holds: Holds, length: u32): TableEntry {
  const entry = changetype<TableEntry>(Area.Arena + arena.bytes);
  entry.head = (length << 8) | holds;
  entry.first = entry.second = 0;
  arena.bytes = <u32>(changetype<usize>(entry.next) - Area.Arena);
  return entry;
}

export function clearTables(): void {
  stringIndex.reset(Area.StringIndex);
  seriesIndex.reset(Area.SeriesIndex);
  shortcutIndex.reset(Area.ShortcutIndex);
  arena.bytes = 0;
  // An empty word of an index leads to this one, which equals nothing.
  addEntry(Holds.RouteDetail, 0);
}
