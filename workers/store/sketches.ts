import { type Bins, mergeBins } from '../../protocol/model/bins.js';
import { Need } from './budget.js';
import { Control } from './layout.js';
import type { PackedBins, TaggedBins } from './packed-bins.js';
import { Page, type Pages } from './pages.js';
import type { SlotTable } from './slot-table.js';

/** The body of a sketch's page. */
const enum Sketch {
  /** The tick at which its values leave the window. */
  Expires = Page.Body,
  /** They have 32 bits. */
  Weights = Expires + 1,
  Width = Page.Words - Weights,
}

/** Once a shared bin holds this many times the addend, a writer goes on in a page of its own, which needs no atomics. */
const MAX_SHARED_RATIO = 256;
/** A 32-bit weight this many times the addend starts to round it, so counting goes on in a new page. */
const MAX_OWN_RATIO = 2 ** 19;

/**
 * The sliding windows of summaries. A window moves in steps. The step that is open lies in pages, which all writers
 * share until a bin is busy. The coordinator packs a step that has closed into a few bytes for each bin that was hit,
 * and frees those when the step leaves the window. Pages and packed steps hang on the owner cell in its lane.
 */
export class Sketches {
  private readonly weights: Float32Array;
  private readonly control: Int32Array;
  private readonly lane: number;
  /** The coordinator's lane as words. The second word of an owner cell leads to the packed steps. */
  private readonly packedAt: Int32Array;
  /** `Atomics` takes no floats, so a weight goes through these two views of the same bytes. */
  private readonly float = new Float32Array(1);
  private readonly floatBits = new Int32Array(this.float.buffer);

  constructor(
    { memory }: SlotTable,
    private readonly pages: Pages,
    private readonly packed: PackedBins,
  ) {
    this.lane = memory.limits.workers;
    this.weights = new Float32Array(memory.heap);
    this.control = new Int32Array(memory.control);
    this.packedAt = new Int32Array(memory.lanes[this.lane]);
  }

  /** Adds to the step that closes and expires at those ticks. Returns false if there is no memory for it. */
  add(owner: number, bin: number, weight: number, closes: number, expires: number): boolean {
    const { pages, weights } = this;
    const run = (bin / Sketch.Width) | 0;
    const offset = Sketch.Weights + bin - run * Sketch.Width;
    let page = pages.find(this.lane, owner, run, closes) || this.addPage(owner, run, closes, expires);
    if (page === 0) return false;
    if (weights[page + offset] > weight * (pages.words[page + Page.Key] === run ? MAX_SHARED_RATIO : MAX_OWN_RATIO)) {
      page = this.addPage(owner, run | pages.ownBits, closes, expires) || page;
    }
    if (pages.words[page + Page.Key] === run) this.addAtomically(page + offset, weight);
    else weights[page + offset] += weight;
    return true;
  }

  /** The bins of all values that are in the window. Only for the coordinator, as is all below. */
  read(owner: number, nowTick: number): Bins {
    const open = this.merge(this.pages.list(owner).filter((page) => this.expiresOf(page) > nowTick));
    return this.packedSteps(owner, nowTick).reduce((sum, { bins }) => mergeBins(sum, bins), open);
  }

  /** Whether some window has a step to pack or to free by `tick`. If so, call `slide` for every window. */
  takeDue(tick: number): boolean {
    const due = Atomics.load(this.control, Control.SlideAt);
    if (due === 0 || due > tick) return false;
    Atomics.store(this.control, Control.SlideAt, 0);
    return true;
  }

  /**
   * Packs the steps that have closed by `tick`, and drops those that have expired. No writer may still be at an earlier
   * tick. Returns the pages that are no longer needed, to be freed after a grace period.
   */
  slide(owner: number, tick: number): number[] {
    const closed = this.pages.unlinkClosed(this.lane, owner, tick);
    const before = this.packedAt[2 * owner + 1];
    if (closed.length > 0 || (before !== 0 && this.packed.firstTag(before) <= tick)) {
      const steps = this.packedSteps(owner, tick);
      for (const tag of new Set(closed.map((page) => this.expiresOf(page)))) {
        if (tag > tick) steps.push({ tag, bins: this.merge(closed.filter((page) => this.expiresOf(page) === tag)) });
      }
      this.packed.free(before);
      this.packedAt[2 * owner + 1] = this.packed.put(steps.sort((a, b) => a.tag - b.tag));
    }
    if (this.packedAt[2 * owner + 1] !== 0) this.noteDue(this.packed.firstTag(this.packedAt[2 * owner + 1]));
    for (const page of this.pages.list(owner)) this.noteDue(this.pages.words[page + Page.Closes]);
    return closed;
  }

  /** Call it only once no thread can use the series. */
  free(owner: number): void {
    this.pages.freeAll(owner);
    if (this.packedAt[2 * owner + 1] !== 0) this.packed.free(Atomics.exchange(this.packedAt, 2 * owner + 1, 0));
  }

  private addPage(owner: number, key: number, closes: number, expires: number): number {
    const page = this.pages.add(this.lane, owner, key, closes, Need.Bins, expires);
    if (page !== 0) this.noteDue(closes);
    return page;
  }

  private addAtomically(at: number, weight: number): void {
    const { float, floatBits } = this;
    const { words } = this.pages;
    for (let before = words[at]; ;) {
      floatBits[0] = before;
      float[0] += weight;
      if (before === (before = Atomics.compareExchange(words, at, before, floatBits[0]))) return;
    }
  }

  /** Any writer calls it to have the windows slid at `tick`. */
  noteDue(tick: number): void {
    for (let due: number; (due = Atomics.load(this.control, Control.SlideAt)) === 0 || due > tick;) {
      Atomics.compareExchange(this.control, Control.SlideAt, due, tick);
    }
  }

  /** Each is tagged with the tick at which it expires. */
  private packedSteps(owner: number, nowTick: number): TaggedBins[] {
    return this.packed.read(this.packedAt[2 * owner + 1]).filter(({ tag }) => tag > nowTick);
  }

  private expiresOf(page: number): number {
    return this.pages.words[page + Sketch.Expires];
  }

  private merge(pages: number[]): Bins {
    return this.pages.merge(pages, this.weights, Sketch.Width, (page) => page + Sketch.Weights);
  }
}
