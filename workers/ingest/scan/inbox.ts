import { MAX_LINE_BYTES } from '../../../protocol/model/limits.js';
import { NEWLINE } from '../../../protocol/wire/bytes.js';
import { Area, SpanWord } from './layout.js';

/** Where datagrams lie in the inbox. */
export const enum InboxAt {
  Start = Area.Inbox + 0,
  /**
   * Room for a datagram, for the newline that the pipeline writes after it, and for the scanner to read past that. It is
   * no power of two, so that the starts of the datagrams fall in different sets of the processor's cache.
   */
  Stride = 65_536 + 320,
  Datagrams = 64,
}

/** How much of a stream is copied in at a time: the longest line, with its newline. */
export const PIECE_BYTES = MAX_LINE_BYTES + 1;

/**
 * The one buffer in which a worker's lines are read. It is the scanner's memory, if there is a scanner. A list of *spans*
 * says where the lines are that are to be counted, one span for each datagram.
 */
export class Inbox {
  readonly bytes: Buffer;
  /** Lines of the batch, blank ones too, that came before those being counted. */
  linesBefore = 0;
  private readonly spans: Int32Array;

  constructor(readonly memory = new ArrayBuffer(InboxAt.Start + InboxAt.Datagrams * InboxAt.Stride)) {
    this.bytes = Buffer.from(memory);
    this.spans = new Int32Array(memory, Area.Spans, InboxAt.Datagrams * SpanWord.Words);
  }

  /** It overwrites the byte at `end`. */
  setSpan(span: number, start: number, end: number): void {
    this.bytes[end] = NEWLINE;
    this.spans[span * SpanWord.Words + SpanWord.Start] = start;
    this.spans[span * SpanWord.Words + SpanWord.End] = end;
    this.setLines(span, 0);
  }

  get(span: number, word: SpanWord): number {
    return this.spans[span * SpanWord.Words + word];
  }

  setLines(span: number, lines: number): void {
    this.spans[span * SpanWord.Words + SpanWord.Lines] = lines;
  }
}
