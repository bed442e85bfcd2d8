import { Epochs, type Ticket } from './epochs.js';
import type { CellsByShape } from './kinds/index.js';
import type { Lanes } from './lanes.js';
import { Size } from './layout.js';
import { currentTick } from './pages.js';
import type { SlotTable } from './slot-table.js';
import { State } from './slots.js';

/** Hands whole pages of a region back to the system, after which they read as zeros. */
export type ReleaseMemory = (region: SharedArrayBuffer, startByte: number, endByte: number) => void;

/** Between two slices, the thread serves others. A slot counts 1, and each block that is moved or packed counts more. */
const SLICE_EFFORT = 8192;
const BLOCK_EFFORT = 16;
/** Keys are moved together once gaps take this share of the heap, and this many units. */
const MAX_GAP_SHARE = 1 / 8;
const MIN_GAP_UNITS = 16_384;

/** Frees one block. */
type Free = () => void;

/**
 * Gives back memory that series no longer need: it slides the windows of summaries and sets, moves keys together
 * so that the gaps between them can serve blocks of any size, and returns empty memory to the system. Only the
 * coordinator's thread has one.
 */
export class Upkeep {
  private readonly epochs: Epochs;
  /** Once the ticket has passed, no worker is at an earlier tick than this. */
  private clock: { tick: number; ticket: Ticket };
  private safeTick = 0;
  /** What a worker may still be reading, and the grace period after which none does. */
  private readonly retired: { frees: Free[]; ticket: Ticket }[] = [];
  private freedAtCompaction = 0;
  private freedAtRelease = 0;

  /** Without `release`, memory that was once used stays with its region. */
  constructor(
    private readonly table: SlotTable,
    private readonly lanes: Lanes,
    private readonly cells: CellsByShape,
    private readonly release: ReleaseMemory | undefined,
  ) {
    this.epochs = new Epochs(table.memory);
    this.clock = { tick: currentTick(), ticket: this.epochs.ticket() };
  }

  /** Does what is due, and yields after each slice. Call it about once a second. */
  *run(): Generator<void> {
    const { heapArena } = this.table;
    this.advanceClock();
    if (this.lanes.sketches.takeDue(this.safeTick)) yield* this.eachSlot((slot, frees) => this.slide(slot, frees));
    const wasteUnits = Math.max(heapArena.top * MAX_GAP_SHARE, MIN_GAP_UNITS);
    const freedUnits = (heapArena.freedUnits - this.freedAtCompaction) >>> 0;
    if (freedUnits > wasteUnits && heapArena.top - heapArena.takenUnits > wasteUnits) {
      heapArena.restart();
      // A heap without gaps would end here.
      const denseTop = heapArena.takenUnits;
      yield* this.eachSlot((slot, frees) => this.compact(slot, denseTop, frees));
      this.freedAtCompaction = heapArena.freedUnits;
    }
    this.collect();
    this.releaseEmptyGroups();
  }

  private advanceClock(): void {
    for (let round = 0; round < 2 && this.epochs.hasPassed(this.clock.ticket); round++) {
      this.safeTick = this.clock.tick;
      this.clock = { tick: currentTick(), ticket: this.epochs.ticket() };
    }
  }

  /** Visits the slots that hold a series or a metric which only this thread can take out of use. */
  private *eachSlot(visit: (slot: number, frees: Free[]) => void): Generator<void> {
    const { table } = this;
    for (let slot = 1; slot < table.top;) {
      const frees: Free[] = [];
      for (
        const first = slot, { top } = table;
        slot < top && slot - first + BLOCK_EFFORT * frees.length < SLICE_EFFORT;
        slot++
      ) {
        const state = table.slots.state(slot);
        if (state === State.Exposed || state === State.Dying) visit(slot, frees);
      }
      if (frees.length > 0) this.retired.push({ frees, ticket: this.epochs.ticket() });
      this.collect();
      yield;
    }
  }

  private collect(): void {
    while (this.retired.length > 0 && this.epochs.hasPassed(this.retired[0].ticket))
      for (const free of this.retired.shift()!.frees) free();
  }

  private slide(slot: number, frees: Free[]): void {
    const { slots } = this.table;
    const cells = slots.metricOf(slot) > 0 ? this.cells.of(slot) : undefined;
    if (!cells?.slide) return;
    const blocks = cells.slide(slots.cellOf(slot), this.safeTick);
    for (const block of blocks) frees.push(() => cells.freeBlock!(block));
    // A window that has only lost a step is work too.
    if (blocks.length === 0) frees.push(() => undefined);
  }

  private compact(slot: number, denseTop: number, frees: Free[]): void {
    const { heapArena } = this.table;
    const old = this.table.moveKeyDown(slot, denseTop);
    if (old) frees.push(() => heapArena.free(...old));
  }

  private releaseEmptyGroups(): void {
    const { release } = this;
    const { heapArena, cellArena, memory } = this.table;
    if (!release || (heapArena.freedUnits + cellArena.freedUnits - this.freedAtRelease) >>> 0 < MIN_GAP_UNITS) return;
    heapArena.releaseEmptyGroups((start, end) => release(memory.heap, start * Size.UnitBytes, end * Size.UnitBytes));
    cellArena.releaseEmptyGroups((start, end) => {
      for (const region of [...memory.lanes, memory.recorded, memory.shown]) release(region, 8 * start, 8 * end);
    });
    this.freedAtRelease = heapArena.freedUnits + cellArena.freedUnits;
  }
}
