// Finds the fields of a JSON line that the plan names, checks the syntax of the rest, and writes the line's key.
import { FieldUse, LogFate, LogLimit } from '../../logs/layout';
import { Ascii, byteAt, findBefore, isDigit } from '../bytes';
import { findStringStop, Literal, skipColon, skipSpace, skipValue } from '../json';
import { readAnyNumber } from '../number';
import { addRoute } from './path';
import { childOf, unitsPerSecond, usesOf } from './plan';
import { KeyPart, CutRequest } from './record';

/** `"-"` as a little-endian word. */
const DASH_TEXT = 0x222d22;
/** The plain reader takes no longer text for a duration. */
const MAX_DURATION_BYTES: usize = 64;
/** A larger duration needs the plain reader's checks. */
const MAX_DURATION: f64 = 1e15;
/** By node: where its value starts and ends. */
const BOUNDS = memory.data(8 * LogLimit.Nodes, 8);

@unmanaged
class FoundFields {
  /** A bit for each node that the line has. */
  nodes: u64;
  /** The `FieldUse`s of all of them. */
  uses: u32;
  /** How many envelope fields hold text, and the last of them. */
  envelopes: u32;
  envelope: u32;
}

export const found = changetype<FoundFields>(memory.data(offsetof<FoundFields>(), 8));

export function startOf(node: u32): usize {
  return load<usize>(BOUNDS + 8 * node);
}

export function endOf(node: u32): usize {
  return load<usize>(BOUNDS + 8 * node, 4);
}

/** Fills `found`. Returns false unless the line is an object in which each field can be found in one way only. */
export function findFields(at: usize, end: usize): bool {
  found.nodes = 0;
  found.uses = found.envelopes = 0;
  return walkObject(at, 0, 1) == end;
}

/** Returns the object's end, or 0. */
function walkObject(at: usize, parent: u32, depth: i32): usize {
  at = skipSpace(at + 1);
  if (byteAt(at) == Ascii.CloseObject) return at + 1;
  while (true) {
    if (byteAt(at) != Ascii.Quote) return 0;
    const keyEnd = findStringStop(at + 1);
    // A key with an escape could spell any name.
    if (byteAt(keyEnd) != Ascii.Quote) return 0;
    const node = childOf(parent, at + 1, <u32>(keyEnd - at - 1));
    if (!(at = skipColon(keyEnd + 1))) return 0;
    if (!(at = node == 0 ? skipValue(at, depth) : takeField(node, at, depth))) return 0;
    at = skipSpace(at);
    if (byteAt(at) != Ascii.Comma) return byteAt(at) == Ascii.CloseObject ? at + 1 : 0;
    at = skipSpace(at + 1);
  }
}

function takeField(node: u32, at: usize, depth: i32): usize {
  const bit = (<u64>1) << node;
  const uses = usesOf(node);
  const first = byteAt(at);
  // The plain reader also finds names in lists, such as `tags.0`.
  if ((found.nodes & bit) != 0 || ((uses & FieldUse.Parent) != 0 && first == Ascii.OpenArray)) return 0;
  found.nodes |= bit;
  found.uses |= uses;
  if ((uses & FieldUse.Envelope) != 0 && first == Ascii.Quote) {
    found.envelopes++;
    found.envelope = node;
  }
  const isParent = (uses & FieldUse.Parent) != 0 && first == Ascii.OpenObject;
  const end = isParent ? walkObject(at, node, depth + 1) : skipValue(at, depth);
  store<usize>(BOUNDS + 8 * node, at);
  store<usize>(BOUNDS + 8 * node, end, 4);
  return end;
}

/** Writes the key of the fields that were found. */
export function addFields(record: CutRequest): LogFate {
  let paths: u64 = 0;
  for (let nodes = found.nodes; nodes != 0; nodes &= nodes - 1) {
    const node = <u32>ctz(nodes);
    const uses = usesOf(node);
    if (uses & FieldUse.Value || (uses & FieldUse.Phrase && mayBePhrase(node))) addValue(record, node);
    if (uses & FieldUse.Mark) record.addPart(KeyPart.Field + node, 0, 0);
    if (uses & FieldUse.Path) paths |= (<u64>1) << node;
    if (uses & FieldUse.Duration && !record.hasDuration && !takeDuration(record, node)) return LogFate.Odd;
  }
  if (paths == 0) return LogFate.New;
  const first = <u32>ctz(paths);
  if (byteAt(startOf(first)) == Ascii.Quote && addRoute(record, startOf(first) + 1, endOf(first) - 1))
    return LogFate.New;
  for (; paths != 0; paths &= paths - 1) addValue(record, <u32>ctz(paths));
  return LogFate.New;
}

function addValue(record: CutRequest, node: u32): void {
  const start = startOf(node);
  // Of an object it only matters whether it is empty, which the byte after the brace and its blanks tells.
  const end = byteAt(start) == Ascii.OpenObject ? skipSpace(start + 1) + 1 : endOf(node);
  record.addPart(KeyPart.Field + node, start, end);
}

function mayBePhrase(node: u32): bool {
  if (byteAt(startOf(node)) != Ascii.Quote) return false;
  const start = startOf(node) + 1;
  const end = endOf(node) - 1;
  return childOf(node, start, <u32>(end - start)) != 0 || hasCodeEscape(start, end);
}

/** Whether the text of a string has an escape such as `\u007b`, which can stand for any character. */
export function hasCodeEscape(at: usize, end: usize): bool {
  while (true) {
    at = findBefore(at, end, Ascii.Backslash);
    if (at >= end) return false;
    if (byteAt(at + 1) == Ascii.U) return true;
    at += 2;
  }
}

/** Returns false if the value is left to the plain reader. A field without a value leaves the duration to the next. */
function takeDuration(record: CutRequest, node: u32): bool {
  const quotes = usize(byteAt(startOf(node)) == Ascii.Quote);
  const start = startOf(node) + quotes;
  const end = endOf(node) - quotes;
  const word = load<i32>(startOf(node));
  if (start == end || word == Literal.Null || (word & 0xffffff) == DASH_TEXT) return true;
  if (!isDigit(byteAt(start)) || end - start > MAX_DURATION_BYTES) return false;
  if (readAnyNumber(start, record.ownSeconds) < end || record.seconds > MAX_DURATION) return false;
  record.setDuration(record.seconds / unitsPerSecond());
  return true;
}
