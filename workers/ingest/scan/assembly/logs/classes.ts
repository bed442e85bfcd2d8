// Kinds of byte in log lines, 16 at a time.
import { Ascii, matches } from '../bytes';

const FIRST_VISIBLE = 33;
const LAST_VISIBLE = 126;

/** All ones in each byte that lies from `first` to `last`. */
export function within(chunk: v128, first: i32, last: i32): v128 {
  return i8x16.le_u(i8x16.sub(chunk, i8x16.splat(<i8>first)), i8x16.splat(<i8>(last - first)));
}

export function digitsIn(chunk: v128): v128 {
  return within(chunk, Ascii.Zero, Ascii.Zero + 9);
}

export function lettersIn(chunk: v128): v128 {
  return within(v128.or(chunk, i8x16.splat(<i8>Ascii.LowerCase)), Ascii.A, Ascii.A + 25);
}

/** ASCII other than blanks and control characters. Any other byte could be white space to the plain reader. */
export function visibleIn(chunk: v128): v128 {
  return within(chunk, FIRST_VISIBLE, LAST_VISIBLE);
}

export function isVisible(byte: i32): bool {
  return <u32>(byte - FIRST_VISIBLE) <= <u32>(LAST_VISIBLE - FIRST_VISIBLE);
}

/** How many bytes at the start of a result are all ones. */
export function runOf(ones: v128): u32 {
  return ctz(~i8x16.bitmask(ones));
}

export function skipVisible(at: usize): usize {
  while (true) {
    const run = runOf(visibleIn(v128.load(at)));
    at += run;
    if (run < 16) return at;
  }
}

/** Skips letters, digits and `_.-`. */
export function skipName(at: usize): usize {
  while (true) {
    const chunk = v128.load(at);
    const marks = v128.or(within(chunk, Ascii.Minus, Ascii.Dot), matches(chunk, Ascii.Underscore));
    const run = runOf(v128.or(marks, v128.or(lettersIn(chunk), digitsIn(chunk))));
    at += run;
    if (run < 16) return at;
  }
}
