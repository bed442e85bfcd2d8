import { randomInt } from 'node:crypto';
import type { StoredProducer } from '../../protocol/journal/entries.js';
import type { RecordSink, RecordType } from '../../protocol/journal/records.js';
import type { Replay } from '../../protocol/journal/replay.js';
import type { StoredSeries } from '../../protocol/journal/stored-series.js';
import { KINDS } from '../../protocol/model/kinds/index.js';
import type { Slots } from '../../workers/store/slots.js';
import { SegmentRecorder, type SeriesRecord } from './segment-recorder.js';

/**
 * Takes all that a commit puts into the journal. It goes into the live segment and, while a checkpoint is written beside
 * that, into the next segment too.
 */
export class Recorder implements RecordSink {
  live: SegmentRecorder;
  next: SegmentRecorder | undefined;
  /** Called once, before the next totals are recorded. */
  beforeNextSeries: (() => void) | undefined;
  private spare: SegmentRecorder;
  /** By slot: `shapeOf` the series when it was last written. */
  private readonly shapes: Int32Array;
  /** By slot: the most bytes that the totals of a summary or a histogram have taken. */
  private readonly timerBytes: Int32Array;
  /** How much a checkpoint has grown since the live segment's, apart from what the encoder counts. */
  private grownBytes = 0;
  /** What `recordBytes` gave at the live segment's checkpoint, if this daemon wrote that. */
  private checkpointRecordBytes = 0;

  constructor(
    private readonly slots: Slots,
    slotCapacity: number,
    createdMs: (slot: number) => number,
    /** About what all typed records would take in a checkpoint. */
    private readonly recordBytes: () => number,
  ) {
    this.live = new SegmentRecorder(slots, slotCapacity, createdMs);
    this.spare = new SegmentRecorder(slots, slotCapacity, createdMs);
    this.shapes = new Int32Array(slotCapacity);
    this.timerBytes = new Int32Array(slotCapacity);
  }

  /** How much more a checkpoint would take now than the live segment's did, apart from longer numbers. */
  get newBytes(): number {
    const newRecordBytes = Math.max(this.recordBytes() - this.checkpointRecordBytes, 0);
    return this.grownBytes + this.live.encoder.definitionBytes + newRecordBytes;
  }

  /** Notes that the live segment has the series in `slot`, as the start has read it. */
  restored(slot: number, { number, metric }: StoredSeries): void {
    this.live.assign(slot, number);
    this.live.assign(this.slots.metricOf(slot), metric);
    if (this.shapeOf(slot) !== 0) this.shapes[slot] = this.shapeOf(slot);
  }

  /** Goes on in the segment that the start has read. */
  resume(replay: Replay): void {
    this.live.encoder.resumeSegment(replay);
    this.grownBytes =
      replay.snapshot.definitionBytes - replay.checkpointDefinitionBytes + replay.snapshot.extent.timerBytes;
  }

  /** Begins the next segment, with its header. */
  beginNext(): SegmentRecorder {
    const next = (this.next = this.spare);
    next.clear();
    next.setClock(this.live.encoder.clockSeconds);
    next.encoder.beginSegment(randomInt(2 ** 32));
    return next;
  }

  dropNext(): void {
    this.next = undefined;
  }

  /** From here on, entries go into the next segment alone. */
  switchToNext(): void {
    [this.live, this.spare, this.next] = [this.next!, this.live, undefined];
  }

  /** The live segment's checkpoint is on disk. */
  noteCheckpoint(): void {
    this.grownBytes = -this.live.encoder.definitionBytes;
    this.checkpointRecordBytes = this.recordBytes();
  }

  /** `nowMs` is on the journal's clock. Never call it within a batch. */
  setClock(nowMs: number): void {
    this.live.setClock(Math.floor(nowMs / 1000));
    this.next?.setClock(Math.floor(nowMs / 1000));
  }

  /** Ends the open frame if it is long. Call it only between series, and never within a batch. */
  endLongFrame(): void {
    this.live.endLongFrame();
    this.next?.endLongFrame();
  }

  series(record: SeriesRecord): void {
    const { slot } = record;
    if (!KINDS[this.slots.shapeOf(slot).kind].isStored) return;
    this.beforeNextSeries?.();
    this.beforeNextSeries = undefined;
    const shape = this.shapeOf(slot);
    const hasNewShape = this.shapes[slot] !== shape;
    if (hasNewShape) this.shapes[slot] = shape;
    const bytes = this.live.series(record, hasNewShape);
    this.next?.series(record, hasNewShape);
    // Buckets can take far more room than the series' definition, and the reserved disk space must cover them.
    if (record.count === 1 || bytes <= this.timerBytes[slot]) return;
    this.grownBytes += bytes - this.timerBytes[slot];
    this.timerBytes[slot] = bytes;
  }

  removal(slot: number): void {
    this.live.removal(slot);
    this.next?.removal(slot);
  }

  producer(id: string, state?: StoredProducer): void {
    this.live.encoder.producer(id, state);
    this.next?.encoder.producer(id, state);
  }

  records(type: RecordType, bytes: Uint8Array): void {
    this.live.records(type, bytes);
    this.next?.records(type, bytes);
  }

  /** Call it when a slot is freed. */
  forget(slot: number): void {
    this.live.forget(slot);
    this.next?.forget(slot);
    if (this.timerBytes[slot] !== 0) this.timerBytes[slot] = 0;
  }

  /** Stands for the series' shape. It is 0 for its metric's, as nearly all have, so that `shapes` takes no memory. */
  private shapeOf(slot: number): number {
    return this.slots.shapeSlotOf(slot) ^ this.slots.shapeSlotOf(this.slots.metricOf(slot));
  }
}
