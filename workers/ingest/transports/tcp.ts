import type { Socket } from 'node:net';
import { LINE_TOO_LONG, skipPadding } from '../../../protocol/lines/line-text.js';
import { MAX_LINE_BYTES } from '../../../protocol/model/limits.js';
import { Refusal } from '../../../protocol/model/refusal.js';
import { NEWLINE, NO_BYTES } from '../../../protocol/wire/bytes.js';
import { type Framing, StreamServer } from './stream.js';

const CUT_OFF = new Refusal('malformed', 'the connection broke in the middle of a line', 'end');

/** Reads lines from TCP connections. Each holds at most one unfinished line. */
export class TcpLines extends StreamServer {
  protected turnAway(socket: Socket): void {
    socket.resetAndDestroy();
  }

  protected framingOf(): Framing {
    let unfinished = NO_BYTES;
    // True in the rest of a line that was refused as too long.
    let isSkipping = false;
    return {
      take: (chunk) => {
        if (isSkipping) {
          isSkipping = !chunk.includes(NEWLINE);
          chunk = isSkipping ? NO_BYTES : chunk.subarray(chunk.indexOf(NEWLINE) + 1);
        }
        const end = chunk.lastIndexOf(NEWLINE) + 1;
        if (end > 0) {
          const lines = chunk.subarray(0, end);
          this.count(unfinished.length > 0 ? Buffer.concat([unfinished, lines]) : lines);
          unfinished = NO_BYTES;
        }
        if (end < chunk.length) unfinished = Buffer.concat([unfinished, chunk.subarray(end)]);
        if (unfinished.length <= MAX_LINE_BYTES) return;
        this.sink.rejectUnread(LINE_TOO_LONG, unfinished);
        [unfinished, isSkipping] = [NO_BYTES, true];
      },
      end: () => {
        if (unfinished.length > 0) this.count(unfinished);
        unfinished = NO_BYTES;
      },
      // A line that was cut off is refused, because its first part could be a valid line with another meaning.
      close: () => {
        if (skipPadding(unfinished, 0, unfinished.length) < unfinished.length)
          this.sink.rejectUnread(CUT_OFF, unfinished);
      },
    };
  }
}
