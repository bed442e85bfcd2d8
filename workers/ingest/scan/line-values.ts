import { parseDecimal } from '../../../protocol/model/decimal.js';
import type { Inbox } from './inbox.js';
import type { ScannedLine } from './key-table.js';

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

const enum NumberLimit {
  NumberBytes = 40,
  /** Up to here, digits and the power of ten are both exact, so one division rounds as `Number` does. */
  ExactDigits = 15,
}

/** `"cou`, as a little-endian word. */
const COUNT_START = 0x756f6322;
const POWERS_OF_TEN = Float64Array.from({ length: NumberLimit.ExactDigits + 1 }, (_, power) => Number(`1e${power}`));

/** Reads numbers in the inbox into its `values`, without making strings. */
export interface ValueReader {
  /** Whether StatsD values and a bar follow a colon of the line at `start`. If so, `line` has their end and count. */
  readonly readValues: (start: number, valueAt: number, line: ScannedLine) => boolean;
  /** The same after `nt":` in a JSON event: whether that ends `"count":`, and a number follows. */
  readonly readCount: (valueAt: number, line: ScannedLine) => boolean;
}

/** Returns closures, not a class, so that V8 treats the arrays that they capture as constants. */
export function createValueReader(inbox: Inbox): ValueReader {
  const bytes = new Uint8Array(inbox.memory);
  const view = new DataView(inbox.memory);
  const { values } = inbox;

  function readValues(start: number, valueAt: number, line: ScannedLine): boolean {
    let count = 1;
    let end = readNumber(valueAt, 0);
    // Packed values follow the first colon. Any other is part of a name.
    if (bytes[end] === Char.Colon && isFirstColon(start, valueAt - 1)) {
      while (end !== 0 && bytes[end] === Char.Colon && count < values.length) end = readNumber(end + 1, count++);
    }
    line.valueEnd = end;
    line.valueCount = count;
    return end !== 0 && bytes[end] === Char.Bar;
  }

  function readCount(valueAt: number, line: ScannedLine): boolean {
    if (view.getInt32(valueAt - 8, true) !== COUNT_START) return false;
    line.valueEnd = readJsonNumber(bytes[valueAt] === Char.Space ? valueAt + 1 : valueAt);
    line.valueCount = 1;
    return line.valueEnd !== 0;
  }

  function isFirstColon(start: number, colon: number): boolean {
    while (--colon >= start) if (bytes[colon] === Char.Colon) return false;
    return true;
  }

  /** Reads a finite decimal number into `values[index]`, and returns where it ends, or 0. */
  function readNumber(start: number, index: number): number {
    const first = bytes[start];
    const digitsAt = first === Char.Minus || first === Char.Plus ? start + 1 : start;
    let at = digitsAt;
    let pointAt = 0;
    let value = 0;
    for (; ; at++) {
      const digit = bytes[at] - Char.Zero;
      if (digit >>> 0 <= 9) value = value * 10 + digit;
      else if (digit === Char.Dot - Char.Zero && pointAt === 0) pointAt = at;
      else break;
    }
    const digits = at - digitsAt - (pointAt === 0 ? 0 : 1);
    if (digits === 0) return 0;
    if (digits > NumberLimit.ExactDigits || (bytes[at] | 32) === Char.LowerE) return readLongNumber(start, at, index);
    if (pointAt !== 0) value /= POWERS_OF_TEN[at - pointAt - 1];
    values[index] = first === Char.Minus ? -value : value;
    return at;
  }

  /** JSON is stricter: no sign, no leading zero, and digits on both sides of a point. Exponents go to the parser. */
  function readJsonNumber(start: number): number {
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
    if (at - start > NumberLimit.NumberBytes) return 0;
    return Number.isNaN((values[index] = parseDecimal(inbox.bytes.toString('latin1', start, at)))) ? 0 : at;
  }

  return { readValues, readCount };
}

function isDigit(byte: number): boolean {
  return byte >= Char.Zero && byte <= Char.Zero + 9;
}
