// Finds a line's ends, as protocol/lines/line-text.ts does, and hands it to the cutter of its format.
import { ScanLimit, Verdict } from '../layout';
import { Ascii, byteAt } from './bytes';
import { cutEvent } from './event';
import { CutLine } from './line';
import { cutStatsd } from './statsd';
import { Holds } from './table';

/** As a little-endian word. */
export const BYTE_ORDER_MARK = 0xbfbbef;

export function isPadding(byte: i32): bool {
  return byte <= Ascii.Space && (byte == Ascii.Space || byte == Ascii.Tab || byte == Ascii.Return || byte == 0);
}

/** Returns the line's first byte that is not padding, which is its newline if it is blank. */
export function skipPadding(at: usize): usize {
  while (true) {
    if (isPadding(byteAt(at))) at++;
    else if ((load<i32>(at) & 0xffffff) == BYTE_ORDER_MARK) at += 3;
    else return at;
  }
}

/** `line` must have the places for its values and its name. `start` is past the padding, and the line is valid UTF-8. */
export function cutLine(line: CutLine, start: usize, end: usize): Verdict {
  line.pieceCount = line.flags = 0;
  line.weight = 1;
  // The cutters stop at a newline, so one stands in for the padding at the end while they run.
  let textEnd = end;
  while (isPadding(byteAt(textEnd - 1))) textEnd--;
  const padding = byteAt(textEnd);
  if (textEnd != end) store<u8>(textEnd, Ascii.Newline);
  const verdict = byteAt(start) == Ascii.OpenObject ? cutEvent(line, start, textEnd) : cutStatsd(line, start, textEnd);
  if (textEnd != end) store<u8>(textEnd, padding);
  line.value = load<f64>(line.valuesAt);
  line.name.head |= (line.pieceCount == 0 ? Holds.WholeName : Holds.Name) + line.type;
  return verdict == Verdict.Cut && line.pieceCount > <u32>ScanLimit.Pieces ? Verdict.Odd : verdict;
}
