// Spells a line's labels as protocol/model/label-text.ts does, which is how the shared memory knows a series.
import { Area, Finding, LabelTrait, ScanLimit, SpelledLabel } from '../layout';
import { Ascii, byteAt, bitsOf, copyOver, findBefore, matchesEither, sumOfLanes } from './bytes';
import { maskFor } from './hash';
import { labelAt, labels, LineLabel, NO_ERROR } from './labels';
import { CutLine } from './line';
import { kindBitOf, metricBytesOf } from './route';
import { TableEntry } from './table';

/** As `MAX_LABELS`. */
const MAX_SERIES_LABELS: u32 = 64;
/** `=`, two quotes and a comma. */
const PUNCTUATION_BYTES: u32 = 4;
const MAX_TEXT_BYTES: u32 = 2 * ScanLimit.KeyBytes + PUNCTUATION_BYTES * MAX_SERIES_LABELS + 64;
/** The most that `writeKeys` writes, when every byte is escaped. */
export const MAX_WRITTEN_BYTES: u32 = 2 * MAX_TEXT_BYTES + 4 * SpelledLabel.Words * MAX_SERIES_LABELS;
/** `meterd_overflow="true",` */
const OVERFLOW_TEXT = memory.data<u8>([
  109, 101, 116, 101, 114, 100, 95, 111, 118, 101, 114, 102, 108, 111, 119, 61, 34, 116, 114, 117, 101, 34, 44,
]);
const OVERFLOW_BYTES: u32 = 23;
/** For each label: the first four bytes of its name as a number that sorts as they do, and below that its address. */
const SORTED = memory.data(8 * MAX_SERIES_LABELS, 8);

/** Writes the line's labels and keys at `at`, and returns their end. Returns 0 if the parser would refuse the labels. */
export function writeKeys(line: CutLine, route: TableEntry, at: usize): usize {
  const count = sortLabels(line, route);
  if (count < 0) return 0;
  let spelled = (line.labelsAt = at);
  at += 4 * SpelledLabel.Words * count;
  line.labelsEnd = line.keyAt = at;
  for (let i = 0; i < count; i++, spelled += 4 * SpelledLabel.Words) {
    const label = load<LineLabel>(SORTED + 8 * i);
    const valueAt = writeName(at, label.name);
    at = writeValue(valueAt, label.valueAt, label.valueLength);
    store<u32>(spelled + 4 * SpelledLabel.NameAt, label.name.bytes);
    store<u32>(spelled + 4 * SpelledLabel.NameLength, label.name.length);
    store<u32>(spelled + 4 * SpelledLabel.ValueSum, sumValue(label, valueAt, at));
    at = closeValue(at);
  }
  if (count > 0) at--;
  line.keyLength = <u32>(at - line.keyAt);
  line.keySum = sumKey(line.keyAt, at);
  at = (at + 3) & ~3;
  return kindBitOf(route) & LabelTrait.OfMeters ? writeIdentity(line, count, at) : at;
}

/** As `identityText` in workers/store/overflow.ts. */
function writeIdentity(line: CutLine, count: i32, start: usize): usize {
  let at = start;
  let hasOverflow = false;
  for (let i = 0; i < count; i++) {
    const label = load<LineLabel>(SORTED + 8 * i);
    if (!(label.name.extra & LabelTrait.IsIdentity)) continue;
    if (!hasOverflow && label.name.extra & LabelTrait.FollowsOverflow) {
      at = copyOver(at, OVERFLOW_TEXT, OVERFLOW_BYTES);
      hasOverflow = true;
    }
    at = closeValue(writeValue(writeName(at, label.name), label.valueAt, label.valueLength));
  }
  if (!hasOverflow) at = copyOver(at, OVERFLOW_TEXT, OVERFLOW_BYTES);
  line.identityAt = start;
  line.identityLength = <u32>(--at - start);
  line.identitySum = sumKey(start, at);
  return (at + 3) & ~3;
}

