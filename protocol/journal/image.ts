import { AppendBuffer } from '../append-buffer.js';
import { IntList } from '../int-list.js';
import { OVERFLOW_LABEL } from '../lines/names.js';
import { type Shape, totalsOf } from '../shape.js';
import { BadEntry, Cursor } from './cursor.js';
import { Entry, type StoredProducer } from './entries.js';
import type { Frame } from './frames.js';

export interface StoredMetric {
  readonly name: string;
  readonly shape: Shape;
  readonly source: string;
}

/** Borrowed until the next series is read. */
export interface StoredSeries {
  metric: number;
  shape: Shape;
  createdMs: number;
  /** On the journal's clock. */
  activeAtSeconds: number;
  isOverflow: boolean;
  readonly labelText: AppendBuffer;
  totals: number[];
  bins: number[];
}

const OVERFLOW = Buffer.from(OVERFLOW_LABEL);
const [COMMA, EQUALS, QUOTE] = Buffer.from(',="');
/** Stands where a removed series' totals were. */
const REMOVED = -1;
const KINDS = ['counter', 'gauge', 'summary', 'histogram'];

/**
 * What a segment amounts to. It keeps the segment's bytes and, for each thing that is defined, only where its
 * latest entries stand in them.
 */
export class Image {
  clockSeconds = 0;
  readonly producers = new Map<string, StoredProducer>();
  /** The numbers of the ids of producers that have entries, but whose id is lost. */
  readonly orphanProducers = new Set<number>();
  /** No less than the label text of all series takes. */
  labelBytes = 0;
  private readonly stringAt = new IntList();
  private readonly stringLength = new IntList();
  private readonly metricAt = new IntList();
  private readonly seriesAt = new IntList();
  private readonly seriesShape = new IntList();
  private readonly totalsAt = new IntList();
  private readonly activeAt = new IntList();
  private readonly shapes = new Map<number, Shape>();
  private readonly cursor: Cursor;

  constructor(private readonly bytes: Buffer) {
    this.cursor = new Cursor(bytes);
  }

  get strings(): number {
    return Math.max(this.stringAt.length - 1, 0);
  }

  /** Every metric's number is below this. */
  get metricsEnd(): number {
    return this.metricAt.length;
  }

  /** Series are numbered without gaps, so each that is neither defined nor removed was lost. */
  get lostSeries(): number {
    let lost = 0;
    for (let number = 1; number < this.seriesAt.length; number++) {
      if (this.seriesAt.at(number) === 0 && this.totalsAt.at(number) !== REMOVED) lost++;
    }
    return lost;
  }

  /** Throws a `BadEntry`. An entry that refers to something undefined is passed over, and noted as lost. */
  apply(frame: Frame): void {
    const { cursor } = this;
    this.clockSeconds = cursor.seek(frame.payload, frame.end).varint();
    while (cursor.at < cursor.end) {
      const entry = cursor.byte();
      const number = cursor.varint();
      // Each definition takes some bytes, which bounds the lists.
      if (number === 0 || number > this.bytes.length) throw new BadEntry('an entry has an impossible number');
      this.applyEntry(entry, number);
    }
  }

  metric(number: number): StoredMetric {
    const cursor = new Cursor(this.bytes).seek(this.metricAt.at(number));
    const [name, shape, source] = [cursor.varint(), cursor.varint(), cursor.varint()];
    return { name: this.text(name), shape: this.shape(shape), source: this.text(source) };
  }

  /** The series that exist, oldest first. Without `withLabels`, only their metric, shape and numbers are read. */
  *series(withLabels = true): Generator<StoredSeries> {
    const cursor = new Cursor(this.bytes);
    const labelText = AppendBuffer.ofSize(1024);
    const series = { labelText, totals: [], bins: [] } as unknown as StoredSeries;
    for (let number = 1; number < this.seriesAt.length; number++) {
      if (this.seriesAt.at(number) === 0 || this.totalsAt.at(number) === 0) continue;
      series.shape = this.shape(this.seriesShape.at(number));
      series.activeAtSeconds = this.activeAt.at(number);
      this.readDefinition(cursor.seek(this.seriesAt.at(number)), series, withLabels);
      this.readTotals(cursor.seek(this.totalsAt.at(number)), series);
      yield series;
    }
  }

