import { MAX_LINE_BYTES } from '../../../protocol/model/limits.js';

/** Where datagrams lie in the inbox. */
export const enum InboxAt {
  /** The scan reads a few bytes before a line, so none starts at 0. */
  Start = 64,
  /**
   * Room for a datagram and for the bytes that the pipeline writes after it. It is no power of two, so that the starts
   * of the datagrams fall in different sets of the processor's cache.
   */
  Stride = 65_536 + 320,
  Datagrams = 64,
}

/** How much of a stream is copied in at a time: the longest line, with its newline. */
export const PIECE_BYTES = MAX_LINE_BYTES + 1;
/** A line that packs more values is left to the parser. */
const MAX_VALUES = 256;

/** The one buffer in which a worker's lines are read, so that V8 can build its address and length into the scan. */
export class Inbox {
  readonly memory = new ArrayBuffer(InboxAt.Start + InboxAt.Datagrams * InboxAt.Stride);
  readonly bytes = Buffer.from(this.memory);
  /** The values of the line that was scanned last. */
  readonly values = new Float64Array(MAX_VALUES);
}
