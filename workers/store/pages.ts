import type { Bins } from '../../protocol/model/bins.js';
import { PAGE_CLASS } from './arena.js';
import { Size } from './layout.js';
import type { SlotTable } from './slot-table.js';

/** The words of a page: a run of neighbouring bins of one series in one lane. Only that lane's writer changes it. */
const enum Page {
  Next,
  /** The run's number in the low 16 bits, and the writer's above them. */
  Key,
  /** The cell in the lane that points to the first page of the series. */
  Owner,
  /** The tick at which it leaves a summary's window, or `Tick.Never`. Stored last, and atomically. */
  Expires,
  Weights,
  Words = 32,
  Bytes = Words * 4,
  /** A sketch has 32-bit weights; a native histogram, which is stored and must be exact, 64-bit ones. */
  SketchBins = Words - Weights,
  NativeBins = SketchBins / 2,
}

export const enum Tick {
  Ms = 100,
  Never = 0x7fffffff,
}

/** The time, the same in every thread, in the unit of windows. */
export function currentTick(): number {
  return Math.floor((process.uptime() * 1000) / Tick.Ms);
}

/** A 32-bit weight this many times larger than what is added to it would round that, so a new page is taken. */
const MAX_WEIGHT_RATIO = 2 ** 19;
/** Bounds the walk through one series' pages. */
const MAX_PAGES = 8192;
/** A writer takes this many pages at once, so that few of them share a cache line with another writer's. */
const STOCK_PAGES = 32;
const SHORTCUT_BITS = 18;

/** The sparse bins of timers: pages exist only where there are values, and a writer reuses those that expired. */
export class Pages {
  private readonly words: Int32Array;
  private readonly sketchWeights: Float32Array;
  private readonly nativeWeights: Float64Array;
  /** Each lane as words: a timer's last cell holds its first page, and is stored atomically. */
  private readonly heads: Int32Array[];
  /** A cache of this writer's pages, by a hash of owner and key. The page's header tells whether a hit is valid. */
  private readonly shortcuts = new Int32Array(1 << SHORTCUT_BITS);
  private readonly writerBits: number;
  /** Taken from the arena and not yet used. A worker that dies loses these 4 KiB. */
  private stock: number[] = [];

  constructor(private readonly table: SlotTable) {
    const { heap, lanes } = table.memory;
    this.words = new Int32Array(heap);
    this.sketchWeights = new Float32Array(heap);
    this.nativeWeights = new Float64Array(heap);
    this.heads = lanes.map((lane) => new Int32Array(lane));
    this.writerBits = table.writer << 16;
  }

  /** Returns false if there is no memory for it. */
  addToSketch(owner: number, bin: number, weight: number, now: number, expires: number): boolean {
    const run = (bin / Page.SketchBins) | 0;
    const offset = Page.Weights + bin - run * Page.SketchBins;
    let page = this.find(owner, run | this.writerBits, now, expires);
    if (page !== 0 && this.sketchWeights[page + offset] > weight * MAX_WEIGHT_RATIO) {
      page = this.search(owner, run | this.writerBits, now, expires, true) || page;
    }
    if (page !== 0) this.sketchWeights[page + offset] += weight;
    return page !== 0;
  }

  /** Returns false if there is no memory for it. */
  addToNative(owner: number, bin: number, weight: number): boolean {
    const run = (bin / Page.NativeBins) | 0;
    const page = this.find(owner, run | this.writerBits, 0, Tick.Never);
    if (page !== 0) this.nativeWeights[((page + Page.Weights) >> 1) + bin - run * Page.NativeBins] += weight;
    return page !== 0;
  }

