// Cuts a StatsD line. It makes the checks of protocol/lines/statsd.ts in the same order, so it refuses for the same reason.
import { Finding, PieceKind, ScanLimit, Style, Verdict } from '../layout';
import { Ascii, blockBits, byteAt, find, findBefore, isDigit, isLetter, skipDigits } from './bytes';
import { CutLine, LineType } from './line';
import { hashMember } from './member';
import { isSign, readAnyNumber, readNumber, skipBlanks } from './number';
import { settings } from './settings';

/** Text as little-endian words. */
const enum Text {
  /** `_e{` */
  Event = 0x7b655f,
  /** `_sc|` */
  ServiceCheck = 0x7c63735f,
  /** `ms` */
  Milliseconds = 0x736d,
  /** `dd.internal.`, in three words. */
  Internal0 = 0x692e6464,
  Internal1 = 0x7265746e,
  Internal2 = 0x2e6c616e,
}

/** What `typeOf` gives for letters that are no type. A StatsD line never has this type. */
const NO_TYPE = LineType.Event;
export const MIN_RATE = 0.000001;
const RATE = memory.data(8, 8);

/** SignalFx' tags are not cut out: the name is interned with them. */
export function hasBrackets(start: usize, end: usize): bool {
  return (settings.styles & Style.SignalFx) != 0 && findBefore(start, end, Ascii.OpenArray, Ascii.CloseArray) < end;
}

function isDatadog(): bool {
  return (settings.styles & Style.DatadogDialect) != 0;
}

export function cutStatsd(line: CutLine, start: usize, end: usize): Verdict {
  const opening = load<i32>(start);
  if ((opening & 0xffffff) == Text.Event || opening == Text.ServiceCheck) {
    return isDatadog() ? Verdict.Odd : Verdict.UnsupportedType;
  }
  let nameEnd = find(start, Ascii.Colon, Ascii.Comma, Ascii.Hash);
  const firstColon = byteAt(nameEnd) == Ascii.Colon ? nameEnd : find(nameEnd, Ascii.Colon);
  if (firstColon == end) return Verdict.Malformed;

  const values = line.valuesAt;
  let count: u32 = 0;
  let bar = firstColon;
  do {
    if (count == <u32>ScanLimit.LineValues) return Verdict.Odd;
    bar = readNumber(bar + 1, values + 8 * count++);
  } while (bar != 0 && byteAt(bar) == Ascii.Colon);
  let isPacked = bar != 0 && byteAt(bar) == Ascii.Bar;
  if (!isPacked) bar = find(firstColon, Ascii.Bar);
  if (bar == end) return Verdict.Malformed;
  const typeEnd = endOfWord(bar + 1);
  const type = (line.type = typeOf(bar + 1, typeEnd));
  if (isPacked && count > 1 && type != LineType.Observer) {
    // After a tag in the name, all but the last number belong to that tag, as a port does.
    if (hasBrackets(start, firstColon)) return Verdict.Odd;
    isPacked = findNameTags(start, firstColon) == firstColon;
  }

  let colon = firstColon;
  if (type == LineType.Set) {
    count = 1;
    store<f64>(values, bar > colon + 1 ? hashMember(colon + 1, bar) : NaN);
  } else if (!isPacked) {
    // The value follows the last colon, and the others belong to the name.
    for (colon = bar; byteAt(colon) != Ascii.Colon;) colon--;
    if (endsInBareTag(firstColon, colon)) return Verdict.Odd;
    count = 1;
    if (readAnyNumber(colon + 1, values) != bar) store<f64>(values, NaN);
  }
  line.valueCount = count;

  if (nameEnd != colon || settings.styles & Style.Graphite) nameEnd = cutNameTags(line, start, colon);
  if (nameEnd == start) return Verdict.Malformed;
  line.name.set(0, start, nameEnd);
  const verdict = cutFields(line, colon + 1, bar + 1, typeEnd, end);
  // What brackets hold could be an earlier reason to refuse the line.
  return verdict > Verdict.Odd && hasBrackets(start, colon) ? Verdict.Odd : verdict;
}

