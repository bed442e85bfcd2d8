import { Cells } from './cells.js';

/** One cell in each lane. */
export class CounterCells extends Cells {
  write(cell: number, values: Float64Array, count: number): boolean {
    const { own } = this.lanes;
    const before = own[cell];
    for (let i = 0; i < count; i++) own[cell] += values[i];
    return own[cell] !== before;
  }

  addTo(totals: Float64Array, at: number, value: number): void {
    totals[at] += value;
  }
}
