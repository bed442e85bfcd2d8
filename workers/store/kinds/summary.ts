import { type Bins, quantilesOf, sketchBin, wholeCount } from '../../../protocol/model/bins.js';
import type { Observed } from '../../../protocol/model/row.js';
import type { Shape } from '../../../protocol/model/shape.js';
import type { Lanes } from '../lanes.js';
import { currentTick, Tick } from '../pages.js';
import { Cells } from './cells.js';

/** A sum, a count, and a cell that leads to the pages of the sketch. */
export class SummaryCells extends Cells {
  /** The window slides in `steps` steps of `stepTicks` each. */
  private readonly steps: number;
  private readonly stepTicks: number;
  /** When the step of `askedTick` closes, and when it leaves the window. They are kept because a division is slow. */
  private askedTick = -1;
  private closesTick = 0;
  private expiresTick = 0;

  constructor(lanes: Lanes, shape: Shape) {
    super(lanes, shape);
    this.steps = shape.ageBuckets ?? 1;
    const stepTicks = Math.max(1, Math.round((shape.maxAgeMs ?? 0) / this.steps / Tick.Ms));
    this.stepTicks = Math.min(stepTicks, 2 ** 28 / this.steps) | 0;
  }

  write(cell: number, values: Float64Array, count: number, weight: number, _: boolean, nowTick: number): boolean {
    const { lanes } = this;
    if (nowTick !== this.askedTick) {
      this.askedTick = nowTick;
      this.closesTick = nowTick - (nowTick % this.stepTicks) + this.stepTicks;
      this.expiresTick = this.closesTick + (this.steps - 1) * this.stepTicks;
    }
    for (let i = 0; i < count; i++) {
      const isKept = lanes.sketches.add(cell + 2, sketchBin(values[i]), weight, this.closesTick, this.expiresTick);
      if (!isKept) lanes.noteDroppedBin();
      this.addTo(lanes.own, cell, values[i], weight);
    }
    return true;
  }

  /** The count comes last, so that a sweep that sees only the sum finds another change the next time. */
  addTo(totals: Float64Array, at: number, value: number, weight: number): void {
    totals[at] += value * weight;
    totals[at + 1] += weight;
  }

  /** The bins of the values that are in the window. */
  window(cell: number, nowTick: number): Bins {
    return this.lanes.sketches.read(cell + 2, nowTick);
  }

  override slide(cell: number, tick: number): number[] {
    return this.lanes.sketches.slide(cell + 2, tick);
  }

  override freeBlock(page: number): void {
    this.lanes.pages.free(page);
  }

  override clear(slot: number, cell: number): void {
    this.lanes.sketches.free(cell + 2);
    super.clear(slot, cell);
  }

  override observed(totals: Float64Array, cell: number): Observed {
    const quantiles = quantilesOf(this.window(cell, currentTick()), this.shape.quantiles ?? []);
    return { count: wholeCount(totals[cell + 1]), buckets: [], quantiles };
  }
}
