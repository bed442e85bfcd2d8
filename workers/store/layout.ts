/*
 * The shared memory. Each region is one SharedArrayBuffer of fixed size; pages that nobody touched cost nothing.
 *
 *   index                 slots (8 words each)           heap (units of 16 bytes)
 *   ┌───────────┐         ┌──────────────────────┐       ┌────────────────────────────┐
 *   │ tag, slot ├────────▶│ series               ├──────▶│ api="Fetch",error="NONE"   │
 *   │ tag, slot ├───┐     │   parent, shape, cell│       │                            │
 *   │ empty     │   │     ├──────────────────────┤       │                            │
 *   │ tombstone │   └────▶│ metric               ├──────▶│ api_events_total           │
 *   │ tag, slot ├───┐     ├──────────────────────┤       │                            │
 *   └───────────┘   └────▶│ shape                ├──────▶│ {"kind":"counter",...}     │
 *                         └──────────────────────┘       │ page ─▶ page ─▶ page       │
 *   lanes (Float64), one for each writer                 └──▲─────────────────────────┘
 *   ┌─────────┬───────┬─────┬───────┬───────┬─────┬─────┬───┼───┐
 *   │ counter │ gauge │ sum │ count │ pages │ sum │ ... │ pages │   A series has the same cells in every lane.
 *   └─────────┴───────┴─────┴───────┴───────┴─────┴─────┴───────┘
 *                     └───── summary ───────┴──── histogram ────┘
 *
 * The writers are the workers and, last, the coordinator, whose lane holds what came from the journal and from
 * acknowledged batches. A gauge lives in that lane alone. Lanes are separate regions, so no two writers share a
 * cache line.
 */

/** The words of a slot. All but `Stamp`, `KeyAt`, `Shape`, `Members` and `Confirmed` are fixed once it is published. */
export const enum Slot {
  /** The slot's state in its low bits, and above them how often it was reused. Changed only atomically. */
  Stamp,
  Hash,
  /** The metric's slot for a series; else a `Parent`. */
  Parent,
  /** In units of the heap. A metric's name is followed by its source: two bytes of length, then the text. */
  KeyAt,
  /** In bytes, with `Bit.Overflow` for an overflow series. */
  KeyLength,
  /** A shape's slot. Any writer may put in another of the same layout. */
  Shape,
  /** For a series: its first cell in the lanes. */
  Cell,
  /** For a metric: how many series it has, with `Bit.OverflowMember` and `Bit.Closed`. Changed only atomically. */
  Members = Cell,
  /** The last version of the mapping under which a line resolved to it; 0 if it only came from the journal. */
  Confirmed,
  Words,
}

export const enum Parent {
  OfMetric = -1,
  OfShape = -2,
}

export const enum Bit {
  Overflow = 1 << 30,
  OverflowMember = 1 << 24,
  Closed = 1 << 31,
}

/** The words of the control region. Those that every batch reads share no cache line with those that change often. */
export const enum Control {
  /** Raised by the coordinator when it begins to remove slots. A cached slot is valid while this stays the same. */
  Removals,
  /** Raised by the supervisor after it has posted a new mapping to each worker. */
  MappingVersion,
  /** Which half of the index is in use. */
  IndexArea,
  /** Raised by writers when they evict a slot, or pass one that is evicted. */
  Evictions = 32,
  /** Series that count toward the limit, with claims that are under way. */
  Series,
  /** In units of 16 bytes: the groups of the arenas that are in use, and other memory that `Budget` counts. */
  ResidentUnits,
  ChargedUnits,
  /** The first tick at which some summary's window has a step to pack or to free, or 0. */
  SlideAt,
  Arenas = 64,
  Writers = Arenas + 32,
}

/** The regions that are handed out in blocks. */
export const enum ArenaId {
  Slots,
  Heap,
  Cells,
}

/** The words that each arena has in the control region. They count its units. */
export const enum ArenaWord {
  Top,
  Taken,
  Freed,
  Words,
}

/** The words that each writer has in the control region, and alone writes while it lives. */
export const enum Writer {
  /** Odd while it is in a batch. */
  Epoch,
  /** The private slot for which it is claiming room, or 0; and what it holds so far. */
  ClaimSlot,
  ClaimStage,
  /** 1 + the tick at which it began its oldest batch that has no reply yet, or 0. */
  OpenSince,
  /** How many of its batches are being read again, because one of their series was removed before the commit. */
  Retried,
  /** What the budget counts for its cache. */
  CacheBytes,
  Words = 32,
}

export const enum Size {
  UnitBytes = 16,
  UnitWords = 4,
  IndexBucketWords = 16,
  GroupUnits = 2048,
}

/** Series that exist may take new pages past the memory limit, up to this multiple of it. */
export const MEMORY_HEADROOM = 1.25;
/**
 * The process may grow by 64 MiB beyond that. This much of it is for series and caches; the rest is for the threads'
 * own heaps and garbage, the journal's buffers and scrapes.
 */
const SLACK_BYTES = 36 * 2 ** 20;

/** The most that series and caches may make resident under a limit. */
export function ceilingBytes(limitBytes: number): number {
  return limitBytes * MEMORY_HEADROOM + SLACK_BYTES;
}

export function arenaWord(id: ArenaId, word: ArenaWord): number {
  return Control.Arenas + id * ArenaWord.Words + word;
}

/** Where one of a writer's words is in the control region. */
export function wordOf(writer: number, word: Writer): number {
  return Control.Writers + writer * Writer.Words + word;
}

/** What one cell costs: it is in every lane, and twice more on the main thread, as recorded and as shown. */
export function cellBytes(workers: number): number {
  return 8 * (workers + 3);
}

/**
 * The buckets in each level of the index. The first has room for what is stored, and the last for every slot twice.
 * Large levels only double, since all of a level becomes resident soon after its first use.
 */
export function indexLevels(slotCapacity: number, storedSlots: number): number[] {
  const levels = [Math.max(2048, 2 ** Math.ceil(Math.log2((1.25 * storedSlots) / Size.IndexBucketWords)))];
  for (let [last] = levels; last * Size.IndexBucketWords < 2 * slotCapacity;)
    levels.push((last *= last < 32_768 ? 4 : 2));
  return levels;
}
