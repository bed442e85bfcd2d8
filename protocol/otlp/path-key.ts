// Lets spans whose paths differ only in their ids share a key. protocol/request alone says what a path means.
import type { ByteKey } from './byte-key.js';
import type { ByteRange, WireReader } from './wire-reader.js';

const [SLASH, QUESTION_MARK, ZERO, NINE] = Buffer.from('/?09');
const LONG_SEGMENT_BYTES = 20;
/** No run of bytes starts with these words, since its first is its length. */
const ID_WORD = -1;
const END_WORD = -2;

/** Returns where the path ends. Its first byte stays, so that a path of only a query is still a path. */
export function cutQuery(bytes: Buffer, { start, end }: ByteRange): number {
  let at = start + 1;
  while (at < end && bytes[at] !== QUESTION_MARK) at++;
  return at;
}

/** Whether no pattern can tell two ids apart. It could with a digit, or with a `*` that takes the rest of a segment. */
export function mayFoldIds(routePatterns: readonly string[]): boolean {
  return !routePatterns.some((pattern) => /\d|[^/]\*/.test(pattern));
}

/** Adds a path, with one word for each segment that is surely an id: a number, or a long word with a digit. */
export function addPath(key: ByteKey, wire: WireReader, { start, end }: ByteRange): void {
  const { bytes } = wire;
  let keptFrom = start;
  for (let from = start + 1, at = from; bytes[start] === SLASH && from < end; from = ++at) {
    let digits = 0;
    let isPlain = true;
    for (; at < end && bytes[at] !== SLASH; at++) {
      if (bytes[at] >= ZERO && bytes[at] <= NINE) digits++;
      // This leaves out `#`, which ends a path, and all that is not ASCII, whose characters are fewer than its bytes.
      else if (bytes[at] < 0x2d || bytes[at] > 0x7e) isPlain = false;
    }
    if (digits === 0 || !isPlain || (digits < at - from && at - from < LONG_SEGMENT_BYTES)) continue;
    key.addBytes(wire, keptFrom, from);
    key.addWord(ID_WORD);
    keptFrom = at;
  }
  key.addBytes(wire, keptFrom, end);
  key.addWord(END_WORD);
}
