// Remote write 1.0. Each enum is a message of Prometheus' prompb/remote.proto or prompb/types.proto.
import { type Exemplar, TRACE_ID_LABEL } from '../model/evidence.js';
import { KINDS } from '../model/kinds/index.js';
import type { PointName } from '../model/kinds/traits.js';
import { emptied, type Label, type NativeBuckets, type Row } from '../model/row.js';
import type { Shape } from '../model/shape.js';
import type { AppendBuffer } from '../wire/append-buffer.js';
import { writeNativeBuckets } from '../wire/native-spans.js';
import {
  beginField,
  doubleBitsField,
  doubleField,
  endField,
  labelField,
  sintField,
  uintField,
} from '../wire/protobuf-fields.js';
import { NAME_LABEL, TargetLabels } from './target-labels.js';

const enum WriteRequest {
  TimeSeries = 1,
}
const enum TimeSeries {
  Label = 1,
  SampleField = 2,
  Exemplar = 3,
  RemoteHistogramField = 4,
}
const enum RemoteSampleField {
  Value = 1,
  Timestamp = 2,
}
const enum RemoteExemplarField {
  Label = 1,
  Value = 2,
  Timestamp = 3,
}
const enum Histogram {
  Count = 1,
  Sum = 3,
  Schema = 4,
  ZeroThreshold = 5,
  ZeroCount = 6,
  NegativeSpan = 8,
  NegativeDelta = 9,
  PositiveSpan = 11,
  PositiveDelta = 12,
  Timestamp = 15,
}

/** The NaN 0x7ff0000000000002, lowest byte first. */
const STALE_NAN = Uint8Array.of(2, 0, 0, 0, 0, 0, 0xf0, 0x7f);

/** The times of a row's samples, in rising order. A sample that has no time is not sent. */
export interface SampleTimes {
  /** The 0 that goes before the first value. Quantiles have none. */
  readonly zeroMs?: number;
  readonly valueMs?: number;
  readonly staleMs?: number;
}

/** Whatever is appended to an empty buffer makes a complete `WriteRequest`, before compression. */
export class SeriesEncoder {
  private readonly target: TargetLabels;
  private readonly pointNames = new WeakMap<Shape, readonly PointName[]>();

  constructor(
    labels: Record<string, string>,
    private readonly sendsNativeHistograms: boolean,
  ) {
    this.target = new TargetLabels(labels);
  }

  /** Appends a row's samples, and returns how many it wrote. */
  append(out: AppendBuffer, row: Row, { zeroMs, valueMs, staleMs }: SampleTimes): number {
    if (zeroMs === undefined && valueMs === undefined) return 0;
    const labels = this.target.addTo(row.labels);
    const kind = KINDS[row.shape.kind];
    const afterZero = Number(valueMs !== undefined) + Number(staleMs !== undefined);
    let samples = 0;

    let names = this.pointNames.get(row.shape);
    if (!names) this.pointNames.set(row.shape, (names = kind.pointNames(row.shape)));
    const values = kind.pointValues(row);
    for (let i = 0; i < names.length; i++) {
      const { suffix, label } = names[i];
      const hasZero = zeroMs !== undefined && label?.[0] !== 'quantile';
      if (!hasZero && afterZero === 0) continue;
      const series = beginSeries(out, labels, row.name + suffix, label);
      if (hasZero) writeSample(out, 0, zeroMs);
      if (valueMs !== undefined) writeSample(out, values[i], valueMs);
      if (staleMs !== undefined) writeSample(out, STALE_NAN, staleMs);
      if (row.exemplar) writeExemplar(out, row.exemplar);
      endField(out, series);
      samples += Number(hasZero) + afterZero;
    }

    const native = row.observed?.native;
    if (!native || !this.sendsNativeHistograms) return samples;
    const series = beginSeries(out, labels, row.name);
    if (zeroMs !== undefined) writeHistogram(out, emptied(native), 0, zeroMs);
    if (valueMs !== undefined) writeHistogram(out, native, row.value, valueMs);
    if (staleMs !== undefined) writeHistogram(out, emptied(native), STALE_NAN, staleMs);
    endField(out, series);
    return samples + Number(zeroMs !== undefined) + afterZero;
  }
}

/** `extra` is put in its sorted place among `labels`. */
function beginSeries(out: AppendBuffer, labels: readonly Label[], metric: string, extra?: Label): number {
  const series = beginField(out, WriteRequest.TimeSeries);
  for (const [name, value] of labels) {
    if (extra && extra[0] < name) {
      labelField(out, TimeSeries.Label, extra[0], extra[1]);
      extra = undefined;
    }
    labelField(out, TimeSeries.Label, name, name === NAME_LABEL ? metric : value);
  }
  if (extra) labelField(out, TimeSeries.Label, extra[0], extra[1]);
  return series;
}

function writeSample(out: AppendBuffer, value: number | Uint8Array, timeMs: number): void {
  const sample = beginField(out, TimeSeries.SampleField);
  writeValue(out, RemoteSampleField.Value, value);
  uintField(out, RemoteSampleField.Timestamp, timeMs);
  endField(out, sample);
}

function writeExemplar(out: AppendBuffer, { traceId, value, timeMs }: Exemplar): void {
  const exemplar = beginField(out, TimeSeries.Exemplar);
  labelField(out, RemoteExemplarField.Label, TRACE_ID_LABEL, traceId);
  doubleField(out, RemoteExemplarField.Value, value);
  uintField(out, RemoteExemplarField.Timestamp, timeMs);
  endField(out, exemplar);
}

function writeHistogram(out: AppendBuffer, native: NativeBuckets, sum: number | Uint8Array, timeMs: number): void {
  const histogram = beginField(out, TimeSeries.RemoteHistogramField);
  uintField(out, Histogram.Count, native.count);
  writeValue(out, Histogram.Sum, sum);
  sintField(out, Histogram.Schema, native.schema);
  doubleField(out, Histogram.ZeroThreshold, native.zeroThreshold);
  uintField(out, Histogram.ZeroCount, native.zeroCount);
  writeNativeBuckets(out, Histogram.NegativeSpan, Histogram.NegativeDelta, native.negative);
  writeNativeBuckets(out, Histogram.PositiveSpan, Histogram.PositiveDelta, native.positive);
  uintField(out, Histogram.Timestamp, timeMs);
  endField(out, histogram);
}

function writeValue(out: AppendBuffer, field: number, value: number | Uint8Array): void {
  if (typeof value === 'number') doubleField(out, field, value);
  else doubleBitsField(out, field, value);
}
