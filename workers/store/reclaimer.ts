import { Epochs, type Ticket } from './epochs.js';
import type { CellsByShape } from './kinds/index.js';
import { Bit, Slot } from './layout.js';
import { OpenBatches } from './open-batches.js';
import type { SlotTable } from './slot-table.js';
import { State } from './slots.js';

/** Fewer tombstones than this are not worth a rebuild of the index. */
const MIN_TOMBSTONES = 512;
/** A rebuild goes on by one slice at each `collect`, and faster while slots are freed, so that it outruns them. */
const SLICE_ENTRIES = 32_768;
const FREED_PER_SLICE = SLICE_ENTRIES / 8;

/**
 * Takes slots out of use, in three steps: `retire` hides a slot from the workers and gives back its claims;
 * `release` says that the coordinator no longer shows it; `collect` frees it once every worker has passed a batch
 * boundary. Only the coordinator's thread has one.
 */
export class Reclaimer {
  readonly openBatches: OpenBatches;
  private readonly epochs: Epochs;
  private readonly freeListeners: ((slot: number) => void)[] = [];
  private retired: number[] = [];
  private readonly waiting: { slots: number[]; ticket: Ticket }[] = [];
  private tombstones = 0;
  private rebuilding: Generator<void> | undefined;
  /** Set while workers may still read the area of the index that the last rebuild left. */
  private rebuilt: Ticket | undefined;

  constructor(
    private readonly table: SlotTable,
    private readonly cells: CellsByShape,
  ) {
    this.epochs = new Epochs(table.memory);
    this.openBatches = new OpenBatches(table.memory, table.writer);
  }

  /** `listener` is told of each slot just before it is freed. It may come back as any series or metric. */
  onFree(listener: (slot: number) => void): void {
    this.freeListeners.push(listener);
  }

  /** Retires a published series if it is still in the state `from`, and its metric if that was the last one. */
  retire(slot: number, from: State): boolean {
    if (!this.takeOut(slot, from)) return false;
    this.table.quota.release(slot);
    this.retireMetricIfEmpty(this.table.slots.metricOf(slot));
    return true;
  }

  retireMetricIfEmpty(metric: number): void {
    const { slots, quota, index } = this.table;
    if ((slots.get(metric, Slot.Members) & ~Bit.HasReserved) > 0) return;
    const state = slots.state(metric);
    // A worker may be reusing a free slot for something else, so look again after the state.
    if (state === State.Free || state === State.Retired || !slots.isMetric(metric)) return;
    if (state === State.Resolved && !index.has(metric)) return;
    if (!quota.closeIfEmpty(metric)) return;
    while (!this.takeOut(metric, slots.state(metric)));
  }

  /** Makes sure that each batch from now on sees what was retired. What is written to a retired slot is lost with it. */
  warnWorkers(): void {
    this.epochs.announce();
  }

  /** Starts the grace period of all that was retired so far. */
  release(): void {
    if (this.retired.length === 0) return;
    this.waiting.push({ slots: this.retired, ticket: this.epochs.announce() });
    this.retired = [];
  }

  collect(): void {
    const { table, epochs, waiting } = this;
    let freed = 0;
    while (waiting.length > 0 && epochs.hasPassed(waiting[0].ticket)) {
      for (const slot of waiting[0].slots) {
        if (table.slots.metricOf(slot) > 0) this.cells.of(slot).clear(slot, table.slots.cellOf(slot));
        for (const listener of this.freeListeners) listener(slot);
        table.free(slot);
      }
      freed += waiting.shift()!.slots.length;
    }
    this.purgeTombstones(1 + Math.floor(freed / FREED_PER_SLICE));
  }

  /** Undoes what a worker left half done. Call it only once its thread has ended. */
  buryWorker(worker: number): void {
    const { slots, quota, index } = this.table;
    const slot = quota.claimedSlot(worker);
    if (slot !== 0) quota.settle(slots.state(slot) > State.Resolved || index.has(slot), worker);
    this.table.budget.dropCache(worker);
    this.epochs.leaveForDead(worker);
    this.openBatches.closeForDead(worker);
  }

  private purgeTombstones(slices: number): void {
    const { table, epochs } = this;
    if (this.rebuilt && epochs.hasPassed(this.rebuilt)) {
      table.index.clearOldArea();
      this.rebuilt = undefined;
    }
    if (!this.rebuilding && !this.rebuilt && this.tombstones > Math.max(MIN_TOMBSTONES, table.quota.series / 2)) {
      this.rebuilding = table.index.rebuild(SLICE_ENTRIES);
      this.tombstones = 0;
    }
    for (; this.rebuilding && slices > 0; slices--) {
      if (this.rebuilding.next().done) [this.rebuilding, this.rebuilt] = [undefined, epochs.ticket()];
    }
  }

  private takeOut(slot: number, from: State): boolean {
    if (!this.table.slots.advance(slot, from, State.Retired)) return false;
    this.table.index.remove(slot);
    this.tombstones++;
    this.retired.push(slot);
    return true;
  }
}
