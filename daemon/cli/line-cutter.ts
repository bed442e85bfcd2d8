import { skipPadding } from '../../protocol/lines/line-text.js';
import { MAX_LINE_BYTES } from '../../protocol/model/limits.js';
import { AppendBuffer } from '../../protocol/wire/append-buffer.js';
import { NEWLINE, NO_BYTES } from '../../protocol/wire/bytes.js';

const NULS = Buffer.alloc(4096);

export class Lines {
  private known: number | undefined;

  /** Each line ends with its newline. */
  constructor(readonly bytes: Buffer) {}

  get count(): number {
    if (this.known !== undefined) return this.known;
    let count = 0;
    for (let at = this.bytes.indexOf(NEWLINE); at >= 0; at = this.bytes.indexOf(NEWLINE, at + 1)) count++;
    return (this.known = count);
  }
}

/** Cuts a stream into whole lines. Of a line that is too long, it keeps just enough for the line to be refused. */
export class LineCutter {
  /** It is used again and again, because a new buffer for each chunk would make garbage collection the main cost. */
  private readonly joined = AppendBuffer.ofSize(0);

  constructor(
    private readonly maxLineBytes = MAX_LINE_BYTES,
    public unfinished = NO_BYTES,
  ) {}

  /** The result is borrowed until the next call, and may share memory with `chunk`. */
  push(chunk: Buffer): Lines {
    if (chunk.includes(0)) chunk = withoutLeadingNuls(chunk, this.unfinished.length === 0);
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    const whole = chunk.subarray(0, end);
    const bytes = end > 0 && this.unfinished.length > 0 ? this.join(whole) : whole;
    const rest = end > 0 ? [chunk.subarray(end)] : [this.unfinished, chunk];
    const restBytes = rest.reduce((sum, part) => sum + part.length, 0);
    this.unfinished = Buffer.concat(rest, Math.min(restBytes, this.maxLineBytes + 1));
    return new Lines(bytes);
  }

  end(chunk: Buffer): Lines {
    const isFinished = chunk.length > 0 ? chunk[chunk.length - 1] === NEWLINE : this.unfinished.length === 0;
    return this.push(isFinished ? chunk : Buffer.concat([chunk, Buffer.of(NEWLINE)]));
  }

  private join(rest: Buffer): Buffer {
    const { joined } = this;
    joined.length = 0;
    joined.append(this.unfinished);
    joined.append(rest);
    return joined.contents();
  }
}

/** Yields each complete line of `bytes`, without its newline. */
export function* eachLine(bytes: Buffer): Generator<Buffer> {
  for (let start = 0, end; (end = bytes.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
    yield bytes.subarray(start, end);
  }
}

/** Returns a copy of the first of these lines that is not blank. It is empty if all are. */
export function firstLineOf(bytes: Buffer): Buffer {
  const start = skipPadding(bytes, 0, bytes.length);
  return Buffer.from(bytes.subarray(start, Math.max(start, bytes.indexOf(NEWLINE, start))));
}

/** Returns the position of the first byte from `at` on that is not NUL, or the length. */
export function skipNuls(bytes: Buffer, at: number): number {
  // A hole in a file can be gigabytes long.
  while (bytes[at] === 0 && NULS.equals(bytes.subarray(at, at + NULS.length))) at += NULS.length;
  while (at < bytes.length && bytes[at] === 0) at++;
  return at;
}

/** A truncation under a writer, or a power cut, leaves NULs before a line. They must not count toward its length. */
function withoutLeadingNuls(chunk: Buffer, startsLine: boolean): Buffer {
  const parts: Buffer[] = [];
  let start = startsLine ? skipNuls(chunk, 0) : 0;
  for (let at; (at = chunk.indexOf('\n\0', start)) >= 0; start = skipNuls(chunk, at + 1)) {
    parts.push(chunk.subarray(start, at + 1));
  }
  return Buffer.concat([...parts, chunk.subarray(start)]);
}
