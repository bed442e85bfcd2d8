import {
  ArenaId,
  arenaWord,
  ArenaWord,
  ceilingBytes,
  cellBytes,
  Control,
  MEMORY_HEADROOM,
  Size,
  Slot,
  wordOf,
  Writer,
} from './layout.js';
import type { SharedMemory } from './memory.js';

/** What memory is wanted for. As it runs out, these are refused in this order. */
export const enum Need {
  /** What only makes things faster. */
  Cache,
  NewSeries,
  /** Bins of a series that exists. */
  Bins,
  /** A meter in the reserve. */
  Reserve,
  /** An overflow series, or a shape, without which lines would be refused. */
  Overflow,
  /** What was counted already. It is never refused. */
  Stored,
}

/** By need, how far below the ceiling it stops. Caches grow when many series are busy, and so does the threads' garbage. */
const MARGINS_MIB = [14, 4, 2, 1, 0, -Infinity];
/** By need, the multiple of the limit at which it stops. Each leaves room for those after it. */
const LIMIT_FACTORS = [1, 1, 1.15, 1.22, MEMORY_HEADROOM, Infinity];
/** What a slot takes outside its own words: its place in the index, and the main thread's arrays by slot. */
const SLOT_OVERHEAD_BYTES = 44;

/**
 * Keeps to `--limits.max-memory`, by two measures.
 *
 * The *used* bytes are those of the series' slots, keys, cells and bins. New series stop at the limit, and what exists
 * may grow to a quarter more.
 *
 * The *resident* bytes are what all of that really costs: with the main thread's share of each series, the workers'
 * caches, and the gaps in memory that was once used. They stop at the ceiling.
 */
export class Budget {
  /** By arena. */
  readonly residentUnitBytes: readonly number[];
  /** The most that one worker's cache may have in use. What it has used before may stay resident besides. */
  readonly cacheBytes: number;
  private readonly usedUnitBytes: readonly number[];
  private readonly control: Int32Array;
  private readonly limitBytes: number;

  constructor(
    memory: SharedMemory,
    private readonly writer: number,
  ) {
    this.control = new Int32Array(memory.control);
    this.limitBytes = memory.limits.maxMemoryBytes;
    this.cacheBytes = (12 * 2 ** 20 + this.limitBytes / 8) / memory.limits.workers;
    this.usedUnitBytes = [4 * Slot.Words, Size.UnitBytes, cellBytes(memory.limits.workers)];
    this.residentUnitBytes = this.usedUnitBytes.with(ArenaId.Slots, 4 * Slot.Words + SLOT_OVERHEAD_BYTES);
  }

  get usedBytes(): number {
    return this.takenBytes(this.usedUnitBytes);
  }

  get residentBytes(): number {
    return Atomics.load(this.control, Control.ResidentUnits) * Size.UnitBytes + this.chargedBytes;
  }

  /** The figure for users. It is `usedBytes`, or more if the ceiling is nearer, so it meets the limit when room ends. */
  get shownBytes(): number {
    const leftBytes = this.ceilingFor(Need.NewSeries) - this.takenBytes(this.residentUnitBytes) - this.chargedBytes;
    return Math.max(this.usedBytes, Math.floor(this.limitBytes - leftBytes));
  }

  get isHalfFree(): boolean {
    return this.usedBytes < this.limitBytes / 2;
  }

  /** Whether a third or more is used of what the reserve has beyond the limit. */
  get isReserveShort(): boolean {
    return this.usedBytes >= this.limitBytes * (1 + (LIMIT_FACTORS[Need.Reserve] - 1) / 3);
  }

  /** Whether the used bytes leave room for `need`. */
  hasRoom(need: Need): boolean {
    return this.leftBytes(need) > 0;
  }

  /** How many more bytes may be used for `need`. */
  leftBytes(need: Need): number {
    return this.limitBytes * LIMIT_FACTORS[need] - this.usedBytes;
  }

  /** What a counter with a key of that length uses. */
  counterBytes(keyBytes: number): number {
    const { usedUnitBytes } = this;
    return usedUnitBytes[ArenaId.Slots] + keyBytes + usedUnitBytes[ArenaId.Cells];
  }

  /** Whether more memory may become resident for `need`. */
  allows(need: Need): boolean {
    return this.residentBytes < this.ceilingFor(need);
  }

  /** How much of an arena's end `need` may not take. The heap can be full below the ceiling, since it ends at 2 GiB. */
  marginUnits(id: ArenaId, need: Need): number {
    return id === ArenaId.Heap && need < Need.Overflow ? (MARGINS_MIB[need] * 2 ** 20) / Size.UnitBytes : 0;
  }

  addResident(bytes: number): void {
    Atomics.add(this.control, Control.ResidentUnits, bytes / Size.UnitBytes);
  }

  /** Counts memory outside the arenas as resident, in multiples of 16 bytes. A negative number gives it back. */
  charge(bytes: number): void {
    Atomics.add(this.control, Control.ChargedUnits, bytes / Size.UnitBytes);
  }

  /** Like `charge`, for this worker's cache. */
  chargeCache(bytes: number): void {
    this.charge(bytes);
    this.control[wordOf(this.writer, Writer.CacheBytes)] += bytes;
  }

  /** Call it only once the worker's thread has ended. */
  dropCache(worker: number): void {
    this.charge(-Atomics.exchange(this.control, wordOf(worker, Writer.CacheBytes), 0));
  }

  private get chargedBytes(): number {
    return Atomics.load(this.control, Control.ChargedUnits) * Size.UnitBytes;
  }

  private ceilingFor(need: Need): number {
    return ceilingBytes(this.limitBytes) - MARGINS_MIB[need] * 2 ** 20;
  }

  /** These reads are plain, since a limit on memory need not be exact. */
  private takenBytes(unitBytes: readonly number[]): number {
    let bytes = 0;
    for (let id = 0; id < unitBytes.length; id++) bytes += this.control[arenaWord(id, ArenaWord.Taken)] * unitBytes[id];
    return bytes;
  }
}
