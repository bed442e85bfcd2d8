import { isUtf8 } from 'node:buffer';
import { BadMessage, MAX_ITEMS, tooMany } from './limits.js';

/** Protobuf's wire types. A field's tag is its number times 8, plus one of these. */
export const enum WireType {
  Varint = 0,
  Fixed64 = 1,
  Delimited = 2,
  Fixed32 = 5,
}

/** A run of bytes in a request. It is empty for a field that was not sent. */
export class ByteRange {
  start = 0;
  end = 0;

  get isEmpty(): boolean {
    return this.start === this.end;
  }

  get length(): number {
    return this.end - this.start;
  }

  set(start: number, end: number): void {
    this.start = start;
    this.end = end;
  }
}

/** The numbers of the fields that a reader knows, as `skip` takes them. */
export function fieldSet(...numbers: number[]): number {
  return numbers.reduce((set, number) => set | (1 << number), 0);
}

const TWO_TO_32 = 2 ** 32;

/**
 * Reads protobuf where it lies. A library would make an object of every attribute of every span, though few are needed.
 * Each method takes the end of the message that is being read, and throws a `BadMessage` rather than pass it.
 */
export class WireReader {
  at = 0;
  readonly view: DataView;
  private items = 0;

  constructor(readonly bytes: Buffer) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Reads a tag, a length or another unsigned number. Above 2^53 it is rounded. */
  varint(end: number): number {
    const { at } = this;
    if (at < end) {
      const byte = this.bytes[at];
      if (byte < 128) {
        this.at = at + 1;
        return byte;
      }
    }
    return this.longVarint(end);
  }

  /** Reads a signed number of 32 bits in zigzag form. */
  sint32(end: number): number {
    const value = this.varint(end);
    return (value >>> 1) ^ -(value & 1);
  }

  int64(end: number): bigint {
    const start = this.at;
    this.varint(end);
    let value = 0n;
    for (let at = this.at - 1; at >= start; at--) value = (value << 7n) | BigInt(this.bytes[at] & 127);
    return BigInt.asIntN(64, value);
  }

  /** Steps over eight bytes, and returns where they start. */
  fixed(end: number): number {
    if ((this.at += 8) > end) throw cutOff();
    return this.at - 8;
  }

  double(end: number): number {
    return this.view.getFloat64(this.fixed(end), true);
  }

  fixedUnsigned(end: number): number {
    const at = this.fixed(end);
    return this.view.getUint32(at + 4, true) * TWO_TO_32 + this.view.getUint32(at, true);
  }

  fixedSigned(end: number): number {
    const at = this.fixed(end);
    return this.view.getInt32(at + 4, true) * TWO_TO_32 + this.view.getUint32(at, true);
  }

  /** Reads the length of a text or a message, and returns where that ends. `at` is then its start. */
  open(end: number): number {
    const length = this.varint(end);
    if (length > end - this.at) throw cutOff();
    return (this.at + length) | 0;
  }

  /** Steps over a text or a message, and notes where it is. */
  range(end: number, into: ByteRange): void {
    into.end = this.open(end);
    into.start = this.at;
    this.at = into.end;
  }

  /** Steps over a field that the caller has no use for. If it is among `known`, it has come with the wrong type. */
  skip(tag: number, end: number, known: number): void {
    if (tag < 8 || tag >= TWO_TO_32 || (tag < 256 && (known >> (tag >> 3)) & 1)) throw notOtlp();
    const type = tag & 7;
    if (type === WireType.Varint) this.varint(end);
    else if (type === WireType.Delimited) this.at = this.open(end);
    else if (type === WireType.Fixed64) this.fixed(end);
    else if (type !== WireType.Fixed32) throw notOtlp();
    else if ((this.at += 4) > end) throw cutOff();
  }

  /** Steps to the next message that has `wanted` for its tag, and returns where it ends, or -1 if there is none. */
  seek(wanted: number, end: number): number {
    while (this.at < end) {
      const tag = this.varint(end);
      if (tag === wanted) return this.open(end);
      this.skip(tag, end, 1 << (wanted >> 3));
    }
    return -1;
  }

  countItem(): void {
    if (++this.items > MAX_ITEMS) throw tooMany(MAX_ITEMS, 'resources, scopes, metrics, spans and points in a request');
  }

  /** What is not UTF-8 becomes U+FFFD. */
  text({ start, end }: ByteRange): string {
    return this.bytes.toString('utf8', start, end);
  }

  /** Like `text`, for the first `maxBytes` at most. It ends with a whole character. */
  excerpt({ start, end }: ByteRange, maxBytes: number): string {
    if (end - start <= maxBytes) return this.bytes.toString('utf8', start, end);
    return this.bytes.toString('utf8', start, start + maxBytes).replace(/\ufffd$/, '');
  }

  /** `text` is what the range decodes to. */
  isUtf8({ start, end }: ByteRange, text: string): boolean {
    return !text.includes('\ufffd') || isUtf8(this.bytes.subarray(start, end));
  }

  private longVarint(end: number): number {
    let value = 0;
    for (let bytes = 0, scale = 1; bytes < 10; bytes++, scale *= 128) {
      if (this.at >= end) throw cutOff();
      const byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
      // V8 keeps a small whole number unboxed only if it is told that it is one.
      if (byte < 128) return value < 2 ** 30 ? value | 0 : value;
    }
    throw notOtlp();
  }
}

function cutOff(): BadMessage {
  return new BadMessage('the protobuf message is cut off, or is not OTLP');
}

function notOtlp(): BadMessage {
  return new BadMessage('the body is not the OTLP message of this route in protobuf');
}
