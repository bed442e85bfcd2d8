import type { Bins } from '../../protocol/model/bins.js';
import { Need } from './budget.js';
import { Page, type Pages, Tick } from './pages.js';
import type { SlotTable } from './slot-table.js';

/** A page holds this many weights. They have 64 bits, since they are stored and must be exact. */
const WIDTH = (Page.Words - Page.Body) / 2;
/** The most that a page's bins take once they are packed, as readers are shown them. It is set aside with the page. */
const PACKED_PAGE_BYTES = 144;

/** The native buckets of histograms. Each writer has pages of its own, in its own lane. */
export class NativeBins {
  private readonly weights: Float64Array;

  constructor(
    private readonly table: SlotTable,
    private readonly pages: Pages,
  ) {
    this.weights = new Float64Array(table.memory.heap);
  }

  /** Returns false if there is no memory for it. */
  add(owner: number, bin: number, weight: number, need = Need.Bins): boolean {
    const run = (bin / WIDTH) | 0;
    const page = this.pages.find(this.table.writer, owner, run, Tick.Never) || this.addPage(owner, run, need);
    if (page !== 0) this.weights[firstWeight(page) + bin - run * WIDTH] += weight;
    return page !== 0;
  }

  /** The bins of all writers together. */
  read(owner: number): Bins {
    return this.pages.merge(this.pages.list(owner), this.weights, WIDTH, firstWeight);
  }

  /** Only for the coordinator, once no thread can use the series. */
  free(owner: number): void {
    this.table.budget.charge(-PACKED_PAGE_BYTES * this.pages.freeAll(owner));
  }

  private addPage(owner: number, run: number, need: Need): number {
    const { budget, writer } = this.table;
    const page = budget.allows(need) ? this.pages.add(writer, owner, run | this.pages.ownBits, Tick.Never, need) : 0;
    if (page !== 0) budget.charge(PACKED_PAGE_BYTES);
    return page;
  }
}

const firstWeight = (page: number): number => (page + Page.Body) >> 1;
