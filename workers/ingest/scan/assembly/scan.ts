// The hot loop. It reads a group of lines, fetches their entries together, and then completes their records.
import { Area, Finding, ScanLimit, SpanWord, Told, Verdict } from '../layout';
import { Ascii, bitsOf, byteAt, isUtf8, matches } from './bytes';
import { cutDropped } from './dropped';
import { isCutOff } from './event';
import { fetchEntries } from './fetch';
import { cutLine, skipPadding } from './cut';
import { identify, identifyUsual, noteUsual, triesUsual } from './identify';
import { CutLine, CutPiece, LINE_BYTES, PIECE_BYTES } from './line';
import { hashLine } from './series';
import { seriesIndex, shortcutIndex, stringIndex } from './table';
import { settings } from './settings';
import { readSteps, STEP_HOLDS } from './steps';
import { isSeriesOfUsual, readUsual } from './usual';

const RECORDS_END: usize = LINE_BYTES * ScanLimit.Records + Area.Records;
const GROUP_PIECES: u32 = 4 * ScanLimit.Pieces;
/** The last line of a group may have a name and as many pieces as any line. */
const PIECES = memory.data(PIECE_BYTES * (GROUP_PIECES + ScanLimit.Pieces + 1), 64);
const LAST_PIECES_AT = PIECES + PIECE_BYTES * GROUP_PIECES;
const LAST_VALUES_AT: usize = Area.Values + 8 * (ScanLimit.Values - ScanLimit.LineValues);
/** The lines of the group that wait for the later steps. */
const WAITING = memory.data(4 * ScanLimit.Records, 4);

/** As `SpanWord`. */
@unmanaged
export class LineSpan {
  start: usize;
  end: usize;
  lines: u32;
}

@unmanaged
class LineGroup {
  /** Where the next line that is cut has its values and its pieces. */
  valuesAt: usize;
  piecesAt: usize;
  isClosed: bool;
  isUsualTried: bool;
  /** The end of the list in `WAITING`. */
  waitingEnd: usize;
  /** Whether the line before was a counter without tags. It outlasts the group. */
  expectsSteps: bool;
}

const group = changetype<LineGroup>(memory.data(offsetof<LineGroup>(), 4));

/**
 * Makes a record of each line of a group, and returns how many it made. The group starts in the first of the spans.
 * With `onlyCountsRefusals`, the bad lines that it can tell get no record.
 */
export function scan(span: u32, spans: u32, onlyCountsRefusals: bool, keysBatch: u32): u32 {
  settings.keysBatch = keysBatch;
  settings.onlyCountsRefusals = onlyCountsRefusals;
  settings.keyAt = Area.Keys;
  const last = readGroup(span, spans);
  fetchEntries(WAITING, group.waitingEnd);
  let usualLines = 0;
  for (let next = WAITING; next != group.waitingEnd; next += 4) {
    const line = load<CutLine>(next);
    if (line.flags != Finding.Usual) identify(line);
    else if (isSeriesOfUsual(line, line.guess) && line.followSeries(line.guess)) usualLines++;
    else identifyUsual(line);
  }
  noteUsual(usualLines, 0);
  return <u32>(changetype<usize>(last) - Area.Records) / LINE_BYTES;
}

/** Returns the record after the group's last. */
function readGroup(span: u32, spans: u32): CutLine {
  group.waitingEnd = WAITING;
  group.valuesAt = Area.Values;
  group.piecesAt = PIECES;
  group.isClosed = false;
  group.isUsualTried = triesUsual();
  tell(Told.Lines, 0);
  tell(Told.RefusedLines, 0);
  let line = changetype<CutLine>(Area.Records);
  for (; span < spans && !group.isClosed; span++) {
    const words = changetype<LineSpan>(Area.Spans + span * 4 * SpanWord.Words);
    line = readSpan(line, words);
    if (words.start < words.end) break;
  }
  tell(Told.NextSpan, span);
  return line;
}

