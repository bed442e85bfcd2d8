import { Cells } from './cells.js';

/**
 * The last write must win, so a gauge cannot be a sum over lanes. It has one cell, in the coordinator's lane, which all
 * threads change atomically. A change that would make it infinite is left out: each writer has checked its own, so
 * this one has raced with another huge one.
 */
export class GaugeCells extends Cells {
  /** `Atomics` takes no floats, so a value goes through these two views of the same eight bytes. */
  private readonly float = new Float64Array(1);
  private readonly bits = new BigInt64Array(this.float.buffer);

  write(cell: number, values: Float64Array, count: number, _: number, isRelative: boolean): boolean {
    const { float, bits } = this;
    const { shared } = this.lanes;
    if (!isRelative) {
      float[0] = values[count - 1];
      Atomics.store(shared, cell, bits[0]);
      return false;
    }
    for (let i = 0; i < count;) {
      const before = (bits[0] = Atomics.load(shared, cell));
      const isFinite = Number.isFinite((float[0] += values[i]));
      if (!isFinite || Atomics.compareExchange(shared, cell, before, bits[0]) === before) i++;
    }
    return false;
  }

  addTo(totals: Float64Array, at: number, value: number, _: number, isRelative: boolean): void {
    const next = isRelative ? totals[at] + value : value;
    if (Number.isFinite(next)) totals[at] = next;
  }
}
