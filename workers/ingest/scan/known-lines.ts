import { randomInt } from 'node:crypto';
import { MAX_COUNTER_STEP } from '../../../protocol/model/limits.js';
import type { Sink } from '../sinks/sink.js';
import type { Inbox } from './inbox.js';
import { Cached, type KeyTable, type ScannedLine, Table } from './key-table.js';
import { Char, createValueReader } from './line-values.js';

/** Four bytes, as a little-endian word. */
const enum Word {
  Newlines = 0x0a0a0a0a,
  /** A colon differs from a newline only outside these bits. So do `*` and a few bytes that are rare in names. */
  ColonOrNewline = 0x4f4f4f4f,
  PastNewlines = 0x0b0b0b0b,
  Ones = 0x01010101,
  Signs = -0x7f7f7f80,
  /** `|c` and a newline. */
  CounterTail = 0x0a637c,
  ThreeBytes = 0xffffff,
  /** `nt":`, the end of `"count":`. */
  CountEnd = 0x3a22746e,
}

/**
 * The hot loop. It adds the inbox's lines from `first` on to their counters, and returns how many. It stops at a line
 * that needs more than that, and describes it in `line`; else `line.start` is `end`. A newline must stand at `end`.
 *
 * Where the value stands is only a guess. A key is cached once the real parser has agreed, and any line with the same
 * key then means the same but for its value.
 */
export type Scanner = (first: number, end: number, removals: number, sink: Sink, line: ScannedLine) => number;

/**
 * Call it once in a thread. V8 then treats what the closure captures as constants, and builds the arrays' addresses
 * and lengths into the code, which it would not do for the fields of a class.
 *
 * The loop is one function, and reads eight bytes at a time, because a call or a field between its steps costs as much
 * as a step. V8 inlines about 900 bytes of bytecode, and the helpers below take most of that. Each `| 0` spares a
 * check for overflow.
 */
