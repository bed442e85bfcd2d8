import { LINE_TOO_LONG, skipPadding } from '../lines/line-text.js';
import { MAX_LINE_BYTES } from '../model/limits.js';
import { Refusal } from '../model/refusal.js';
import { AppendBuffer } from '../wire/append-buffer.js';
import { NO_BYTES } from '../wire/bytes.js';

const [NEWLINE, SPACE, ZERO, NINE, OPEN_PRIORITY] = Buffer.from('\n 09<');
const MAX_COUNT_DIGITS = 9;
const CUT_OFF = new Refusal('malformed', 'the connection broke in the middle of a line', 'end');

/**
 * Finds the messages in a stream of logs, as RFC 6587 frames them. One that starts with a number, a blank and `<` has
 * that many bytes. Any other ends with a newline, or if it starts with `<`, with a NUL too. It holds one unfinished message.
 */
export class SyslogFramer {
  private unfinished = NO_BYTES;
  /** What is left of a message that was refused as too long. It is infinite for one that has no count. */
  private bytesToDrop = 0;
  private dropStopsAtNul = false;

  constructor(private readonly refuse: (refusal: Refusal, start: Buffer) => void) {}

  /** Returns the messages that are complete, each on one line. */
  push(chunk: Buffer): Buffer {
    const bytes = this.unfinished.length > 0 ? Buffer.concat([this.unfinished, chunk]) : chunk;
    const lines = AppendBuffer.ofSize(bytes.length + 1);
    let at = 0;
    for (let next; at < bytes.length; at = next) {
      next = this.bytesToDrop > 0 ? this.drop(bytes, at) : this.takeMessage(bytes, at, lines);
      if (next === at) break;
    }
    // A copy lets go of the rest of the chunk.
    this.unfinished = Buffer.from(bytes.subarray(at));
    return lines.contents();
  }

  /** The sender has ended in good order, so a last line needs no newline. */
  end(): Buffer {
    return countedFrameAt(this.unfinished, 0) ? NO_BYTES : this.push(Buffer.of(NEWLINE));
  }

  /** What is still held is refused, because the first part of a line could have another meaning. */
  close(): void {
    const { unfinished } = this;
    if (skipPadding(unfinished, 0, unfinished.length) < unfinished.length) this.refuse(CUT_OFF, unfinished);
  }

  /** Returns where the next message starts, or `at` if this one is not complete. */
  private takeMessage(bytes: Buffer, at: number, lines: AppendBuffer): number {
    const frame = countedFrameAt(bytes, at);
    const mayEndWithNul = bytes[at] === OPEN_PRIORITY;
    const [start, end] = frame ?? [at, lineEnd(bytes, at, mayEndWithNul)];
    if (end - start > MAX_LINE_BYTES) {
      this.refuse(LINE_TOO_LONG, bytes.subarray(start));
      this.bytesToDrop = frame ? end - at : Infinity;
      this.dropStopsAtNul = mayEndWithNul;
      return this.drop(bytes, at);
    }
    if (frame ? end > bytes.length : end === bytes.length) return at;
    if (frame) blankNewlines(bytes.subarray(start, end));
    lines.append(bytes, start, end);
    lines.byte(NEWLINE);
    return frame ? end : end + 1;
  }

  private drop(bytes: Buffer, at: number): number {
    if (this.bytesToDrop === Infinity) {
      const end = lineEnd(bytes, at, this.dropStopsAtNul);
      if (end < bytes.length) this.bytesToDrop = 0;
      return Math.min(end + 1, bytes.length);
    }
    const dropped = Math.min(this.bytesToDrop, bytes.length - at);
    this.bytesToDrop -= dropped;
    return at + dropped;
  }
}

/** The bounds of the message, if a count stands before it. Its end may lie beyond `bytes`. */
function countedFrameAt(bytes: Buffer, start: number): [start: number, end: number] | undefined {
  let [at, length] = [start, 0];
  while (at < start + MAX_COUNT_DIGITS && bytes[at] >= ZERO && bytes[at] <= NINE)
    length = 10 * length + bytes[at++] - ZERO;
  return length > 0 && bytes[at] === SPACE && bytes[at + 1] === OPEN_PRIORITY ? [at + 1, at + 1 + length] : undefined;
}

/** It is the length of `bytes` for a line that has not ended. */
function lineEnd(bytes: Buffer, start: number, mayEndWithNul: boolean): number {
  if (!mayEndWithNul) return (bytes.indexOf(NEWLINE, start) + 1 || bytes.length + 1) - 1;
  let at = start;
  while (at < bytes.length && bytes[at] !== NEWLINE && bytes[at] !== 0) at++;
  return at;
}

function blankNewlines(message: Buffer): void {
  for (let at = message.indexOf(NEWLINE); at >= 0; at = message.indexOf(NEWLINE, at)) message[at] = SPACE;
}
