import { type Bins, nativeBin, sketchBin } from '../../protocol/model/bins.js';
import { type Shape, totalsOf } from '../../protocol/model/shape.js';
import { Pages, Tick } from './pages.js';
import type { SlotTable } from './slot-table.js';
import { Stat, Stats } from './stats.js';

/** A timer's shape in the form that an observation needs. */
export class Timer {
  private static readonly made = new WeakMap<Shape, Timer>();
  readonly isSummary: boolean;
  /** A summary has none, so that its count is its one bucket. */
  readonly bounds: Float64Array;
  /** The cell that heads its pages, from its first. */
  readonly pagesAt: number;
  /** 0 without native buckets. */
  readonly nativeScale: number;
  private readonly stepTicks: number;
  private readonly steps: number;
  private askedTick = -1;
  private expiresTick = 0;

  private constructor(shape: Shape) {
    this.isSummary = shape.kind === 'summary';
    this.bounds = Float64Array.from(shape.buckets ?? []);
    this.pagesAt = totalsOf(shape);
    this.nativeScale = shape.nativeSchema === undefined ? 0 : 2 ** shape.nativeSchema;
    this.steps = shape.ageBuckets ?? 1;
    this.stepTicks =
      Math.min(Math.max(1, Math.round((shape.maxAgeMs ?? 0) / this.steps / Tick.Ms)), 2 ** 28 / this.steps) | 0;
  }

  static of(shape: Shape): Timer {
    let timer = Timer.made.get(shape);
    if (!timer) Timer.made.set(shape, (timer = new Timer(shape)));
    return timer;
  }

  /** The tick at which a value of this moment leaves a summary's window. */
  expiresAt(nowTick: number): number {
    if (nowTick !== this.askedTick) {
      this.askedTick = nowTick;
      this.expiresTick = nowTick - (nowTick % this.stepTicks) + this.steps * this.stepTicks;
    }
    return this.expiresTick;
  }
}

const scratch = new Float64Array(1);
const scratchBits = new BigInt64Array(scratch.buffer);

/**
 * The values of series. A writer adds to its own lane with plain stores, and a total is the sum over all lanes; an
 * aligned Float64 is never torn on a 64-bit machine. Lanes outlive their worker.
 */
export class Lanes {
  /** This writer's lane. */
  readonly own: Float64Array;
  readonly pages: Pages;
  private readonly all: Float64Array[];
  private readonly gauges: BigInt64Array;
  private readonly touched: Uint8Array;
  private readonly stats: Stats;

  constructor(table: SlotTable) {
    const { lanes, touched, limits } = table.memory;
    this.all = lanes.map((lane) => new Float64Array(lane));
    this.own = this.all[table.writer];
    this.gauges = new BigInt64Array(lanes[limits.workers]);
    this.touched = new Uint8Array(touched);
    this.pages = new Pages(table);
    this.stats = new Stats(table.memory, table.writer);
  }

  /** Shows that a series was written, where its totals may not: after a step of 0, and for gauges. */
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

  /** A change that would make the gauge infinite is left out: it can only have raced with another huge one. */
  writeGauge(cell: number, value: number, isRelative: boolean): void {
    if (!isRelative) {
      scratch[0] = value;
      Atomics.store(this.gauges, cell, scratchBits[0]);
      return;
    }
    for (;;) {
      const before = (scratchBits[0] = Atomics.load(this.gauges, cell));
      if (!Number.isFinite((scratch[0] += value))) return;
      if (Atomics.compareExchange(this.gauges, cell, before, scratchBits[0]) === before) return;
    }
  }

  readGauge(cell: number): number {
    scratchBits[0] = Atomics.load(this.gauges, cell);
    return scratch[0];
  }

  /** Adds an observation to the totals that are stored. */
  observe(cell: number, timer: Timer, value: number, weight: number): void {
    const { own } = this;
    const { bounds } = timer;
    // Counting with no branch beats a search while the bounds are few, since the values are hard to predict.
    let bucket = 0;
    let end = bounds.length;
    while (end - bucket > 16) {
      const middle = (bucket + end) >> 1;
      if (value > bounds[middle]) bucket = middle + 1;
      else end = middle;
    }
    for (let i = bucket; i < end; i++) bucket += +(value > bounds[i]);
    // The bucket comes last: a sweep that misses any part of an observation then finds a change the next time.
    if (
      timer.nativeScale !== 0 &&
      !this.pages.addToNative(cell + timer.pagesAt, nativeBin(value, timer.nativeScale), weight)
    ) {
      this.stats.add(Stat.SketchDrops, 1);
    }
    own[cell] += value * weight;
    own[cell + 1 + bucket] += weight;
  }

  /** Adds an observation to a summary's window, which is not stored. */
  sketch(cell: number, timer: Timer, value: number, weight: number, nowTick: number): void {
    if (!this.pages.addToSketch(cell + timer.pagesAt, sketchBin(value), weight, nowTick, timer.expiresAt(nowTick))) {
      this.stats.add(Stat.SketchDrops, 1);
    }
  }

  /** The sum of one cell over all lanes. */
  total(cell: number): number {
    const { all } = this;
    let sum = 0;
    for (let writer = 0; writer < all.length; writer++) sum += all[writer][cell];
    // Writers that add huge values to a timer's sum at the same moment cannot see each other's.
    return Number.isFinite(sum) ? sum : sum < 0 ? -Number.MAX_VALUE : Number.MAX_VALUE;
  }

  /** A histogram's native bins, or what is in a summary's window. */
  bins(cell: number, timer: Timer, nowTick: number): Bins {
    return this.pages.read(cell + timer.pagesAt, nowTick);
  }

  /** Only for the coordinator, once no thread can use the series. */
  clear(slot: number, cell: number, shape: Shape): void {
    const totals = totalsOf(shape);
    if (totals > 1) this.pages.free(cell + totals);
    this.takeTouch(slot);
    for (const lane of this.all) {
      // Writing a zero over a zero would make the system give memory to a page that nobody uses.
      for (let at = cell; at < cell + totals; at++) if (!Object.is(lane[at], 0)) lane[at] = 0;
    }
  }
}
