import { totalsOf } from '../model/kinds/index.js';
import type { Shape } from '../model/shape.js';
import { AppendBuffer } from '../wire/append-buffer.js';
import { NumberList } from '../wire/number-list.js';
import { BadEntry, Cursor } from './cursor.js';
import { Entry, type StoredProducer } from './entries.js';
import type { Frame } from './frames.js';
import { checkRecords, RecordReader, type RecordType } from './records.js';
import { readLabels, readTotals, setTotal, type StoredSeries } from './stored-series.js';
import { StoredStrings } from './stored-strings.js';
import { positionList, type SegmentSource, SegmentWindow } from './window.js';

export interface StoredMetric {
  readonly name: string;
  readonly shape: Shape;
  readonly source: string;
}

/** No less than a snapshot's series take. */
export interface Extent {
  /** Series, metrics and shapes. */
  readonly records: number;
  /** Their labels, names and JSON. */
  readonly keyBytes: number;
  readonly totals: number;
  /** What the totals and bins of timers take in the segment. */
  readonly timerBytes: number;
  /** What the typed records take in the segment, with those that later ones replace. */
  readonly recordBytes: number;
}

/** In `totalsBytes`: the series is removed, or has one total, which stands in `totals` itself. */
const REMOVED = -1;
const INLINE = 1;
/** No series has this many labels. It bounds the bytes of a definition. */
const MAX_LABELS = 128;
const MAX_DEFINITION_BYTES = 8 * (4 + 2 * MAX_LABELS);
const READ_AHEAD_BYTES = 1024 * 1024;
/** A string that only one series has stands just before its definition. */
const READ_BEHIND_BYTES = 16 * 1024;

/**
 * What a segment amounts to. It keeps a few numbers for each thing that is defined, and reads the rest from the segment
 * when it is asked, so the source must stay open.
 */
export class Snapshot {
  clockSeconds = 0;
  /** What the entries that define strings, metrics and series take. */
  definitionBytes = 0;
  readonly producers = new Map<string, StoredProducer>();
  /** The numbers of the ids of producers that have entries, but whose id is lost. */
  readonly orphanProducers = new Set<number>();
  readonly strings: StoredStrings;
  private keyBytes = 0;
  private readonly producerIds = new Map<number, string>();
  /** By metric, the numbers of three strings: name, shape and source. The name is 0 if the metric is not defined. */
  private readonly metrics = new NumberList();
  // The rest is by series. A position of 0 means that it is not defined.
  private readonly positions: NumberList;
  private readonly shapes = new NumberList();
  /** The position and length of its latest totals. The length is 0 if there are none. */
  private readonly totals = new NumberList(Float64Array);
  private readonly totalsBytes = new NumberList();
  private readonly activeAt = new NumberList();
  /** By type: pairs of a position and a length, for each entry of records. */
  private readonly recordEntries = new Map<RecordType, NumberList>();
  private recordBytes = 0;
  private readonly cursor = new Cursor(Buffer.alloc(0));
  private readonly definitions: SegmentWindow;
  private knownExtent: Extent | undefined;
  private lastShape = 0;
  private lastShapeTotals = 0;

  constructor(private readonly source: SegmentSource) {
    this.positions = positionList(source);
    this.strings = new StoredStrings(source);
    this.definitions = new SegmentWindow(source, READ_AHEAD_BYTES, READ_BEHIND_BYTES);
  }

  /** Every metric's number is below this. */
  get metricsEnd(): number {
    return Math.max(this.metrics.length / 3, 1);
  }

  /** Every series' number is below this. */
  get seriesEnd(): number {
    return Math.max(this.positions.length, 1);
  }

  /** Series are numbered without gaps, so each that is neither defined nor removed was lost. */
  get lostSeries(): number {
    let lost = 0;
    for (let number = 1; number < this.positions.length; number++) {
      if (this.positions.at(number) === 0 && this.totalsBytes.at(number) !== REMOVED) lost++;
    }
    return lost;
  }

  /** Ask only once all frames are applied. */
  get extent(): Extent {
    return (this.knownExtent ??= this.measure());
  }

