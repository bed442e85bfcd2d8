import type { AppendBuffer } from '../wire/append-buffer.js';
import type { Shape } from '../model/shape.js';
import { labelText } from '../model/label-text.js';
import type { Label, Row } from '../model/row.js';
import { type Point, pointsOf } from '../model/points.js';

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

const [OPEN, CLOSE, COMMA, BLANK, NEWLINE, ZERO] = Buffer.from('{}, \n0');
const HELP = Span.of('# HELP ');
const SUFFIXES = { '': Span.of(''), _sum: Span.of('_sum'), _count: Span.of('_count'), _bucket: Span.of('_bucket') };
/** For a suffix, a bound, a value and the punctuation, and for the word that a copy may overrun. */
const SPARE_BYTES = 128;

/** Writes Prometheus' text format 0.0.4. */
export class TextWriter {
  private bytes: Buffer | undefined;
  private view!: DataView;
  private readonly headers = new WeakMap<Shape, readonly [Span, Span]>();
  private readonly extraLabels = new Map<string, Span>();

  constructor(private readonly out: AppendBuffer) {}

  /** Those of one metric must follow each other. */
  rows(rows: readonly Row[]): void {
    rows.forEach((row, i) => {
      const [name, labels] = [Span.of(row.name), Span.of(labelText(row.labels))];
      if (row.name !== rows[i - 1]?.name) this.header(name, row.shape);
      this.samples(name, labels, pointsOf(row));
    });
  }

  header(name: Span, shape: Shape): void {
    let parts = this.headers.get(shape);
    if (!parts) {
      const help = shape.help.toWellFormed().replaceAll('\\', '\\\\').replaceAll('\n', '\\n');
      this.headers.set(shape, (parts = [Span.of(` ${help}\n# TYPE `), Span.of(` ${shape.kind}\n`)]));
    }
    this.reserve(2 * name.length + parts[0].length);
    this.out.length = this.copy(
      parts[1],
      this.copy(name, this.copy(parts[0], this.copy(name, this.copy(HELP, this.out.length)))),
    );
  }

  /** The one sample of a counter or a gauge. */
  value(name: Span, labels: Span, value: number): void {
    const bytes = this.reserve(name.length + labels.length);
    let at = this.copy(name, this.out.length);
    if (labels.length > 0) {
      bytes[at] = OPEN;
      at = this.copy(labels, at + 1);
      bytes[at++] = CLOSE;
    }
    this.endLine(bytes, at, value);
  }

  samples(name: Span, labels: Span, samples: readonly Point[]): void {
    for (const { suffix, label, value } of samples) {
      const bytes = this.reserve(name.length + labels.length);
      let at = this.copy(SUFFIXES[suffix], this.copy(name, this.out.length));
      if (labels.length > 0 || label) {
        bytes[at] = OPEN;
        at = this.copy(labels, at + 1);
        if (labels.length > 0 && label) bytes[at++] = COMMA;
        if (label) at = this.copy(this.spanOf(label), at);
        bytes[at++] = CLOSE;
      }
      this.endLine(bytes, at, value);
    }
  }

  private spanOf(label: Label): Span {
    const key = label[0] === 'le' ? label[1] : label.join();
    let span = this.extraLabels.get(key);
    if (!span) this.extraLabels.set(key, (span = Span.of(labelText([label]))));
    return span;
  }

  private endLine(bytes: Buffer, at: number, value: number): void {
    bytes[at++] = BLANK;
    if (value >= 0 && value === (value | 0)) {
      let rest = value | 0;
      for (let more = rest; more > 9; more = (more / 10) | 0) at++;
      for (let digit = at++; ; digit--) {
        bytes[digit] = ZERO + (rest % 10);
        if ((rest = (rest / 10) | 0) === 0) break;
      }
    } else {
      const text = String(value);
      for (let i = 0; i < text.length; i++) bytes[at++] = text.charCodeAt(i);
    }
    bytes[at] = NEWLINE;
    this.out.length = at + 1;
  }

  private reserve(count: number): Buffer {
    this.out.reserve(count + SPARE_BYTES);
    const { bytes } = this.out;
    if (bytes !== this.bytes)
      [this.bytes, this.view] = [bytes, new DataView(bytes.buffer, bytes.byteOffset, bytes.length)];
    return bytes;
  }

  private copy({ words, at, length }: Span, to: number): number {
    const { view } = this;
    for (let i = 0; i < length; i += 4) view.setInt32(to + i, words[at + (i >> 2)], true);
    return to + length;
  }
}
