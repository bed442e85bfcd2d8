// Cuts a JSON event, by the rules of protocol/lines/json-event.ts. Of the keys that it does not use it checks the syntax.
import { Finding, PieceKind, Verdict } from '../layout';
import { Ascii, byteAt } from './bytes';
import { findStringStop, Literal, mayNestTooDeep, skipColon, skipSpace, skipString, skipValue } from './json';
import { CutLine, LineType } from './line';
import { readAnyNumber } from './number';
import { settings } from './settings';
import { findString, internString } from './strings';
import { Holds } from './table';

/** The keys that mean something, as bits. */
const enum Role {
  Ignored = 0,
  Api = 1,
  Error = 2,
  Count = 4,
  Labels = 8,
  /** No key: something in the event is left to the parser, if the whole is valid JSON. */
  Odd = 16,
  /** It is an ignored key of an event, and makes a line without `api` a metric, which is left to the parser. */
  Metric = 32,
}

export function cutEvent(line: CutLine, start: usize, end: usize): Verdict {
  line.type = LineType.Event;
  line.name.set(0, start, start);
  line.valueCount = 1;
  store<f64>(line.valuesAt, 1);
  let seen = 0;
  let apiAt: usize = 0;
  let at = skipSpace(start + 1);
  for (let hasMore = byteAt(at) != Ascii.CloseObject; hasMore;) {
    if (byteAt(at) != Ascii.Quote) return broken(start, end);
    const keyAt = at + 1;
    const keyEnd = findStringStop(keyAt);
    const role = byteAt(keyEnd) == Ascii.Quote ? roleOf(keyAt, <u32>(keyEnd - keyAt)) : Role.Odd;
    at = role == Role.Odd ? skipString(at) : keyEnd + 1;
    const valueAt = at != 0 ? skipColon(at) : 0;
    if (valueAt == 0) return broken(start, end);
    if (byteAt(valueAt) == Ascii.Quote) at = skipString(valueAt);
    else if (role == Role.Labels && byteAt(valueAt) == Ascii.OpenObject) at = cutLabels(line, valueAt);
    else at = skipValue(valueAt, 1);
    if (at == 0) return broken(start, end);

    if ((role & ~Role.Metric) != Role.Ignored) {
      if ((seen & role) != 0 || !takeValue(line, role, valueAt, at)) seen |= Role.Odd;
      if (role == Role.Api) apiAt = valueAt;
    } else if (settings.keysBatch != 0) noteIgnoredKey(line, keyAt, <u32>(keyEnd - keyAt));
    seen |= role;
    at = skipSpace(at);
    hasMore = byteAt(at) == Ascii.Comma;
    if (hasMore) at = skipSpace(at + 1);
  }
  if (byteAt(at) != Ascii.CloseObject || at + 1 != end) return broken(start, end);
  if (seen & Role.Odd) return Verdict.Odd;
  if (apiAt == 0) return seen & Role.Metric ? Verdict.Odd : Verdict.MissingField;
  if (seen & Role.Error) return Verdict.Cut;
  // A fault in the API would be the earlier reason.
  return byteAt(apiAt) == Ascii.Quote && byteAt(findStringStop(apiAt + 1)) == Ascii.Quote
    ? Verdict.MissingField
    : Verdict.Odd;
}

/** Whether the line is an event that ends too soon, and is malformed whatever else it holds. */
export function isCutOff(start: usize, end: usize): bool {
  const last = byteAt(end - 1);
  return (
    byteAt(start) == Ascii.OpenObject && last != Ascii.CloseObject && last > Ascii.Space && !mayNestTooDeep(start, end)
  );
}

function broken(start: usize, end: usize): Verdict {
  return mayNestTooDeep(start, end) ? Verdict.Odd : Verdict.Malformed;
}

/** Keys are read in any letter case. The numbers are their letters as little-endian words. */
function roleOf(at: usize, length: u32): Role {
  if (length - 3 > 3) return Role.Ignored;
  const word = (load<u64>(at) | 0x202020202020) & ((1 << (8 * <u64>length)) - 1);
  if (word == 0x697061) return Role.Api;
  if (word == 0x726f727265) return Role.Error;
  if (word == 0x746e756f63) return Role.Count;
  if (word == 0x736c6562616c) return Role.Labels;
  return word == 0x63697274656d ? Role.Metric : Role.Ignored;
}

/** Returns false if the value is left to the parser. */
function takeValue(line: CutLine, role: Role, start: usize, end: usize): bool {
  if (role == Role.Api || role == Role.Error) {
    line.addPiece(role == Role.Api ? PieceKind.Api : PieceKind.Error, start, end);
    return true;
  }
  if (load<i32>(start) == Literal.Null) return true;
  if (role != Role.Count) return byteAt(start) == Ascii.OpenObject;
  const isText = byteAt(start) == Ascii.Quote;
  if (readAnyNumber(start + usize(isText), line.valuesAt) < end - usize(isText)) return false;
  const count = load<f64>(line.valuesAt);
  return count >= 0 && isFinite(count);
}

/** Makes a piece of each member of the object, and returns its end, or 0. */
function cutLabels(line: CutLine, at: usize): usize {
  at = skipSpace(at + 1);
  if (byteAt(at) == Ascii.CloseObject) return at + 1;
  while (true) {
    const start = at;
    if (byteAt(at) != Ascii.Quote || !(at = skipString(at)) || !(at = skipColon(at))) return 0;
    if (!(at = byteAt(at) == Ascii.Quote ? skipString(at) : skipValue(at, 2))) return 0;
    line.addPiece(PieceKind.Member, start, at);
    at = skipSpace(at);
    if (byteAt(at) != Ascii.Comma) return byteAt(at) == Ascii.CloseObject ? at + 1 : 0;
    at = skipSpace(at + 1);
  }
}

/** A reply lists the ignored keys of its batch. So the first line of a batch that has a key is left to the parser. */
function noteIgnoredKey(line: CutLine, at: usize, length: u32): void {
  const entry = settings.learnsKeys
    ? internString(Holds.IgnoredKey, at, length)
    : findString(Holds.IgnoredKey, at, length);
  if (entry && settings.learnsKeys) entry.batch = settings.keysBatch;
  if (!entry || entry.batch != settings.keysBatch) line.flags |= Finding.WantsKeys;
}