/** Reads as much of the span as the group has room for. */
function readSpan(line: CutLine, span: LineSpan): CutLine {
  const isUsualTried = group.isUsualTried;
  const end = span.end;
  let at = span.start;
  let lines = told(Told.Lines);
  // The span gains as many lines as the group does here, less the blank ones.
  span.lines -= lines;
  while (at < end && changetype<usize>(line) != RECORDS_END) {
    if (group.expectsSteps) {
      const next = readSteps(line, changetype<CutLine>(RECORDS_END), at, end, lines);
      const steps = <u32>(changetype<usize>(next) - changetype<usize>(line)) / LINE_BYTES;
      if (steps > 0) at = next.previous.end + 1;
      lines += steps;
      line = next;
      if (at >= end || changetype<usize>(line) == RECORDS_END) break;
      group.expectsSteps = false;
    }
    line.start = at;
    line.linesBefore = lines++;
    const newline = isUsualTried && byteAt(at) != Ascii.OpenObject ? readUsual(line, at) : 0;
    if (newline != 0) {
      line.flags = Finding.Usual;
      line.valuesAt = line.ownValue;
      line.valueCount = 1;
      line.end = newline;
      line.index = line.tagsAt == 0 ? stringIndex : shortcutIndex;
      putAside(line);
      group.expectsSteps = (line.nameHead & 255) == STEP_HOLDS;
      at = newline + 1;
      line = line.next;
      continue;
    }
    const hasRecord = readAny(line, span);
    at = line.end + 1;
    if (hasRecord) line = line.next;
    if (group.isClosed) break;
  }
  span.start = at;
  span.lines += lines;
  tell(Told.Lines, lines);
  return line;
}

/** The general way for a line. Returns whether it gets a record. */
function readAny(line: CutLine, span: LineSpan): bool {
  const start = line.start;
  let at = start;
  let allBits = i32x4.splat(0);
  while (true) {
    const low = v128.load(at);
    const high = v128.load(at, 16);
    allBits = v128.or(allBits, v128.or(low, high));
    const newlines = bitsOf(matches(low, Ascii.Newline), matches(high, Ascii.Newline));
    if (newlines != 0) {
      at += ctz(newlines);
      break;
    }
    at += 32;
  }
  line.end = at;
  const textAt = skipPadding(start);
  if (textAt == at) {
    span.lines--;
    return false;
  }
  line.valuesAt = group.valuesAt;
  line.name = changetype<CutPiece>(group.piecesAt);
  const isText = i8x16.bitmask(allBits) == 0 || isUtf8(textAt, at);
  let verdict = Verdict.BadEncoding;
  if (isText) verdict = isCutOff(textAt, at) ? Verdict.Malformed : cutLine(line, textAt, at);
  if (verdict > Verdict.Odd && settings.onlyCountsRefusals) {
    addOne(Told.RefusedLines);
    addOne(Told.Refusals + verdict);
    return false;
  }
  if (verdict != Verdict.Cut) {
    line.giveUp(verdict);
    return true;
  }

  cutDropped(line);
  hashLine(line);
  line.index = line.pieceCount == 0 ? stringIndex : seriesIndex;
  putAside(line);
  group.valuesAt += 8 * line.valueCount;
  group.piecesAt = changetype<usize>(line.piecesEnd);
  // The next lines may share this one's ignored keys, and need not all go to the parser for them.
  group.isClosed =
    group.valuesAt > LAST_VALUES_AT || group.piecesAt > LAST_PIECES_AT || (line.flags & Finding.WantsKeys) != 0;
  return true;
}

function putAside(line: CutLine): void {
  store<CutLine>(group.waitingEnd, line);
  group.waitingEnd += 4;
}

export function tell(word: Told, value: u32): void {
  store<u32>(Area.Report + 4 * word, value);
}

function told(word: Told): u32 {
  return load<u32>(Area.Report + 4 * word);
}

function addOne(word: Told): void {
  tell(word, told(word) + 1);
}
