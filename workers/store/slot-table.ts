import { assertThat } from '../../protocol/model/error.js';
import { KINDS, totalsOf } from '../../protocol/model/kinds/index.js';
import type { Shape } from '../../protocol/model/shape.js';
import { Arena } from './arena.js';
import { Budget, Need } from './budget.js';
import { Key } from './key.js';
import { ArenaId, Bit, Parent, Size, Slot } from './layout.js';
import type { SharedMemory } from './memory.js';
import { isLastResort } from './overflow.js';
import { Claim, Quota } from './quota.js';
import { SlotIndex } from './slot-index.js';
import { Slots, State } from './slots.js';

/** Returned in place of a slot. */
export const enum NoSlot {
  Full = 0,
  MetricClosed = -1,
}

/** What a new series is: one within the limits, a meter in the reserve, or a metric's last resort. */
export type SeriesNeed = Need.NewSeries | Need.Reserve | Need.Overflow;

/** A series' cells: its totals, and if it has bins one more, which leads to their pages. */
export function cellsOf(shape: Shape): number {
  return totalsOf(shape) + Number(KINDS[shape.kind].hasBins);
}

/**
 * Makes slots. A writer builds a record where nobody sees it and publishes it with one `compareExchange`. The loser
 * of a race adopts the winner's slot and gives its own back. No state means "wait for me", so a
 * writer that dies at any point blocks nobody.
 */
export class SlotTable {
  readonly slots: Slots;
  readonly index: SlotIndex;
  readonly quota: Quota;
  readonly budget: Budget;
  readonly heapArena: Arena;
  readonly cellArena: Arena;
  private readonly slotArena: Arena;
  private readonly shapeKey: Key;
  private readonly shapeSlots = new WeakMap<Shape, number>();

  constructor(
    readonly memory: SharedMemory,
    readonly writer: number,
  ) {
    this.slots = new Slots(memory);
    this.index = new SlotIndex(memory, this.slots);
    this.budget = new Budget(memory, writer);
    this.quota = new Quota(memory, writer, this.budget);
    this.slotArena = new Arena(memory, ArenaId.Slots, this.budget);
    this.heapArena = new Arena(memory, ArenaId.Heap, this.budget);
    this.cellArena = new Arena(memory, ArenaId.Cells, this.budget);
    this.shapeKey = new Key(memory);
  }

  /** Every slot lies below this. */
  get top(): number {
    return this.slotArena.top;
  }

  /** The slot that stands for `shape` in every thread, or 0 if there is no room. */
  internShape(shape: Shape): number {
    let slot = this.shapeSlots.get(shape);
    if (!slot) {
      const key = this.shapeKey.setText(Parent.OfShape, JSON.stringify(shape));
      slot = this.index.find(key) || this.publishOrDiscard(key, this.build(key, 0, 0, 0, Need.Overflow));
      this.shapeSlots.set(shape, slot);
    }
    return slot;
  }

  /** Returns the metric that has `key`, which may be another writer's, or 0 if there is no room. */
  addMetric(key: Key, shapeSlot: number, source: string, confirmed: number, need: Need): number {
    const sourceBytes = source === '' ? 0 : Buffer.byteLength(source);
    const slot = this.build(key, 2 + sourceBytes, shapeSlot, confirmed, need);
    if (slot === 0) return NoSlot.Full;
    const at = this.slots.heap.writeUInt16LE(sourceBytes, this.slots.sourceStart(slot));
    if (sourceBytes > 0) this.slots.heap.write(source, at, sourceBytes);
    return this.publishOrDiscard(key, slot);
  }

  /** Returns the series that has `key`, which may be another writer's, or a `NoSlot`. */
  addSeries(key: Key, shapeSlot: number, need: SeriesNeed, confirmed: number): number {
    const { slots, quota } = this;
    const slot = this.build(key, 0, shapeSlot, confirmed, need);
    if (slot === 0) return NoSlot.Full;
    const cell = this.cellArena.take(cellsOf(slots.shapeAt(shapeSlot)), need);
    slots.words[slot * Slot.Words + Slot.Cell] = cell;
    if (need !== Need.NewSeries) this.markOverflow(slot, need === Need.Reserve);
    const claim = quota.claim(slot);
    const isGranted = claim === Claim.Granted && cell !== 0;
    const winner = isGranted ? this.publish(key, slot) : claim === Claim.Closed ? NoSlot.MetricClosed : NoSlot.Full;
    quota.settle(winner === slot);
    if (winner !== slot) this.discard(slot);
    return winner;
  }

  /**
   * Makes an exposed series from the journal, whatever the limits are, or returns 0. No worker may run yet, which spares
   * most atomic steps.
   */
  restoreSeries(key: Key, shapeSlot: number, cells: number, isOverflow: boolean): number {
    const { slots } = this;
    const slot = this.slotArena.take(1, Need.Stored);
    const keyAt = this.heapArena.take(keyUnits(key.length, 0), Need.Stored);
    const cell = this.cellArena.take(cells, Need.Stored);
    if (slot === 0 || keyAt === 0 || cell === 0) return NoSlot.Full;
    const at = this.fill(slot, keyAt, key, shapeSlot, 0) * Slot.Words;
    slots.words[at + Slot.Stamp] |= State.Exposed;
    slots.words[at + Slot.Cell] = cell;
    if (isOverflow) this.markOverflow(slot, !isLastResort(slots.keyText(slot)));
    this.quota.restore(slot);
    // An older series of this name was removed, but a repair or a failing disk lost the record. A sweep removes it.
    for (let older: number; (older = this.index.insert(key, slot)) !== slot; slots.evict(older, State.Exposed)) {
      if (older === 0) return NoSlot.Full;
    }
    return slot;
  }

