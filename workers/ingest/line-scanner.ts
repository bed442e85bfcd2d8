import { randomInt } from 'node:crypto';
import { parseDecimal } from '../../protocol/lines/decimal.js';
import { INBOX } from './inbox.js';

const enum Char {
  Space = 32,
  Plus = 43,
  Minus = 45,
  Dot = 46,
  Zero = 48,
  Colon = 58,
  OpenObject = 123,
  Bar = 124,
}

/** Four bytes, as a little-endian word. */
const enum Word {
  Colons = 0x3a3a3a3a,
  Newlines = 0x0a0a0a0a,
  Ones = 0x01010101,
  Signs = -0x7f7f7f80,
  /** `"cou`, `coun`, `ount`, `unt"` and `nt":` */
  QuoteCou = 0x756f6322,
  Coun = 0x6e756f63,
  Ount = 0x746e756f,
  UntQuote = 0x22746e75,
  NtQuoteColon = 0x3a22746e,
}

const enum Limit {
  KeyWords = 1200,
  Values = 256,
  NumberBytes = 40,
  /** Up to here, digits and the power of ten are both exact, so one division rounds as `Number` does. */
  ExactDigits = 15,
}

const bytes = Buffer.from(INBOX);
const view = new DataView(INBOX);
const SEED = randomInt(2 ** 30);
const POWERS_OF_TEN = Float64Array.from({ length: Limit.ExactDigits + 1 }, (_, power) => Number(`1e${power}`));

/** The last line's bytes, less its value, in words. A word that ends at a colon or at the newline is filled with zeros. */
export const KEY = new Int32Array(Limit.KeyWords + 8);
export const VALUES = new Float64Array(Limit.Values);

/**
 * Cuts the value out of a line and hashes the rest, a word at a time, with no string and no object. It only guesses
 * where the value is: the pipeline caches a key once the real parser has agreed, and any line with the same key
 * then means the same but for its value.
 */
export class LineScanner {
  /** The key's length in words, with the length of its part before the value in the upper half. */
  size = 0;
  hash = 0;
  /** Where the next line starts. */
  next = 0;
  /** Where the first value starts and the last ends. */
  valueAt = 0;
  valueEnd = 0;
  /** 0 for a JSON event with no count that could be found. */
  valueCount = 0;

  /** Returns false if the line has no key. The inbox must hold `\n:\n` at `end`. */
  scan(start: number, end: number): boolean {
    if (bytes[start] === Char.OpenObject) return this.scanJson(start);
    let at = start;
    let words = 0;
    let hash = SEED;
    for (let isFirstColon = true; ; isFirstColon = false) {
      let word: number;
      let found: number;
      while ((found = zeroBytes((word = view.getInt32(at, true)) ^ Word.Colons)) === 0) {
        if (words >= Limit.KeyWords) return false;
        KEY[words++] = word;
        hash = mix(hash, word);
        at += 4;
      }
      const after = Math.clz32(found & -found);
      KEY[words++] = word &= -1 >>> after;
      hash = mix(hash, word);
      at += 4 - (after >> 3);
      if (at > end || words >= Limit.KeyWords) return false;

      let count = 0;
      let valueEnd = readNumber(at, 0);
      while (
        isFirstColon &&
        valueEnd > 0 &&
        bytes[valueEnd] === Char.Colon &&
        valueEnd < end &&
        ++count < Limit.Values
      ) {
        valueEnd = readNumber(valueEnd + 1, count);
      }
      if (valueEnd > 0 && bytes[valueEnd] === Char.Bar) {
        this.valueAt = at;
        this.valueEnd = valueEnd;
        this.valueCount = count + 1;
        return this.scanRest(valueEnd, words, hash);
      }
    }
  }

  /** Whether a gauge's value is a change. */
  isSigned(): boolean {
    return bytes[this.valueAt] === Char.Plus || bytes[this.valueAt] === Char.Minus;
  }

