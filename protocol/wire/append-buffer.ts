const float = new Float64Array(1);
const floatWords = new Int32Array(float.buffer);

/** Bytes that are written at the end, in memory that doubles when it runs out. Numbers are little-endian. */
export class AppendBuffer {
  /** Replaced when it grows: read it again after each `reserve`. */
  bytes: Buffer;
  length = 0;

  /** `origin` stays as it is when the buffer outgrows it, so that a pool can take it back. */
  constructor(readonly origin: Buffer) {
    this.bytes = origin;
  }

  static ofSize(sizeBytes: number): AppendBuffer {
    return new AppendBuffer(Buffer.allocUnsafeSlow(sizeBytes));
  }

  /** Makes room for `count` more bytes. */
  reserve(count: number): void {
    if (this.length + count <= this.bytes.length) return;
    const grown = Buffer.allocUnsafeSlow(Math.max(this.bytes.length * 2, this.length + count));
    this.bytes.copy(grown, 0, 0, this.length);
    this.bytes = grown;
  }

  byte(value: number): void {
    this.reserve(1);
    this.bytes[this.length++] = value;
  }

  /** A whole number from 0 to 2^53, seven bits to a byte, lowest first. */
  varint(value: number): void {
    this.reserve(8);
    const { bytes } = this;
    let at = this.length;
    for (; value > 0x7fffffff; value = Math.floor(value / 128)) bytes[at++] = (value % 128) | 128;
    for (value |= 0; value > 127; value >>= 7) bytes[at++] = value | 128;
    bytes[at++] = value;
    this.length = at;
  }

  int32(value: number): void {
    this.reserve(4);
    this.setInt32((this.length += 4) - 4, value);
  }

  /** Overwrites four bytes. It is quicker than `writeInt32LE`, which checks its arguments. */
  setInt32(at: number, value: number): void {
    const { bytes } = this;
    bytes[at] = value;
    bytes[at + 1] = value >> 8;
    bytes[at + 2] = value >> 16;
    bytes[at + 3] = value >> 24;
  }

  float64(value: number): void {
    this.reserve(8);
    float[0] = value;
    this.setInt32(this.length, floatWords[0]);
    this.setInt32(this.length + 4, floatWords[1]);
    this.length += 8;
  }

  append(source: Uint8Array, start = 0, end = source.length): void {
    this.reserve(end - start);
    const { bytes } = this;
    let at = this.length;
    // A view and a call into the runtime cost more than copying a short run by hand.
    if (end - start > 96) bytes.set(source.subarray(start, end), at);
    else for (let i = start; i < end; i++) bytes[at++] = source[i];
    this.length += end - start;
  }

  text(value: string): void {
    this.reserve(value.length * 3);
    this.length += this.bytes.write(value, this.length);
  }

  /** Borrowed until the next write. */
  contents(): Buffer {
    return this.bytes.subarray(0, this.length);
  }
}
