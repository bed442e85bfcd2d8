import { parseObject } from '../../../protocol/api/json-object.js';
import { skipPadding } from '../../../protocol/lines/line-text.js';
import { MAX_LINE_BYTES } from '../../../protocol/model/limits.js';
import { AppendBuffer } from '../../../protocol/wire/append-buffer.js';
import { NEWLINE, NO_BYTES } from '../../../protocol/wire/bytes.js';

export const WRAPPERS = ['docker', 'cri'] as const;
export type Wrapper = (typeof WRAPPERS)[number];

/** JSON may spell a byte with six, so the wrapping of a line that is short enough can be this long. */
export const MAX_WRAPPED_BYTES = 7 * MAX_LINE_BYTES;

/** Matches `TIME STREAM TAGS `. The first tag is P for a part of a line, or F for a line's end. */
const CRI_PREFIX = /^\d\S+ (stdout|stderr) ([PF])(?::\S*)?(?: |\r?$)/;
const MAX_CRI_PREFIX_BYTES = 80;

/** By stream, the start of a line whose last piece has not come yet. */
export type Pieces = Partial<Record<'stdout' | 'stderr', Buffer>>;

interface LinePiece {
  readonly stream: keyof Pieces;
  readonly text: Buffer;
  readonly endsLine: boolean;
}

/**
 * Takes a container runtime's wrapping off. A runtime splits a long line into pieces, between which the other stream
 * may write. Of a line that is too long, just enough is kept for the line to be refused.
 */
export class Unwrapper {
  /** Whether a line had no wrapping. Such a line is passed on as it is. */
  hasBareLines = false;

  constructor(
    private readonly wrapper: Wrapper,
    readonly pieces: Pieces = {},
  ) {}

  /** Takes whole lines and returns as many, so that line numbers hold: a piece that ends no line gives a blank one. */
  push(lines: Buffer): Buffer {
    const output = AppendBuffer.ofSize(lines.length);
    const read = this.wrapper === 'cri' ? readCri : readDocker;
    for (let start = 0, end; (end = lines.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
      start = skipPadding(lines, start, end);
      const piece = read(lines, start, end);
      if (piece) output.append(this.join(piece));
      else if (start < end) {
        output.append(lines, start, end);
        this.hasBareLines = true;
      }
      output.byte(NEWLINE);
    }
    return output.contents();
  }

  /** Returns the lines whose last piece never came. */
  unjoined(): Buffer {
    return Buffer.concat(Object.values(this.pieces).flatMap((text) => (text ? [text, Buffer.of(NEWLINE)] : [])));
  }

  private join({ stream, text, endsLine }: LinePiece): Buffer {
    const before = this.pieces[stream];
    if (endsLine && !before) return text;
    const length = Math.min((before?.length ?? 0) + text.length, MAX_LINE_BYTES + 1);
    const joined = Buffer.concat([before ?? NO_BYTES, text], length);
    this.pieces[stream] = endsLine ? undefined : joined;
    return endsLine ? joined : NO_BYTES;
  }
}

/** Says that some lines lacked the wrapping, which usually means that the flag names the wrong one. */
export function bareLinesWarning(name: string, wrapper: Wrapper): string {
  return `${name} has lines that --wrapper ${wrapper} does not fit; they are sent as they are`;
}

function readCri(lines: Buffer, start: number, end: number): LinePiece | undefined {
  const match = CRI_PREFIX.exec(lines.toString('latin1', start, Math.min(end, start + MAX_CRI_PREFIX_BYTES)));
  if (!match) return undefined;
  const stream = match[1] === 'stderr' ? 'stderr' : 'stdout';
  return { stream, text: lines.subarray(start + match[0].length, end), endsLine: match[2] === 'F' };
}

/** Docker's json-file driver writes `{"log":"TEXT\n","stream":"stdout",...}`. Only a line's last piece has the `\n`. */
function readDocker(lines: Buffer, start: number, end: number): LinePiece | undefined {
  const { log, stream } = parseObject(lines.toString('utf8', start, end));
  if (typeof log !== 'string') return undefined;
  const endsLine = log.endsWith('\n');
  const text = Buffer.from(endsLine ? log.slice(0, -1) : log);
  return { stream: stream === 'stderr' ? 'stderr' : 'stdout', text, endsLine };
}