  private scanJson(start: number): boolean {
    let words = 0;
    let hash = SEED;
    for (let at = start; words < Limit.KeyWords; at += 4) {
      const word = view.getInt32(at, true);
      const found = zeroBytes(word ^ Word.Newlines);
      if (found !== 0) {
        this.valueCount = 0;
        return this.finish(at, word, found, words, 0, hash);
      }
      KEY[words++] = word;
      hash = mix(hash, word);
      // Wherever `"count":` lies, one of these four words is aligned.
      if (word !== Word.Coun && word !== Word.Ount && word !== Word.UntQuote && word !== Word.NtQuoteColon) continue;
      const shift = word === Word.Coun ? 0 : word === Word.Ount ? 1 : word === Word.UntQuote ? 2 : 3;
      const name = at - shift - 1;
      if (view.getInt32(name, true) !== Word.QuoteCou || view.getInt32(name + 4, true) !== Word.NtQuoteColon) continue;
      const valueAt = bytes[name + 8] === Char.Space ? name + 9 : name + 8;
      const valueEnd = readJsonNumber(valueAt);
      if (valueEnd === 0) continue;
      this.valueAt = valueAt;
      this.valueEnd = valueEnd;
      this.valueCount = 1;
      // The word before tells where the name ends, and a blank after it means nothing.
      return this.scanRest(valueEnd, words, hash);
    }
    return false;
  }

  private scanRest(at: number, headWords: number, hash: number): boolean {
    let words = headWords;
    let word: number;
    let found: number;
    while ((found = zeroBytes((word = view.getInt32(at, true)) ^ Word.Newlines)) === 0) {
      if (words >= Limit.KeyWords) return false;
      KEY[words++] = word;
      hash = mix(hash, word);
      at += 4;
    }
    return this.finish(at, word, found, words, headWords, hash);
  }

  private finish(at: number, word: number, found: number, words: number, headWords: number, hash: number): boolean {
    const after = Math.clz32(found & -found);
    KEY[words] = word &= -1 >>> after;
    this.size = (headWords << 16) | (words + 1);
    this.hash = seal(mix(hash, word));
    this.next = at + 4 - (after >> 3);
    return true;
  }
}

/** The hash that the scanner gives for a key. */
export function hashOfKey(words: Int32Array, start: number, count: number): number {
  let hash = SEED;
  for (let i = start; i < start + count; i++) hash = mix(hash, words[i]);
  return seal(hash);
}

/** Not 0 if a byte of the word is 0; its lowest bit then marks the first such byte. */
function zeroBytes(word: number): number {
  return (word - Word.Ones) & ~word & Word.Signs;
}

function mix(hash: number, word: number): number {
  return Math.imul(((hash << 13) | (hash >>> 19)) ^ word, -0x61c8864f);
}

/** 30 bits, which are a small integer to every build of V8. */
function seal(hash: number): number {
  hash = Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d);
  return (hash ^ (hash >>> 15)) & 0x3fffffff;
}

/** Reads a finite decimal number into `VALUES[index]`, and returns where it ends, or 0. */
function readNumber(start: number, index: number): number {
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
  if (digits > Limit.ExactDigits || (bytes[at] | 32) === 101) return readLongNumber(start, at, index);
  VALUES[index] = first === Char.Minus ? -value : value;
  return at;
}

function readLongNumber(start: number, at: number, index: number): number {
  if ((bytes[at] | 32) === 101) {
    at += bytes[at + 1] === Char.Minus || bytes[at + 1] === Char.Plus ? 2 : 1;
    while (isDigit(bytes[at])) at++;
  }
  if (at - start > Limit.NumberBytes) return 0;
  return Number.isNaN((VALUES[index] = parseDecimal(bytes.toString('latin1', start, at)))) ? 0 : at;
}

/** JSON is stricter: no plus, no leading zero, and digits on both sides of a point. Exponents are left to the parser. */
function readJsonNumber(start: number): number {
  if (!isDigit(bytes[start]) || (bytes[start] === Char.Zero && isDigit(bytes[start + 1]))) return 0;
  const end = readNumber(start, 0);
  if (end === 0 || !isDigit(bytes[end - 1])) return 0;
  for (let at = start + 1; at < end; at++) if (bytes[at] > Char.Colon) return 0;
  return end;
}

function isDigit(byte: number): boolean {
  return byte >= Char.Zero && byte <= Char.Zero + 9;
}
