import { totalsOf } from '../../protocol/model/shape.js';
import { Lanes, Timer } from '../../workers/store/lanes.js';
import { type SharedMemory, Slot, State } from '../../workers/store/layout.js';
import { Reclaimer } from '../../workers/store/reclaimer.js';
import { SlotTable } from '../../workers/store/slot-table.js';
import type { Slots } from '../../workers/store/slots.js';
import { VisibleSeries } from '../series/visible-series.js';
import { Recorder } from '../journal/recorder.js';

export type RemovalCause = 'deleted' | 'expired' | 'replaced';

/** Carries series from the shared memory into the catalog and the journal, and out of all three. */
export class Ledger {
  readonly table: SlotTable;
  readonly slots: Slots;
  readonly lanes: Lanes;
  readonly catalog: VisibleSeries;
  readonly recorder: Recorder;
  readonly reclaimer: Reclaimer;
  /**
   * By slot, on the journal's clock: when the series was last seen to change. For one that was never written, when it
   * may be abandoned; 0 until a sweep has seen it.
   */
  readonly activeAtMs: Float64Array;
  readonly removed: Record<RemovalCause, number> = { deleted: 0, expired: 0, replaced: 0 };
  /** The time on the journal's clock, and the Unix time, of the work under way. */
  nowMs = 0;
  wallMs = 0;

  constructor(memory: SharedMemory, eventsMetric: string) {
    this.table = new SlotTable(memory, memory.limits.workers);
    this.slots = this.table.slots;
    this.lanes = new Lanes(this.table);
    this.catalog = new VisibleSeries(this.table, this.lanes, eventsMetric);
    this.recorder = new Recorder(this.slots, this.catalog, memory.slotCapacity);
    this.reclaimer = new Reclaimer(this.table, this.lanes, (slot) => {
      this.recorder.forget(slot);
      if (this.activeAtMs[slot] !== 0) this.activeAtMs[slot] = 0;
    });
    this.activeAtMs = new Float64Array(memory.slotCapacity);
  }

  setTime(nowMs: number, wallMs: number): void {
    [this.nowMs, this.wallMs] = [nowMs, wallMs];
    this.recorder.encoder.clockSeconds = Math.floor(nowMs / 1000);
  }

  /** Records a series that was written to. `gauge` stands in for a gauge's cell. */
  recordWrite(slot: number, gauge?: number): void {
    if (this.catalog.ids[slot] === 0) this.catalog.adopt(slot, this.wallMs);
    this.activeAtMs[slot] = this.nowMs;
    this.record(slot, gauge);
  }

  /** Records a known series as memory has it now. */
  record(slot: number, gauge?: number): void {
    const { lanes, catalog } = this;
    const shape = this.slots.shapeOf(slot);
    const totals = totalsOf(shape);
    const cell = this.slots.get(slot, Slot.Cell);
    if (shape.kind === 'gauge') catalog.written[cell] = gauge ?? lanes.readGauge(cell);
    else for (let at = cell; at < cell + totals; at++) catalog.written[at] = lanes.total(at);
    if (shape.nativeSchema !== undefined) catalog.writtenBins.set(slot, lanes.bins(cell, Timer.of(shape), 0));
    catalog.noteChange(slot, totals);
    this.recorder.series(slot, totals, this.nowMs - this.activeAtMs[slot]);
  }

  /** Removes a series if it is still in the state `from`; by default, whatever state that is. */
  remove(slot: number, cause: RemovalCause, from?: State): boolean {
    for (
      let state = from ?? this.slots.state(slot);
      !this.reclaimer.retire(slot, state);
      state = this.slots.state(slot)
    ) {
      if (from !== undefined) return false;
    }
    if (this.catalog.ids[slot] !== 0) {
      this.catalog.drop(slot);
      this.recorder.removal(slot);
      this.removed[cause]++;
    }
    return true;
  }

  /** Gives back a slot that nothing was written to, with its claims on limits and names. */
  abandon(slot: number): void {
    const isUnused = this.catalog.ids[slot] === 0 && this.slots.state(slot) === State.Resolved;
    // A batch that is read again may need the slot. If not, a sweep gives it back.
    if (!isUnused || this.reclaimer.openBatches.isAnyRetried) return;
    if (this.table.index.has(slot)) this.reclaimer.retire(slot, State.Resolved);
  }

  /** Shows all that was recorded, and frees what nobody can use any more. */
  publish(): void {
    this.catalog.publish();
    this.reclaimer.release();
    this.reclaimer.collect();
  }
}