export function createScanner(inbox: Inbox, keys: KeyTable): Scanner {
  const { readValues, readCount } = createValueReader(inbox);
  const fixed = {
    bytes: new Uint8Array(inbox.memory),
    view: new DataView(inbox.memory),
    table: keys.places,
    entries: keys.entries,
    chunks: keys.chunks,
    values: inbox.values,
    maxStep: MAX_COUNTER_STEP,
    seed: randomInt(2 ** 30),
  };
  return function countKnownLines(first, end, removals, sink, line) {
    // Read before the loops, inside which the compiler would no longer see that they are constants.
    const { bytes, view, table, entries, chunks, values, maxStep, seed } = fixed;
    const mask = table[Table.MaskAt];
    const last = end | 0;
    const checked = removals | 0;
    let lines = 0;
    for (let start = first | 0; start < last; lines = (lines + 1) | 0) {
      const isJson = bytes[start] === Char.OpenObject;
      let hash = seed;
      let low: number, high: number, inLow: number, inHigh: number;

      // Hash the head, up to the first colon that a value follows.
      let headAt = start;
      let headLow: number, headHigh: number, valueAt: number, valueEnd: number, value: number;
      let valueCount = 1;
      head: for (; ; hash = mix(hash, low, high), headAt = (headAt + 8) | 0) {
        for (; ; hash = mix(hash, low, high), headAt = (headAt + 8) | 0) {
          low = view.getInt32(headAt, true);
          high = view.getInt32((headAt + 4) | 0, true);
          inLow = colons(low);
          inHigh = colons(high);
          if (((inLow | inHigh) & Word.Signs) !== 0) break;
        }
        inLow &= Word.Signs;
        inHigh &= Word.Signs;
        do {
          const lowMask = upTo(inLow);
          const highMask = upTo(inHigh) & allIfZero(inLow);
          headLow = low & lowMask;
          headHigh = high & highMask;
          valueAt = (headAt + bytesIn(lowMask, highMask)) | 0;
          const mark = bytes[(valueAt - 1) | 0];
          if (mark === Char.Newline) {
            valueEnd = (valueAt - 1) | 0;
            valueCount = 0;
            value = 1;
            break head;
          }
          if (mark === Char.Colon && !isJson) {
            // Most values are a few digits. Up to nine, the sums are exact, and one division rounds as `Number` does.
            let whole = 0;
            let digit: number;
            for (valueEnd = valueAt; (digit = bytes[valueEnd] - Char.Zero) >>> 0 <= 9; valueEnd = (valueEnd + 1) | 0) {
              whole = (Math.imul(whole, 10) + digit) | 0;
            }
            value = whole;
            if (digit === Char.Dot - Char.Zero && valueEnd > valueAt) {
              let power = 1;
              for (; (digit = bytes[++valueEnd] - Char.Zero) >>> 0 <= 9; power = Math.imul(power, 10)) {
                whole = (Math.imul(whole, 10) + digit) | 0;
              }
              value = whole / power;
            }
            if (digit === Char.Bar - Char.Zero && (valueEnd - valueAt - 1) >>> 0 < 9) break head;
          }
          const mayBeValue = isJson ? view.getInt32(valueAt - 4, true) === Word.CountEnd : mark === Char.Colon;
          if (mayBeValue && (isJson ? readCount(valueAt, line) : readValues(start, valueAt, line))) {
            valueEnd = line.valueEnd | 0;
            valueCount = line.valueCount | 0;
            value = values[0];
            break head;
          }
          inLow &= ~lowMask;
          inHigh &= ~highMask;
        } while ((inLow | inHigh) !== 0);
      }
      hash = mix(hash, headLow, headHigh);

      // Hash the tail.
      let tailAt = valueEnd;
      let next = (tailAt + 3) | 0;
      low = view.getInt32(tailAt, true) & Word.ThreeBytes;
      high = 0;
      if (low !== Word.CounterTail) {
        for (; ; hash = mix(hash, low, high), tailAt = (tailAt + 8) | 0) {
          low = view.getInt32(tailAt, true);
          high = view.getInt32((tailAt + 4) | 0, true);
          const isPrintable = (((low - Word.PastNewlines) | (high - Word.PastNewlines)) & Word.Signs) === 0;
          if (!isPrintable && ((inLow = newlines(low)) | (inHigh = newlines(high))) !== 0) break;
        }
        const lowMask = upTo(inLow);
        const highMask = upTo(inHigh) & allIfZero(inLow);
        low &= lowMask;
        high &= highMask;
        next = (tailAt + bytesIn(lowMask, highMask)) | 0;
      }
      hash = finish(mix(hash, low, high));

      // Find the entry that has the whole key.
      const size = (valueAt - start) | ((next - valueEnd) << 16);
      let entry = 0;
      probe: for (let probe = hash; probe < hash + Table.Probes; probe++) {
        const held = table[probe & mask];
        if (held === 0) break;
        const at = held & Table.PositionMask;
        if ((held ^ (hash << 1)) > Table.PositionMask || entries[at + Cached.Size] !== size) continue;
        if (entries[at + Cached.HeadLow] !== headLow || entries[at + Cached.HeadHigh] !== headHigh) continue;
        if (entries[at + Cached.TailLow] !== low || entries[at + Cached.TailHigh] !== high) continue;
        let chunk = (at + Cached.Key) >> 1;
        for (let i = start; i < headAt; i = (i + 8) | 0, chunk = (chunk + 1) | 0) {
          if (chunks[chunk] !== view.getFloat64(i, true)) continue probe;
        }
        for (let i = valueEnd; i < tailAt; i = (i + 8) | 0, chunk = (chunk + 1) | 0) {
          if (chunks[chunk] !== view.getFloat64(i, true)) continue probe;
        }
        entry = at;
        break;
      }

      if (
        entry === 0 ||
        entries[entry + Cached.Recipe] !== 0 ||
        entries[entry + Cached.Checked] !== checked ||
        valueCount > 1 ||
        !(value >= 0 && value <= maxStep)
      ) {
        values[0] = value;
        line.start = start;
        line.valueAt = valueAt;
        line.valueEnd = valueEnd;
        line.next = next;
        line.valueCount = valueCount;
        line.hash = hash;
        line.entry = entry;
        return lines;
      }
      sink.add(entries[entry + Cached.Slot], entries[entry + Cached.Cell], value);
      start = next;
    }
    line.start = end;
    return lines;
  };
}

/** The sign bit of each byte that may be a colon or a newline. The other bits mean nothing. */
const colons = (word: number): number => (((word ^ Word.Newlines) & Word.ColonOrNewline) - Word.Ones) | 0;
/** Not 0 if a byte of the word is a newline; its lowest bit then marks the first. */
const newlines = (word: number): number => ((word ^ Word.Newlines) - Word.Ones) & ~word & Word.Signs;
/** The bits up to the lowest mark, or all if there is none. */
const upTo = (marks: number): number => marks ^ (marks - 1);
const allIfZero = (marks: number): number => ((marks - 1) & ~marks) >> 31;
const bytesIn = (lowMask: number, highMask: number): number => (64 - Math.clz32(lowMask) - Math.clz32(highMask)) >> 3;
const mix = (hash: number, low: number, high: number): number => {
  const sum = (Math.imul(hash ^ low, -0x61c8864f) + high) | 0;
  return (sum << 13) | (sum >>> 19);
};
/** Cuts the hash to 30 bits, which every build of V8 holds as a small integer, with no allocation. */
const finish = (hash: number): number => {
  const spread = Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d);
  return (spread ^ (spread >>> 15)) & 0x3fffffff;
};
