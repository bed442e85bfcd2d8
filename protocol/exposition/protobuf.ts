// The delimited protobuf scrape format. Each enum is a message of io/prometheus/client/metrics.proto.
import { AppendBuffer } from '../wire/append-buffer.js';
import type { Kind } from '../model/shape.js';
import { writeNativeBuckets, writeSpan } from '../wire/native-spans.js';
import {
  beginField,
  doubleField,
  endField,
  labelField,
  sintField,
  textField,
  uintField,
} from '../wire/protobuf-fields.js';
import type { NativeBuckets, Observed, Row } from '../model/row.js';

const enum FamilyField {
  Name = 1,
  Help = 2,
  Type = 3,
  MetricField = 4,
}
const enum Metric {
  Label = 1,
  Gauge = 2,
  CounterField = 3,
  SummaryField = 4,
  HistogramField = 7,
}
/** A gauge has the first of these too. */
const enum Counter {
  Value = 1,
  Created = 3,
}
const enum Summary {
  Count = 1,
  Sum = 2,
  QuantileField = 3,
  Created = 4,
}
const enum Quantile {
  Quantile = 1,
  Value = 2,
}
const enum Histogram {
  Count = 1,
  Sum = 2,
  BucketField = 3,
  Schema = 5,
  ZeroThreshold = 6,
  ZeroCount = 7,
  NegativeSpan = 9,
  NegativeDelta = 10,
  PositiveSpan = 12,
  PositiveDelta = 13,
  Created = 15,
}
const enum Bucket {
  CumulativeCount = 1,
  UpperBound = 2,
}
const enum TimestampField {
  Seconds = 1,
  Nanos = 2,
}

const TYPES: Record<Kind, number> = { counter: 0, gauge: 1, summary: 2, histogram: 4 };
const VALUE_FIELDS: Record<Kind, Metric> = {
  counter: Metric.CounterField,
  gauge: Metric.Gauge,
  summary: Metric.SummaryField,
  histogram: Metric.HistogramField,
};

/** Appends a family to `out` each time a metric is complete. The rows of one metric must come one after another. */
export class ProtobufWriter {
  private name = '';
  private help = '';
  /**
   * Prometheus 2 reads a whole family as native or as classic, going by its first series. So a metric that has
   * both kinds of histogram is written as two families of the same name.
   */
  private readonly plain = AppendBuffer.ofSize(4096);
  private readonly native = AppendBuffer.ofSize(4096);

  constructor(private readonly out: AppendBuffer) {}

  add(row: Row): void {
    if (row.name !== this.name) {
      this.finish();
      this.name = row.name;
      this.help = row.shape.help;
    }
    const family = row.observed?.native ? this.native : this.plain;
    if (family.length === 0) {
      textField(family, FamilyField.Name, this.name);
      textField(family, FamilyField.Help, this.help);
      uintField(family, FamilyField.Type, TYPES[row.shape.kind]);
    }
    writeMetric(family, row);
  }

  finish(): void {
    for (const family of [this.plain, this.native]) {
      if (family.length === 0) continue;
      this.out.varint(family.length);
      this.out.append(family.bytes, 0, family.length);
      family.length = 0;
    }
  }
}

function writeMetric(out: AppendBuffer, row: Row): void {
  const { kind } = row.shape;
  const metric = beginField(out, FamilyField.MetricField);
  for (const [name, value] of row.labels) labelField(out, Metric.Label, name, value);
  const value = beginField(out, VALUE_FIELDS[kind]);
  if (!row.observed) {
    doubleField(out, Counter.Value, row.value);
    if (kind === 'counter') writeCreated(out, Counter.Created, row.createdMs);
  } else if (kind === 'summary') writeSummary(out, row, row.observed);
  else writeHistogram(out, row, row.observed);
  endField(out, value);
  endField(out, metric);
}

function writeSummary(out: AppendBuffer, row: Row, observed: Observed): void {
  uintField(out, Summary.Count, observed.count);
  doubleField(out, Summary.Sum, row.value);
  row.shape.quantiles?.forEach((rank, i) => {
    const quantile = beginField(out, Summary.QuantileField);
    doubleField(out, Quantile.Quantile, rank);
    doubleField(out, Quantile.Value, observed.quantiles[i]);
    endField(out, quantile);
  });
  writeCreated(out, Summary.Created, row.createdMs);
}

function writeHistogram(out: AppendBuffer, row: Row, observed: Observed): void {
  // Prometheus refuses a native histogram whose count is not the sum of its buckets.
  const { count } = observed.native ?? observed;
  uintField(out, Histogram.Count, count);
  doubleField(out, Histogram.Sum, row.value);
  row.shape.buckets?.forEach((bound, i) => {
    const bucket = beginField(out, Histogram.BucketField);
    uintField(out, Bucket.CumulativeCount, Math.min(observed.buckets[i], count));
    doubleField(out, Bucket.UpperBound, bound);
    endField(out, bucket);
  });
  if (observed.native) writeNative(out, observed.native);
  writeCreated(out, Histogram.Created, row.createdMs);
}

function writeNative(out: AppendBuffer, native: NativeBuckets): void {
  sintField(out, Histogram.Schema, native.schema);
  doubleField(out, Histogram.ZeroThreshold, native.zeroThreshold);
  uintField(out, Histogram.ZeroCount, native.zeroCount);
  writeNativeBuckets(out, Histogram.NegativeSpan, Histogram.NegativeDelta, native.negative);
  writeNativeBuckets(out, Histogram.PositiveSpan, Histogram.PositiveDelta, native.positive);
  // Only an empty span tells such a histogram from a classic one.
  if (native.count === 0 && native.zeroThreshold === 0) writeSpan(out, Histogram.PositiveSpan, 0, 0);
}

function writeCreated(out: AppendBuffer, field: number, createdMs: number): void {
  if (createdMs <= 0) return;
  const timestamp = beginField(out, field);
  uintField(out, TimestampField.Seconds, Math.floor(createdMs / 1000));
  uintField(out, TimestampField.Nanos, Math.floor(createdMs % 1000) * 1e6);
  endField(out, timestamp);
}
