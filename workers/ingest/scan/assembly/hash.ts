// Hashes that depend on the random bytes in `Area.Seeds`, so that a sender cannot know which strings collide.
import { Area, ScanLimit } from '../layout';

/** Strings are read in windows of three vectors. Nearly all names and tags fit in one, and so need no loop. */
export const WINDOW_BYTES: u32 = 48;
/** After a seed for each two bytes of a string come some for single numbers. */
const SEEDS: usize = Area.Seeds + ScanLimit.StringBytes + WINDOW_BYTES;
/** A window of ones, and one of zeros. */
const ONES = memory.data<i64>([-1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0], 64);

/** Where a window is that has ones in its first `length` bytes. */
export function maskFor(length: u32): usize {
  return ONES + WINDOW_BYTES - length;
}

/** Multiplies each two bytes by a random number of their own. `done` is how many bytes of the string came before. */
function sumWindow(at: usize, mask: usize, done: u32): v128 {
  const first = i32x4.dot_i16x8_s(v128.and(v128.load(at), v128.load(mask)), v128.load(done, Area.Seeds));
  const second = i32x4.dot_i16x8_s(v128.and(v128.load(at, 16), v128.load(mask, 16)), v128.load(done, Area.Seeds + 16));
  const third = i32x4.dot_i16x8_s(v128.and(v128.load(at, 32), v128.load(mask, 32)), v128.load(done, Area.Seeds + 32));
  return i32x4.add(i32x4.add(first, second), third);
}

export function windowsDiffer(some: usize, other: usize, mask: usize): bool {
  const first = v128.and(v128.xor(v128.load(some), v128.load(other)), v128.load(mask));
  const second = v128.and(v128.xor(v128.load(some, 16), v128.load(other, 16)), v128.load(mask, 16));
  const third = v128.and(v128.xor(v128.load(some, 32), v128.load(other, 32)), v128.load(mask, 32));
  return v128.any_true(v128.or(v128.or(first, second), third));
}

/** `head` has the string's length, and below it 8 bits of `Holds`. */
export function hashOfSums(sums: v128, head: u32): u32 {
  const mixed =
    (i64x2.extract_lane(sums, 0) + head) * load<i64>(SEEDS) + i64x2.extract_lane(sums, 1) * load<i64>(SEEDS, 8);
  // Up to here all is linear, and two tags could swap their values without a change to the sum of their hashes.
  return <u32>(mixed ^ (mixed >>> 32));
}

/** What `hashString` gives for a string that fits in a window. */
export function hashWindow(head: u32, at: usize): u32 {
  return hashOfSums(sumWindow(at, maskFor(head >> 8), 0), head);
}

/** Of a string that is too long to be interned, only the start counts. */
export function hashString(holds: u32, at: usize, length: u32): u32 {
  length = min(length, <u32>ScanLimit.StringBytes);
  let sums = i32x4.splat(0);
  for (let done: u32 = 0; done < length; done += WINDOW_BYTES) {
    sums = i32x4.add(sums, sumWindow(at + done, maskFor(min(length - done, WINDOW_BYTES)), done));
  }
  return hashOfSums(sums, (length << 8) | holds);
}
