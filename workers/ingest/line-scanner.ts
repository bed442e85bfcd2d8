import { randomInt } from 'node:crypto';
import { INBOX } from './inbox.js';
import { Char, readJsonNumber, readNumber, VALUES } from './line-values.js';

/** Four bytes, as a little-endian word. */
const enum Word {
  Newlines = 0x0a0a0a0a,
  /** A colon differs from a newline only outside these bits. So do `*` and a few bytes that are rare in names. */
  ColonOrNewline = 0x4f4f4f4f,
  PastNewlines = 0x0b0b0b0b,
  Ones = 0x01010101,
  Signs = -0x7f7f7f80,
  /** `"cou`, `coun`, `ount`, `unt"` and `nt":` */
  QuoteCou = 0x756f6322,
  Coun = 0x6e756f63,
  Ount = 0x746e756f,
  UntQuote = 0x22746e75,
  NtQuoteColon = 0x3a22746e,
}

const bytes = Buffer.from(INBOX);
const view = new DataView(INBOX);
const values = VALUES;
const masks = firstBytes();
const SEED = randomInt(2 ** 30);

/**
 * Cuts the value out of a line and hashes the rest, eight bytes at a time. The head before the value and the tail
 * after it are the line's key. The scanner only guesses where the value is: a key is cached once the real parser has
 * agreed, and any line with the same key then means the same but for its value.
 *
 * The inbox must have a newline after the last line, and eight more bytes.
 */
export class LineScanner {
  /** The head runs from `start` to `valueAt`; the tail from `valueEnd`, with the newline, to `next`. */
  start = 0;
  valueAt = 0;
  valueEnd = 0;
  next = 0;
  hash = 0;
  /** 0 for a line that has no value to be found, and is all tail. */
  valueCount = 0;

  scan(start: number): void {
    this.start = start;
    if (bytes[start] === Char.OpenObject) return this.scanJson(start);
    let hash = SEED;
    for (let at = start | 0; ; at = (at + 8) | 0) {
      const low = view.getInt32(at, true);
      const high = view.getInt32((at + 4) | 0, true);
      const inLow = (((low ^ Word.Newlines) & Word.ColonOrNewline) - Word.Ones) & Word.Signs;
      const inHigh = (((high ^ Word.Newlines) & Word.ColonOrNewline) - Word.Ones) & Word.Signs;
      if ((inLow | inHigh) === 0) {
        hash = mix(hash, low, high);
        continue;
      }
      const lowMask = upTo(inLow);
      const highMask = upTo(inHigh) & allIfZero(inLow);
      let valueEnd = (at + bytesIn(lowMask, highMask)) | 0;
      this.valueAt = valueEnd;
      if (bytes[valueEnd - 1] !== Char.Colon) break;
      // Most values are a few digits.
      let value = 0;
      for (let digit: number; (digit = bytes[valueEnd] - Char.Zero) >>> 0 <= 9; valueEnd = (valueEnd + 1) | 0) {
        value = (Math.imul(value, 10) + digit) | 0;
      }
      values[0] = value;
      if (bytes[valueEnd] !== Char.Bar || (valueEnd - this.valueAt - 1) >>> 0 >= 9)
        valueEnd = readNumber(this.valueAt, 0);
      if (valueEnd === 0 || bytes[valueEnd] !== Char.Bar) break;
      this.valueCount = 1;
      return this.scanTail(valueEnd, mix(hash, low & lowMask, high & highMask));
    }
    this.scanUnusual(start);
  }

  /** Whether a gauge's value is a change. */
  isSigned(): boolean {
    return bytes[this.valueAt] === Char.Plus || bytes[this.valueAt] === Char.Minus;
  }

  /** For packed values, which follow the first colon, and for names with colons in them. */
  private scanUnusual(start: number): void {
    for (let at = start, isFirstColon = true; bytes[at] !== Char.Newline; at++) {
      if (bytes[at] !== Char.Colon) continue;
      let count = 1;
      let valueEnd = readNumber(at + 1, 0);
      while (isFirstColon && valueEnd > 0 && bytes[valueEnd] === Char.Colon && count < values.length) {
        valueEnd = readNumber(valueEnd + 1, count++);
      }
      if (valueEnd > 0 && bytes[valueEnd] === Char.Bar) return this.cut(at + 1, valueEnd, count);
      isFirstColon = false;
    }
    this.cut(start, start, 0);
  }

