// JSON's syntax. Each function takes the start of something and returns its end, or 0 if it is not valid.
import { Ascii, bitsOf, byteAt, isDigit, matches, skipDigits } from './bytes';

/** Text as little-endian words. */
export const enum Literal {
  Null = 0x6c6c756e,
  True = 0x65757274,
  /** What follows the `f`. */
  Alse = 0x65736c61,
}

/** As `MAX_JSON_DEPTH`. */
const MAX_DEPTH = 32;

export function skipSpace(at: usize): usize {
  if (byteAt(at) > Ascii.Space) return at;
  while (byteAt(at) == Ascii.Space || byteAt(at) == Ascii.Tab || byteAt(at) == Ascii.Return) at++;
  return at;
}

function stringStops(chunk: v128): v128 {
  const controls = i8x16.le_u(chunk, i8x16.splat(<i8>(Ascii.Space - 1)));
  return v128.or(controls, v128.or(matches(chunk, Ascii.Quote), matches(chunk, Ascii.Backslash)));
}

/** The first quote, backslash or control character from `at` on. */
export function findStringStop(at: usize): usize {
  while (true) {
    const bits = bitsOf(stringStops(v128.load(at)), stringStops(v128.load(at, 16)));
    if (bits != 0) return at + ctz(bits);
    at += 32;
  }
}

/** `at` is the opening quote. */
export function skipString(at: usize): usize {
  at = findStringStop(at + 1);
  return byteAt(at) == Ascii.Quote ? at + 1 : skipEscapes(at);
}

/** Goes on in a string from a stop that is not its end. */
function skipEscapes(at: usize): usize {
  for (; byteAt(at) == Ascii.Backslash; at = findStringStop(at)) {
    const letter = byteAt(at + 1);
    at += 2;
    if (letter == Ascii.U) {
      for (const end = at + 4; at < end; at++) if (!isHex(byteAt(at))) return 0;
    } else if (!isEscaped(letter)) return 0;
  }
  return byteAt(at) == Ascii.Quote ? at + 1 : 0;
}

function isHex(byte: i32): bool {
  return isDigit(byte) || <u32>((byte | Ascii.LowerCase) - Ascii.A) < 6;
}

function isEscaped(byte: i32): bool {
  if (byte == Ascii.Quote || byte == Ascii.Backslash || byte == Ascii.Slash) return true;
  return byte == Ascii.B || byte == Ascii.F || byte == Ascii.N || byte == Ascii.R || byte == Ascii.T;
}

/** Takes the end of a key, and returns the start of its value. */
export function skipColon(at: usize): usize {
  at = skipSpace(at);
  return byteAt(at) == Ascii.Colon ? skipSpace(at + 1) : 0;
}

/** `depth` is the number of brackets that are open. What is nested too deep counts as not valid. */
export function skipValue(at: usize, depth: i32): usize {
  const first = byteAt(at);
  if (first == Ascii.Quote) return skipString(at);
  if (first == Ascii.OpenObject || first == Ascii.OpenArray) return depth < MAX_DEPTH ? skipItems(at, depth + 1) : 0;
  if (load<i32>(at) == Literal.Null || load<i32>(at) == Literal.True) return at + 4;
  return first == Ascii.F && load<i32>(at, 1) == Literal.Alse ? at + 5 : skipNumber(at);
}

function skipItems(at: usize, depth: i32): usize {
  const isObject = byteAt(at) == Ascii.OpenObject;
  const closing = isObject ? Ascii.CloseObject : Ascii.CloseArray;
  at = skipSpace(at + 1);
  if (byteAt(at) == closing) return at + 1;
  while (true) {
    if (isObject && (byteAt(at) != Ascii.Quote || !(at = skipString(at)) || !(at = skipColon(at)))) return 0;
    if (!(at = skipValue(at, depth))) return 0;
    at = skipSpace(at);
    if (byteAt(at) != Ascii.Comma) return byteAt(at) == closing ? at + 1 : 0;
    at = skipSpace(at + 1);
  }
}

function skipNumber(at: usize): usize {
  if (byteAt(at) == Ascii.Minus) at++;
  if (!isDigit(byteAt(at))) return 0;
  at = byteAt(at) == Ascii.Zero ? at + 1 : skipDigits(at);
  if (byteAt(at) == Ascii.Dot) {
    if (!isDigit(byteAt(++at))) return 0;
    at = skipDigits(at);
  }
  if ((byteAt(at) | Ascii.LowerCase) != Ascii.E) return at;
  at += byteAt(at + 1) == Ascii.Plus || byteAt(at + 1) == Ascii.Minus ? 2 : 1;
  return isDigit(byteAt(at)) ? skipDigits(at) : 0;
}

/** Whether the text has enough opening brackets to be nested too deep, which the parser checks before all else. */
export function mayNestTooDeep(at: usize, end: usize): bool {
  if (end - at <= <usize>MAX_DEPTH) return false;
  let openings = 0;
  for (; at < end; at += 16) {
    // `[` and `{` differ in one bit.
    const bits = i8x16.bitmask(matches(v128.or(v128.load(at), i8x16.splat(32)), Ascii.OpenObject));
    openings += popcnt(bits & ((1 << (<i32>min(end - at, 16))) - 1));
  }
  return openings > MAX_DEPTH;
}