function typeOf(at: usize, end: usize): LineType {
  if (end - at == 2) return ((<i32>load<u16>(at)) | 0x2020) == Text.Milliseconds ? LineType.Observer : NO_TYPE;
  const letter = end - at == 1 ? byteAt(at) | Ascii.LowerCase : 0;
  if (letter == Ascii.C || letter == Ascii.M) return LineType.Counter;
  if (letter == Ascii.G) return LineType.Gauge;
  if (letter == Ascii.H || letter == Ascii.D) return LineType.Observer;
  return letter == Ascii.S ? LineType.Set : NO_TYPE;
}

/** Whether the text has a comma with no `=` after it. Tags in the place of a value look so. */
function endsInBareTag(start: usize, end: usize): bool {
  while (end > start && byteAt(end) != Ascii.Comma && byteAt(end) != Ascii.Equals) end--;
  return byteAt(end) == Ascii.Comma;
}

/** Returns the byte that starts InfluxDB's, Librato's or Graphite's tags, or `end`. */
function findNameTags(start: usize, end: usize): usize {
  if (settings.styles & Style.InfluxDb) end = findBefore(start, end, Ascii.Comma);
  if (settings.styles & Style.Librato) end = findBefore(start, end, Ascii.Hash);
  return settings.styles & Style.Graphite ? findBefore(start, end, Ascii.Semicolon) : end;
}

/** Cuts those tags out of what stands before the value, and returns where the name ends. */
function cutNameTags(line: CutLine, start: usize, end: usize): usize {
  const nameEnd = findNameTags(start, end);
  if (hasBrackets(start, nameEnd)) return end;
  const separator = byteAt(nameEnd) == Ascii.Semicolon ? Ascii.Semicolon : Ascii.Comma;
  for (let at = nameEnd + 1; at < end;) {
    const stop = findBefore(at, end, separator);
    line.addPiece(PieceKind.NameTag, at, stop);
    at = stop + 1;
  }
  return nameEnd;
}

/** `at` is where the type ends. */
function cutFields(line: CutLine, valueAt: usize, typeAt: usize, at: usize, end: usize): Verdict {
  const hasNameTags = line.pieceCount > 0;
  let hasTagField = false;
  let rateAt: usize = 0;
  const typeLength = <u32>(at - typeAt);
  if (line.type == NO_TYPE && typeLength > 0) return Verdict.UnsupportedType;
  if (byteAt(at) == Ascii.Colon && find(at, Ascii.Bar) == end) {
    // Another sample starts here, and has no type. That is how a line looks whose tags stand in the place of its type.
    const verdict = applyType(line, valueAt, typeLength, 0);
    return verdict == Verdict.Cut ? Verdict.Malformed : verdict;
  }
  while (byteAt(at) == Ascii.Bar) {
    const first = byteAt(++at);
    if (first == Ascii.Hash) {
      if (hasTagField) return Verdict.Malformed;
      if (hasNameTags) return Verdict.Odd;
      hasTagField = true;
      const firstTag = line.pieceCount;
      at = cutTags(line, at + 1);
      if (isDatadog()) removeInternalTags(line, firstTag);
    } else if (first == Ascii.At) {
      if (rateAt != 0) return Verdict.Malformed;
      rateAt = at + 1;
      at = endOfWord(rateAt);
      if (hasTagField && findBefore(rateAt, at, Ascii.Comma) < at) return Verdict.Odd;
    } else {
      const stop = find(at, Ascii.Bar);
      if (hasTagField && mayHoldTags(at, stop)) return Verdict.Odd;
      if (first == Ascii.C && byteAt(at + 1) == Ascii.Colon) {
        if (stop > at + 2 && !isDatadog()) line.addPiece(PieceKind.Container, at + 2, stop);
      } else if (!isIgnoredField(at, stop)) return Verdict.Malformed;
      at = stop;
    }
  }
  // A colon in a type or a rate starts another sample.
  if (at != end) return Verdict.Odd;
  return applyType(line, valueAt, typeLength, rateAt);
}

function endOfWord(at: usize): usize {
  while (byteAt(at) != Ascii.Bar && byteAt(at) != Ascii.Newline && byteAt(at) != Ascii.Colon) at++;
  return at;
}

