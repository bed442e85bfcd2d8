import type { StoredSeries } from '../../protocol/journal/stored-series.js';
import type { Bins } from '../../protocol/model/bins.js';
import { NumberList } from '../../protocol/wire/number-list.js';
import type { Cells } from '../../workers/store/kinds/cells.js';
import type { CellsByShape } from '../../workers/store/kinds/index.js';
import type { Lanes } from '../../workers/store/lanes.js';
import type { Reclaimer } from '../../workers/store/reclaimer.js';
import type { SlotTable } from '../../workers/store/slot-table.js';
import { type Slots, State } from '../../workers/store/slots.js';
import type { Recorder } from '../journal/recorder.js';
import type { SegmentRecorder, SeriesRecord } from '../journal/segment-recorder.js';
import type { VisibleSeries } from '../series/visible-series.js';
import type { JournalClock } from './journal-clock.js';

export type RemovalCause = 'deleted' | 'expired' | 'replaced';

/** A slice of a checkpoint ends after about this many bytes of totals, which takes half a millisecond. */
const COPY_EFFORT = 8192;

/**
 * Carries series from the shared memory to the journal and then to the readers, and out of all three. A series is
 * first recorded, and `publish` shows it once the record is on disk. Where a method takes a `journal`, that is absent
 * if the daemon has none, or cannot write to it.
 */
export class Ledger {
  /** Rises with the numbers that are recorded, so that a sweep can tell how much work it has done. */
  effort = 0;
  private readonly slots: Slots;
  /** The totals that were last recorded, indexed by cell as the lanes are. */
  private readonly recorded: Float64Array;
  /** The slots that were recorded since the last `publish`. */
  private readonly changed = new NumberList();
  /** By slot, the block of packed bins that goes with those totals. */
  private readonly changedBins = new Map<number, number>();
  private readonly scratch: SeriesRecord;
  /** By slot, on the journal's clock: the `activeAtMs` of a recorded series, or the `deadlineMs` of any other. */
  private readonly timesMs: Float64Array;
  private readonly removals: Record<RemovalCause, number> = { deleted: 0, expired: 0, replaced: 0 };

  constructor(
    private readonly table: SlotTable,
    private readonly lanes: Lanes,
    private readonly cells: CellsByShape,
    private readonly reclaimer: Reclaimer,
    private readonly visible: VisibleSeries,
    private readonly clock: JournalClock,
  ) {
    this.slots = table.slots;
    this.recorded = new Float64Array(table.memory.recorded);
    this.scratch = { slot: 0, silentSeconds: 0, totals: this.recorded, at: 0, count: 0, bins: undefined };
    this.timesMs = new Float64Array(table.memory.slotCapacity);
    reclaimer.onFree((slot) => {
      // Writing a zero over a zero would make the system give memory to a page that nobody uses.
      if (this.timesMs[slot] !== 0) this.timesMs[slot] = 0;
    });
  }

  get removed(): Readonly<Record<RemovalCause, number>> {
    return this.removals;
  }

  /** Whether the slot holds a series that was recorded. */
  has(slot: number): boolean {
    return this.visible.id(slot) !== 0;
  }

  /** When a recorded series was last seen to change. */
  activeAtMs(slot: number): number {
    return this.timesMs[slot];
  }

  /** When a series that was never written may be abandoned: `waitMs` after the first call for its slot. */
  deadlineMs(slot: number, waitMs: number): number {
    return (this.timesMs[slot] ||= this.clock.nowMs + waitMs);
  }

  /** The Unix time at which the series appeared; for one that is not recorded yet, now. */
  createdMs(slot: number): number {
    return this.has(slot) ? this.visible.createdMs(slot) : this.clock.wallMs;
  }

  /** Whether the lanes hold other totals than were last recorded. */
  differs(slot: number): boolean {
    const { lanes, recorded } = this;
    for (let cell = this.slots.cellOf(slot), end = cell + this.cells.of(slot).totals; cell < end; cell++) {
      if (lanes.total(cell) !== recorded[cell]) return true;
    }
    return false;
  }

  /** Takes in a series from the journal, before any worker runs. */
  restore(slot: number, { totals, bins, createdMs, activeAtSeconds }: StoredSeries): void {
    const cell = this.slots.cellOf(slot);
    // Without this, the first sweep would take the series for one that has just changed.
    for (let i = 0; i < totals.length; i++) this.recorded[cell + i] = totals[i];
    this.visible.adopt(slot, createdMs);
    this.visible.setTotals(slot, this.recorded, totals.length);
    if (bins.length > 0) this.visible.setBins(slot, this.lanes.packed.put([{ tag: 0, bins }]));
    // It is the end of that second, so that no series expires early.
    this.timesMs[slot] = activeAtSeconds * 1000 + 999;
  }

  /** Records a series that was written to, as the lanes have it now. */
  recordWrite(slot: number, journal: Recorder | undefined): void {
    this.noteWrite(slot);
    this.record(slot, journal);
  }