  /** Merges the pages of all writers that have not expired by `now`. */
  read(owner: number, now: number): Bins {
    const { words } = this;
    const found: number[] = [];
    for (const heads of this.heads) {
      for (let page = Atomics.load(heads, owner * 2); page !== 0; page = words[page + Page.Next]) {
        if (Atomics.load(words, page + Page.Expires) > now) found.push(page);
      }
    }
    const runOf = (page: number): number => words[page + Page.Key] & 0xffff;
    found.sort((a, b) => runOf(a) - runOf(b));

    const isNative = found.length > 0 && words[found[0] + Page.Expires] === Tick.Never;
    const [weights, width, shift] = isNative
      ? [this.nativeWeights, Page.NativeBins, 1]
      : [this.sketchWeights, Page.SketchBins, 0];
    const bins: number[] = [];
    for (let first = 0, end = 1; first < found.length; first = end++) {
      const run = runOf(found[first]);
      while (end < found.length && runOf(found[end]) === run) end++;
      for (let offset = 0; offset < width; offset++) {
        let weight = 0;
        for (let i = first; i < end; i++) weight += weights[((found[i] + Page.Weights) >> shift) + offset];
        if (weight > 0) bins.push(run * width + offset, weight);
      }
    }
    return bins;
  }

  /** Adds native bins from the journal to this writer's lane. */
  restoreNative(owner: number, bins: Bins): void {
    for (let i = 0; i < bins.length; i += 2) {
      const key = (bins[i] / Page.NativeBins) | 0 | this.writerBits;
      // What was counted once must come back, whatever the limit is now.
      if (this.find(owner, key, 0, Tick.Never) === 0) this.label(this.take(owner), owner, key, Tick.Never);
      this.addToNative(owner, bins[i], bins[i + 1]);
    }
  }

  /** Frees a series' pages in every lane. Only the coordinator calls it, once no thread can use the series. */
  free(owner: number): void {
    for (const heads of this.heads) {
      for (let page = heads[owner * 2], next: number; page !== 0; page = next) {
        next = this.words[page + Page.Next];
        this.words.fill(0, page, page + Page.Words);
        this.table.heapArena.free(page / Size.UnitWords, PAGE_CLASS);
        this.table.quota.use(-Page.Bytes);
      }
      if (heads[owner * 2] !== 0) heads[owner * 2] = 0;
    }
  }

  private find(owner: number, key: number, now: number, expires: number): number {
    const { words } = this;
    const page = this.shortcuts[shortcutOf(owner, key)];
    const isSame = words[page + Page.Key] === key && words[page + Page.Owner] === owner;
    return isSame && page !== 0 && words[page + Page.Expires] === expires
      ? page
      : this.search(owner, key, now, expires, false);
  }

  private search(owner: number, key: number, now: number, expires: number, mustBeNew: boolean): number {
    const { words } = this;
    let expired = 0;
    let count = 0;
    for (let page = this.heads[this.table.writer][owner * 2]; page !== 0; page = words[page + Page.Next], count++) {
      if (words[page + Page.Expires] <= now) expired = page;
      else if (!mustBeNew && words[page + Page.Key] === key && words[page + Page.Expires] === expires) {
        return (this.shortcuts[shortcutOf(owner, key)] = page);
      }
    }
    if (expired !== 0) words.fill(0, expired + Page.Weights, expired + Page.Words);
    const page = expired || (count < MAX_PAGES && this.table.quota.hasHeadroom() ? this.take(owner) : 0);
    return this.label(page, owner, key, expires);
  }

  /** Puts an empty page, which readers take for expired, at the head of the owner's list. */
  private take(owner: number): number {
    if (this.stock.length === 0) {
      this.stock = Array.from({ length: STOCK_PAGES }, () => this.table.heapArena.take(PAGE_CLASS)).filter(Boolean);
    }
    const page = (this.stock.shift() ?? 0) * Size.UnitWords;
    if (page === 0) return 0;
    const heads = this.heads[this.table.writer];
    this.table.quota.use(Page.Bytes);
    this.words[page + Page.Next] = heads[owner * 2];
    Atomics.store(heads, owner * 2, page);
    return page;
  }

  private label(page: number, owner: number, key: number, expires: number): number {
    if (page === 0) return 0;
    this.words[page + Page.Key] = key;
    this.words[page + Page.Owner] = owner;
    Atomics.store(this.words, page + Page.Expires, expires);
    return (this.shortcuts[shortcutOf(owner, key)] = page);
  }
}

/** The runs of one series lie side by side, so that they share cache lines. */
function shortcutOf(owner: number, key: number): number {
  return ((Math.imul(owner, 0x9e3779b1) >>> (32 - SHORTCUT_BITS)) + key) & ((1 << SHORTCUT_BITS) - 1);
}
