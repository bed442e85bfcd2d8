/*
 * A shortcut for the usual StatsD line: `name:1.5|c`, perhaps with a rate, and with tags in the order that was learned.
 * It is neither cut into pieces nor checked. All but its numbers must equal, one after the other, strings that were
 * learned from a good line, and that proves it good too. It takes less than half the instructions of the general way.
 */
import { Area, PieceKind, ScanLimit } from '../layout';
import { Ascii, bitsOf, byteAt, find, isDigit, isUtf8, matches, matchesEither } from './bytes';
import { hashAroundDropped, skipDropped } from './dropped';
import { hashOfSums, hashString, hashWindow, maskFor, WINDOW_BYTES } from './hash';
import { CutLine, LineType } from './line';
import { entryOfNumber } from './marks';
import { hashMember } from './member';
import { readAnyNumber, readShortNumber } from './number';
import { settings } from './settings';
import { MIN_RATE } from './statsd';
import { hasString, isShortString } from './strings';
import { Holds, TableEntry } from './table';

/** Text as little-endian words. */
const enum FieldMark {
  /** `|@` */
  Rate = 0x407c,
  /** `|#` */
  Tags = 0x237c,
  /** `|c:` */
  Container = 0x3a637c,
}

/** Reads the line's value and hashes the rest. Returns where its newline is, or 0 if it has another form. */
export function readUsual(line: CutLine, start: usize): usize {
  const colon = findColon(start);
  if (byteAt(colon) != Ascii.Colon) return 0;
  let at = readShortNumber(colon + 1, line.ownValue);
  if (at == 0 && !(at = readLongValue(line, colon + 1)) && !(at = findSetBar(colon + 1))) return 0;

  const letter = byteAt(at + 1);
  let type = LineType.Counter;
  at += 2;
  if (letter != Ascii.C) {
    type = letter == Ascii.G ? LineType.Gauge : LineType.Observer;
    if (letter == Ascii.M && byteAt(at++) == Ascii.S) line.value /= 1000;
    else if (letter == Ascii.S) {
      type = LineType.Set;
      line.value = hashMember(colon + 1, at - 2);
    } else if (letter != Ascii.G && letter != Ascii.H && letter != Ascii.D) return 0;
  }
  line.weight = 1;
  if (load<u16>(at) == FieldMark.Rate && !(at = applyRate(line, type, at + 2))) return 0;

  const hasTags = byteAt(at) != Ascii.Newline;
  if (hasTags && load<u16>(at) != FieldMark.Tags) return 0;
  const length = <u32>(colon - start);
  const holds = (hasTags ? Holds.Name : Holds.WholeName) + type;
  const hash = length <= WINDOW_BYTES ? hashWindow((length << 8) | holds, start) : hashString(holds, start, length);
  line.nameHead = (length << 8) | holds;
  line.hash = hash;
  line.tagsAt = hasTags ? at + 2 : 0;
  if (!hasTags) return at;
  return settings.hasDroppedKeys ? hashAroundDropped(line, at + 2) : hashTags(line, at + 2);
}

/** The first colon, or the end of the line. */
function findColon(at: usize): usize {
  const low = matchesEither(v128.load(at), Ascii.Colon, Ascii.Newline);
  const middle = matchesEither(v128.load(at, 16), Ascii.Colon, Ascii.Newline);
  const high = matchesEither(v128.load(at, 32), Ascii.Colon, Ascii.Newline);
  const bits = ((<u64>i8x16.bitmask(high)) << 32) | bitsOf(low, middle);
  return bits != 0 ? at + <usize>ctz(bits) : find(at + WINDOW_BYTES, Ascii.Colon);
}

/** Returns the bar after the value, or 0. A sign is left to the general way, since it may move a gauge. */
function readLongValue(line: CutLine, at: usize): usize {
  at = isDigit(byteAt(at)) ? readAnyNumber(at, line.ownValue) : 0;
  return at != 0 && byteAt(at) == Ascii.Bar && isFinite(line.value) ? at : 0;
}

/** Returns the bar after the member of a set, or 0. No learned string vouches for a member, so it is checked here. */
function findSetBar(at: usize): usize {
  const bar = find(at, Ascii.Bar);
  return bar > at && byteAt(bar) == Ascii.Bar && byteAt(bar + 1) == Ascii.S && isUtf8(at, bar) ? bar : 0;
}

