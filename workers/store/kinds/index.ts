import type { Kind, Shape } from '../../../protocol/model/shape.js';
import type { Lanes } from '../lanes.js';
import type { Slots } from '../slots.js';
import type { Cells } from './cells.js';
import { CounterCells } from './counter.js';
import { GaugeCells } from './gauge.js';
import { HistogramCells } from './histogram.js';
import { SetCells } from './set.js';
import { SummaryCells } from './summary.js';

const CELLS: Record<Kind, new (lanes: Lanes, shape: Shape) => Cells> = {
  counter: CounterCells,
  gauge: GaugeCells,
  summary: SummaryCells,
  histogram: HistogramCells,
  set: SetCells,
};

/** One thread's `Cells` for each shape. It is bounded as the shapes are. */
export class CellsByShape {
  private readonly made = new Map<number, Cells>();
  /** Neighbouring series mostly share a shape, so the last one is kept at hand. */
  private lastShapeSlot = 0;
  private last: Cells | undefined;

  constructor(
    private readonly slots: Slots,
    private readonly lanes: Lanes,
  ) {}

  /** For the series in `slot`. */
  of(slot: number): Cells {
    const shapeSlot = this.slots.shapeSlotOf(slot);
    if (shapeSlot === this.lastShapeSlot) return this.last!;
    let cells = this.made.get(shapeSlot);
    if (!cells) {
      const shape = this.slots.shapeAt(shapeSlot);
      this.made.set(shapeSlot, (cells = new CELLS[shape.kind](this.lanes, shape)));
    }
    this.lastShapeSlot = shapeSlot;
    return (this.last = cells);
  }
}
