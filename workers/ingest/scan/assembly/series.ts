/*
 * Finds a line's series by its name and pieces, whatever their order. The sum of their hashes leads to an entry, which has
 * the numbers of interned strings. It is the line's if each of those strings is among the line's, and there are as many.
 */
import { ScanLimit } from '../layout';
import { hashString, hashWindow, WINDOW_BYTES } from './hash';
import { CutLine, CutPiece, SHORT_HASHES } from './line';
import { entryOfNumber, isMarked, mark, unmarkAll } from './marks';
import { findString, hasString, internNumbered, internString, isShortString } from './strings';
import {
  addEntry,
  candidate,
  candidates,
  endsSearch,
  firstEntry,
  Holds,
  isPastLast,
  MAX_PROBE_WORDS,
  seriesIndex,
  shortcutIndex,
  TableEntry,
} from './table';

/** The numbers of the series that is being added. */
const NUMBERS = memory.data(4 * (ScanLimit.Pieces + 1), 4);

/** Gives the line and each of its pieces their hash. */
export function hashLine(line: CutLine): void {
  let sum: u32 = 0;
  for (let i: u32 = 0, piece = line.name, count = line.pieceCount; i <= count; i++, piece = piece.next) {
    const length = piece.length;
    const hash = length <= WINDOW_BYTES ? hashWindow(piece.head, piece.at) : hashString(piece.holds, piece.at, length);
    piece.hash = hash;
    store<u16>(line.shortHashes + 2 * (i & (SHORT_HASHES - 1)), hash);
    sum += hash;
  }
  line.hash = sum;
}

/** Checks the guess with no search. It says no to a line with many pieces, which `findSeries` then takes. */
export function isGuessRight(line: CutLine, guess: TableEntry): bool {
  const name = line.name;
  const count = line.pieceCount + 1;
  if (count == 1) return name.length <= WINDOW_BYTES && isShortString(guess, name.head, name.at);
  if (count > SHORT_HASHES || !guess.is(Holds.NarrowSeries, 2 * count)) return false;
  const low = v128.load(line.shortHashes);
  const high = v128.load(line.shortHashes, 16);
  for (let at = guess.bytes, end = at + 2 * count; at < end; at += 2) {
    const string = entryOfNumber(load<u16>(at));
    const hash = i16x8.splat(<i16>string.hash);
    const index = <u32>ctz(i8x16.bitmask(i8x16.narrow_i16x8_s(i16x8.eq(low, hash), i16x8.eq(high, hash))));
    if (index >= count) return false;
    const piece = name.after(index);
    const isSame = piece.length <= WINDOW_BYTES ? isShortString(string, piece.head, piece.at) : isPiece(string, piece);
    if (!isSame) return false;
  }
  return true;
}

export function findSeries(line: CutLine): TableEntry | null {
  if (line.pieceCount == 0) return findString(line.name.holds, line.name.at, line.name.length);
  const home = seriesIndex.home(line.hash);
  for (let words = home; words < home + 4 * MAX_PROBE_WORDS; words += 16) {
    for (let bits = candidates(words, line.hash); bits != 0; bits &= bits - 1) {
      if (isSeries(line, candidate(words, bits))) return candidate(words, bits);
    }
    if (endsSearch(words)) break;
  }
  return null;
}

function isSeries(line: CutLine, entry: TableEntry): bool {
  const count = line.pieceCount + 1;
  if (!entry.is(Holds.NarrowSeries, 2 * count) && !entry.is(Holds.WideSeries, 4 * count)) return false;
  for (let i: u32 = 0; i < count; i++) {
    const string = stringAt(entry, i);
    // The search starts where the string stood in the line from which it was learned.
    let index = i;
    while (line.name.after(index).hash != string.hash || !isPiece(string, line.name.after(index))) {
      index = index + 1 == count ? 0 : index + 1;
      if (index == i) return false;
    }
  }
  return true;
}

function isPiece(string: TableEntry, piece: CutPiece): bool {
  return hasString(string, piece.holds, piece.at, piece.length);
}

function stringAt(series: TableEntry, index: u32): TableEntry {
  const isWide = series.holds == Holds.WideSeries;
  return entryOfNumber(isWide ? load<u32>(series.bytes + 4 * index) : <u32>load<u16>(series.bytes + 2 * index));
}

/** Finds or adds the line's series. Returns null if a piece cannot be interned, or if two are the same. */
export function internSeries(line: CutLine): TableEntry | null {
  if (line.pieceCount == 0) return internString(line.name.holds, line.name.at, line.name.length);
  hashLine(line);
  const known = findSeries(line);
  if (known) return known;
  unmarkAll();
  let count: u32 = 0;
  let highest: u32 = 0;
  for (let piece = line.name, end = line.piecesEnd; piece != end; piece = piece.next) {
    const entry = internNumbered(piece.holds, piece.at, piece.length);
    if (!entry || isMarked(entry.number)) return null;
    mark(entry.number);
    store<u32>(NUMBERS + 4 * count++, entry.number);
    highest = max(highest, entry.number);
  }
  return addSeries(line.hash, count, highest > u16.MAX_VALUE);
}

function addSeries(hash: u32, count: u32, isWide: bool): TableEntry {
  if (seriesIndex.isCrowded) growIndex();
  const entry = isWide ? addEntry(Holds.WideSeries, 4 * count) : addEntry(Holds.NarrowSeries, 2 * count);
  // Each narrow number overwrites the upper half of the one before it, which is 0.
  for (let i: u32 = 0; i < count; i++) store<u32>(entry.bytes + (isWide ? 4 : 2) * i, load<u32>(NUMBERS + 4 * i));
  seriesIndex.link(entry, hash);
  seriesIndex.count++;
  return entry;
}

function growIndex(): void {
  const words = 2 * (seriesIndex.mask + 1);
  seriesIndex.resize(words);
  // Shortcuts come back as their lines do. While they take little memory, they get the room to hardly ever collide.
  shortcutIndex.resize(words <= 65_536 ? 2 * words : words);
  for (let entry = firstEntry(); !isPastLast(entry); entry = entry.next) {
    const isWide = entry.holds == Holds.WideSeries;
    if (!isWide && entry.holds != Holds.NarrowSeries) continue;
    let hash: u32 = 0;
    for (let i: u32 = 0; i < entry.length / (isWide ? 4 : 2); i++) hash += stringAt(entry, i).hash;
    seriesIndex.link(entry, hash);
  }
}