/** Returns the end of the rate, or 0 if it is not a plain one. */
function applyRate(line: CutLine, type: LineType, at: usize): usize {
  // The weight's place holds the rate for a moment.
  at = readAnyNumber(at, line.ownWeight);
  const rate = line.weight;
  line.weight = type == LineType.Observer ? 1 / rate : 1;
  if (type == LineType.Counter) line.value /= rate;
  return rate >= MIN_RATE && rate <= 1 ? at : 0;
}

/** Adds all up to the newline to the line's hash. Returns where that is, or 0 if it is too far. */
function hashTags(line: CutLine, at: usize): usize {
  let sums = i32x4.splat(0);
  for (let done: u32 = 0; done < <u32>ScanLimit.StringBytes; done += 32) {
    const low = v128.load(at + done);
    const high = v128.load(at + done, 16);
    const newlines = bitsOf(matches(low, Ascii.Newline), matches(high, Ascii.Newline));
    if (newlines == 0) {
      sums = addProducts(sums, low, high, done);
      continue;
    }
    const mask = maskFor(ctz(newlines));
    sums = addProducts(sums, v128.and(low, v128.load(mask)), v128.and(high, v128.load(mask, 16)), done);
    line.hash = hashOfSums(sums, line.hash);
    return at + done + ctz(newlines);
  }
  return 0;
}

function addProducts(sums: v128, low: v128, high: v128, done: u32): v128 {
  sums = i32x4.add(sums, i32x4.dot_i16x8_s(low, v128.load(done, Area.Seeds)));
  return i32x4.add(sums, i32x4.dot_i16x8_s(high, v128.load(done, Area.Seeds + 16)));
}

/** Whether the entry is the series of a line that `readUsual` has taken. */
export function isSeriesOfUsual(line: CutLine, series: TableEntry): bool {
  if (line.tagsAt == 0) return hasName(line, series);
  if (series.holds != Holds.NarrowSeries && series.holds != Holds.WideSeries) return false;
  const stride: u32 = series.holds == Holds.WideSeries ? 4 : 2;
  const numberMask: u32 = stride == 4 ? u32.MAX_VALUE : u16.MAX_VALUE;
  if (!hasName(line, entryOfNumber(load<u32>(series.bytes) & numberMask))) return false;

  let at = line.tagsAt;
  for (let next = series.bytes + stride, end = series.bytes + series.length; next < end; next += stride) {
    const string = entryOfNumber(load<u32>(next) & numberMask);
    const isDropped = string.holds >= Holds.Dropped;
    const kind = <PieceKind>(string.holds - (isDropped ? Holds.Dropped : 0));
    // Only the first tag has no comma before it. A container's id follows the last.
    if (kind != PieceKind.Tag) {
      const isContainer = kind == PieceKind.Container && next + stride == end && at != line.tagsAt;
      if (!isContainer || (load<u32>(at - 1) & 0xffffff) != FieldMark.Container || byteAt(at - 2) == Ascii.Comma)
        return false;
      at += 2;
    } else if (byteAt(at - 1) != Ascii.Comma && at != line.tagsAt) return false;
    if (!startsWith(at, string)) return false;
    at += string.length;
    // A dropped key ends with its first separator, so no value can move that end. A bare tag is never cut down.
    if (isDropped && !(at = skipDropped(at))) return false;
    at++;
  }
  // The general way would take padding, or an empty tag, off the end.
  return at - 1 == line.end && byteAt(at - 2) > Ascii.Space && byteAt(at - 2) != Ascii.Comma && line.end > line.tagsAt;
}

function hasName(line: CutLine, entry: TableEntry): bool {
  const head = line.nameHead;
  return head >> 8 <= WINDOW_BYTES
    ? isShortString(entry, head, line.start)
    : hasString(entry, head & 255, line.start, head >> 8);
}

function startsWith(at: usize, string: TableEntry): bool {
  const low = i8x16.ne(v128.load(at), v128.load(string.bytes));
  const sameBytes = ctz(bitsOf(low, i8x16.ne(v128.load(at, 16), v128.load(string.bytes, 16))));
  return sameBytes >= string.length || hasString(string, string.holds, at, string.length);
}
