import { MAX_BIN } from '../model/bins.js';
import { FLOAT_MARK } from './entries.js';

/** A frame whose checksums are right, but whose entries cannot be read. */
export class BadEntry extends Error {}

/** Reads the numbers of a frame's payload, and never past its end. */
export class Cursor {
  at = 0;
  end = 0;

  constructor(private bytes: Buffer) {}

  seek(at: number, end: number, bytes = this.bytes): this {
    this.bytes = bytes;
    this.at = at;
    this.end = end;
    return this;
  }

  /** Skips `count` bytes, and returns where they start. */
  skip(count: number): number {
    if (count > this.end - this.at) throw new BadEntry('an entry runs past the end of its frame');
    return (this.at += count) - count;
  }

  byte(): number {
    return this.bytes[this.skip(1)];
  }

  varint(): number {
    const { bytes, end } = this;
    let value = 0;
    // Nearly all numbers have at most four bytes, and so need no floating point.
    for (let at = this.at, shift = 0; shift < 28 && at < end; shift += 7) {
      const byte = bytes[at++];
      value |= (byte & 127) << shift;
      if (byte > 127) continue;
      this.at = at;
      return value;
    }
    this.skip(4);
    return value + this.upperBits() * 2 ** 28;
  }

  int32(): number {
    return this.bytes.readInt32LE(this.skip(4));
  }

  /** UTF-8, after a varint of its bytes. */
  text(): string {
    return this.bytes.toString('utf8', this.skip(this.varint()), this.at);
  }

  float64(): number {
    const value = this.bytes.readDoubleLE(this.skip(8));
    if (!Number.isFinite(value)) throw new BadEntry('a number is not finite');
    return value;
  }

  number(): number {
    const doubled = this.varint();
    return doubled === FLOAT_MARK ? this.float64() : doubled / 2;
  }

  /** Reads a list of bins into `into`, or only checks it. */
  bins<Into extends number[] | undefined = undefined>(into?: Into): Into {
    for (let left = this.varint(), bin = 0; left > 0; left--) {
      if ((bin += this.varint()) > MAX_BIN) throw new BadEntry('a bucket is out of range');
      const weight = this.number();
      into?.push(bin, weight);
    }
    return into as Into;
  }

  /** Reads the rest of a varint, after its first four bytes. */
  private upperBits(): number {
    for (let value = 0, shift = 0; shift < 28; shift += 7) {
      const byte = this.byte();
      value |= (byte & 127) << shift;
      if (byte < 128) return value;
    }
    throw new BadEntry('a number is too long');
  }
}
