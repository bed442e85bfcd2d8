import type { Shape } from '../../protocol/model/shape.js';
import type { Span } from '../../protocol/wire/span.js';
import type { Key } from './key.js';
import { Bit, Control, Parent, Size, Slot } from './layout.js';
import type { SharedMemory } from './memory.js';

/**
 *     Free ─▶ Resolved ─▶ Exposed ⇄ Dying        Writers take every step up to Evicted, except Exposed ─▶ Dying.
 *                 └──────────┴────────┴─▶ (Evicted) ─▶ Retired ─▶ Free       The coordinator takes the others.
 */
export const enum State {
  Free,
  /** A series that nothing was written to yet, or a metric that has yet to check its neighbours' names. */
  Resolved,
  Exposed,
  /** Silent for its ttl. The next write brings it back. */
  Dying,
  /** Gave way to another type or other buckets. From here on, look-ups pass it by. */
  Evicted,
  Retired,
  Mask = 7,
}

/** One thread's view of the slots and their keys. */
export class Slots {
  readonly words: Int32Array;
  readonly heap: Buffer;
  readonly heapWords: Int32Array;
  private readonly control: Int32Array;
  /** Shapes are never reclaimed: there are as many as the mapping files had, and one for each metric of OTLP. */
  private readonly shapes = new Map<number, Shape>();
  private lastShapeSlot = 0;
  private lastShape: Shape | undefined;

  constructor(memory: SharedMemory) {
    this.words = new Int32Array(memory.slots);
    this.heap = Buffer.from(memory.heap);
    this.heapWords = new Int32Array(memory.heap);
    this.control = new Int32Array(memory.control);
  }

  /** A plain read, for words that do not change, and for hints. */
  get(slot: number, word: Slot): number {
    return this.words[slot * Slot.Words + word];
  }

  load(slot: number, word: Slot): number {
    return Atomics.load(this.words, slot * Slot.Words + word);
  }

  store(slot: number, word: Slot, value: number): void {
    Atomics.store(this.words, slot * Slot.Words + word, value);
  }

  swap(slot: number, word: Slot, from: number, to: number): boolean {
    return Atomics.compareExchange(this.words, slot * Slot.Words + word, from, to) === from;
  }

  /** The metric of a series. It is 0 or less for a slot that holds no series. */
  metricOf(slot: number): number {
    return this.get(slot, Slot.Parent);
  }

  isMetric(slot: number): boolean {
    return this.get(slot, Slot.Parent) === Parent.OfMetric;
  }

  /** A series' first cell in the lanes. */
  cellOf(slot: number): number {
    return this.get(slot, Slot.Cell);
  }

  /** The slot that holds the shape of a series or a metric. */
  shapeSlotOf(slot: number): number {
    return this.get(slot, Slot.Shape);
  }

  /** `state` by a plain read, which is quicker and may be out of date. */
  recentState(slot: number): State {
    return this.get(slot, Slot.Stamp) & State.Mask;
  }

  state(slot: number): State {
    return this.load(slot, Slot.Stamp) & State.Mask;
  }

  /** Tells this use of the slot from earlier and later ones. */
  generation(slot: number): number {
    return this.get(slot, Slot.Stamp) >> 3;
  }

  /** Takes one step, if the slot is still in the state `from`. */
  advance(slot: number, from: State, to: State): boolean {
    const generation = this.get(slot, Slot.Stamp) & ~State.Mask;
    return this.swap(slot, Slot.Stamp, generation | from, generation | to);
  }

  /** Whether the slot is still the series that it was in `generation`. */
  isAlive(slot: number, generation: number): boolean {
    const stamp = this.load(slot, Slot.Stamp);
    return stamp >> 3 === generation && (stamp & State.Mask) < State.Evicted;
  }

  /** Whether the slot is that series and needs no `expose`. In a batch a plain read will do: see `Epochs.enter`. */
  isExposed(slot: number, generation: number): boolean {
    return this.words[slot * Slot.Words + Slot.Stamp] === ((generation << 3) | State.Exposed);
  }

