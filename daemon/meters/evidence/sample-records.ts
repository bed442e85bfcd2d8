import { type RecordReader, type RecordSink, RecordType, RecordWriter } from '../../../protocol/journal/records.js';
import type { Snapshot } from '../../../protocol/journal/snapshot.js';

const SLICE_SAMPLES = 256;
/** In the order in which a record has them. */
const TEXTS = ['labelText', 'sender', 'traceId', 'message'] as const;

/** A text that the event lacks is empty. */
export interface KeptSample extends Record<(typeof TEXTS)[number], string> {
  /** It rises with each sample, and is the key of its record. */
  readonly number: number;
  readonly timeMs: number;
  /** Whether some segment of the journal may hold it. */
  isStored: boolean;
  isDropped: boolean;
}

/** Keeps the journal in step with the samples that are added and dropped. */
export class SampleRecords {
  private readonly unwritten = new Set<KeptSample>();
  /** Only stored samples get here, so it cannot grow while the journal is failing. */
  private readonly dropped = new Set<number>();
  private readonly writer = new RecordWriter(RecordType.Sample);

  /** The samples that the journal holds, oldest first. */
  static read(snapshot: Snapshot): KeptSample[] {
    const samples = new Map<number, KeptSample>();
    snapshot.readRecords(RecordType.Sample, (record) => {
      const number = record.key.varint();
      if (record.isRemoval) samples.delete(number);
      else samples.set(number, readSample(number, record));
    });
    return [...samples.values()].sort((some, other) => some.number - other.number);
  }

  add(sample: KeptSample): void {
    this.unwritten.add(sample);
  }

  drop(sample: KeptSample): void {
    this.unwritten.delete(sample);
    if (sample.isStored) this.dropped.add(sample.number);
  }

  *writeChanges(journal: RecordSink | undefined): Generator<void> {
    const { writer, dropped, unwritten } = this;
    for (const number of dropped) {
      this.beginRecord(number);
      writer.end();
    }
    dropped.clear();
    writer.flush(journal);
    // What comes during a pause waits for the next sweep, so that this one ends.
    yield* this.write([...unwritten], (sample) => unwritten.delete(sample), journal);
  }

  /** Leaves out the samples for which `isWanted` is false when their turn comes. */
  *write(
    samples: readonly KeptSample[],
    isWanted: (sample: KeptSample) => boolean,
    journal: RecordSink | undefined,
  ): Generator<void> {
    const { writer } = this;
    for (let start = 0; start < samples.length; start += SLICE_SAMPLES) {
      if (start > 0) yield;
      for (const sample of samples.slice(start, start + SLICE_SAMPLES).filter(isWanted)) {
        sample.isStored = true;
        this.beginRecord(sample.number);
        writer.out.varint(sample.timeMs);
        for (const name of TEXTS) {
          writer.out.varint(Buffer.byteLength(sample[name]));
          writer.out.text(sample[name]);
        }
        writer.end();
      }
      writer.flush(journal);
      journal?.endLongFrame();
    }
  }

  private beginRecord(number: number): void {
    this.writer.beginKey();
    this.writer.out.varint(number);
    this.writer.beginValue();
  }
}

function readSample(number: number, { value }: RecordReader): KeptSample {
  const timeMs = value.varint();
  const [labelText, sender, traceId, message] = TEXTS.map(() => value.text());
  return { number, timeMs, labelText, sender, traceId, message, isStored: true, isDropped: false };
}
