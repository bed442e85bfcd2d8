import type { ByteRange, WireReader } from './wire-reader.js';

/** Tells which of a few texts some bytes are, without making a string. Each text has four bytes or more. */
export class KnownKeys {
  /** By length: the index of each text, followed by its words. The last word may overlap the one before it. */
  private readonly byLength: Int32Array[][];

  constructor(texts: readonly string[]) {
    this.byLength = Array.from({ length: Math.max(...texts.map(({ length }) => length)) + 1 }, () => []);
    texts.forEach((text, index) => {
      const bytes = Buffer.from(text);
      const words = Array.from({ length: Math.ceil(bytes.length / 4) }, (_, word) =>
        bytes.readInt32LE(Math.min(word * 4, bytes.length - 4)),
      );
      this.byLength[bytes.length].push(Int32Array.of(index, ...words));
    });
  }

  /** Returns the index of the text, or -1. */
  indexOf({ view }: WireReader, { start, end }: ByteRange): number {
    if (end - start >= this.byLength.length) return -1;
    const candidates = this.byLength[end - start];
    for (let i = 0; i < candidates.length; i++) {
      const words = candidates[i];
      let word = words.length - 1;
      if (view.getInt32(end - 4, true) !== words[word]) continue;
      do word--;
      while (word > 0 && view.getInt32(start + 4 * (word - 1), true) === words[word]);
      if (word === 0) return words[0];
    }
    return -1;
  }
}
