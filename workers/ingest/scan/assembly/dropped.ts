/*
 * A label that the rules drop, and that no rule reads, has no part in a line's meaning, and its value often never repeats.
 * So such a piece is cut down to its key, and the line is known by that.
 */
import { LabelTrait, PieceKind } from '../layout';
import { Ascii, bitsOf, byteAt, find, matchesEither, skipDigits } from './bytes';
import { hashString, WINDOW_BYTES } from './hash';
import { findStringStop } from './json';
import { keyLengthOf } from './labels';
import { CutLine, CutPiece, PIECE_BYTES } from './line';
import { settings } from './settings';
import { findString, isShortString } from './strings';
import { Holds, TableEntry } from './table';

const PLACES = 1024;
/** By a hash of a piece's first two bytes: the last dropped key that starts so, if any. It spares most pieces a look-up. */
const LIKELY_KEYS = memory.data(4 * PLACES, 4);
const TAG = changetype<CutPiece>(memory.data(PIECE_BYTES, 4));
/** A JSON number of this many digits is finite. */
const MAX_FINITE_DIGITS: usize = 300;

function placeOf(at: usize): usize {
  return LIKELY_KEYS + 4 * ((byteAt(at) * 31 + byteAt(at + 1)) & (PLACES - 1));
}

export function forgetDroppedKeys(): void {
  memory.fill(LIKELY_KEYS, 0, 4 * PLACES);
  settings.hasDroppedKeys = settings.dropsContainer = false;
}

/** Notes which of the line's keys are dropped. They must have been learned. */
export function learnDroppedKeys(line: CutLine): void {
  for (let piece = line.name.next, end = line.piecesEnd; piece != end; piece = piece.next) {
    const key = droppedKeyOf(piece);
    if (!key) continue;
    settings.hasDroppedKeys = true;
    if (piece.holds == <u32>PieceKind.Container) settings.dropsContainer = true;
    else store<TableEntry>(placeOf(piece.at), key);
  }
}

/** Cuts the line's dropped pieces down to their keys. */
export function cutDropped(line: CutLine): void {
  if (!settings.hasDroppedKeys) return;
  for (let piece = line.name.next, end = line.piecesEnd; piece != end; piece = piece.next) {
    if (piece.holds != <u32>PieceKind.Container && load<u32>(placeOf(piece.at)) == 0) continue;
    const key = droppedKeyOf(piece);
    if (!key) continue;
    const valueAt = piece.at + key.length;
    if (piece.holds == <u32>PieceKind.Member && !isPlainValue(valueAt, piece.at + piece.length)) continue;
    piece.set(Holds.Dropped + piece.holds, piece.at, valueAt);
  }
}

/** Returns null if the piece has no such key, or no value after it. */
function droppedKeyOf(piece: CutPiece): TableEntry | null {
  const length = keyLengthOf(piece);
  if (length < 0 || <u32>length >= piece.length) return null;
  const key = findString(Holds.Key + piece.holds, piece.at, length);
  if (!key) return null;
  const label = key.label;
  if (!label || !(label.extra & LabelTrait.IsDropped)) return null;
  return key;
}

/** Whether the JSON value is one for which no event is refused. */
function isPlainValue(at: usize, end: usize): bool {
  if (byteAt(at) == Ascii.Quote) return findStringStop(at + 1) == end - 1;
  return skipDigits(at) == end && end - at <= MAX_FINITE_DIGITS;
}

/** For usual.ts: adds the tags to the line's hash, without the dropped values. Returns where the newline is. */
export function hashAroundDropped(line: CutLine, at: usize): usize {
  let hash = line.hash;
  let keptAt = at;
  let stop: usize;
  do {
    stop = find(at, Ascii.Comma, Ascii.Bar);
    let key = load<TableEntry | null>(placeOf(at));
    if (key && !startsWithKey(at, stop, key)) {
      TAG.set(PieceKind.Tag, at, stop);
      key = droppedKeyOf(TAG);
    }
    if (key) {
      hash = hash * 31 + hashString(0, keptAt, <u32>(at - keptAt) + key.length);
      keptAt = stop;
    }
    at = stop + 1;
  } while (byteAt(stop) == Ascii.Comma);
  const end = byteAt(stop) == Ascii.Newline ? stop : find(stop, Ascii.Newline);
  line.hash = hash * 31 + hashString(0, keptAt, <u32>((settings.dropsContainer ? stop : end) - keptAt));
  return end;
}

function startsWithKey(at: usize, end: usize, key: TableEntry): bool {
  const length = key.length;
  return (
    length <= WINDOW_BYTES && at + length < end && isShortString(key, (length << 8) | (Holds.Key + PieceKind.Tag), at)
  );
}

/** For usual.ts: returns where the plain ASCII of the dropped value at `at` ends, or 0 if there is none. */
export function skipDropped(at: usize): usize {
  const start = at;
  while (true) {
    const bits = bitsOf(valueStops(v128.load(at)), valueStops(v128.load(at, 16)));
    at += ctz(bits);
    if (bits != 0) return at > start ? at : 0;
  }
}

/** As signed numbers, the bytes beyond ASCII are less than a blank, as the controls are. */
function valueStops(chunk: v128): v128 {
  return v128.or(matchesEither(chunk, Ascii.Comma, Ascii.Bar), i8x16.le_s(chunk, i8x16.splat(<i8>Ascii.Space)));
}
