import type { Bins } from '../model/bins.js';
import { AppendBuffer } from '../wire/append-buffer.js';
import { Dictionary } from './dictionary.js';
import { Entry, FLOAT_MARK, type StoredProducer } from './entries.js';
import { encodeHeader, FrameAt, FrameType, sealFrame } from './frames.js';
import type { RecordType } from './records.js';
import type { Replay } from './replay.js';

const MAX_NUMBER_BYTES = 9;
const [EQUALS, QUOTE, BACKSLASH] = Buffer.from('="\\');

/** Writes the frames of one segment. A frame opens with its first entry, and counts whole or not at all. */
export class JournalEncoder {
  out = AppendBuffer.ofSize(0);
  /** How long daemons have run on this journal, in all. Each frame notes it, so that downtime ages no series. */
  clockSeconds = 0;
  /** How much of this segment a checkpoint would have to repeat, apart from counters' and gauges' values. */
  definitionBytes = 0;
  private readonly dictionary = new Dictionary();
  private readonly labelNumbers: number[] = [];
  private salt = 0;
  private sequence = 0;
  private synced = 0;
  private frameStart = -1;
  private metrics = 0;
  private series = 0;

  /** The size of the frame that is open. */
  get frameBytes(): number {
    return this.frameStart < 0 ? 0 : this.out.length - this.frameStart;
  }

  beginSegment(salt: number): void {
    this.salt = salt;
    this.out.append(encodeHeader(salt));
  }

  /** Goes on in a segment that is all on disk. Strings that it has are written again when they are next used. */
  resumeSegment({ salt, frames, snapshot }: Replay): void {
    this.salt = salt;
    this.sequence = this.synced = frames;
    [this.metrics, this.series] = [snapshot.metricsEnd - 1, snapshot.seriesEnd - 1];
    this.dictionary.restartAbove(snapshot.strings.size);
  }

  /** Says that every frame so far is on disk. */
  markSynced(): void {
    this.synced = this.sequence;
  }

  /** Ends the open frame, if there is one. */
  endFrame(type = FrameType.Changes): void {
    if (this.frameStart < 0) return;
    const { out, synced, frameStart: start } = this;
    sealFrame(out.bytes, { sequence: ++this.sequence, synced, type, start, end: out.length }, this.salt);
    this.frameStart = -1;
  }

  /** Writes a frame with no entries. */
  mark(type: FrameType.CheckpointEnd | FrameType.Closed): void {
    this.endFrame();
    this.openFrame();
    this.endFrame(type);
  }

  /** The number of a string, which is written on its first use. */
  string(bytes: Uint8Array, start: number, end: number): number {
    const known = this.dictionary.size;
    const number = this.dictionary.intern(bytes, start, end);
    if (number > known) {
      const from = this.begin(Entry.String, number);
      this.out.varint(end - start);
      this.out.append(bytes, start, end);
      this.definitionBytes += this.out.length - from;
    }
    return number;
  }

  /** Defines a metric, and returns its number. The arguments are numbers that `string` returned. */
  metric(name: number, shape: number, source: number): number {
    const { out } = this;
    const from = this.begin(Entry.Metric, ++this.metrics);
    out.varint(name);
    out.varint(shape);
    out.varint(source);
    this.definitionBytes += out.length - from;
    return this.metrics;
  }

  /** Defines a series, and returns its number. Its label text lies in `bytes`, from `start` to `end`. */
  defineSeries(
    metric: number,
    shape: number,
    createdMs: number,
    bytes: Uint8Array,
    start: number,
    end: number,
  ): number {
    const { out, labelNumbers } = this;
    let count = 0;
    for (let at = start; at < end; at += 2) {
      const name = at;
      while (bytes[at] !== EQUALS) at++;
      labelNumbers[count++] = this.string(bytes, name, at);
      const value = (at += 2);
      while (bytes[at] !== QUOTE) at += bytes[at] === BACKSLASH ? 2 : 1;
      labelNumbers[count++] = this.string(bytes, value, at);
    }
    const from = this.begin(Entry.Series, ++this.series);
    out.varint(metric);
    out.varint(shape);
    out.varint(createdMs);
    out.varint(count >> 1);
    for (let i = 0; i < count; i++) out.varint(labelNumbers[i]);
    this.definitionBytes += out.length - from;
    return this.series;
  }

  shape(series: number, shape: number): void {
    this.begin(Entry.Shape, series);
    this.out.varint(shape);
  }

  /** Totals are absolute, so that a replay gives the very numbers that memory held. */
  totals(
    series: number,
    silentSeconds: number,
    cells: ArrayLike<number>,
    first: number,
    count: number,
    bins: Bins,
  ): void {
    const { out } = this;
    this.begin(Entry.Totals, series);
    out.varint(silentSeconds);
    out.varint(count);
    writeNumbers(out, cells, first, count);
    if (count !== 1) writeBins(out, bins);
  }

  removal(series: number): void {
    this.begin(Entry.Removal, series);
  }

  /** Without `state`, the producer has left. */
  producer(id: string, state?: StoredProducer): void {
    const name = Buffer.from(id);
    this.begin(state ? Entry.Producer : Entry.ProducerLeft, this.string(name, 0, name.length));
    if (!state) return;
    // The generation is random, so it gets a fixed size: what a producer takes on disk must not depend on chance.
    this.out.float64(state.generation);
    this.out.varint(state.sequence);
    this.out.varint(Math.max(this.clockSeconds - Math.floor(state.seenAtMs / 1000), 0));
  }

  /** `bytes` are whole records, as a `RecordWriter` makes them. */
  records(type: RecordType, bytes: Uint8Array): void {
    this.begin(Entry.Records, type);
    this.out.varint(bytes.length);
    this.out.append(bytes);
  }

  private begin(entry: Entry, number: number): number {
    if (this.frameStart < 0) this.openFrame();
    const start = this.out.length;
    this.out.byte(entry);
    this.out.varint(number);
    return start;
  }

  private openFrame(): void {
    this.out.reserve(FrameAt.Payload);
    this.frameStart = this.out.length;
    this.out.length += FrameAt.Payload;
    this.out.varint(this.clockSeconds);
  }
}

export function writeBins(out: AppendBuffer, bins: Bins): void {
  out.varint(bins.length >> 1);
  for (let i = 0; i < bins.length; i += 2) {
    out.varint(i === 0 ? bins[0] : bins[i] - bins[i - 2]);
    writeNumber(out, bins[i + 1]);
  }
}

/** Does `writeNumber` for each of a run. Small whole numbers, as most buckets hold, take no call. */
export function writeNumbers(out: AppendBuffer, values: ArrayLike<number>, first: number, count: number): void {
  out.reserve(MAX_NUMBER_BYTES * count);
  const { bytes } = out;
  let at = out.length;
  for (let i = first; i < first + count; i++) {
    let doubled = (values[i] & 0x3fffffff) << 1;
    if (doubled >> 1 === values[i]) {
      for (; doubled > 127; doubled >>= 7) bytes[at++] = doubled | 128;
      bytes[at++] = doubled;
    } else {
      out.length = at;
      writeNumber(out, values[i]);
      at = out.length;
    }
  }
  out.length = at;
}

/** `Cursor.number` reads it. */
export function writeNumber(out: AppendBuffer, value: number): void {
  if (value >= 0 && value < 2 ** 52 && Math.floor(value) === value) return out.varint(value * 2);
  out.byte(FLOAT_MARK);
  out.float64(value);
}
