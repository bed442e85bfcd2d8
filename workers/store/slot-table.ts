import assert from 'node:assert';
import { KINDS, totalsOf } from '../../protocol/model/kinds/index.js';
import type { Shape } from '../../protocol/model/shape.js';
import { Arena, ArenaId, sizeClassOf, unitsOf } from './arena.js';
import { Key } from './key.js';
import { Bit, cellBytes, Parent, Size, Slot } from './layout.js';
import type { SharedMemory } from './memory.js';
import { Claim, Quota } from './quota.js';
import { SlotIndex } from './slot-index.js';
import { Slots, State } from './slots.js';

/** Returned in place of a slot. */
export const enum NoSlot {
  Full = 0,
  MetricClosed = -1,
}

/** A series' cells: its totals, and if it has bins one more, which leads to their pages. */
function cellsOf(shape: Shape): number {
  return totalsOf(shape) + Number(KINDS[shape.kind].hasBins);
}

/**
 * Makes slots. A writer builds a record where nobody sees it and publishes it with one `compareExchange`. The loser
 * of a race adopts the winner's slot and keeps its own record for the next time. No state means "wait for me", so a
 * writer that dies at any point blocks nobody.
 */
export class SlotTable {
  readonly slots: Slots;
  readonly index: SlotIndex;
  readonly quota: Quota;
  readonly heapArena: Arena;
  private readonly slotArena: Arena;
  private readonly cellArena: Arena;
  private readonly shapeKey: Key;
  private readonly shapeSlots = new WeakMap<Shape, number>();
  private readonly cellBytes: number;

  constructor(
    readonly memory: SharedMemory,
    readonly writer: number,
  ) {
    this.slots = new Slots(memory);
    this.index = new SlotIndex(memory, this.slots);
    this.quota = new Quota(memory, writer);
    this.slotArena = new Arena(memory, ArenaId.Slots);
    this.heapArena = new Arena(memory, ArenaId.Heap);
    this.cellArena = new Arena(memory, ArenaId.Cells);
    this.shapeKey = new Key(memory);
    this.cellBytes = cellBytes(memory.limits.workers);
  }

  /** Every slot lies below this. */
  get top(): number {
    return this.slotArena.top;
  }

  /** Every cell lies below this. */
  get cellTop(): number {
    return this.cellArena.top;
  }

  /** The slot that stands for `shape` in every thread, or 0 if there is no room. */
  internShape(shape: Shape): number {
    let slot = this.shapeSlots.get(shape);
    if (!slot) {
      const key = this.shapeKey.setText(Parent.OfShape, JSON.stringify(shape));
      slot = this.index.find(key) || this.publish(key, this.build(key, 0, 0, 0));
      this.shapeSlots.set(shape, slot);
    }
    return slot;
  }

  /** Returns the metric that has `key`, which may be another writer's, or 0 if there is no room. */
  addMetric(key: Key, shapeSlot: number, source: string, confirmed: number): number {
    const sourceBytes = source === '' ? 0 : Buffer.byteLength(source);
    const slot = this.build(key, 2 + sourceBytes, shapeSlot, confirmed);
    if (slot === 0) return NoSlot.Full;
    const at = this.slots.heap.writeUInt16LE(sourceBytes, this.slots.sourceStart(slot));
    if (sourceBytes > 0) this.slots.heap.write(source, at, sourceBytes);
    return this.publish(key, slot);
  }

  /** Returns the series that has `key`, which may be another writer's, or a `NoSlot`. Restored ones pass all limits. */
  addSeries(key: Key, shapeSlot: number, isOverflow: boolean, confirmed: number): number {
    const { slots, quota } = this;
    const slot = this.build(key, 0, shapeSlot, confirmed);
    if (slot === 0) return NoSlot.Full;
    const cell = this.cellArena.take(this.cellClassOf(slot));
    slots.words[slot * Slot.Words + Slot.Cell] = cell;
    if (isOverflow) slots.words[slot * Slot.Words + Slot.KeyLength] |= Bit.Overflow;
    const claim = quota.claim(slot, confirmed === 0);
    const isGranted = claim === Claim.Granted && cell !== 0;
    const winner = isGranted ? this.publish(key, slot) : claim === Claim.Closed ? NoSlot.MetricClosed : NoSlot.Full;
    quota.settle(winner === slot);
    if (!isGranted) this.keep(slot);
    return winner;
  }

  /** Frees a slot for reuse. Only the coordinator calls it, once no thread can use the slot and its cells are zero. */
  free(slot: number): void {
    const { slots } = this;
    assert(slots.state(slot) === State.Retired, 'only a retired slot is freed');
    this.quota.use(-this.bytesOf(slot));
    if (slots.metricOf(slot) > 0) this.cellArena.free(slots.cellOf(slot), this.cellClassOf(slot));
    this.heapArena.free(slots.get(slot, Slot.KeyAt), this.keyClassOf(slot));
    // A generation has 26 bits, so that it fits in one number with its slot.
    slots.store(slot, Slot.Stamp, (((slots.generation(slot) + 1) & 0x3ffffff) << 3) | State.Free);
    this.slotArena.free(slot, 0);
  }

  private build(key: Key, extraBytes: number, shapeSlot: number, confirmed: number): number {
    const { words, heapWords } = this.slots;
    const slot = this.slotArena.take(0);
    const keyAt = slot && this.heapArena.take(classOfKey(key.length, extraBytes));
    if (keyAt === 0) {
      this.slotArena.keep(slot, 0);
      return 0;
    }
    for (let i = key.wordCount - 1; i >= 0; i--) heapWords[keyAt * Size.UnitWords + i] = key.words[i];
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

  private publish(key: Key, slot: number): number {
    if (slot === 0) return NoSlot.Full;
    this.slots.advance(slot, State.Free, State.Resolved);
    const winner = this.index.insert(key, slot);
    if (winner === slot) this.quota.use(this.bytesOf(slot));
    else this.keep(slot);
    return winner;
  }

  private keep(slot: number): void {
    const { slots } = this;
    slots.advance(slot, State.Resolved, State.Free);
    if (slots.metricOf(slot) > 0) this.cellArena.keep(slots.cellOf(slot), this.cellClassOf(slot));
    this.heapArena.keep(slots.get(slot, Slot.KeyAt), this.keyClassOf(slot));
    this.slotArena.keep(slot, 0);
  }

  private bytesOf(slot: number): number {
    const cells = this.slots.metricOf(slot) > 0 ? unitsOf(this.cellClassOf(slot)) : 0;
    return 4 * Slot.Words + unitsOf(this.keyClassOf(slot)) * Size.UnitBytes + cells * this.cellBytes;
  }

  private keyClassOf(slot: number): number {
    const { slots } = this;
    const isMetric = slots.isMetric(slot);
    return classOfKey(slots.keyLength(slot), isMetric ? 2 + slots.heap.readUInt16LE(slots.sourceStart(slot)) : 0);
  }

  private cellClassOf(slot: number): number {
    return sizeClassOf(cellsOf(this.slots.shapeOf(slot)));
  }
}

function classOfKey(keyBytes: number, extraBytes: number): number {
  return sizeClassOf((((keyBytes + 3) & ~3) + extraBytes + Size.UnitBytes - 1) >> 4);
}
