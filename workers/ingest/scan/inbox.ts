import { MAX_LINE_BYTES } from '../../../protocol/model/limits.js';

export const enum InboxAt {
  /** A few bytes before a line are read with it. */
  Start = 64,
  /** Room for a datagram and for the bytes that the pipeline writes after it. Not a power of two, so that the starts
   * of the datagrams fall in different sets of the processor's cache. */
  Stride = 65_536 + 320,
  Datagrams = 64,
}

/** The one place where a worker's lines are read. With a single buffer, the compiler knows its address and length. */
export const INBOX = new ArrayBuffer(InboxAt.Start + InboxAt.Datagrams * InboxAt.Stride);
export const BYTES = Buffer.from(INBOX);

/** How much of a stream is copied in at a time: the longest line, with its newline. */
export const PIECE_BYTES = MAX_LINE_BYTES + 1;
