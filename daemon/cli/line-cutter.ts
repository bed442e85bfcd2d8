import { MAX_LINE_BYTES } from '../../protocol/model/limits.js';

const NEWLINE = 10;

export interface Lines {
  /** Each line ends with its newline. */
  readonly bytes: Buffer;
  readonly count: number;
}

/** Cuts a stream into whole lines. Of a line that is too long, it keeps just enough for the line to be refused. */
export class LineCutter {
  private unfinished: Buffer = Buffer.alloc(0);

  push(chunk: Buffer): Lines {
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    const bytes = Buffer.concat(end > 0 ? [this.unfinished, chunk.subarray(0, end)] : []);
    const rest = end > 0 ? [chunk.subarray(end)] : [this.unfinished, chunk];
    const restBytes = rest.reduce((sum, part) => sum + part.length, 0);
    this.unfinished = Buffer.concat(rest, Math.min(restBytes, MAX_LINE_BYTES + 1));
    let count = 0;
    for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) count++;
    return { bytes, count };
  }

  end(chunk: Buffer): Lines {
    const isFinished = chunk.length > 0 ? chunk[chunk.length - 1] === NEWLINE : this.unfinished.length === 0;
    return this.push(isFinished ? chunk : Buffer.concat([chunk, Buffer.of(NEWLINE)]));
  }
}

/** Yields each complete line of `bytes`, without its newline. */
export function* eachLine(bytes: Buffer): Generator<Buffer> {
  for (let start = 0, end; (end = bytes.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
    yield bytes.subarray(start, end);
  }
}
