import { randomInt } from 'node:crypto';
import { AppendBuffer } from '../wire/append-buffer.js';
import { NumberList } from '../wire/number-list.js';

/** It remembers this many strings, and this many bytes of them. That takes 3 MiB. */
const MAX_STRINGS = 1 << 16;
const MAX_BYTES = 2 * 1024 * 1024;

/**
 * Numbers the strings of one segment, from 1. Once it is full it forgets them all, and a string that comes again is
 * written again under a new number. It works on bytes, so that a million strings make no garbage.
 */
export class Dictionary {
  private readonly pool = AppendBuffer.ofSize(4096);
  /** Where each string ends in the pool, and so where the next starts. */
  private readonly ends = new NumberList();
  /** A hash table of places in `ends`. */
  private table = new Int32Array(256);
  /** A string's number is its place in `ends` plus this. */
  private base = 0;
  private readonly seed = randomInt(2 ** 31);

  constructor() {
    this.restartAbove(0);
  }

  /** The highest number so far. */
  get size(): number {
    return this.base + this.ends.length - 1;
  }

  /** Forgets all strings. The next gets the number after `number`. */
  restartAbove(number: number): void {
    this.base = number;
    this.pool.length = this.ends.length = 0;
    this.ends.push(0);
    this.table.fill(0);
  }

  /** The string's number; a new string gets the next one. */
  intern(bytes: Uint8Array, start: number, end: number): number {
    const { pool, ends } = this;
    let at = this.locate(bytes, start, end);
    if (this.table[at] !== 0) return this.base + this.table[at];
    if (ends.length >= MAX_STRINGS || pool.length + end - start > MAX_BYTES) {
      this.restartAbove(this.size);
      at = this.locate(bytes, start, end);
    }
    pool.append(bytes, start, end);
    this.table[at] = ends.length;
    ends.push(pool.length);
    if (ends.length * 2 > this.table.length) this.grow();
    return this.size;
  }

  private locate(bytes: Uint8Array, start: number, end: number): number {
    const { table, ends } = this;
    const pool = this.pool.bytes;
    let hash = this.seed;
    for (let i = start; i < end; i++) hash = Math.imul(hash ^ (hash >>> 15) ^ bytes[i], 0x2c1b3c6d);
    for (let at = hash ^ (hash >>> 16); ; at++) {
      at &= table.length - 1;
      const number = table[at];
      if (number === 0) return at;
      let from = ends.at(number - 1);
      if (ends.at(number) - from !== end - start) continue;
      let i = start;
      while (i < end && pool[from++] === bytes[i]) i++;
      if (i === end) return at;
    }
  }

  private grow(): void {
    this.table = new Int32Array(this.table.length * 2);
    for (let number = 1; number < this.ends.length; number++) {
      this.table[this.locate(this.pool.bytes, this.ends.at(number - 1), this.ends.at(number))] = number;
    }
  }
}
