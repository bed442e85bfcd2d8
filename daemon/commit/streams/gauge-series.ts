import type { CellsByShape } from '../../../workers/store/kinds/index.js';
import type { Lanes } from '../../../workers/store/lanes.js';
import type { Reclaimer } from '../../../workers/store/reclaimer.js';
import type { Slots } from '../../../workers/store/slots.js';
import type { Recorder } from '../../journal/recorder.js';
import type { Expiry } from '../expiry.js';
import type { Ledger } from '../ledger.js';

/** How a sweep changes the series of a gauge when its streams are no longer live. */
export class GaugeSeries {
  /** Series that were removed and are still shown, and so are yet to be known to remote write. */
  private removed = 0;

  constructor(
    private readonly slots: Slots,
    private readonly lanes: Lanes,
    private readonly cells: CellsByShape,
    private readonly ledger: Ledger,
    private readonly reclaimer: Reclaimer,
    private readonly expiry: Expiry,
    private readonly journal: Recorder | undefined,
  ) {}

  beginSweep(): void {
    this.removed = 0;
  }

  set(slot: number, value: number): void {
    const cell = this.slots.cellOf(slot);
    if (!this.ledger.has(slot) || this.lanes.total(cell) === value) return;
    this.cells.of(slot).write(cell, Float64Array.of(value), 1, 1, false, 0);
    this.ledger.recordWrite(slot, this.journal);
  }

  /** Returns false if the removal must wait, for a batch that is being retried or for remote write. */
  remove(slot: number): boolean {
    if (this.reclaimer.openBatches.isAnyRetried || !this.expiry.hasRoomAfter(this.removed)) return false;
    this.removed++;
    this.ledger.remove(slot, 'expired', this.journal);
    this.reclaimer.warnWorkers();
    return true;
  }
}