  private applyEntry(entry: number, number: number): void {
    const { cursor } = this;
    const start = cursor.at;
    switch (entry) {
      case Entry.String:
        if (this.has(number)) throw new BadEntry('a string is defined twice');
        this.stringLength.set(number, cursor.varint());
        return this.stringAt.set(number, cursor.skip(this.stringLength.at(number)));
      case Entry.Metric: {
        if (this.metricAt.at(number) !== 0) throw new BadEntry('a metric is defined twice');
        const [name, shape, source] = [cursor.varint(), cursor.varint(), cursor.varint()];
        const isWhole = this.has(name) && this.hasShape(shape) && (source === 0 || this.has(source));
        return this.metricAt.set(number, isWhole ? start : 0);
      }
      case Entry.Series:
        return this.applySeries(number);
      case Entry.Shape: {
        const shape = cursor.varint();
        if (!this.hasSeries(number) || !this.hasShape(shape)) return;
        if (totalsOf(this.shape(shape)) !== this.totalsOf(number))
          throw new BadEntry('a shape does not fit its series');
        return this.seriesShape.set(number, shape);
      }
      case Entry.Totals:
        return this.applyTotals(number);
      case Entry.Removal:
        this.totalsAt.set(number, REMOVED);
        return this.seriesAt.set(number, 0);
      case Entry.Producer: {
        const [generation, sequence, silentSeconds] = [cursor.float64(), cursor.varint(), cursor.varint()];
        const state = { generation, sequence, seenAtMs: (this.clockSeconds - silentSeconds) * 1000 };
        return void (this.has(number)
          ? this.producers.set(this.text(number), state)
          : this.orphanProducers.add(number));
      }
      case Entry.ProducerLeft:
        this.orphanProducers.delete(number);
        return void this.producers.delete(this.text(number));
      default:
        throw new BadEntry(`an entry has the unknown type ${entry}`);
    }
  }

  private applySeries(number: number): void {
    const { cursor } = this;
    const start = cursor.at;
    const hasMetric = this.metricAt.at(cursor.varint()) !== 0;
    const shape = cursor.varint();
    let isWhole = hasMetric && this.hasShape(shape);
    cursor.varint();
    for (let strings = 2 * cursor.varint(); strings > 0; strings--) {
      const string = cursor.varint();
      isWhole &&= this.has(string);
      this.labelBytes += this.stringLength.at(string) + 2;
    }
    this.seriesAt.set(number, isWhole ? start : 0);
    this.seriesShape.set(number, shape);
    this.totalsAt.set(number, 0);
  }

  private applyTotals(number: number): void {
    const { cursor } = this;
    const silentSeconds = cursor.varint();
    const start = cursor.at;
    const count = cursor.varint();
    for (let i = 0; i < count; i++) cursor.number();
    for (let bins = count === 1 ? 0 : cursor.varint(), bin = 0; bins > 0; bins--) {
      if ((bin += cursor.varint()) > 800_000) throw new BadEntry('a bucket is out of range');
      cursor.number();
    }
    if (!this.hasSeries(number)) return;
    if (count !== this.totalsOf(number)) throw new BadEntry('totals do not fit the shape of their series');
    this.totalsAt.set(number, start);
    this.activeAt.set(number, this.clockSeconds - silentSeconds);
  }

  private readDefinition(cursor: Cursor, series: StoredSeries, withLabels: boolean): void {
    const { labelText } = series;
    series.metric = cursor.varint();
    cursor.varint();
    if (!withLabels) return;
    series.createdMs = cursor.varint();
    series.isOverflow = false;
    labelText.length = 0;
    for (let labels = cursor.varint(); labels > 0; labels--) {
      const from = labelText.length;
      this.appendString(labelText, cursor.varint());
      series.isOverflow ||=
        labelText.length - from === OVERFLOW.length && OVERFLOW.compare(labelText.bytes, from, labelText.length) === 0;
      labelText.byte(EQUALS);
      labelText.byte(QUOTE);
      this.appendString(labelText, cursor.varint());
      labelText.byte(QUOTE);
      if (labels > 1) labelText.byte(COMMA);
    }
  }

  private readTotals(cursor: Cursor, { totals, bins }: StoredSeries): void {
    const count = cursor.varint();
    if (totals.length !== count) totals.length = count;
    if (bins.length > 0) bins.length = 0;
    for (let i = 0; i < count; i++) totals[i] = cursor.number();
    for (let left = count === 1 ? 0 : cursor.varint(), bin = 0; left > 0; left--) {
      bins.push((bin += cursor.varint()), cursor.number());
    }
  }

  private appendString(out: AppendBuffer, number: number): void {
    const start = this.stringAt.at(number);
    out.append(this.bytes, start, start + this.stringLength.at(number));
  }

  private has(string: number): boolean {
    return this.stringAt.at(string) !== 0;
  }

  private hasShape(string: number): boolean {
    return this.has(string) && this.shape(string) !== undefined;
  }

  private hasSeries(number: number): boolean {
    if (number >= this.seriesAt.length) this.seriesAt.set(number, 0);
    return this.seriesAt.at(number) !== 0;
  }

  private totalsOf(series: number): number {
    return totalsOf(this.shape(this.seriesShape.at(series)));
  }

  private text(number: number): string {
    const start = this.stringAt.at(number);
    return this.bytes.toString('utf8', start, start + this.stringLength.at(number));
  }

  private shape(string: number): Shape {
    let shape = this.shapes.get(string);
    if (!shape) this.shapes.set(string, (shape = parseShape(this.text(string))));
    return shape;
  }
}

function parseShape(json: string): Shape {
  try {
    const shape = JSON.parse(json) as Shape;
    const lists = [shape.buckets ?? [], shape.quantiles ?? []];
    if (KINDS.includes(shape.kind) && typeof shape.help === 'string' && lists.every(Array.isArray)) return shape;
  } catch {
    // Reported below, like any other text that is no shape.
  }
  throw new BadEntry('a shape cannot be read');
}
