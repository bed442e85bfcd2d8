// Searches in bytes, many at a time. A newline ends every line, and there is room to read 64 bytes past it.

export const enum Ascii {
  Tab = 9,
  Newline = 10,
  Return = 13,
  Space = 32,
  Quote = 34,
  Hash = 35,
  Plus = 43,
  Comma = 44,
  Minus = 45,
  Dot = 46,
  Slash = 47,
  Zero = 48,
  Colon = 58,
  Semicolon = 59,
  Less = 60,
  Equals = 61,
  Greater = 62,
  Question = 63,
  At = 64,
  UpperT = 84,
  OpenArray = 91,
  Backslash = 92,
  CloseArray = 93,
  Underscore = 95,
  A = 97,
  B,
  C,
  D,
  E,
  F,
  G,
  H,
  M = 109,
  N,
  R = 114,
  S,
  T,
  U,
  OpenObject = 123,
  Bar = 124,
  CloseObject = 125,
  /** Setting this bit makes a letter lower case. */
  LowerCase = 32,
}

export function byteAt(at: usize): i32 {
  return load<u8>(at);
}

export function isDigit(byte: i32): bool {
  return <u32>(byte - Ascii.Zero) <= 9;
}

export function isLetter(byte: i32): bool {
  return <u32>((byte | Ascii.LowerCase) - Ascii.A) < 26;
}

export function skipDigits(at: usize): usize {
  while (isDigit(byteAt(at))) at++;
  return at;
}

/** All ones in each of the 16 bytes that equals `byte`. */
export function matches(chunk: v128, byte: i32): v128 {
  return i8x16.eq(chunk, i8x16.splat(<i8>byte));
}

/** A bit for each of 32 bytes, from two results of `matches`. */
export function bitsOf(low: v128, high: v128): u32 {
  return i8x16.bitmask(low) | (i8x16.bitmask(high) << 16);
}

export function matchesEither(chunk: v128, a: i32, b: i32): v128 {
  return a == b ? matches(chunk, a) : v128.or(matches(chunk, a), matches(chunk, b));
}

function matchesAny(chunk: v128, a: i32, b: i32, c: i32): v128 {
  const stops = v128.or(matchesEither(chunk, a, b), matches(chunk, Ascii.Newline));
  return c == a ? stops : v128.or(stops, matches(chunk, c));
}

/** The first of these bytes from `at` on, or the end of the line. */
export function find(at: usize, a: i32, b: i32 = a, c: i32 = a): usize {
  while (true) {
    const bits = bitsOf(matchesAny(v128.load(at), a, b, c), matchesAny(v128.load(at, 16), a, b, c));
    if (bits != 0) return at + ctz(bits);
    at += 32;
  }
}

/** A bit for each of 64 bytes that is `a` or `b`. */
export function blockBits(at: usize, a: i32, b: i32 = a): u64 {
  const low = bitsOf(matchesEither(v128.load(at), a, b), matchesEither(v128.load(at, 16), a, b));
  const high = bitsOf(matchesEither(v128.load(at, 32), a, b), matchesEither(v128.load(at, 48), a, b));
  return ((<u64>high) << 32) | low;
}

/** The first `a` or `b` from `at` up to `end`, or `end`. */
export function findBefore(at: usize, end: usize, a: i32, b: i32 = a): usize {
  for (; at < end; at += 32) {
    const bits = bitsOf(matchesEither(v128.load(at), a, b), matchesEither(v128.load(at, 16), a, b));
    if (bits != 0) return min(at + ctz(bits), end);
  }
  return end;
}

/** Returns the end of the copy. For speed it writes at least 32 bytes, so it may overwrite what follows. */
export function copyOver(to: usize, from: usize, length: u32): usize {
  v128.store(to, v128.load(from));
  v128.store(to, v128.load(from, 16), 16);
  if (length > 32) memory.copy(to + 32, from + 32, length - 32);
  return to + length;
}

export function sumOfLanes(lanes: v128): u32 {
  const pairs = i32x4.add(lanes, i32x4.shuffle(lanes, lanes, 2, 3, 0, 1));
  return i32x4.extract_lane(pairs, 0) + i32x4.extract_lane(pairs, 1);
}

/** Whether the bytes are UTF-8, with no overlong form, no surrogate and nothing above U+10FFFF. */
export function isUtf8(at: usize, end: usize): bool {
  while (at < end) {
    const highBits = i8x16.bitmask(v128.load(at));
    at += ctz(highBits | 0x10000);
    if (highBits == 0 || at >= end) continue;
    const lead = byteAt(at++);
    if (lead < 0xc2 || lead > 0xf4) return false;
    const least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    const most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (byteAt(at) < least || byteAt(at) > most) return false;
    for (let rest = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3; rest > 0; rest--) {
      if ((byteAt(at++) & 0xc0) != 0x80) return false;
    }
  }
  return true;
}