  /** Runs `work`, which restores what the journal holds, with the arenas set for that. */
  restoring<Result>(work: () => Result): Result {
    const arenas = [this.slotArena, this.heapArena, this.cellArena];
    for (const arena of arenas) arena.beginRestore();
    const result = work();
    for (const arena of arenas) arena.endRestore();
    return result;
  }

  /** Frees a slot for reuse. Only the coordinator calls it, once no thread can use the slot and its cells are zero. */
  free(slot: number): void {
    const { slots } = this;
    assertThat(slots.state(slot) === State.Retired, 'only a retired slot is freed');
    if (slots.metricOf(slot) > 0) this.cellArena.free(slots.cellOf(slot), cellsOf(slots.shapeOf(slot)));
    this.heapArena.free(slots.get(slot, Slot.KeyAt), this.keyUnitsOf(slot));
    // A generation has 26 bits, so that it fits in one number with its slot.
    slots.store(slot, Slot.Stamp, (((slots.generation(slot) + 1) & 0x3ffffff) << 3) | State.Free);
    this.slotArena.free(slot, 1);
  }

  /**
   * Moves a key that lies above `aboveUnit` to a lower gap, if there is one. Only for the coordinator. Returns the old
   * block, which a worker may still be reading.
   */
  moveKeyDown(slot: number, aboveUnit: number): [start: number, units: number] | undefined {
    const { slots, heapArena } = this;
    const from = slots.get(slot, Slot.KeyAt);
    if (from <= aboveUnit) return undefined;
    const units = this.keyUnitsOf(slot);
    const to = heapArena.take(units, Need.Overflow);
    if (to === 0 || to > from) return void heapArena.putBack(to, units);
    slots.heapWords.copyWithin(to * Size.UnitWords, from * Size.UnitWords, (from + units) * Size.UnitWords);
    slots.store(slot, Slot.KeyAt, to);
    return [from, units];
  }

  private markOverflow(slot: number, isReserved: boolean): void {
    this.slots.words[slot * Slot.Words + Slot.KeyLength] |= Bit.Overflow | (isReserved ? Bit.Reserved : 0);
  }

  private build(key: Key, extraBytes: number, shapeSlot: number, confirmed: number, need: Need): number {
    const slot = this.slotArena.take(1, need);
    const keyAt = slot && this.heapArena.take(keyUnits(key.length, extraBytes), need);
    if (keyAt === 0) {
      this.slotArena.putBack(slot, 1);
      return 0;
    }
    return this.fill(slot, keyAt, key, shapeSlot, confirmed);
  }

  private fill(slot: number, keyAt: number, key: Key, shapeSlot: number, confirmed: number): number {
    const { words, heapWords } = this.slots;
    for (let i = key.wordCount - 1; i >= 0; i--) heapWords[keyAt * Size.UnitWords + i] = key.words[key.at + i];
    const at = slot * Slot.Words;
    words[at + Slot.Hash] = key.hash;
    words[at + Slot.Parent] = key.parent;
    words[at + Slot.KeyAt] = keyAt;
    words[at + Slot.KeyLength] = key.length;
    words[at + Slot.Shape] = shapeSlot;
    words[at + Slot.Cell] = 0;
    words[at + Slot.Confirmed] = confirmed;
    return slot;
  }

  /** Returns the slot that has the key from now on, which is another writer's if that was quicker. */
  private publish(key: Key, slot: number): number {
    this.slots.advance(slot, State.Free, State.Resolved);
    return this.index.insert(key, slot);
  }

  private publishOrDiscard(key: Key, slot: number): number {
    const winner = slot && this.publish(key, slot);
    if (winner !== slot) this.discard(slot);
    return winner;
  }

  /** Gives back a slot that was built and never published. */
  private discard(slot: number): void {
    const { slots } = this;
    slots.advance(slot, State.Resolved, State.Free);
    if (slots.metricOf(slot) > 0) this.cellArena.putBack(slots.cellOf(slot), cellsOf(slots.shapeOf(slot)));
    this.heapArena.putBack(slots.get(slot, Slot.KeyAt), this.keyUnitsOf(slot));
    this.slotArena.putBack(slot, 1);
  }

  private keyUnitsOf(slot: number): number {
    const { slots } = this;
    return keyUnits(
      slots.keyLength(slot),
      slots.isMetric(slot) ? 2 + slots.heap.readUInt16LE(slots.sourceStart(slot)) : 0,
    );
  }
}

function keyUnits(keyBytes: number, extraBytes: number): number {
  return Math.max(Math.ceil((((keyBytes + 3) & ~3) + extraBytes) / Size.UnitBytes), 1);
}
