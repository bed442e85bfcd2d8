import type { ByteRange, WireReader } from './wire-reader.js';

/** A longer key is never found. */
const MAX_WORDS = 2048;

/** The bytes that decide what a part of a request means, gathered as words. Two parts with one key mean the same. */
export class ByteKey {
  readonly words = new Int32Array(MAX_WORDS);
  length = 0;
  isTooLong = false;

  begin(word: number): void {
    this.words[0] = word;
    this.length = 1;
    this.isTooLong = false;
  }

  addWord(word: number): void {
    if (this.length < MAX_WORDS) this.words[this.length++] = word;
    else this.isTooLong = true;
  }

  addRange(wire: WireReader, { start, end }: ByteRange): void {
    this.addBytes(wire, start, end);
  }

  /** The length goes first, so that no two lists of runs give one key. */
  addBytes({ view, bytes }: WireReader, start: number, end: number): void {
    const { words } = this;
    let { length } = this;
    if (length + 2 + ((end - start) >> 2) > MAX_WORDS) {
      this.isTooLong = true;
      return;
    }
    words[length++] = end - start;
    let at = start;
    for (; at + 4 <= end; at += 4) words[length++] = view.getInt32(at, true);
    if (at < end) {
      let last = 0;
      for (; at < end; at++) last = (last << 8) | bytes[at];
      words[length++] = last;
    }
    this.length = length;
  }
}
