import { type Budget, Need } from './budget.js';
import { type ArenaId, arenaWord, ArenaWord, Size } from './layout.js';
import type { SharedMemory } from './memory.js';

/** Blocks up to this size each have a cursor of their own. Larger ones share one for each doubling. */
const EXACT_CURSORS = 64;
/**
 * A search starts anew from the bottom once this share of the region was freed. A search passes over the whole region,
 * so doing that after each block would be slow. The second share applies when nothing else is to be had.
 */
const RESTART_SHARE = 1 / 32;
const URGENT_RESTART_SHARE = 1 / 1024;
const RESTORE_STOCK_UNITS = 4096;

/**
 * Hands out blocks of one region, without locks. A bit for each unit says whether it is taken, so neighbours that are
 * freed make room for a block of any size. The lowest place that fits is chosen, which keeps the region dense.
 *
 * Units lie in groups. A group counts against the `Budget` from its first use until the system has its memory back.
 */
export class Arena {
  private readonly control: Int32Array;
  private readonly bits: Int32Array;
  /** For each group, 1 while it counts against the budget. */
  private readonly groups: Int32Array;
  private readonly capacity: number;
  private readonly groupBytes: number;
  private readonly base: number;
  /** By size: below this, this thread has found no room for such a block. */
  private readonly cursors = new Int32Array(EXACT_CURSORS + 32);
  private freedAtRestart = 0;
  private isRestoring = false;
  /** What a restore has taken ahead. */
  private stockAt = 0;
  private stockEnd = 0;

  constructor(
    memory: SharedMemory,
    private readonly id: ArenaId,
    private readonly budget: Budget,
  ) {
    const { bits, groups } = memory.arenas[id];
    this.control = new Int32Array(memory.control);
    this.bits = new Int32Array(bits);
    this.groups = new Int32Array(groups);
    this.capacity = memory.arenas[id].units;
    this.groupBytes = Size.GroupUnits * budget.residentUnitBytes[id];
    this.base = arenaWord(id, 0);
  }

  /** No block lies at or above this. */
  get top(): number {
    return Math.max(Atomics.load(this.control, this.base + ArenaWord.Top), 1);
  }

  get takenUnits(): number {
    return Atomics.load(this.control, this.base + ArenaWord.Taken);
  }

  /** How many units were ever freed. It wraps at 32 bits, so use only differences. */
  get freedUnits(): number {
    return Atomics.load(this.control, this.base + ArenaWord.Freed);
  }

  /** Returns the first of `units` units, or 0 if the region is full or the budget allows no more for this `need`. */
  take(units: number, need: Need): number {
    if (this.isRestoring) return this.takeFromStock(units);
    this.restartAfter(RESTART_SHARE);
    return this.search(units, need) || (this.restartAfter(URGENT_RESTART_SHARE) ? this.search(units, need) : 0);
  }

  /**
   * Until `endRestore`, blocks are handed out one after another, whatever the budget, and mostly without atomic steps. So
   * they take no more room than they did when they were stored. No worker may run meanwhile.
   */
  beginRestore(): void {
    this.isRestoring = true;
  }

  endRestore(): void {
    this.isRestoring = false;
    this.dropStock();
  }

  /** Gives back a block that this thread has just taken, and that nobody else has seen. */
  putBack(start: number, units: number): void {
    if (start === 0) return;
    this.free(start, units);
    const cursor = cursorOf(units);
    this.cursors[cursor] = Math.min(this.cursors[cursor], start);
  }

  /** Call it only once no thread can use the block. */
  free(start: number, units: number): void {
    this.clearBits(start, start + units);
    Atomics.sub(this.control, this.base + ArenaWord.Taken, units);
    Atomics.add(this.control, this.base + ArenaWord.Freed, units);
  }

  /** Has this thread's next searches start from the bottom. */
  restart(): void {
    this.cursors.fill(0);
    this.freedAtRestart = this.freedUnits;
  }

  /** Takes the empty groups off the budget. `release` is given each run of them, to hand its memory to the system. */
  releaseEmptyGroups(release: (start: number, end: number) => void): void {
    const { groups } = this;
    for (let first = 1, last = Math.ceil(this.top / Size.GroupUnits); first < last; first++) {
      let end = first;
      // The groups are taken meanwhile, so that no writer uses memory that is being wiped.
      while (end < last && groups[end] === 1 && this.isEmpty(end) && this.setBits(unitOf(end), unitOf(end + 1))) end++;
      if (end === first) continue;
      release(unitOf(first), unitOf(end));
      groups.fill(0, first, end);
      this.budget.addResident(-(end - first) * this.groupBytes);
      this.clearBits(unitOf(first), unitOf(end));
      // A writer may have passed over them while they were taken.
      Atomics.add(this.control, this.base + ArenaWord.Freed, unitOf(end - first));
      first = end;
    }
  }

