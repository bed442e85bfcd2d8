/** Bytes that start at a word's boundary, so that they can be copied a word at a time. */
export class Span {
  at = 0;
  length = 0;

  constructor(readonly words: Int32Array) {}

  static of(text: string): Span {
    const span = new Span(new Int32Array((Buffer.byteLength(text) + 3) >> 2));
    span.length = Buffer.from(span.words.buffer).write(text);
    return span;
  }
}
