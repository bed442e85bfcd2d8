import { Parent } from './layout.js';
import type { SharedMemory } from './memory.js';

/**
 * What a slot is looked up by: a parent and some bytes. One object serves look-up after look-up.
 *
 * The hash comes from the key's *sum*: each two bytes, as a signed little-endian number, times a seed of their own. The
 * seeds are secret, so a sender cannot know which keys collide, and vector instructions make that sum in a few steps.
 */
export class Key {
  parent = 0;
  length = 0;
  hash = 0;
  /** The bytes start at the word `at`, and have zeros up to the end of their last word. */
  words: Int32Array;
  at = 0;
  private own = new Int32Array(4096);
  private bytes = Buffer.from(this.own.buffer);
  /** What `setBytes` was given last, and a view that reads it a word at a time. */
  private source: Uint8Array | undefined;
  private sourceView: DataView | undefined;
  /** Two in each word. */
  private readonly seeds: Int32Array;
  private readonly mask: number;

  constructor(memory: SharedMemory) {
    this.words = this.own;
    this.seeds = new Int32Array(memory.keySeeds);
    this.mask = memory.hashMask;
  }

  get wordCount(): number {
    return (this.length + 3) >> 2;
  }

  setMetric(name: string): this {
    return this.setText(Parent.OfMetric, name);
  }

  setText(parent: number, text: string): this {
    this.reserve(text.length * 3);
    return this.setOwn(parent, this.bytes.write(text));
  }

  setBytes(parent: number, source: Uint8Array, length: number): this {
    this.reserve(length);
    if (source !== this.source)
      [this.source, this.sourceView] = [source, new DataView(source.buffer, source.byteOffset)];
    const { own, bytes, sourceView } = this;
    for (let i = 0; i < length >> 2; i++) own[i] = sourceView!.getInt32(4 * i, true);
    for (let i = length & ~3; i < length; i++) bytes[i] = source[i];
    return this.setOwn(parent, length);
  }

  /** Borrows bytes whose sum is known. */
  setSummed(parent: number, words: Int32Array, at: number, length: number, sum: number): this {
    this.parent = parent;
    this.words = words;
    this.at = at;
    this.length = length;
    this.hash = this.hashOfSum(parent, sum);
    return this;
  }

  hashOfSum(parent: number, sum: number): number {
    let hash = (sum + Math.imul(parent, 0x9e3779b1) + this.seeds[0]) | 0;
    hash = Math.imul(hash ^ (hash >>> 16), 0x7feb352d);
    hash = Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d);
    return (hash ^ (hash >>> 16)) & this.mask;
  }

  private reserve(bytes: number): void {
    if (bytes + 4 <= this.bytes.length) return;
    this.own = new Int32Array((bytes >> 2) + 2);
    this.bytes = Buffer.from(this.own.buffer);
  }

  private setOwn(parent: number, length: number): this {
    const { bytes, own, seeds } = this;
    bytes[length] = bytes[length + 1] = bytes[length + 2] = 0;
    let sum = 0;
    for (let i = 0, count = (length + 3) >> 2; i < count; i++) {
      const word = own[i];
      const seed = seeds[i & (seeds.length - 1)];
      sum = (sum + Math.imul((word << 16) >> 16, (seed << 16) >> 16) + Math.imul(word >> 16, seed >> 16)) | 0;
    }
    return this.setSummed(parent, own, 0, length, sum);
  }
}