  /** Records a series again, with no change to its age. */
  record(slot: number, journal: Recorder | undefined): void {
    const { recorded } = this;
    const cells = this.cells.of(slot);
    const cell = this.slots.cellOf(slot);
    for (let at = cell; at < cell + cells.totals; at++) recorded[at] = this.lanes.total(at);
    const bins = cells.storedBins?.(cell);
    this.noteChange(slot, cells.totals, bins);
    journal?.series(this.recordOf(slot, cells, bins));
  }

  /** Adds to `segment` each series that it lacks, as last recorded. It yields between slices. */
  *copyTo(segment: SegmentRecorder): Generator<void> {
    // Workers make slots during each pause, so a pause after the last slice could put off the end for ever.
    for (let slot = 1; (slot = this.copySlice(slot, segment)) < this.table.top;) yield;
  }

  /** Takes over totals that a batch has put into the journal. They start at `at` in `totals`. */
  acceptWrite(slot: number, totals: Float64Array, at: number, count: number, bins: Bins | undefined): void {
    for (let i = 0, cell = this.slots.cellOf(slot); i < count; i++) this.recorded[cell + i] = totals[at + i];
    this.noteWrite(slot);
    this.noteChange(slot, count, bins);
  }

  /** Removes a series, whatever state it is in; with `from`, only if it is still in that state. */
  remove(slot: number, cause: RemovalCause, journal: Recorder | undefined, from?: State): void {
    while (!this.reclaimer.retire(slot, from ?? this.slots.state(slot))) if (from !== undefined) return;
    if (!this.has(slot)) return;
    this.visible.drop(slot);
    this.removals[cause]++;
    journal?.removal(slot);
  }

  /** Removes series at a user's request, but none with an id above `lastId`. Returns how many it removed. */
  delete(slots: readonly number[], lastId: number, journal: Recorder | undefined): number {
    const before = this.removals.deleted;
    for (const slot of slots) {
      if (!this.has(slot) || this.visible.id(slot) > lastId || this.slots.state(slot) === State.Retired) continue;
      this.remove(slot, 'deleted', journal);
      journal?.endLongFrame();
    }
    this.reclaimer.warnWorkers();
    return this.removals.deleted - before;
  }

  /** Gives back a slot that nothing was written to, with its claims on limits and names. */
  abandon(slot: number): void {
    const isUnused = !this.has(slot) && this.slots.state(slot) === State.Resolved;
    // A batch that is being retried may need the slot. If it does not, a later sweep gives the slot back.
    if (!isUnused || this.reclaimer.openBatches.isAnyRetried) return;
    if (this.table.index.has(slot)) this.reclaimer.retire(slot, State.Resolved);
  }

  /** Shows all that was recorded, and frees what nobody can use any more. */
  publish(): void {
    const { changed, visible } = this;
    for (let i = 0; i < changed.length; i++) {
      const slot = changed.at(i);
      visible.setTotals(slot, this.recorded, this.cells.of(slot).totals);
    }
    for (const [slot, block] of this.changedBins) visible.setBins(slot, block);
    changed.clear();
    this.changedBins.clear();
    visible.publish();
    this.reclaimer.release();
    this.reclaimer.collect();
  }

  /** Returns the slot at which the next slice begins. */
  private copySlice(slot: number, segment: SegmentRecorder): number {
    for (let effort = 0, { top } = this.table; slot < top && effort < COPY_EFFORT; slot++, effort++) {
      if (!this.has(slot) || segment.has(slot) || this.slots.recentState(slot) === State.Retired) continue;
      const cells = this.cells.of(slot);
      if (!cells.kind.isStored) continue;
      // The lanes' bins may be newer than the totals. What a commit has recorded since the last `publish`, `segment` has.
      const bins = this.visible.storedBins(slot);
      effort += segment.series(this.recordOf(slot, cells, bins)) + (this.slots.keyLength(slot) >> 3);
      segment.endLongFrame();
    }
    return slot;
  }

  /** Borrowed until the next call. */
  private recordOf(slot: number, cells: Cells, bins: Bins | undefined): SeriesRecord {
    const { scratch } = this;
    scratch.slot = slot;
    scratch.silentSeconds = Math.floor(this.clock.nowMs / 1000) - Math.floor(this.timesMs[slot] / 1000);
    scratch.at = this.slots.cellOf(slot);
    scratch.count = cells.totals;
    scratch.bins = bins;
    return scratch;
  }

  private noteWrite(slot: number): void {
    if (!this.has(slot)) this.visible.adopt(slot, this.clock.wallMs);
    this.timesMs[slot] = this.clock.nowMs;
  }

  private noteChange(slot: number, totals: number, bins: Bins | undefined): void {
    this.changed.push(slot);
    this.effort += totals + (bins?.length ?? 0);
    const block = bins && this.lanes.packed.put([{ tag: 0, bins }]);
    if (!block) return;
    this.lanes.packed.free(this.changedBins.get(slot) ?? 0);
    this.changedBins.set(slot, block);
  }
}
