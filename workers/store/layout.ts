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

/** The words of a slot. All but `Stamp`, `KeyAt`, `Shape`, `Members`, `Confirmed` and the bits for samples are
 * fixed once it is published. */
export const enum Slot {
  /** The slot's state in its low bits, and above them how often it was reused. Changed only atomically. */
  Stamp,
  /** For a series: its first cell in the lanes. Every line reads it with the stamp, so they stand together. */
  Cell,
  /** For a metric: how many series it has, with the `Bit`s of a metric. Changed only atomically. */
  Members = Cell,
  Hash,
  /** The metric's slot for a series; else a `Parent`. */
  Parent,
  /** In units of the heap. A metric's name is followed by its source: two bytes of length, then the text. */
  KeyAt,
  /** In bytes, with the `Bit`s of a series. */
  KeyLength,
  /** A shape's slot. Any writer may put in another of the same layout. */
  Shape,
  /** The last version of the mapping under which a line resolved to it; 0 if it only came from the journal. */
  Confirmed,
  Words,
}

export const enum Parent {
  OfMetric = -1,
  OfShape = -2,
}

export const enum Bit {
  /** Of a series. A meter in the reserve has both. */
  Overflow = 1 << 30,
  Reserved = 1 << 29,
  /** Of a series: it is no failing meter, so its events are never samples. A worker sets it at the first write. */
  NeverSampled = 1 << 28,
  /** Of a failing meter: a worker has taken a sample, and none takes another until the main thread clears this. */
  Resting = 1 << 27,
  /** What is left of a slot's `KeyLength` without these. */
  LengthMask = Resting - 1,
  /** Of a metric. Its other overflow series are counted in these steps. */
  OverflowMember = 1 << 24,
  /** It may have meters in the reserve, which are not counted here. */
  HasReserved = 1 << 30,
  Closed = 1 << 31,
}

/** The words of the control region. Those that every batch reads share no cache line with those that change often. */
export const enum Control {
  /** Raised by the coordinator when it begins to remove slots. Reading it orders a worker after that. */
  Removals,
  /** Raised by the supervisor after it has posted a new mapping to each worker. */
  MappingVersion,
  /** Which half of the index is in use. */
  IndexArea,
  /** Raised by writers when they evict a slot, or pass one that is evicted. */
  Evictions = 32,
  /** Series that count toward the limit, with claims that are under way. */
  Series,
  ReservedMeters,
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
  ReserveShares = 65_536,
  ApiShares = 65_536,
  ApiBucketWords = 32,
}

/** The words of a tally in turned-away.ts. One more word follows the last, and says that there were too few. */
export const enum Tally {
  /** Of its metric and label. It is 0 while the tally is free. */
  Hash,
  /** It is stored last, and atomically. */
  Metric,
  Generation,
  NameLength,
  Name,
  Registers = 32,
  NameBytes = 4 * (Registers - Name),
  Words = Registers + 1024,
  Count = 512,
}

/** Bins, the reserve and overflow series may take memory past the limit, up to this multiple of it. */
export const MEMORY_HEADROOM = 1.25;
/**
 * The process may grow by 64 MiB beyond that. This much of it is for series and caches; the rest is for the threads'
 * own heaps and garbage, the journal's buffers and scrapes.
 */
const SLACK_BYTES = 28 * 2 ** 20;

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
 * The buckets in each level of the index. The first has room for what is stored, or for a metric at its default limit, and the
 * last for every slot twice.
 * Large levels only double, since all of a level becomes resident soon after its first use.
 */
export function indexLevels(slotCapacity: number, storedSlots: number): number[] {
  const levels = [Math.max(8192, 2 ** Math.ceil(Math.log2((1.25 * storedSlots) / Size.IndexBucketWords)))];
  for (let [last] = levels; last * Size.IndexBucketWords < 2 * slotCapacity;)
    levels.push((last *= last < 32_768 ? 4 : 2));
  return levels;
}
