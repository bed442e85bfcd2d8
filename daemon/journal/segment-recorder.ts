import { JournalEncoder } from '../../protocol/journal/encoder.js';
import type { RecordSink, RecordType } from '../../protocol/journal/records.js';
import { type Bins, NO_BINS } from '../../protocol/model/bins.js';
import type { Slots } from '../../workers/store/slots.js';

/** Frames end at about this size, so that none grows with the number of series or of batches. */
const FRAME_BYTES = 64 * 1024;

/** The totals of one series, as they go into the journal. One object serves record after record. */
export interface SeriesRecord {
  slot: number;
  /** How many seconds of the journal's clock have begun since it was last written. */
  silentSeconds: number;
  /** `count` totals, from `at` on. */
  totals: Float64Array;
  at: number;
  count: number;
  bins: Bins | undefined;
}

/** Turns slots into the entries of one segment, defining each thing on its first use. */
export class SegmentRecorder implements RecordSink {
  encoder = new JournalEncoder();
  /** By slot: the number in this segment of its series, its metric or its shape's string; else 0. */
  private readonly numbers: Int32Array;
  private end = 0;

  constructor(
    private readonly slots: Slots,
    slotCapacity: number,
    private readonly createdMs: (slot: number) => number,
  ) {
    this.numbers = new Int32Array(slotCapacity);
  }

  /** Forgets the segment that it has served, so that it can serve another. */
  clear(): void {
    this.numbers.fill(0, 0, this.end);
    this.encoder = new JournalEncoder();
  }

  has(slot: number): boolean {
    return this.numbers[slot] !== 0;
  }

  /** Notes the number under which the segment has defined the slot's series or metric. */
  assign(slot: number, number: number): number {
    this.end = Math.max(this.end, slot + 1);
    return (this.numbers[slot] = number);
  }

  /** Call it when a slot is freed, since it may be reused for any series, metric or shape. */
  forget(slot: number): void {
    if (this.numbers[slot] !== 0) this.numbers[slot] = 0;
  }

  /** Entries count their silence back from their frame's clock, so a frame ends when that moves. */
  setClock(seconds: number): void {
    if (seconds !== this.encoder.clockSeconds) this.encoder.endFrame();
    this.encoder.clockSeconds = seconds;
  }

  endLongFrame(): void {
    if (this.encoder.frameBytes > FRAME_BYTES) this.encoder.endFrame();
  }

  /** Returns how many bytes the totals took. */
  series({ slot, silentSeconds, totals, at, count, bins }: SeriesRecord, hasNewShape = false): number {
    const { slots, encoder } = this;
    if (this.numbers[slot] === 0) {
      const metric = this.metric(slots.metricOf(slot));
      const start = slots.keyStart(slot);
      const end = start + slots.keyLength(slot);
      this.assign(slot, encoder.defineSeries(metric, this.shapeOf(slot), this.createdMs(slot), slots.heap, start, end));
    } else if (hasNewShape) {
      encoder.shape(this.numbers[slot], this.shapeOf(slot));
    }
    const from = encoder.out.length;
    encoder.totals(this.numbers[slot], silentSeconds, totals, at, count, bins ?? NO_BINS);
    return encoder.out.length - from;
  }

  removal(slot: number): void {
    if (this.numbers[slot] !== 0) this.encoder.removal(this.numbers[slot]);
  }

  records(type: RecordType, bytes: Uint8Array): void {
    this.encoder.records(type, bytes);
  }

  private metric(metric: number): number {
    const { slots, encoder } = this;
    if (this.numbers[metric] !== 0) return this.numbers[metric];
    const start = slots.sourceStart(metric) + 2;
    const length = slots.heap.readUInt16LE(start - 2);
    const source = length && encoder.string(slots.heap, start, start + length);
    return this.assign(metric, encoder.metric(this.key(metric), this.shapeOf(metric), source));
  }

  private shapeOf(slot: number): number {
    const shape = this.slots.shapeSlotOf(slot);
    return this.numbers[shape] || this.assign(shape, this.key(shape));
  }

  private key(slot: number): number {
    const start = this.slots.keyStart(slot);
    return this.encoder.string(this.slots.heap, start, start + this.slots.keyLength(slot));
  }
}
