import { JournalEncoder } from '../../protocol/journal/encoder.js';
import type { StoredProducer } from '../../protocol/journal/entries.js';
import { NO_BINS } from '../../protocol/model/bins.js';
import type { Slots } from '../../workers/store/slots.js';

/** A sweep's frames end at about this size, so that none grows with the number of series. */
const FRAME_BYTES = 64 * 1024;

/** Turns what happens to slots into entries of the journal, defining each thing on its first use in a segment. */
export class Recorder {
  readonly encoder = new JournalEncoder();
  /** By slot: the number in this segment of its series, its metric or its shape's string; else 0. */
  private readonly numbers: Int32Array;
  /** By slot: the shape that a series was last written with. */
  private readonly shapes: Int32Array;
  /** By slot: the most bytes that the totals of a summary or a histogram have taken in this segment. */
  private readonly timerBytes: Int32Array;
  private end = 0;

  constructor(
    private readonly slots: Slots,
    slotCapacity: number,
  ) {
    this.numbers = new Int32Array(slotCapacity);
    this.shapes = new Int32Array(slotCapacity);
    this.timerBytes = new Int32Array(slotCapacity);
  }

  beginSegment(salt: number): void {
    this.numbers.fill(0, 0, this.end);
    this.encoder.beginSegment(salt);
  }

  /** `nowMs` is on the journal's clock. */
  setClock(nowMs: number): void {
    this.encoder.clockSeconds = Math.floor(nowMs / 1000);
  }

  /** Ends the open frame if it is long. Call it only between series, and never within a batch's frame. */
  endLongFrame(): void {
    if (this.encoder.frameBytes > FRAME_BYTES) this.encoder.endFrame();
  }

  /** Writes the series' totals: `count` of them, from `at` in `totals`. */
  series(
    slot: number,
    createdMs: number,
    silentMs: number,
    totals: Float64Array,
    at: number,
    count: number,
    bins = NO_BINS,
  ): void {
    const { slots, encoder } = this;
    const shape = slots.shapeSlotOf(slot);
    if (this.numbers[slot] === 0) {
      if (count > 1) this.timerBytes[slot] = 0;
      const metric = this.metric(slots.metricOf(slot));
      const start = slots.keyStart(slot);
      const end = start + slots.keyLength(slot);
      this.assign(slot, encoder.defineSeries(metric, this.shape(shape), createdMs, slots.heap, start, end));
    } else if (this.shapes[slot] !== shape) {
      encoder.shape(this.numbers[slot], this.shape(shape));
    }
    this.shapes[slot] = shape;
    const silentSeconds = Math.floor(Math.max(silentMs, 0) / 1000);
    const from = encoder.out.length;
    encoder.totals(this.numbers[slot], silentSeconds, totals, at, count, bins);
    if (count === 1) return;
    // Buckets can take far more room than the series' definition, and the reserved disk space must cover them.
    const grownBytes = Math.max(encoder.out.length - from - this.timerBytes[slot], 0);
    this.timerBytes[slot] += grownBytes;
    encoder.definitionBytes += grownBytes;
  }

  removal(slot: number): void {
    if (this.numbers[slot] !== 0) this.encoder.removal(this.numbers[slot]);
  }

  producer(id: string, state?: StoredProducer): void {
    this.encoder.producer(id, state);
  }

  /** Call it when a slot is freed, since it may be reused for any series, metric or shape. */
  forget(slot: number): void {
    if (this.numbers[slot] !== 0) this.numbers[slot] = 0;
  }

  private metric(metric: number): number {
    const { slots, encoder } = this;
    if (this.numbers[metric] !== 0) return this.numbers[metric];
    const start = slots.sourceStart(metric) + 2;
    const length = slots.heap.readUInt16LE(start - 2);
    const source = length && encoder.string(slots.heap, start, start + length);
    return this.assign(metric, encoder.metric(this.key(metric), this.shape(slots.shapeSlotOf(metric)), source));
  }

  private shape(shape: number): number {
    return this.numbers[shape] || this.assign(shape, this.key(shape));
  }

  private key(slot: number): number {
    const start = this.slots.keyStart(slot);
    return this.encoder.string(this.slots.heap, start, start + this.slots.keyLength(slot));
  }

  private assign(slot: number, number: number): number {
    this.end = Math.max(this.end, slot + 1);
    return (this.numbers[slot] = number);
  }
}
