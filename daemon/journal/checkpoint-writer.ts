import { randomInt } from 'node:crypto';
import { JournalEncoder } from '../../protocol/journal/encoder.js';
import { FrameType } from '../../protocol/journal/frames.js';
import type { Snapshot } from '../../protocol/journal/snapshot.js';
import type { Shape } from '../../protocol/model/shape.js';
import type { Disk } from './disk.js';
import { isWriteFailure } from './failures.js';
import { Journal } from './journal.js';

/** A frame ends, and is written out, at about this size. */
const FRAME_BYTES = 64 * 1024;

/** Replaces the journal with one new segment that holds `snapshot`. If a write fails, the journal stays as it was. */
export async function writeCheckpoint(disk: Disk, snapshot: Snapshot): Promise<void> {
  const journal = new Journal(disk);
  try {
    journal.useCheckpoint(await journal.openCheckpoint());
    for (const bytes of encodeCheckpoint(snapshot)) await journal.write(bytes);
    await journal.commit();
  } catch (error) {
    if (isWriteFailure(error)) await journal.abort();
    throw error;
  }
  await journal.close();
}

/** The segment's bytes, a frame at a time. Each piece is borrowed until the next is asked for. */
function* encodeCheckpoint(snapshot: Snapshot): Generator<Uint8Array> {
  const encoder = new JournalEncoder();
  encoder.clockSeconds = snapshot.clockSeconds;
  encoder.beginSegment(randomInt(2 ** 32));
  for (const entries = addEntries(snapshot, encoder); !entries.next().done;) {
    if (encoder.frameBytes < FRAME_BYTES) continue;
    encoder.endFrame();
    yield encoder.out.contents();
    encoder.out.length = 0;
  }
  encoder.mark(FrameType.CheckpointEnd);
  yield encoder.out.contents();
}

/** Yields after each series, producer and entry of records. */
function* addEntries(snapshot: Snapshot, encoder: JournalEncoder): Generator<void> {
  const string = (text: string): number => encoder.string(Buffer.from(text), 0, Buffer.byteLength(text));
  const shapes = new Map<Shape, number>();
  const shapeNumber = (shape: Shape): number =>
    shapes.get(shape) ?? shapes.set(shape, string(JSON.stringify(shape))).get(shape)!;
  const metrics = new Int32Array(snapshot.metricsEnd);
  for (const { metric, shape, createdMs, labelText, activeAtSeconds, totals, bins } of snapshot.series()) {
    if (metrics[metric] === 0) {
      const { name, shape, source } = snapshot.metric(metric);
      metrics[metric] = encoder.metric(string(name), shapeNumber(shape), source === '' ? 0 : string(source));
    }
    const { bytes, length } = labelText;
    const series = encoder.defineSeries(metrics[metric], shapeNumber(shape), createdMs, bytes, 0, length);
    encoder.totals(series, Math.max(snapshot.clockSeconds - activeAtSeconds, 0), totals, 0, totals.length, bins);
    yield;
  }
  for (const [id, producer] of snapshot.producers) yield encoder.producer(id, producer);
  for (const type of snapshot.recordTypes)
    for (const bytes of snapshot.recordLists(type)) yield encoder.records(type, bytes);
}
