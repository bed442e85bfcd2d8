// Turns a line's pieces into labels. Only their keys are interned, so a value may be one that never comes again.
import { Area, PieceKind, ScanLimit, Style } from '../layout';
import { Ascii, byteAt, findBefore, skipDigits } from './bytes';
import { WINDOW_BYTES } from './hash';
import { spellLabel, traitsOfLabel } from './host';
import { findStringStop, Literal, skipColon, skipString } from './json';
import { CutLine, CutPiece, LineType } from './line';
import { isMarked, mark, unmarkAll } from './marks';
import { settings } from './settings';
import { findString, internNumbered, internString, isShortString } from './strings';
import { Holds, TableEntry } from './table';

/** `NONE`, as a little-endian word. */
export const NO_ERROR = 0x454e4f4e;
const NO_ERROR_AT = memory.data<i32>([NO_ERROR]);
/** `true`, which is the value of a bare tag in Datadog's dialect. */
const TRUE_AT = memory.data<i32>([0x65757274]);
/** JavaScript prints a whole number of this many digits as it was written. */
const MAX_PLAIN_DIGITS: usize = 15;
/** A route adds no more labels than a line may have pieces. */
const MAX_LABELS = 2 * ScanLimit.Pieces;

@unmanaged
export class LineLabel {
  name: TableEntry;
  valueAt: usize;
  /** A label with an empty value is as good as none. */
  valueLength: u32;
}

@unmanaged
class LineLabels {
  count: u32;
  ignoredTags: u32;
  /** Whether two pieces give one label, so that their order matters. */
  hasRepeats: bool;
  /** Whether a piece has no part in the series. Such a piece may differ from line to line. */
  hasIdlePieces: bool;
  /** Whether only the parser can tell what some value becomes. */
  needsParser: bool;
  hasNewKey: bool;
}

export const labels = changetype<LineLabels>(memory.data(offsetof<LineLabels>(), 4));
const LABELS = memory.data(16 * MAX_LABELS, 16);

export function labelAt(index: u32): LineLabel {
  return changetype<LineLabel>(LABELS + 16 * index);
}

/**
 * Fills `labels`, and returns false if a key is new or needs the parser. Keys mostly come in the same order, so each is
 * first compared with the `nextKey` of the one before, or of `hint`. Without a hint, new keys are learned.
 */
export function gatherLabels(line: CutLine, hint: TableEntry | null): bool {
  labels.count = labels.ignoredTags = 0;
  labels.hasRepeats = labels.hasIdlePieces = labels.needsParser = labels.hasNewKey = false;
  unmarkAll();
  for (let piece = line.name.next, end = line.piecesEnd; piece != end; piece = piece.next) {
    if (piece.holds >= <u32>Holds.Dropped) continue;
    let key: TableEntry | null = null;
    if (hint) key = hint.nextKey;
    if (!key || !startsWithKey(piece, key)) {
      const length = keyLengthOf(piece);
      if (length < 0) {
        labels.ignoredTags += u32(piece.holds != <u32>PieceKind.NoTags);
        labels.hasIdlePieces = true;
        continue;
      }
      key = hint ? findString(Holds.Key + piece.holds, piece.at, length) : learnKey(piece, length);
      if (!key) labels.hasNewKey = true;
      if (!key) return false;
      // A bare tag is all key. It is no hint, since a longer key may start with it.
      if (hint && key.length < piece.length) hint.nextKey = key;
    }
    if (hint) hint = key;
    const name = key.label;
    if (!name) return false;
    if (isMarked(name.number)) labels.hasRepeats = true;
    const label = labelNamed(name);
    const isBare = key.length == piece.length;
    label.valueAt = isBare ? TRUE_AT : piece.at + key.length;
    label.valueLength = isBare ? 4 : piece.length - key.length;
    // Of an event's members with one label the last does not always win.
    if (line.type == LineType.Event && (labels.hasRepeats || !unquote(piece.holds, label))) labels.needsParser = true;
  }
  return true;
}

/** A blank after the key could belong to a longer key, since JSON allows one after a colon. */
function startsWithKey(piece: CutPiece, key: TableEntry): bool {
  const length = key.length;
  if (length >= piece.length || length > WINDOW_BYTES || byteAt(piece.at + length) <= Ascii.Space) return false;
  return isShortString(key, (length << 8) | (Holds.Key + piece.holds), piece.at);
}

/** How many bytes stand before the piece's value. It is -1 for a piece that lacks a name or a value. */
export function keyLengthOf(piece: CutPiece): i32 {
  const kind = <PieceKind>piece.holds;
  if (kind == PieceKind.Member) return <i32>(skipColon(skipString(piece.at)) - piece.at);
  if (kind != PieceKind.Tag && kind != PieceKind.NameTag) return kind == PieceKind.NoTags ? -1 : 0;
  const end = piece.at + piece.length;
  const nameAt = piece.at + usize(kind == PieceKind.Tag && byteAt(piece.at) == Ascii.Hash);
  const isDatadog = kind == PieceKind.Tag && (settings.styles & Style.DatadogDialect) != 0;
  const usual = kind == PieceKind.Tag ? Ascii.Colon : Ascii.Equals;
  const separator = findBefore(nameAt, end, usual, isDatadog ? Ascii.Equals : usual);
  if (isDatadog && separator == end && end > nameAt) return piece.length;
  return separator == nameAt || separator + 1 >= end ? -1 : <i32>(separator + 1 - piece.at);
}

/** The line's label of that name. If it has none, it gets one with an empty value. */
export function labelNamed(name: TableEntry): LineLabel {
  // A label's second word is its place among the line's labels, for as long as it is marked.
  if (isMarked(name.number)) return labelAt(name.second);
  mark(name.number);
  name.second = labels.count;
  const label = labelAt(labels.count++);
  label.name = name;
  label.valueLength = 0;
  return label;
}

/** Turns a JSON value into the label's text, where that takes no new bytes. Returns false for any other value. */
function unquote(kind: PieceKind, label: LineLabel): bool {
  const at = label.valueAt;
  const end = at + label.valueLength;
  if (load<i32>(at) == Literal.Null || (label.valueLength == 2 && byteAt(at) == Ascii.Quote)) {
    label.valueAt = NO_ERROR_AT;
    label.valueLength = kind == PieceKind.Error ? 4 : 0;
    return kind != PieceKind.Api;
  }
  if (byteAt(at) == Ascii.Quote) {
    label.valueAt++;
    label.valueLength -= 2;
    // An API and an error lose the white space around them, of which Unicode has many kinds.
    const mayBeTrimmed =
      kind != PieceKind.Member && (load<i8>(at + 1) <= Ascii.Space || load<i8>(end - 2) <= Ascii.Space);
    return !mayBeTrimmed && findStringStop(at + 1) == end - 1;
  }
  if (byteAt(at) == Ascii.T || byteAt(at) == Ascii.F) return kind == PieceKind.Member;
  return skipDigits(at) == end && end - at <= MAX_PLAIN_DIGITS;
}

function learnKey(piece: CutPiece, length: u32): TableEntry | null {
  const key = internString(Holds.Key + piece.holds, piece.at, length);
  if (key && !key.label) key.first = changetype<u32>(internLabel(spellLabel(piece.holds, piece.at, piece.at + length)));
  return key;
}

/** Interns the name of a label that stands in `Area.Note`. */
export function internLabel(length: u32): TableEntry | null {
  const name = length > 0 ? internNumbered(Holds.Label, Area.Note, length) : null;
  if (name) name.leadTo(name.number, name.second, traitsOfLabel(length));
  return name;
}
