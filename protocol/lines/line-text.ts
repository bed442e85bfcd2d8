import { isUtf8 } from 'node:buffer';
import { MAX_LINE_BYTES } from '../model/limits.js';
import { Refusal } from '../model/refusal.js';

export const LINE_TOO_LONG = new Refusal('too_large', `a line may take ${MAX_LINE_BYTES} bytes at most`);

/** Blanks, tabs, CR, LF and NUL. */
export function isPadding(byte: number): boolean {
  return byte === 32 || byte === 9 || byte === 13 || byte === 10 || byte === 0;
}

/** The position of the first byte that is neither padding nor part of a byte-order mark, or `end`. */
export function skipPadding(bytes: Uint8Array, start: number, end: number): number {
  while (start < end) {
    if (isPadding(bytes[start])) start++;
    else if (bytes[start] === 0xef && start + 2 < end && bytes[start + 1] === 0xbb && bytes[start + 2] === 0xbf)
      start += 3;
    else break;
  }
  return start;
}

/** The position after the last byte that is not padding, or `start`. */
export function trimmedEnd(bytes: Uint8Array, start: number, end: number): number {
  while (end > start && isPadding(bytes[end - 1])) end--;
  return end;
}

/** The text of a line without its padding. It is empty for a blank line. */
export function decodeLine(bytes: Buffer, start = 0, end = bytes.length): string | Refusal {
  if (end - start > MAX_LINE_BYTES) return LINE_TOO_LONG;
  start = skipPadding(bytes, start, end);
  end = trimmedEnd(bytes, start, end);
  const text = bytes.toString('utf8', start, end);
  if (text.includes('\ufffd') && !isUtf8(bytes.subarray(start, end))) {
    return new Refusal('bad_encoding', 'the line is not UTF-8', 'encoding');
  }
  return text;
}