  private scanJson(start: number): void {
    for (let at = start | 0; ; at = (at + 4) | 0) {
      const word = view.getInt32(at, true);
      if (zeroBytes(word ^ Word.Newlines) !== 0) return this.cut(start, start, 0);
      // Wherever `"count":` lies, one of these four words is aligned.
      if (word !== Word.Coun && word !== Word.Ount && word !== Word.UntQuote && word !== Word.NtQuoteColon) continue;
      const name = at - (word === Word.Coun ? 1 : word === Word.Ount ? 2 : word === Word.UntQuote ? 3 : 4);
      if (view.getInt32(name, true) !== Word.QuoteCou || view.getInt32(name + 4, true) !== Word.NtQuoteColon) continue;
      const valueAt = bytes[name + 8] === Char.Space ? name + 9 : name + 8;
      const valueEnd = readJsonNumber(valueAt);
      if (valueEnd !== 0) return this.cut(valueAt, valueEnd, 1);
    }
  }

  /** Hashes the head as `scan` does. */
  private cut(valueAt: number, valueEnd: number, valueCount: number): void {
    const { start } = this;
    let hash = SEED;
    let at = start | 0;
    for (; at + 8 < valueAt; at = (at + 8) | 0)
      hash = mix(hash, view.getInt32(at, true), view.getInt32((at + 4) | 0, true));
    const rest = 2 * (valueAt - at);
    this.valueAt = valueAt;
    this.valueCount = valueCount;
    this.scanTail(
      valueEnd,
      mix(hash, view.getInt32(at, true) & masks[rest], view.getInt32(at + 4, true) & masks[rest + 1]),
    );
  }

  private scanTail(valueEnd: number, headHash: number): void {
    let hash = headHash | 0;
    this.valueEnd = valueEnd;
    for (let at = valueEnd | 0; ; at = (at + 8) | 0) {
      const low = view.getInt32(at, true);
      const high = view.getInt32((at + 4) | 0, true);
      const isPrintable = (((low - Word.PastNewlines) | (high - Word.PastNewlines)) & Word.Signs) === 0;
      const inLow = isPrintable ? 0 : zeroBytes(low ^ Word.Newlines);
      if (isPrintable || (inLow | zeroBytes(high ^ Word.Newlines)) === 0) {
        hash = mix(hash, low, high);
        continue;
      }
      const lowMask = upTo(inLow);
      const highMask = upTo(zeroBytes(high ^ Word.Newlines)) & allIfZero(inLow);
      hash = mix(hash, low & lowMask, high & highMask);
      hash = Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d);
      // 30 bits are a small integer to every build of V8.
      this.hash = (hash ^ (hash >>> 15)) & 0x3fffffff;
      this.next = (at + bytesIn(lowMask, highMask)) | 0;
      return;
    }
  }
}

/** For each number of bytes from 0 to 8, two words: the bits that so many bytes take in the first and in the second. */
export function firstBytes(): Int32Array {
  return new Int32Array(Uint8Array.from({ length: 9 * 8 }, (_, i) => (i % 8 < i >> 3 ? 0xff : 0)).buffer);
}

/** Not 0 if a byte of the word is 0; its lowest bit then marks the first such byte. */
const zeroBytes = (word: number): number => (word - Word.Ones) & ~word & Word.Signs;
/** The bits up to the lowest mark, or all if there is none. */
const upTo = (marks: number): number => marks ^ (marks - 1);
const allIfZero = (marks: number): number => ((marks - 1) & ~marks) >> 31;
const bytesIn = (lowMask: number, highMask: number): number => (64 - Math.clz32(lowMask) - Math.clz32(highMask)) >> 3;
const mix = (hash: number, low: number, high: number): number =>
  (Math.imul(((hash << 13) | (hash >>> 19)) ^ low, -0x61c8864f) + high) | 0;
