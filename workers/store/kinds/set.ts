import { currentTick, Tick } from '../pages.js';
import { Cells } from './cells.js';

/** The window is a minute long, and slides in steps of 10 s. */
const STEP_TICKS = 10_000 / Tick.Ms;
const STEPS = 6;

/** A total that stays 0, and a cell that leads to the blocks of the members. */
export class SetCells extends Cells {
  write(cell: number, values: Float64Array, count: number, _: number, __: boolean, nowTick: number): boolean {
    const { lanes } = this;
    const expiresTick = (((nowTick / STEP_TICKS) | 0) + STEPS) * STEP_TICKS;
    for (let i = 0; i < count; i++) {
      if (!lanes.members.add(cell + 1, (values[i] / 2 ** 32) | 0, values[i] | 0, expiresTick)) lanes.noteDroppedBin();
    }
    return false;
  }

  addTo(): void {
    // A member changes no total.
  }

  override windowValue(cell: number): number {
    return this.lanes.members.count(cell + 1, currentTick());
  }

  override slide(cell: number, tick: number): number[] {
    return this.lanes.members.slide(cell + 1, tick);
  }

  override freeBlock(block: number): void {
    this.lanes.members.free(block);
  }

  override clear(slot: number, cell: number): void {
    for (const block of this.slide(cell, Tick.Never)) this.freeBlock(block);
    super.clear(slot, cell);
  }
}
