import { type Point, PointKind } from '../model/point.js';
import { type Attribute, decodeAttributes, tooManyAttributes } from './attributes.js';
import { readExponentialSide, readNumbers } from './buckets.js';
import type { ByteKey } from './byte-key.js';
import { MAX_ATTRIBUTES } from './limits.js';
import { ByteRange, fieldSet, type WireReader, WireType } from './wire-reader.js';

const enum MetricTag {
  Name = (1 << 3) | WireType.Delimited,
  Description = (2 << 3) | WireType.Delimited,
  Unit = (3 << 3) | WireType.Delimited,
  Gauge = (5 << 3) | WireType.Delimited,
  Sum = (7 << 3) | WireType.Delimited,
  Histogram = (9 << 3) | WireType.Delimited,
  Exponential = (10 << 3) | WireType.Delimited,
  Summary = (11 << 3) | WireType.Delimited,

  // Within each of the five above.
  Point = (1 << 3) | WireType.Delimited,
  Temporality = (2 << 3) | WireType.Varint,
  IsMonotonic = (3 << 3) | WireType.Varint,
}

/** The kinds of point give some numbers to different fields. */
const enum PointTag {
  Start = (2 << 3) | WireType.Fixed64,
  Time = (3 << 3) | WireType.Fixed64,
  AsDouble = (4 << 3) | WireType.Fixed64,
  AsInt = (6 << 3) | WireType.Fixed64,
  Count = (4 << 3) | WireType.Fixed64,
  Sum = (5 << 3) | WireType.Fixed64,
  PackedCounts = (6 << 3) | WireType.Delimited,
  OneCount = (6 << 3) | WireType.Fixed64,
  PackedBounds = (7 << 3) | WireType.Delimited,
  OneBound = (7 << 3) | WireType.Fixed64,
  Scale = (6 << 3) | WireType.Varint,
  ZeroCount = (7 << 3) | WireType.Fixed64,
  Positive = (8 << 3) | WireType.Delimited,
  Negative = (9 << 3) | WireType.Delimited,
}

/** Where one kind of point has its attributes and its flags, and which fields are read of it. */
interface PointLayout {
  readonly attributeTag: number;
  readonly flagsTag: number;
  readonly fields: number;
}

const layoutOf = (attributes: number, flags: number, ...others: number[]): PointLayout => ({
  attributeTag: (attributes << 3) | WireType.Delimited,
  flagsTag: (flags << 3) | WireType.Varint,
  fields: fieldSet(2, 3, 4, attributes, flags, ...others),
});
const NUMBER = layoutOf(7, 8, 6);
const LAYOUTS: Record<PointKind, PointLayout> = {
  [PointKind.Counter]: NUMBER,
  [PointKind.Level]: NUMBER,
  [PointKind.Gauge]: NUMBER,
  [PointKind.Histogram]: layoutOf(9, 10, 5, 6, 7),
  [PointKind.Exponential]: layoutOf(1, 10, 5, 6, 7, 8, 9),
  [PointKind.Summary]: layoutOf(7, 8, 5),
};

const METRIC_FIELDS = fieldSet(1, 2, 3, 5, 7, 9, 10, 11);
const DATA_FIELDS = fieldSet(1, 2, 3);
const [DELTA, CUMULATIVE] = [1, 2];
const NO_RECORDED_VALUE = 1;

/** Reads one metric after another, and the points of each. */
export class MetricReader {
  readonly name = new ByteRange();
  readonly description = new ByteRange();
  readonly unit = new ByteRange();
  kind = PointKind.Gauge;
  isDelta = false;
  /** False for a sum or a histogram that is neither a delta nor cumulative. */
  hasTemporality = true;
  /** Of the latest point: whether it says that it has no value, and whether it lacks one without saying so. */
  isMarkedAbsent = false;
  lacksValue = false;
  private layout = NUMBER;
  /** The points that have not been read yet. */
  private readonly rest = new ByteRange();
  /** From the first attribute of the latest point to the end of its last, with whatever stands between them. */
  private readonly attributeBytes = new ByteRange();
  private readonly positive = new ByteRange();
  private readonly negative = new ByteRange();

  constructor(private readonly wire: WireReader) {}

  read({ start, end }: ByteRange): void {
    const { wire, rest } = this;
    this.name.set(0, 0);
    this.description.set(0, 0);
    this.unit.set(0, 0);
    rest.set(0, 0);
    let dataTag = MetricTag.Gauge;
    for (wire.at = start; wire.at < end;) {
      const tag = wire.varint(end);
      if (tag === MetricTag.Name) wire.range(end, this.name);
      else if (tag === MetricTag.Description) wire.range(end, this.description);
      else if (tag === MetricTag.Unit) wire.range(end, this.unit);
      else if (kindOf(tag, false) === undefined) wire.skip(tag, end, METRIC_FIELDS);
      else {
        dataTag = tag;
        wire.range(end, rest);
      }
    }
    this.readTraits(dataTag);
  }

