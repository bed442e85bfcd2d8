import { Parent } from './layout.js';
import type { SharedMemory } from './memory.js';

/** What a slot is looked up by: a parent and some bytes. One object serves look-up after look-up. */
export class Key {
  parent = 0;
  length = 0;
  hash = 0;
  /** The bytes, with zeros up to the end of their last word. */
  words = new Int32Array(4096);
  private bytes = Buffer.from(this.words.buffer);
  /** What `setBytes` was given last, and a view that reads it a word at a time. */
  private source: Uint8Array | undefined;
  private sourceView: DataView | undefined;
  private readonly seed: number;
  private readonly mask: number;

  constructor(memory: SharedMemory) {
    this.seed = memory.hashSeed;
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
    return this.finish(parent, this.bytes.write(text));
  }

  setBytes(parent: number, source: Uint8Array, length: number): this {
    this.reserve(length);
    if (source !== this.source)
      [this.source, this.sourceView] = [source, new DataView(source.buffer, source.byteOffset)];
    const { words, bytes, sourceView } = this;
    for (let i = 0; i < length >> 2; i++) words[i] = sourceView!.getInt32(4 * i, true);
    for (let i = length & ~3; i < length; i++) bytes[i] = source[i];
    return this.finish(parent, length);
  }

  private reserve(bytes: number): void {
    if (bytes + 4 <= this.bytes.length) return;
    this.words = new Int32Array((bytes >> 2) + 2);
    this.bytes = Buffer.from(this.words.buffer);
  }

  private finish(parent: number, length: number): this {
    const { bytes, words } = this;
    bytes[length] = bytes[length + 1] = bytes[length + 2] = 0;
    this.parent = parent;
    this.length = length;
    // The seed goes into each word before it is multiplied, so that no set of keys collides under every seed.
    let hash = this.seed ^ Math.imul(parent, 0x9e3779b1);
    for (let i = 0, count = this.wordCount; i < count; i++) {
      const word = Math.imul(words[i] ^ this.seed, 0x2c1b3c6d);
      hash = Math.imul(hash ^ word ^ (word >>> 15), 0x297a2d39);
      hash = (hash + (hash >>> 13) + word) | 0;
    }
    hash = Math.imul(hash ^ (hash >>> 16), 0x7feb352d);
    this.hash = (hash ^ (hash >>> 15)) & this.mask;
    return this;
  }
}