  private takeFromStock(units: number): number {
    if (this.stockAt + units > this.stockEnd) {
      this.dropStock();
      const stockUnits = Math.max(units, Math.min(RESTORE_STOCK_UNITS, this.capacity - this.top));
      this.stockAt = this.search(stockUnits, Need.Stored);
      if (this.stockAt === 0) return 0;
      this.stockEnd = this.stockAt + stockUnits;
    }
    return (this.stockAt += units) - units;
  }

  private dropStock(): void {
    const { stockAt, stockEnd, cursors } = this;
    this.stockAt = this.stockEnd = 0;
    if (stockAt === stockEnd) return;
    this.clearBits(stockAt, stockEnd);
    this.control[this.base + ArenaWord.Taken] -= stockEnd - stockAt;
    if (this.top === stockEnd) this.control[this.base + ArenaWord.Top] = stockAt;
    for (const [size, cursor] of cursors.entries()) cursors[size] = Math.min(cursor, stockAt);
  }

  private isEmpty(group: number): boolean {
    return this.next(1, unitOf(group), unitOf(group + 1)) === unitOf(group + 1);
  }

  private restartAfter(share: number): boolean {
    const isDue = (this.freedUnits - this.freedAtRestart) >>> 0 > this.top * share;
    if (isDue) this.restart();
    return isDue;
  }

  private search(units: number, need: Need): number {
    const { cursors, groups } = this;
    const capacity = this.capacity - this.budget.marginUnits(this.id, need);
    const cursor = cursorOf(units);
    // Unit 0 stands for "no block".
    for (let start = cursors[cursor] || 1; ;) {
      cursors[cursor] = start = this.next(0, start, capacity);
      const end = start + units;
      if (end > capacity) return 0;
      const taken = this.next(1, start, end);
      if (taken < end) {
        start = taken;
        continue;
      }
      const firstGroup = groupOf(start);
      const lastGroup = groupOf(end - 1);
      if ((groups[firstGroup] & groups[lastGroup]) === 0 && !this.budget.allows(need)) return 0;
      if (!this.setBits(start, end)) continue;
      for (let group = firstGroup; group <= lastGroup; group++) {
        if (groups[group] === 0 && Atomics.exchange(groups, group, 1) === 0) this.budget.addResident(this.groupBytes);
      }
      Atomics.add(this.control, this.base + ArenaWord.Taken, units);
      for (let top: number; (top = Atomics.load(this.control, this.base + ArenaWord.Top)) < end;) {
        Atomics.compareExchange(this.control, this.base + ArenaWord.Top, top, end);
      }
      cursors[cursor] = end;
      return start;
    }
  }

  /** The first unit from `from` on whose bit is `bit`, or `end`. It is only a hint, since it reads without atomics. */
  private next(bit: 0 | 1, from: number, end: number): number {
    for (let at = from; at < end; at = (at | 31) + 1) {
      const found = (this.bits[at >> 5] ^ (bit - 1)) >>> (at & 31);
      if (found !== 0) return Math.min(at + 31 - Math.clz32(found & -found), end);
    }
    return end;
  }

  /** Takes all of the units, or none if another thread has one of them. */
  private setBits(start: number, end: number): boolean {
    for (let at = start; at < end; at = (at | 31) + 1) {
      const mask = maskOf(at, end);
      const before = Atomics.or(this.bits, at >> 5, mask);
      if ((before & mask) === 0) continue;
      Atomics.and(this.bits, at >> 5, ~(mask & ~before));
      this.clearBits(start, at);
      return false;
    }
    return true;
  }

  private clearBits(start: number, end: number): void {
    for (let at = start; at < end; at = (at | 31) + 1) Atomics.and(this.bits, at >> 5, ~maskOf(at, end));
  }
}

/** The bits from `at` to `end` that lie in the word of `at`. */
const maskOf = (at: number, end: number): number => (-1 >>> (32 - Math.min(end - at, 32 - (at & 31)))) << (at & 31);
const cursorOf = (units: number): number => (units < EXACT_CURSORS ? units : EXACT_CURSORS + Math.clz32(units));
const groupOf = (unit: number): number => (unit / Size.GroupUnits) | 0;
const unitOf = (group: number): number => group * Size.GroupUnits;
