// The delimited protobuf scrape format. Each enum is a message of io/prometheus/client/metrics.proto.
import { type Exemplar, TRACE_ID_LABEL } from '../model/evidence.js';
import { KINDS } from '../model/kinds/index.js';
import type { PrometheusType } from '../model/kinds/traits.js';
import type { NativeBuckets, Observed, Row } from '../model/row.js';
import { AppendBuffer } from '../wire/append-buffer.js';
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

const enum FamilyField {
  Name = 1,
  Help = 2,
  Type = 3,
  Metric = 4,
}
const enum MetricField {
  Label = 1,
  Gauge = 2,
  Counter = 3,
  Summary = 4,
  Histogram = 7,
}
/** A gauge's message has the same field `Value`. */
const enum CounterField {
  Value = 1,
  Exemplar = 2,
  Created = 3,
}
const enum ExemplarField {
  Label = 1,
  Value = 2,
  Timestamp = 3,
}
const enum SummaryField {
  Count = 1,
  Sum = 2,
  Quantile = 3,
  Created = 4,
}
const enum QuantileField {
  Quantile = 1,
  Value = 2,
}
const enum HistogramField {
  Count = 1,
  Sum = 2,
  Bucket = 3,
  Schema = 5,
  ZeroThreshold = 6,
  ZeroCount = 7,
  NegativeSpan = 9,
  NegativeDelta = 10,
  PositiveSpan = 12,
  PositiveDelta = 13,
  Created = 15,
}
const enum BucketField {
  CumulativeCount = 1,
  UpperBound = 2,
}
const enum TimestampField {
  Seconds = 1,
  Nanos = 2,
}

/** For each type: its number in `MetricType`, the field that holds its value, and how that field is filled. */
const TYPES: Record<PrometheusType, { code: number; field: MetricField; write(out: AppendBuffer, row: Row): void }> = {
  counter: { code: 0, field: MetricField.Counter, write: writeCounter },
  gauge: { code: 1, field: MetricField.Gauge, write: (out, row) => doubleField(out, CounterField.Value, row.value) },
  summary: { code: 2, field: MetricField.Summary, write: (out, row) => writeSummary(out, row, row.observed!) },
  histogram: { code: 4, field: MetricField.Histogram, write: (out, row) => writeHistogram(out, row, row.observed!) },
};

/** A family is held until its length is known. So a larger metric goes out as several of one name, which Prometheus takes. */
const MAX_FAMILY_BYTES = 1024 * 1024;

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
      uintField(family, FamilyField.Type, TYPES[KINDS[row.shape.kind].shownAs].code);
    }
    writeMetric(family, row);
    if (family.length > MAX_FAMILY_BYTES) this.finish();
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
  const type = TYPES[KINDS[row.shape.kind].shownAs];
  const metric = beginField(out, FamilyField.Metric);
  for (const [name, value] of row.labels) labelField(out, MetricField.Label, name, value);
  const value = beginField(out, type.field);
  type.write(out, row);
  endField(out, value);
  endField(out, metric);
}

function writeCounter(out: AppendBuffer, row: Row): void {
  doubleField(out, CounterField.Value, row.value);
  if (row.exemplar) writeExemplar(out, row.exemplar);
  writeTime(out, CounterField.Created, row.createdMs);
}

function writeExemplar(out: AppendBuffer, { traceId, value, timeMs }: Exemplar): void {
  const exemplar = beginField(out, CounterField.Exemplar);
  labelField(out, ExemplarField.Label, TRACE_ID_LABEL, traceId);
  doubleField(out, ExemplarField.Value, value);
  writeTime(out, ExemplarField.Timestamp, timeMs);
  endField(out, exemplar);
}

function writeSummary(out: AppendBuffer, row: Row, observed: Observed): void {
  uintField(out, SummaryField.Count, observed.count);
  doubleField(out, SummaryField.Sum, row.value);
  row.shape.quantiles?.forEach((rank, i) => {
    const quantile = beginField(out, SummaryField.Quantile);
    doubleField(out, QuantileField.Quantile, rank);
    doubleField(out, QuantileField.Value, observed.quantiles[i]);
    endField(out, quantile);
  });
  writeTime(out, SummaryField.Created, row.createdMs);
}

function writeHistogram(out: AppendBuffer, row: Row, observed: Observed): void {
  // Prometheus refuses a native histogram whose count is not the sum of its buckets.
  const { count } = observed.native ?? observed;
  uintField(out, HistogramField.Count, count);
  doubleField(out, HistogramField.Sum, row.value);
  row.shape.buckets?.forEach((bound, i) => {
    const bucket = beginField(out, HistogramField.Bucket);
    uintField(out, BucketField.CumulativeCount, Math.min(observed.buckets[i], count));
    doubleField(out, BucketField.UpperBound, bound);
    endField(out, bucket);
  });
  if (observed.native) writeNative(out, observed.native);
  writeTime(out, HistogramField.Created, row.createdMs);
}

function writeNative(out: AppendBuffer, native: NativeBuckets): void {
  sintField(out, HistogramField.Schema, native.schema);
  doubleField(out, HistogramField.ZeroThreshold, native.zeroThreshold);
  uintField(out, HistogramField.ZeroCount, native.zeroCount);
  writeNativeBuckets(out, HistogramField.NegativeSpan, HistogramField.NegativeDelta, native.negative);
  writeNativeBuckets(out, HistogramField.PositiveSpan, HistogramField.PositiveDelta, native.positive);
  // Without an empty span, Prometheus would take this empty native histogram for a classic one.
  if (native.count === 0 && native.zeroThreshold === 0) writeSpan(out, HistogramField.PositiveSpan, 0, 0);
}

function writeTime(out: AppendBuffer, field: number, unixMs: number): void {
  if (unixMs <= 0) return;
  const timestamp = beginField(out, field);
  uintField(out, TimestampField.Seconds, Math.floor(unixMs / 1000));
  uintField(out, TimestampField.Nanos, Math.floor(unixMs % 1000) * 1e6);
  endField(out, timestamp);
}
