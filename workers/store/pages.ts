import type { Bins } from '../../protocol/model/bins.js';
import { Need } from './budget.js';
import { Size } from './layout.js';
import type { SlotTable } from './slot-table.js';

/** The words of a page, which holds a run of neighbouring bins of one series. */
export const enum Page {
  Next,
  /** The run's number. Above it stands 1 + the only writer that may change the page, or 0 if any may. */
  Key,
  /** The cell that heads its list, disguised with a secret. */
  Owner,
  /** The tick from which nobody adds to it any more, or `Tick.Never`. It is stored last, and atomically. */
  Closes,
  Body,
  Words = 32,
  Units = Words / Size.UnitWords,
  RunBits = 20,
  RunMask = (1 << RunBits) - 1,
}

export const enum Tick {
  Ms = 100,
  Never = 0x7fffffff,
}

/** The time in ticks of `Tick.Ms`, which is the same in every thread. */
export function currentTick(): number {
  return Math.floor((process.uptime() * 1000) / Tick.Ms);
}

/** Bounds the walk through one list of pages. */
const MAX_PAGES = 8192;
/** In fresh memory a writer takes this many pages at once, so that few share a cache line with another writer's. */
const STOCK_PAGES = 16;
const SHORTCUT_BITS = 18;

/**
 * Keeps the sparse bins of timers in lists of pages, which exist only where there are values. A timer's last cell, the
 * *owner*, heads a list in each lane. Any writer may put a page at the head of a list; only the coordinator takes one
 * out. A page is named by its first word in the heap.
 */
export class Pages {
  readonly words: Int32Array;
  /** The bits of `Page.Key` that mark a page as this writer's. */
  readonly ownBits: number;
  /** Each lane as words. Of a cell's two words, the first is the head of the list. */
  private readonly heads: Int32Array[];
  /** By a hash of owner and run, a page that this writer used. The page's header tells if it still is that one. */
  private readonly shortcuts = new Int32Array(1 << SHORTCUT_BITS);
  /** An old shortcut may lead to a sender's bytes. They cannot pass for a header, since the sender does not know this. */
  private readonly secret: number;
  /** Pages that are taken and not yet used. A worker that dies loses these 2 KiB. */
  private stockAt = 0;
  private stockEnd = 0;

  constructor(private readonly table: SlotTable) {
    const { heap, lanes, pageSecret } = table.memory;
    this.words = new Int32Array(heap);
    this.heads = lanes.map((lane) => new Int32Array(lane));
    this.secret = pageSecret;
    this.ownBits = (table.writer + 1) << Page.RunBits;
  }

  /** The page of that run to which this writer may add, or 0. It prefers the one that it used last. */
  find(lane: number, owner: number, run: number, closes: number): number {
    const shortcut = shortcutOf(owner, run);
    let page = this.shortcuts[shortcut];
    // The page may pass to another series at any moment, so its owner is read both before and after the rest.
    const ownerWord = owner ^ this.secret;
    const { words } = this;
    if (
      words[page + Page.Owner] === ownerWord &&
      this.fits(page, run, closes) &&
      words[page + Page.Owner] === ownerWord
    )
      return page;
    for (page = this.first(lane, owner); page !== 0; page = this.words[page + Page.Next]) {
      if (this.fits(page, run, closes)) return (this.shortcuts[shortcut] = page);
    }
    return 0;
  }

  /** Puts an empty page at the head of a list, with `firstWord` at the start of its body. 0 if there is no room. */
  add(lane: number, owner: number, key: number, closes: number, need: Need, firstWord = 0): number {
    const { words } = this;
    let count = 0;
    for (let each = this.first(lane, owner); each !== 0; each = words[each + Page.Next]) count++;
    const page = count < MAX_PAGES || need === Need.Stored ? this.take(need) : 0;
    if (page === 0) return 0;
    words.fill(0, page, page + Page.Words);
    words[page + Page.Key] = key;
    words[page + Page.Owner] = owner ^ this.secret;
    words[page + Page.Body] = firstWord;
    Atomics.store(words, page + Page.Closes, closes);
    do words[page + Page.Next] = this.first(lane, owner);
    while (!this.swapFirst(lane, owner, words[page + Page.Next], page));
    return (this.shortcuts[shortcutOf(owner, key & Page.RunMask)] = page);
  }