  /** Fills in the kind, the times and the values of the metric's next point. Returns false if there is none. */
  nextPoint(point: Point): boolean {
    const { wire, rest, attributeBytes } = this;
    const { attributeTag, flagsTag, fields } = this.layout;
    const { view } = wire;
    wire.at = rest.start;
    const end = wire.seek(MetricTag.Point, rest.end);
    if (end < 0) return false;
    wire.countItem();
    rest.start = end;
    this.clear(point);
    for (let attributes = 0; wire.at < end;) {
      const fieldStart = wire.at;
      const tag = wire.varint(end);
      if (tag === attributeTag) {
        if (attributes++ === 0) attributeBytes.start = fieldStart;
        if (attributes > MAX_ATTRIBUTES) throw tooManyAttributes();
        wire.at = attributeBytes.end = wire.open(end);
      } else if (tag === PointTag.Start) {
        point.startLow = view.getUint32(wire.fixed(end), true);
        point.startHigh = view.getUint32(wire.at - 4, true);
      } else if (tag === PointTag.Time) {
        point.timeLow = view.getUint32(wire.fixed(end), true);
        point.timeHigh = view.getUint32(wire.at - 4, true);
      } else if (tag === flagsTag) this.isMarkedAbsent = (wire.varint(end) & NO_RECORDED_VALUE) !== 0;
      else if (!this.readValue(tag, end, point)) wire.skip(tag, end, fields);
    }
    if (this.kind === PointKind.Exponential) {
      point.positiveOffset = readExponentialSide(wire, this.positive, point);
      point.positiveCount = point.countCount;
      point.negativeOffset = readExponentialSide(wire, this.negative, point);
    }
    return true;
  }

  /** Adds all that tells the latest point's series from the others of its resource. */
  addToKey(key: ByteKey): void {
    const { wire } = this;
    key.addWord(this.kind);
    key.addRange(wire, this.name);
    key.addRange(wire, this.unit);
    key.addRange(wire, this.attributeBytes);
  }

  /** Those of the latest point, sorted by key. */
  attributes(): Attribute[] {
    return decodeAttributes(this.wire, this.attributeBytes, this.layout.attributeTag);
  }

  /** These fields usually stand after the points. */
  private readTraits(dataTag: MetricTag): void {
    const { wire } = this;
    const { start, end } = this.rest;
    let temporality = 0;
    let isMonotonic = false;
    for (wire.at = start; wire.at < end;) {
      const tag = wire.varint(end);
      if (tag === MetricTag.Point) wire.at = wire.open(end);
      else if (tag === MetricTag.Temporality) temporality = wire.varint(end);
      else if (tag === MetricTag.IsMonotonic) isMonotonic = wire.varint(end) !== 0;
      else wire.skip(tag, end, DATA_FIELDS);
    }
    const needsTemporality = dataTag !== MetricTag.Gauge && dataTag !== MetricTag.Summary;
    this.kind = kindOf(dataTag, isMonotonic)!;
    this.layout = LAYOUTS[this.kind];
    this.isDelta = needsTemporality && temporality === DELTA;
    this.hasTemporality = !needsTemporality || temporality === DELTA || temporality === CUMULATIVE;
  }

  private clear(point: Point): void {
    point.kind = this.kind;
    point.isDelta = this.isDelta;
    point.startHigh = point.startLow = point.timeHigh = point.timeLow = 0;
    point.value = point.count = point.boundCount = point.countCount = point.scale = point.zeroCount = 0;
    this.isMarkedAbsent = false;
    this.lacksValue = this.layout === NUMBER;
    this.attributeBytes.set(0, 0);
    this.positive.set(0, 0);
    this.negative.set(0, 0);
  }

  /** Returns false if this kind of point has no such field. */
  private readValue(tag: number, end: number, point: Point): boolean {
    const { wire, kind } = this;
    if (this.layout === NUMBER) {
      if (tag !== PointTag.AsDouble && tag !== PointTag.AsInt) return false;
      point.value = tag === PointTag.AsDouble ? wire.double(end) : wire.fixedSigned(end);
      this.lacksValue = false;
    } else if (tag === PointTag.Count) point.count = wire.fixedUnsigned(end);
    else if (tag === PointTag.Sum) point.value = wire.double(end);
    else if (kind === PointKind.Histogram) {
      if (tag === PointTag.PackedCounts || tag === PointTag.OneCount) {
        point.countCount = readNumbers(wire, tag, end, 'counts', point.counts, point.countCount);
      } else if (tag === PointTag.PackedBounds || tag === PointTag.OneBound) {
        point.boundCount = readNumbers(wire, tag, end, 'bounds', point.bounds, point.boundCount);
      } else return false;
    } else if (kind !== PointKind.Exponential) return false;
    else if (tag === PointTag.Scale) point.scale = wire.sint32(end);
    else if (tag === PointTag.ZeroCount) point.zeroCount = wire.fixedUnsigned(end);
    else if (tag === PointTag.Positive) wire.range(end, this.positive);
    else if (tag === PointTag.Negative) wire.range(end, this.negative);
    else return false;
    return true;
  }
}

function kindOf(tag: number, isMonotonic: boolean): PointKind | undefined {
  if (tag === MetricTag.Sum) return isMonotonic ? PointKind.Counter : PointKind.Level;
  if (tag === MetricTag.Gauge) return PointKind.Gauge;
  if (tag === MetricTag.Histogram) return PointKind.Histogram;
  if (tag === MetricTag.Exponential) return PointKind.Exponential;
  return tag === MetricTag.Summary ? PointKind.Summary : undefined;
}
