// Reads decimal numbers to the very double that JavaScript's `Number` gives.
import { Ascii, byteAt, isDigit, skipDigits } from './bytes';
import { parseNumber } from './host';

/** The powers of ten that a double holds exactly. */
const POWERS = memory.data<f64>([
  1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20,
  1e21, 1e22,
]);
const MAX_POWER = 22;
/** This many digits fit in 63 bits. */
const MAX_DIGITS = 18;
const MAX_EXACT: i64 = 1 << 53;

export function skipBlanks(at: usize): usize {
  while (byteAt(at) == Ascii.Space || byteAt(at) == Ascii.Tab) at++;
  return at;
}

export function isSign(byte: i32): bool {
  return byte == Ascii.Plus || byte == Ascii.Minus;
}

/** Stores the number at `to`, and returns where it ends, with the blanks around it. Returns 0 if there is none. */
export function readNumber(start: usize, to: usize): usize {
  const end = readShortNumber(start, to);
  return end != 0 ? end : readAnyNumber(start, to);
}

/** Takes only the most common numbers: a few digits before a bar. It reads eight at once, so their count costs no branch. */
export function readShortNumber(start: usize, to: usize): usize {
  const wholeCount = countDigits(start);
  let at = start + wholeCount;
  if (wholeCount == 0) return 0;
  let value = <f64>valueOfDigits(start, wholeCount);
  if (byteAt(at) == Ascii.Dot) {
    const fractionCount = min(countDigits(++at), 7);
    const factor = load<f64>(POWERS + 8 * fractionCount);
    if (fractionCount > 0) value = (value * factor + <f64>valueOfDigits(at, fractionCount)) / factor;
    at += fractionCount;
  }
  store<f64>(to, value);
  return byteAt(at) == Ascii.Bar ? at : 0;
}

/** How many digits stand at `at`, up to 8. */
export function countDigits(at: usize): u32 {
  const digits = i8x16.le_u(i8x16.sub(v128.load(at), i8x16.splat(<i8>Ascii.Zero)), i8x16.splat(9));
  return ctz(~i8x16.bitmask(digits) | 256);
}

/** Joins neighbouring digits to numbers of two, four and then eight digits. `count` is from 1 to 8. */
export function valueOfDigits(at: usize, count: u32): i32 {
  let parts = (load<u64>(at) << (64 - 8 * <u64>count)) & 0x0f0f0f0f0f0f0f0f;
  parts = (parts * 10 + (parts >> 8)) & 0x00ff00ff00ff00ff;
  parts = (parts * 100 + (parts >> 16)) & 0x0000ffff0000ffff;
  return <i32>(parts * 10_000 + (parts >> 32));
}

export function readAnyNumber(start: usize, to: usize): usize {
  start = skipBlanks(start);
  const digitsAt = start + <usize>isSign(byteAt(start));
  let at = digitsAt;
  let digits: i64 = 0;
  for (; isDigit(byteAt(at)); at++) digits = digits * 10 + (byteAt(at) - Ascii.Zero);
  let count = <i32>(at - digitsAt);
  let power = 0;
  if (byteAt(at) == Ascii.Dot) {
    for (at++; isDigit(byteAt(at)); at++, power--) digits = digits * 10 + (byteAt(at) - Ascii.Zero);
    count -= power;
  }
  if (count == 0) return 0;
  if (count > MAX_DIGITS) count -= leadingZeros(digitsAt);

  if ((byteAt(at) | Ascii.LowerCase) == Ascii.E) {
    const signAt = at + 1;
    const exponentAt = signAt + <usize>isSign(byteAt(signAt));
    at = skipDigits(exponentAt);
    if (at == exponentAt) return 0;
    let exponent = 0;
    for (let i = exponentAt; i < at; i++) exponent = min(exponent * 10 + byteAt(i) - Ascii.Zero, 1_000_000);
    power += byteAt(signAt) == Ascii.Minus ? -exponent : exponent;
  }
  let value = count <= MAX_DIGITS && abs(power) <= MAX_POWER ? scaled(digits, power) : NaN;
  if (isNaN(value)) value = parseNumber(digitsAt, at);
  store<f64>(to, byteAt(start) == Ascii.Minus ? -value : value);
  return skipBlanks(at);
}

function leadingZeros(at: usize): i32 {
  let zeros = 0;
  for (; byteAt(at) == Ascii.Zero || byteAt(at) == Ascii.Dot; at++) zeros += i32(byteAt(at) == Ascii.Zero);
  return zeros;
}

/** `digits` times ten to the `power`, rounded once. It is NaN if that cannot be done here. */
function scaled(digits: i64, power: i32): f64 {
  const factor = load<f64>(POWERS + 8 * abs(power));
  const high = <f64>digits;
  if (digits <= MAX_EXACT) return power < 0 ? high / factor : high * factor;
  if (power > 0) return NaN;
  // Most languages print a fraction with 17 digits, which is more than a double holds. So the quotient is corrected by
  // its remainder. The result stands if it is the same for a slightly smaller and a slightly larger correction.
  const quotient = high / factor;
  const remainder = high - quotient * factor - productError(quotient, factor) + <f64>(digits - <i64>high);
  const correction = remainder / factor;
  const value = quotient + correction * (1 - 1e-13);
  return value == quotient + correction * (1 + 1e-13) ? value : NaN;
}

/** Exactly what `a * b` loses by rounding. This is Dekker's method: halves of 26 bits multiply without loss. */
function productError(a: f64, b: f64): f64 {
  const aHigh = upperHalf(a);
  const bHigh = upperHalf(b);
  const aLow = a - aHigh;
  const bLow = b - bHigh;
  return aHigh * bHigh - a * b + aHigh * bLow + aLow * bHigh + aLow * bLow;
}

function upperHalf(value: f64): f64 {
  const spread = value * 134_217_729;
  return spread - (spread - value);
}