  private measure(): Extent {
    const { strings } = this;
    let [records, totals, timerBytes] = [this.metricsEnd + strings.shapeCount, 0, 0];
    for (let number = 1; number < this.positions.length; number++) {
      if (!this.exists(number)) continue;
      records++;
      totals += this.totalsOf(this.shapes.at(number));
      timerBytes += this.totalsBytes.at(number) - INLINE;
    }
    return { records, keyBytes: this.keyBytes + strings.shapeBytes, totals, timerBytes, recordBytes: this.recordBytes };
  }

  /** Throws a `BadEntry`. An entry that refers to something undefined is passed over, and noted as lost. */
  apply(frame: Frame, window: SegmentWindow): void {
    const { cursor } = this;
    const at = window.cover(frame.payload, frame.end - frame.payload);
    this.clockSeconds = cursor.seek(at, at + frame.end - frame.payload, window.bytes).varint();
    // Each definition takes some bytes, which bounds the lists.
    const maxNumber = Math.min(window.sizeBytes, 2 ** 29);
    while (cursor.at < cursor.end) {
      const from = cursor.at;
      const entry = cursor.byte();
      const number = cursor.varint();
      if (number === 0 || number > maxNumber) throw new BadEntry('an entry has an impossible number');
      this.applyEntry(entry, number, window);
      if (entry <= Entry.Series) this.definitionBytes += cursor.at - from;
    }
  }

  metric(number: number): StoredMetric {
    const { strings, metrics, definitions } = this;
    const [name, shape, source] = [metrics.at(3 * number), metrics.at(3 * number + 1), metrics.at(3 * number + 2)];
    return {
      name: strings.text(name, definitions),
      shape: strings.shape(shape),
      source: strings.text(source, definitions),
    };
  }

  /** The series that exist, oldest first. */
  *series(): Generator<StoredSeries> {
    const { cursor, definitions } = this;
    const scattered = new SegmentWindow(this.source, 4096);
    const series = { labelText: AppendBuffer.ofSize(1024), totals: [0.5], bins: [] } as unknown as StoredSeries;
    for (let number = 1; number < this.positions.length; number++) {
      if (!this.exists(number)) continue;
      series.number = number;
      series.shape = this.strings.shape(this.shapes.at(number));
      series.activeAtSeconds = this.activeAt.at(number);
      const at = definitions.cover(this.positions.at(number), MAX_DEFINITION_BYTES);
      series.metric = cursor.seek(at, definitions.bytes.length, definitions.bytes).varint();
      // Its first shape, which a later entry may have replaced.
      cursor.varint();
      readLabels(cursor, this.strings, definitions, series);
      const bytes = this.totalsBytes.at(number);
      if (bytes === INLINE) setTotal(this.totals.at(number), series);
      else readTotals(cursor.seek(0, bytes, scattered.slice(this.totals.at(number), bytes)), series);
      yield series;
    }
  }

  get recordTypes(): RecordType[] {
    return [...this.recordEntries.keys()].sort((a, b) => a - b);
  }

  /** The bytes of each entry of records of that type, oldest first. Each is borrowed until the next is asked for. */
  *recordLists(type: RecordType): Generator<Buffer> {
    const entries = this.recordEntries.get(type);
    const window = new SegmentWindow(this.source, READ_BEHIND_BYTES);
    for (let i = 0; entries && i < entries.length; i += 2) yield window.slice(entries.at(i), entries.at(i + 1));
  }

  /** Visits each record of that type, oldest first, with those that later ones replace. */
  readRecords(type: RecordType, visit: (record: RecordReader) => void): void {
    for (const bytes of this.recordLists(type))
      for (const reader = new RecordReader(bytes); reader.next();) visit(reader);
  }

