// The shortest lines, `name:1|c`, come by the million, and the general bookkeeping would triple their cost.
import { Finding } from '../layout';
import { Ascii, bitsOf, matches } from './bytes';
import { hashWindow, maskFor, WINDOW_BYTES, windowsDiffer } from './hash';
import { CutLine, FORGOTTEN, LineType } from './line';
import { countDigits, valueOfDigits } from './number';
import { Holds, stringIndex } from './table';

/** `|c` and a newline, as a little-endian word. */
const COUNTER_END = 0x0a637c;
export const STEP_HOLDS: u32 = Holds.WholeName + LineType.Counter;

/**
 * Makes the records of such lines from `at` on, for as long as their counters are known, and returns the record after them.
 * As in usual.ts, a name that equals a learned one needs no check.
 */
export function readSteps(line: CutLine, last: CutLine, at: usize, end: usize, linesBefore: u32): CutLine {
  for (; at < end && line != last; line = line.next) {
    const colons = bitsOf(matches(v128.load(at), Ascii.Colon), matches(v128.load(at, 16), Ascii.Colon));
    const length = <u32>ctz(((<u64>i8x16.bitmask(matches(v128.load(at, 32), Ascii.Colon))) << 32) | colons);
    if (length > WINDOW_BYTES) break;
    const digitsAt = at + length + 1;
    const digits = countDigits(digitsAt);
    if (digits == 0) break;
    if ((load<u32>(digitsAt + digits) & 0xffffff) != COUNTER_END) break;

    const head = (length << 8) | STEP_HOLDS;
    const entry = stringIndex.guess(hashWindow(head, at));
    // The whole head is compared, so the recipe must be 0 too.
    if (entry.head != head) break;
    if (windowsDiffer(entry.bytes, at, maskFor(length))) break;
    if (entry.second == FORGOTTEN) break;
    line.flags = Finding.Known | Finding.Step;
    line.slot = entry.first;
    line.generation = entry.second;
    line.value = <f64>valueOfDigits(digitsAt, digits);
    line.start = at;
    line.linesBefore = linesBefore++;
    at = digitsAt + digits + 3;
    line.end = at - 1;
  }
  return line;
}
