import type { Socket } from 'node:net';
import { Refusal } from '../../../protocol/model/refusal.js';
import { NEWLINE, NO_BYTES } from '../../../protocol/wire/bytes.js';
import { type Framing, StreamServer } from './stream.js';

const LENGTH_BYTES = 4;
const MAX_PACKET_BYTES = 65_536;
const CUT_OFF = new Refusal('malformed', 'the connection ended in the middle of a packet');
const TOO_LARGE = new Refusal(
  'too_large',
  'a packet may take 64 KiB, and must follow its length in 4 little-endian bytes; the connection was closed',
);

/** Reads DogStatsD's stream socket, where each packet of lines follows its length. */
export class UnixStreamPackets extends StreamServer {
  protected turnAway(socket: Socket): void {
    socket.destroy();
  }

  protected framingOf(socket: Socket): Framing {
    // The start of a packet, from its length on.
    let unfinished = NO_BYTES;
    return {
      take: (chunk) => {
        const bytes = unfinished.length > 0 ? Buffer.concat([unfinished, chunk]) : chunk;
        const end = joinPackets(bytes);
        if (end > 0) this.count(bytes.subarray(LENGTH_BYTES, end));
        // A copy lets go of the rest of the chunk.
        unfinished = end === bytes.length ? NO_BYTES : Buffer.from(bytes.subarray(end));
        if (unfinished.length < LENGTH_BYTES || unfinished.readUInt32LE(0) <= MAX_PACKET_BYTES) return;
        // Most likely the sender writes no lengths at all, so there is no next packet to go on with.
        this.sink.rejectUnread(TOO_LARGE, unfinished);
        unfinished = NO_BYTES;
        socket.destroy();
      },
      close: () => {
        if (unfinished.length > 0) this.sink.rejectUnread(CUT_OFF, unfinished.subarray(LENGTH_BYTES));
      },
    };
  }
}

/** Makes one run of lines of the whole packets in `bytes`, by putting newlines over their lengths. Returns its end. */
function joinPackets(bytes: Buffer): number {
  let at = 0;
  while (at + LENGTH_BYTES <= bytes.length) {
    const length = bytes.readUInt32LE(at);
    if (length > MAX_PACKET_BYTES || at + LENGTH_BYTES + length > bytes.length) break;
    bytes.fill(NEWLINE, at, at + LENGTH_BYTES);
    at += LENGTH_BYTES + length;
  }
  return at;
}
