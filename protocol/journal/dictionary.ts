import { randomInt } from 'node:crypto';
import { AppendBuffer } from '../wire/append-buffer.js';
import { IntList } from '../wire/int-list.js';

/** Numbers the strings of one segment, from 1. It works on bytes, so that a million of them make no garbage. */
export class Dictionary {
  private readonly pool = AppendBuffer.ofSize(4096);
  /** Where each string ends in the pool, and so where the next starts. */
  private readonly ends = new IntList();
  private table = new Int32Array(256);
  private readonly seed = randomInt(2 ** 31);

  constructor() {
    this.clear();
  }

  /** The highest number so far. */
  get size(): number {
    return this.ends.length - 1;
  }

  clear(): void {
    this.pool.length = this.ends.length = 0;
    this.ends.push(0);
    this.table.fill(0);
  }

  /** The string's number; a new string gets the next one. */
  intern(bytes: Uint8Array, start: number, end: number): number {
    const at = this.locate(bytes, start, end);
    if (this.table[at] !== 0) return this.table[at];
    this.pool.append(bytes, start, end);
    this.ends.push(this.pool.length);
    this.table[at] = this.size;
    if (this.size * 2 > this.table.length) this.grow();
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
    for (let number = 1; number <= this.size; number++) {
      this.table[this.locate(this.pool.bytes, this.ends.at(number - 1), this.ends.at(number))] = number;
    }
  }
}
