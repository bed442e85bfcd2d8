// Reads numbers in the inbox without making strings.
import { parseDecimal } from '../../protocol/lines/decimal.js';
import { INBOX } from './inbox.js';

export const enum Char {
  Newline = 10,
  Space = 32,
  Plus = 43,
  Minus = 45,
  Dot = 46,
  Zero = 48,
  Colon = 58,
  LowerE = 101,
  OpenObject = 123,
  Bar = 124,
}

const enum Limit {
  Values = 256,
  NumberBytes = 40,
  /** Up to here, digits and the power of ten are both exact, so one division rounds as `Number` does. */
  ExactDigits = 15,
}

const bytes = Buffer.from(INBOX);
const values = new Float64Array(Limit.Values);
const POWERS_OF_TEN = Float64Array.from({ length: Limit.ExactDigits + 1 }, (_, power) => Number(`1e${power}`));

/** The values of the line that was scanned last. */
export const VALUES = values;

/** Reads a finite decimal number into `VALUES[index]`, and returns where it ends, or 0. */
export function readNumber(start: number, index: number): number {
  const first = bytes[start];
  const digitsAt = first === Char.Minus || first === Char.Plus ? start + 1 : start;
  let at = digitsAt;
  let value = 0;
  let digit: number;
  for (; (digit = bytes[at] - Char.Zero) >= 0 && digit <= 9; at++) value = value * 10 + digit;
  let digits = at - digitsAt;
  if (bytes[at] === Char.Dot) {
    const fractionAt = ++at;
    for (; (digit = bytes[at] - Char.Zero) >= 0 && digit <= 9; at++) value = value * 10 + digit;
    digits += at - fractionAt;
    if (digits <= Limit.ExactDigits) value /= POWERS_OF_TEN[at - fractionAt];
  }
  if (digits === 0) return 0;
  if (digits > Limit.ExactDigits || (bytes[at] | 32) === Char.LowerE) return readLongNumber(start, at, index);
  values[index] = first === Char.Minus ? -value : value;
  return at;
}

/** JSON is stricter: no sign, no leading zero, and digits on both sides of a point. Exponents are left to the parser. */
export function readJsonNumber(start: number): number {
  if (!isDigit(bytes[start]) || (bytes[start] === Char.Zero && isDigit(bytes[start + 1]))) return 0;
  const end = readNumber(start, 0);
  if (end === 0 || !isDigit(bytes[end - 1])) return 0;
  for (let at = start + 1; at < end; at++) if (bytes[at] > Char.Colon) return 0;
  return end;
}

function readLongNumber(start: number, at: number, index: number): number {
  if ((bytes[at] | 32) === Char.LowerE) {
    at += bytes[at + 1] === Char.Minus || bytes[at + 1] === Char.Plus ? 2 : 1;
    while (isDigit(bytes[at])) at++;
  }
  if (at - start > Limit.NumberBytes) return 0;
  return Number.isNaN((values[index] = parseDecimal(bytes.toString('latin1', start, at)))) ? 0 : at;
}

function isDigit(byte: number): boolean {
  return byte >= Char.Zero && byte <= Char.Zero + 9;
}