  /** Must precede a write. If it returns false the series is gone, and the line must be resolved again. */
  expose(slot: number, generation: number): boolean {
    for (;;) {
      const stamp = this.load(slot, Slot.Stamp);
      const state = stamp & State.Mask;
      if (stamp >> 3 !== generation || state >= State.Evicted) return false;
      if (state === State.Exposed || this.swap(slot, Slot.Stamp, stamp, (generation << 3) | State.Exposed)) return true;
    }
  }

  /** Hides the slot from look-ups, and leaves the rest to the coordinator. */
  evict(slot: number, from: State): void {
    if (this.advance(slot, from, State.Evicted)) this.noteEviction();
  }

  noteEviction(): void {
    Atomics.add(this.control, Control.Evictions, 1);
  }

  keyStart(slot: number): number {
    return this.get(slot, Slot.KeyAt) * Size.UnitBytes;
  }

  keyLength(slot: number): number {
    return this.get(slot, Slot.KeyLength) & Bit.LengthMask;
  }

  isOverflow(slot: number): boolean {
    return (this.get(slot, Slot.KeyLength) & Bit.Overflow) !== 0;
  }

  /** Whether the series' next event may be a sample. The word shares a cache line with the stamp, which was just read. */
  isSampleDue(slot: number): boolean {
    return (this.words[slot * Slot.Words + Slot.KeyLength] & (Bit.NeverSampled | Bit.Resting)) === 0;
  }

  /** Call it only in a batch, since it lasts as long as the series. */
  neverSample(slot: number): void {
    Atomics.or(this.words, slot * Slot.Words + Slot.KeyLength, Bit.NeverSampled);
  }

  /** No sample is due until `wake`. If the slot has passed to another series, that only waits for its turn to be woken. */
  rest(slot: number): void {
    Atomics.or(this.words, slot * Slot.Words + Slot.KeyLength, Bit.Resting);
  }

  /** Returns whether the slot was resting. */
  wake(slot: number): boolean {
    if ((this.get(slot, Slot.KeyLength) & Bit.Resting) === 0) return false;
    Atomics.and(this.words, slot * Slot.Words + Slot.KeyLength, ~Bit.Resting);
    return true;
  }

  /** A series' label text, a metric's name, or a shape's JSON. */
  keyText(slot: number): string {
    const start = this.keyStart(slot);
    return this.heap.toString('utf8', start, start + this.keyLength(slot));
  }

  /** Points a span over `heapWords` at the bytes of `keyText`. They are borrowed until the slot is removed. */
  pointAtKey(slot: number, span: Span): void {
    span.at = this.get(slot, Slot.KeyAt) * Size.UnitWords;
    span.length = this.keyLength(slot);
  }

  /** Where the length of a metric's source stands in the heap. */
  sourceStart(metric: number): number {
    return this.keyStart(metric) + ((this.keyLength(metric) + 3) & ~3);
  }

  /** The StatsD name from which a rule made the metric; empty if none did. */
  source(metric: number): string {
    const start = this.sourceStart(metric);
    return this.heap.toString('utf8', start + 2, start + 2 + this.heap.readUInt16LE(start));
  }

  hasKey(slot: number, key: Key): boolean {
    if (this.get(slot, Slot.Hash) !== key.hash || this.get(slot, Slot.Parent) !== key.parent) return false;
    if (this.keyLength(slot) !== key.length) return false;
    const at = this.get(slot, Slot.KeyAt) * Size.UnitWords;
    for (let i = key.wordCount - 1; i >= 0; i--) if (this.heapWords[at + i] !== key.words[key.at + i]) return false;
    return true;
  }

  /** The shape of a series or a metric. */
  shapeOf(slot: number): Shape {
    return this.shapeAt(this.get(slot, Slot.Shape));
  }

  shapeAt(shapeSlot: number): Shape {
    if (shapeSlot === this.lastShapeSlot) return this.lastShape!;
    let shape = this.shapes.get(shapeSlot);
    if (!shape) {
      // The atomic read orders this thread after the one that published the shape.
      this.load(shapeSlot, Slot.Stamp);
      this.shapes.set(shapeSlot, (shape = JSON.parse(this.keyText(shapeSlot)) as Shape));
    }
    this.lastShapeSlot = shapeSlot;
    return (this.lastShape = shape);
  }
}