  private applyEntry(entry: number, number: number, window: SegmentWindow): void {
    const { cursor, strings } = this;
    switch (entry) {
      case Entry.String: {
        const length = cursor.varint();
        return strings.define(number, window.start + cursor.skip(length), length);
      }
      case Entry.Metric:
        return this.applyMetric(number);
      case Entry.Series:
        return this.applySeries(number, window.start + cursor.at);
      case Entry.Shape: {
        const shape = cursor.varint();
        if (!this.isDefined(number) || !strings.hasShape(shape)) return;
        if (this.totalsOf(shape) !== this.totalsOf(this.shapes.at(number)))
          throw new BadEntry('a shape does not fit its series');
        return this.shapes.set(number, shape);
      }
      case Entry.Totals:
        return this.applyTotals(number, window.start);
      case Entry.Removal:
        this.totalsBytes.set(number, REMOVED);
        return this.positions.set(number, 0);
      case Entry.Producer: {
        const [generation, sequence, silentSeconds] = [cursor.float64(), cursor.varint(), cursor.varint()];
        const state = { generation, sequence, seenAtMs: (this.clockSeconds - silentSeconds) * 1000 };
        return void (strings.has(number)
          ? this.producers.set(this.producerId(number), state)
          : this.orphanProducers.add(number));
      }
      case Entry.ProducerLeft:
        this.orphanProducers.delete(number);
        return void this.producers.delete(strings.text(number));
      case Entry.Records:
        return this.applyRecords(number, window);
      default:
        throw new BadEntry(`an entry has the unknown type ${entry}`);
    }
  }

  private applyRecords(type: RecordType, window: SegmentWindow): void {
    const { cursor, recordEntries } = this;
    const length = cursor.varint();
    const at = cursor.skip(length);
    checkRecords(type, window.bytes.subarray(at, at + length));
    if (!recordEntries.has(type)) recordEntries.set(type, positionList(this.source));
    for (const number of [window.start + at, length]) recordEntries.get(type)!.push(number);
    this.recordBytes += length;
  }

  private applyMetric(number: number): void {
    const { cursor, strings, metrics } = this;
    if (metrics.at(3 * number) !== 0) throw new BadEntry('a metric is defined twice');
    const [name, shape, source] = [cursor.varint(), cursor.varint(), cursor.varint()];
    const isWhole = strings.has(name) && strings.hasShape(shape) && (source === 0 || strings.has(source));
    [isWhole ? name : 0, shape, source].forEach((string, i) => metrics.set(3 * number + i, string));
    this.keyBytes += strings.lengthOf(name) + strings.lengthOf(source);
  }

  private applySeries(number: number, position: number): void {
    const { cursor, strings } = this;
    const hasMetric = this.metrics.at(3 * cursor.varint()) !== 0;
    const shape = cursor.varint();
    let isWhole = hasMetric && ((shape === this.lastShape && shape !== 0) || strings.hasShape(shape));
    cursor.varint();
    const labels = cursor.varint();
    if (labels > MAX_LABELS) throw new BadEntry('a series has too many labels');
    for (let left = 2 * labels; left > 0; left--) {
      const string = cursor.varint();
      isWhole &&= strings.has(string);
      this.keyBytes += strings.lengthOf(string) + 2;
    }
    this.positions.set(number, isWhole ? position : 0);
    this.shapes.set(number, shape);
    this.totalsBytes.set(number, 0);
  }

  private applyTotals(number: number, windowStart: number): void {
    const { cursor } = this;
    const silentSeconds = cursor.varint();
    const start = cursor.at;
    const count = cursor.varint();
    let value = 0;
    for (let i = 0; i < count; i++) value = cursor.number();
    if (count !== 1) cursor.bins();
    if (!this.isDefined(number)) return;
    if (count !== this.totalsOf(this.shapes.at(number)))
      throw new BadEntry('totals do not fit the shape of their series');
    this.totals.set(number, count === 1 ? value : windowStart + start);
    this.totalsBytes.set(number, count === 1 ? INLINE : cursor.at - start);
    this.activeAt.set(number, this.clockSeconds - silentSeconds);
  }

  /** Each batch names its producer, so the ids are remembered. */
  private producerId(number: number): string {
    return this.producerIds.get(number) ?? this.producerIds.set(number, this.strings.text(number)).get(number)!;
  }

  /** It also notes the number as one that should be defined. */
  private isDefined(number: number): boolean {
    if (number >= this.positions.length) this.positions.set(number, 0);
    return this.positions.at(number) !== 0;
  }

  private exists(number: number): boolean {
    return this.positions.at(number) !== 0 && this.totalsBytes.at(number) > 0;
  }

  private totalsOf(shape: number): number {
    if (shape !== this.lastShape) [this.lastShapeTotals, this.lastShape] = [totalsOf(this.strings.shape(shape)), shape];
    return this.lastShapeTotals;
  }
}
