import { Members } from './members.js';
import { NativeBins } from './native-bins.js';
import { PackedBins } from './packed-bins.js';
import { Pages } from './pages.js';
import { Sketches } from './sketches.js';
import type { SlotTable } from './slot-table.js';
import { Stat, Stats } from './stats.js';

/**
 * The values of series. Each thread adds to its own lane with plain stores, and a total is the sum over all lanes. No
 * lock is needed, since an aligned Float64 is never torn on a 64-bit machine. A lane outlives its worker.
 */
export class Lanes {
  /** This thread's lane. */
  readonly own: Float64Array;
  /** The coordinator's lane as bits, for the cells that all threads change atomically. */
  readonly shared: BigInt64Array;
  readonly pages: Pages;
  readonly native: NativeBins;
  readonly sketches: Sketches;
  readonly members: Members;
  readonly packed: PackedBins;
  private readonly all: Float64Array[];
  private readonly touched: Uint8Array;
  private readonly stats: Stats;

  constructor(table: SlotTable) {
    const { lanes, touched, stats, limits } = table.memory;
    this.all = lanes.map((lane) => new Float64Array(lane));
    this.own = this.all[table.writer];
    this.shared = new BigInt64Array(lanes[limits.workers]);
    this.touched = new Uint8Array(touched);
    this.pages = new Pages(table);
    this.packed = new PackedBins(table, () => this.noteDroppedBin());
    this.native = new NativeBins(table, this.pages);
    this.sketches = new Sketches(table, this.pages, this.packed);
    this.members = new Members(table, this.sketches);
    this.stats = new Stats(stats, table.writer);
  }

  /** Marks a series as written where its totals may not show it: after a step of 0, and for gauges. */
  touch(slot: number): void {
    if (this.touched[slot] === 0) Atomics.store(this.touched, slot, 1);
  }

  isTouched(slot: number): boolean {
    return this.touched[slot] !== 0;
  }

  /** Whether the series was touched since the last call. Read its totals after this. */
  takeTouch(slot: number): boolean {
    return this.isTouched(slot) && Atomics.exchange(this.touched, slot, 0) !== 0;
  }

  /** Counts a member of a set, or the bin of an observation, for which there was no memory. */
  noteDroppedBin(): void {
    this.stats.add(Stat.SketchDrops, 1);
  }

  /** The sum of one cell over all lanes. */
  total(cell: number): number {
    return this.totalWith(cell, this.all[this.all.length - 1][cell]);
  }

  /** What `total` would give, to the last bit, if the coordinator's lane held `value`. */
  totalWith(cell: number, value: number): number {
    const { all } = this;
    let sum = 0;
    for (let worker = 0; worker < all.length - 1; worker++) sum += all[worker][cell];
    sum += value;
    // Threads that add huge values to a timer's sum at the same moment cannot see each other's.
    return Number.isFinite(sum) ? sum : sum < 0 ? -Number.MAX_VALUE : Number.MAX_VALUE;
  }

  /** Zeroes a series in every lane. Only the coordinator calls it, once no thread can use the series. */
  clear(slot: number, cell: number, totals: number): void {
    this.takeTouch(slot);
    for (const lane of this.all) {
      // Writing a zero over a zero would make the system give memory to a page that nobody uses.
      for (let at = cell; at < cell + totals; at++) if (!Object.is(lane[at], 0)) lane[at] = 0;
    }
  }
}
