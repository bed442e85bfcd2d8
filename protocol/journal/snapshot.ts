import { totalsOf } from '../model/kinds/index.js';
import type { Shape } from '../model/shape.js';
import { AppendBuffer } from '../wire/append-buffer.js';
import { IntList } from '../wire/int-list.js';
import { BadEntry, Cursor } from './cursor.js';
import { Entry, type StoredProducer } from './entries.js';
import type { Frame } from './frames.js';
import { readLabels, readTotals, type StoredSeries } from './stored-series.js';
import { StoredStrings } from './stored-strings.js';

export interface StoredMetric {
  readonly name: string;
  readonly shape: Shape;
  readonly source: string;
}

/** Stands where a removed series' totals were. */
const REMOVED = -1;

/**
 * What a segment amounts to. It keeps the segment's bytes and, for each thing that is defined, only where its
 * latest entries stand in them.
 */
export class Snapshot {
  clockSeconds = 0;
  readonly producers = new Map<string, StoredProducer>();
  /** The numbers of the ids of producers that have entries, but whose id is lost. */
  readonly orphanProducers = new Set<number>();
  /** An upper bound on the bytes that the label text of all series takes. */
  labelBytes = 0;
  readonly strings: StoredStrings;
  private readonly metricAt = new IntList();
  private readonly seriesAt = new IntList();
  private readonly seriesShape = new IntList();
  private readonly totalsAt = new IntList();
  private readonly activeAt = new IntList();
  private readonly cursor: Cursor;

  constructor(private readonly bytes: Buffer) {
    this.cursor = new Cursor(bytes);
    this.strings = new StoredStrings(bytes);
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
      // Each definition takes some bytes, so a larger number is wrong, and would make the lists grow without bound.
      if (number === 0 || number > this.bytes.length) throw new BadEntry('an entry has an impossible number');
      this.applyEntry(entry, number);
    }
  }

  metric(number: number): StoredMetric {
    const cursor = new Cursor(this.bytes).seek(this.metricAt.at(number));
    const [name, shape, source] = [cursor.varint(), cursor.varint(), cursor.varint()];
    return { name: this.strings.text(name), shape: this.strings.shape(shape), source: this.strings.text(source) };
  }

  /** The series that exist, oldest first. Without `withLabels`, only their metric, shape and numbers are read. */
  *series(withLabels = true): Generator<StoredSeries> {
    const cursor = new Cursor(this.bytes);
    const labelText = AppendBuffer.ofSize(1024);
    const series = { labelText, totals: [], bins: [] } as unknown as StoredSeries;
    for (let number = 1; number < this.seriesAt.length; number++) {
      if (this.seriesAt.at(number) === 0 || this.totalsAt.at(number) === 0) continue;
      series.shape = this.strings.shape(this.seriesShape.at(number));
      series.activeAtSeconds = this.activeAt.at(number);
      series.metric = cursor.seek(this.seriesAt.at(number)).varint();
      // Skip the shape in the definition, which a later entry may have replaced.
      cursor.varint();
      if (withLabels) readLabels(cursor, this.strings, series);
      readTotals(cursor.seek(this.totalsAt.at(number)), series);
      yield series;
    }
  }

  private applyEntry(entry: number, number: number): void {
    const { cursor, strings } = this;
    const start = cursor.at;
    switch (entry) {
      case Entry.String: {
        const length = cursor.varint();
        return strings.define(number, cursor.skip(length), length);
      }
      case Entry.Metric: {
        if (this.metricAt.at(number) !== 0) throw new BadEntry('a metric is defined twice');
        const [name, shape, source] = [cursor.varint(), cursor.varint(), cursor.varint()];
        const isWhole = strings.has(name) && strings.hasShape(shape) && (source === 0 || strings.has(source));
        return this.metricAt.set(number, isWhole ? start : 0);
      }
      case Entry.Series:
        return this.applySeries(number);
      case Entry.Shape: {
        const shape = cursor.varint();
        if (!this.hasSeries(number) || !strings.hasShape(shape)) return;
        if (totalsOf(strings.shape(shape)) !== this.totalsOf(number))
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
        return void (strings.has(number)
          ? this.producers.set(strings.text(number), state)
          : this.orphanProducers.add(number));
      }
      case Entry.ProducerLeft:
        this.orphanProducers.delete(number);
        return void this.producers.delete(strings.text(number));
      default:
        throw new BadEntry(`an entry has the unknown type ${entry}`);
    }
  }

  private applySeries(number: number): void {
    const { cursor, strings } = this;
    const start = cursor.at;
    const hasMetric = this.metricAt.at(cursor.varint()) !== 0;
    const shape = cursor.varint();
    let isWhole = hasMetric && strings.hasShape(shape);
    cursor.varint();
    for (let left = 2 * cursor.varint(); left > 0; left--) {
      const string = cursor.varint();
      isWhole &&= strings.has(string);
      this.labelBytes += strings.lengthOf(string) + 2;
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

  private hasSeries(number: number): boolean {
    if (number >= this.seriesAt.length) this.seriesAt.set(number, 0);
    return this.seriesAt.at(number) !== 0;
  }

  private totalsOf(series: number): number {
    return totalsOf(this.strings.shape(this.seriesShape.at(series)));
  }
}
