// The lists of numbers in a histogram's point. Protobuf allows them packed into one field, or each in its own.
import { MAX_POINT_BUCKETS, type Point } from '../model/point.js';
import { type BadMessage, tooMany } from './limits.js';
import { type ByteRange, fieldSet, type WireReader, WireType } from './wire-reader.js';

const enum SideTag {
  Offset = (1 << 3) | WireType.Varint,
  PackedCounts = (2 << 3) | WireType.Delimited,
  OneCount = (2 << 3) | WireType.Varint,
}

const SIDE_FIELDS = fieldSet(1, 2);

/** Reads a field of numbers of eight bytes into `list`, which has `length` of them so far. Returns its new length. */
export function readNumbers(
  wire: WireReader,
  tag: number,
  end: number,
  what: 'counts' | 'bounds',
  list: Float64Array,
  length: number,
): number {
  const fieldEnd = (tag & 7) === WireType.Delimited ? wire.open(end) : wire.at + 8;
  if (length + (fieldEnd - wire.at) / 8 > MAX_POINT_BUCKETS) throw tooManyBuckets();
  const limit = Math.min(fieldEnd, end);
  if (what === 'bounds') while (wire.at < fieldEnd) list[length++] = wire.double(limit);
  else while (wire.at < fieldEnd) list[length++] = wire.fixedUnsigned(limit);
  return length;
}

/** Appends the counts of an exponential histogram's positive or negative buckets, and returns their offset. */
export function readExponentialSide(wire: WireReader, { start, end }: ByteRange, point: Point): number {
  let offset = 0;
  const add = (limit: number): void => {
    if (point.countCount === MAX_POINT_BUCKETS) throw tooManyBuckets();
    point.counts[point.countCount++] = wire.varint(limit);
  };
  for (wire.at = start; wire.at < end;) {
    const tag = wire.varint(end);
    if (tag === SideTag.Offset) offset = wire.sint32(end);
    else if (tag === SideTag.OneCount) add(end);
    else if (tag !== SideTag.PackedCounts) wire.skip(tag, end, SIDE_FIELDS);
    else for (const fieldEnd = wire.open(end); wire.at < fieldEnd;) add(fieldEnd);
  }
  return offset;
}

function tooManyBuckets(): BadMessage {
  return tooMany(MAX_POINT_BUCKETS, 'buckets in a point');
}