/** Fills `SORTED`, and returns how many labels there are, or -1. */
function sortLabels(line: CutLine, route: TableEntry): i32 {
  const kindBit = kindBitOf(route);
  let count: u32 = 0;
  let bytes = metricBytesOf(route);
  for (let i: u32 = 0; i < labels.count; i++) {
    const label = labelAt(i);
    const traits = label.name.extra;
    if (label.valueLength == 0 || traits & LabelTrait.IsDropped) continue;
    if (traits & kindBit || count == MAX_SERIES_LABELS) return -1;
    if (traits & LabelTrait.IsError && label.valueLength == 4 && load<i32>(label.valueAt) == NO_ERROR) {
      line.flags |= Finding.Success;
    }
    bytes += label.name.length + label.valueLength;
    insertSorted(label, count++);
  }
  return bytes > <u32>ScanLimit.KeyBytes ? -1 : count;
}

function writeName(at: usize, name: TableEntry): usize {
  at = copyOver(at, name.bytes, name.length);
  store<u16>(at, Ascii.Equals | (Ascii.Quote << 8));
  return at + 2;
}

function closeValue(at: usize): usize {
  store<u16>(at, Ascii.Quote | (Ascii.Comma << 8));
  return at + 2;
}

/** A short value with no escapes is read from the line, since to read what has just been written makes the processor wait. */
function sumValue(label: LineLabel, start: usize, end: usize): u32 {
  const length = label.valueLength;
  if (length > 32 || length != <u32>(end - start)) return sumKey(start, end);
  const mask = maskFor(length);
  const low = i32x4.dot_i16x8_s(v128.and(v128.load(label.valueAt), v128.load(mask)), v128.load(Area.KeySeeds));
  const high = v128.and(v128.load(label.valueAt, 16), v128.load(mask, 16));
  return sumOfLanes(i32x4.add(low, i32x4.dot_i16x8_s(high, v128.load(Area.KeySeeds + 16))));
}

/** Puts zeros after the text, and returns its sum as workers/store/key.ts defines it. */
function sumKey(start: usize, end: usize): u32 {
  v128.store(end, i32x4.splat(0));
  let sums = i32x4.splat(0);
  for (let done: usize = 0; done < end - start; done += 16) {
    sums = i32x4.add(sums, i32x4.dot_i16x8_s(v128.load(start + done), v128.load(done, Area.KeySeeds)));
  }
  return sumOfLanes(sums);
}

function insertSorted(label: LineLabel, count: u32): void {
  const name = label.name;
  const prefix = bswap(load<u32>(name.bytes) & load<u32>(maskFor(min(name.length, 4))));
  let at = SORTED + 8 * count;
  for (; at > SORTED; at -= 8) {
    const before = load<u32>(at - 4);
    if (before < prefix || (before == prefix && !comesAfter(load<LineLabel>(at - 8).name, name))) break;
    store<u64>(at, load<u64>(at - 8));
  }
  store<u64>(at, ((<u64>prefix) << 32) | changetype<u32>(label));
}

/** Compares two names that differ. */
function comesAfter(some: TableEntry, other: TableEntry): bool {
  const shorter = min(some.length, other.length);
  for (let done: u32 = 0; done < shorter; done += 16) {
    const differences = i8x16.bitmask(i8x16.ne(v128.load(some.bytes + done), v128.load(other.bytes + done)));
    const at = done + ctz(differences);
    if (differences != 0 && at < shorter) return byteAt(some.bytes + at) > byteAt(other.bytes + at);
  }
  return some.length > other.length;
}

/** No value here has a line break, which would need an escape too. */
function writeValue(to: usize, from: usize, length: u32): usize {
  const low = matchesEither(v128.load(from), Ascii.Quote, Ascii.Backslash);
  const plainBytes = ctz(bitsOf(low, matchesEither(v128.load(from, 16), Ascii.Quote, Ascii.Backslash)));
  if (length <= plainBytes) return copyOver(to, from, length);
  const end = from + length;
  if (findBefore(from, end, Ascii.Quote, Ascii.Backslash) == end) return copyOver(to, from, length);
  for (; from < end; from++) {
    if (byteAt(from) == Ascii.Quote || byteAt(from) == Ascii.Backslash) store<u8>(to++, Ascii.Backslash);
    store<u8>(to++, byteAt(from));
  }
  return to;
}