/** Cuts what follows `|#`, and returns where it ends. */
function cutTags(line: CutLine, start: usize): usize {
  if (!(settings.styles & Style.DogStatsd) || byteAt(start) == Ascii.Bar || byteAt(start) == Ascii.Newline) {
    line.addPiece(PieceKind.NoTags, start, start);
    return find(start, Ascii.Bar);
  }
  let count = line.pieceCount;
  let tagAt = start;
  let block = start;
  while (true) {
    // One bit for each of 64 bytes. Taking a block at a time spares each tag the wait for the one before.
    const ends = blockBits(block, Ascii.Bar, Ascii.Newline);
    let commas = blockBits(block, Ascii.Comma) & (ends ^ (ends - 1));
    for (; commas != 0; commas &= commas - 1) {
      const comma = block + <usize>ctz(commas);
      line.putPiece(count++, PieceKind.Tag, tagAt, comma);
      tagAt = comma + 1;
    }
    if (ends != 0) {
      const end = block + <usize>ctz(ends);
      if (end > tagAt) line.putPiece(count++, PieceKind.Tag, tagAt, end);
      line.pieceCount = count;
      return end;
    }
    block += 64;
  }
}

/** Takes the tags `dd.internal.*` out of the pieces from `first` on. */
function removeInternalTags(line: CutLine, first: u32): void {
  if (line.pieceCount > <u32>ScanLimit.Pieces) return;
  let kept = first;
  for (let i = first; i < line.pieceCount; i++) {
    const tag = line.pieceAt(i);
    const at = tag.at + usize(byteAt(tag.at) == Ascii.Hash);
    const isInternal =
      load<i32>(at) == Text.Internal0 && load<i32>(at, 4) == Text.Internal1 && load<i32>(at, 8) == Text.Internal2;
    if (!isInternal) line.putPiece(kept++, tag.holds, tag.at, tag.at + tag.length);
  }
  line.pieceCount = kept;
  if (kept == first) line.addPiece(PieceKind.NoTags, line.name.at, line.name.at);
}

/** Whether a field after the tags could be the rest of them. The lists in Datadog's `c:` and `e:` are not. */
function mayHoldTags(at: usize, end: usize): bool {
  const comma = findBefore(at, end, Ascii.Comma);
  if (comma == end) return false;
  const isList = (byteAt(at) == Ascii.C || byteAt(at) == Ascii.E) && byteAt(at + 1) == Ascii.Colon;
  return !isList || findBefore(comma, end, Ascii.Colon, Ascii.Equals) < end;
}

/** Whether the field is empty, a timestamp or `key:anything`. */
function isIgnoredField(at: usize, end: usize): bool {
  if (at == end || (byteAt(at) == Ascii.UpperT && end > at + 1 && skipDigits(at + 1) == end)) return true;
  if (!isLetter(byteAt(at)) && byteAt(at) != Ascii.Underscore) return false;
  while (true) {
    const byte = byteAt(at++);
    const isWord = isLetter(byte) || isDigit(byte) || byte == Ascii.Underscore;
    if (!isWord && byte != Ascii.Dot && byte != Ascii.Minus) return byte == Ascii.Colon;
  }
}

/** Applies the line's type and rate to its values. Only `ms` has two letters. */
function applyType(line: CutLine, valueAt: usize, typeLength: u32, rateAt: usize): Verdict {
  if (typeLength == 0) return Verdict.Malformed;
  const type = line.type;
  if (line.valueCount > 1 && type != LineType.Observer && !isDatadog()) return Verdict.Malformed;

  let divisor: f64 = typeLength == 2 ? 1000 : 1;
  if (type == LineType.Gauge) {
    if (isSign(byteAt(skipBlanks(valueAt))) && !isDatadog()) line.flags |= Finding.Relative;
  } else if (rateAt != 0 && type != LineType.Set) {
    if (readAnyNumber(rateAt, RATE) != endOfWord(rateAt)) return Verdict.BadRate;
    const rate = load<f64>(RATE) == 0 ? 1 : load<f64>(RATE);
    if (!(rate >= MIN_RATE && rate <= 1)) return Verdict.BadRate;
    if (type == LineType.Counter) divisor = rate;
    else line.weight = 1 / rate;
  }
  for (let at = line.valuesAt, end = at + 8 * line.valueCount; at < end; at += 8) {
    if (!isFinite(load<f64>(at))) return Verdict.BadValue;
    if (divisor != 1) store<f64>(at, load<f64>(at) / divisor);
  }
  return Verdict.Cut;
}