  /** The pages of an owner's lists in all lanes. */
  list(owner: number): number[] {
    const pages: number[] = [];
    for (let lane = 0; lane < this.heads.length; lane++) {
      for (let page = this.first(lane, owner); page !== 0; page = this.words[page + Page.Next]) pages.push(page);
    }
    return pages;
  }

  /** Sums pages into bins. Each page has `width` weights, of which `firstWeight` gives the first's place in `weights`. */
  merge(
    pages: number[],
    weights: Float32Array | Float64Array,
    width: number,
    firstWeight: (page: number) => number,
  ): Bins {
    const runOf = (page: number): number => this.words[page + Page.Key] & Page.RunMask;
    const starts = pages.sort((a, b) => runOf(a) - runOf(b)).map(firstWeight);
    const bins: number[] = [];
    for (let first = 0, end = 1; first < pages.length; first = end++) {
      const run = runOf(pages[first]);
      while (end < pages.length && runOf(pages[end]) === run) end++;
      for (let offset = 0; offset < width; offset++) {
        let weight = 0;
        for (let i = first; i < end; i++) weight += weights[starts[i] + offset];
        if (weight > 0) bins.push(run * width + offset, weight);
      }
    }
    return bins;
  }

  /**
   * Takes the pages that have closed by `tick` out of a list, and returns them. Only for the coordinator. A worker may
   * still be walking over them, so free them only after a grace period.
   */
  unlinkClosed(lane: number, owner: number, tick: number): number[] {
    const { words } = this;
    const closed: number[] = [];
    for (let before = 0, page = this.first(lane, owner); page !== 0;) {
      const next = words[page + Page.Next];
      if (words[page + Page.Closes] > tick) before = page;
      else if (before === 0 && !this.swapFirst(lane, owner, page, next)) {
        // A worker has put a page in front of it.
        page = this.first(lane, owner);
        continue;
      } else {
        if (before !== 0) Atomics.store(words, before + Page.Next, next);
        closed.push(page);
      }
      page = next;
    }
    return closed;
  }

  free(page: number): void {
    this.words[page + Page.Owner] = 0;
    this.table.heapArena.free(page / Size.UnitWords, Page.Units);
  }

  /** Frees all of an owner's pages, and returns how many. Only for the coordinator, once no thread can use the series. */
  freeAll(owner: number): number {
    const pages = this.list(owner);
    for (const page of pages) this.free(page);
    for (const heads of this.heads) if (heads[owner * 2] !== 0) heads[owner * 2] = 0;
    return pages.length;
  }

  private fits(page: number, run: number, closes: number): boolean {
    const key = this.words[page + Page.Key];
    return (key === (run | this.ownBits) || key === run) && this.words[page + Page.Closes] === closes;
  }

  private first(lane: number, owner: number): number {
    return Atomics.load(this.heads[lane], owner * 2);
  }

  private swapFirst(lane: number, owner: number, from: number, to: number): boolean {
    return Atomics.compareExchange(this.heads[lane], owner * 2, from, to) === from;
  }

  private take(need: Need): number {
    const { heapArena, budget } = this.table;
    if (this.stockAt < this.stockEnd) return ((this.stockAt += Page.Units) - Page.Units) * Size.UnitWords;
    const unit = budget.hasRoom(need) ? heapArena.take(Page.Units, need) : 0;
    if (unit !== 0 && unit + Page.Units === heapArena.top) {
      this.stockAt = heapArena.take((STOCK_PAGES - 1) * Page.Units, need);
      this.stockEnd = this.stockAt && this.stockAt + (STOCK_PAGES - 1) * Page.Units;
    }
    return unit * Size.UnitWords;
  }
}

/** The runs of one series lie side by side, so that they share cache lines. */
function shortcutOf(owner: number, run: number): number {
  return ((Math.imul(owner, 0x9e3779b1) >>> (32 - SHORTCUT_BITS)) + run) & ((1 << SHORTCUT_BITS) - 1);
}
