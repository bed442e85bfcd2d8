import type { ByteRange } from './wire-reader.js';

const MEMBER = Buffer.from('ot=');
const THRESHOLD = Buffer.from('th:');
const [COMMA, SEMICOLON, SPACE] = Buffer.from(',; ');
const MAX_DIGITS = 14;

/**
 * For how many requests a span stands, by the threshold in its trace state, such as `ot=rv:4bf92f3577b34d;th:c`. The
 * threshold is the share of spans that are not kept, as a hex fraction. Without a valid one, a span stands for itself.
 */
export function adjustedCountOf(bytes: Buffer, { start, end }: ByteRange): number {
  const member = valueOf(bytes, start, end, MEMBER, COMMA);
  if (member < 0) return 1;
  const memberEnd = endOf(bytes, member, end, COMMA);
  const first = valueOf(bytes, member, memberEnd, THRESHOLD, SEMICOLON);
  if (first < 0) return 1;
  let last = endOf(bytes, first, memberEnd, SEMICOLON);
  while (last > first && bytes[last - 1] <= SPACE) last--;
  if (last - first > MAX_DIGITS) return 1;
  // The share that is kept is summed from the last digit on, since 1 minus 56 bits would be rounded.
  let kept = 1;
  for (let at = last - 1; at >= first; at--) {
    const digit = hexDigitOf(bytes[at]);
    if (digit < 0) return 1;
    kept = (15 - digit + kept) / 16;
  }
  return 1 / kept;
}

/** In a list with `separator` between its entries, finds the one that starts with `key`. Returns what follows, or -1. */
function valueOf(bytes: Buffer, start: number, end: number, key: Buffer, separator: number): number {
  for (let at = start; at < end; at = endOf(bytes, at, end, separator) + 1) {
    while (at < end && bytes[at] <= SPACE) at++;
    if (at + 3 <= end && bytes[at] === key[0] && bytes[at + 1] === key[1] && bytes[at + 2] === key[2]) return at + 3;
  }
  return -1;
}

function endOf(bytes: Buffer, start: number, end: number, separator: number): number {
  let at = start;
  while (at < end && bytes[at] !== separator) at++;
  return at;
}

function hexDigitOf(byte: number): number {
  if (byte >= 0x30 && byte <= 0x39) return byte - 0x30;
  const letter = (byte | 0x20) - 0x61;
  return letter >= 0 && letter < 6 ? letter + 10 : -1;
}
