import { KINDS } from '../model/kinds/index.js';
import { labelText } from '../model/label-text.js';
import type { Reading, Row } from '../model/row.js';
import type { Shape } from '../model/shape.js';
import type { AppendBuffer } from '../wire/append-buffer.js';
import { Span } from '../wire/span.js';

const [OPEN, CLOSE, COMMA, BLANK, NEWLINE, ZERO] = Buffer.from('{}, \n0');
const HELP = Span.of('# HELP ');
/** Room in each line for a suffix, a bound, a value and punctuation, and for the bytes that `copy` may overrun. */
const SPARE_BYTES = 128;

/** The text that all series of one shape share. */
interface ShapeText {
  /** What follows the name in the HELP line, and in the TYPE line. */
  readonly help: Span;
  readonly type: Span;
  readonly points: readonly { readonly suffix: Span; readonly label: Span | undefined }[];
}

/** Writes Prometheus' text format 0.0.4. */
export class TextWriter {
  private bytes: Buffer | undefined;
  private view!: DataView;
  private readonly texts = new Map<Shape, ShapeText>();

  constructor(private readonly out: AppendBuffer) {}

  /** The rows of one metric must follow each other. */
  rows(rows: readonly Row[]): void {
    rows.forEach((row, i) => {
      const [name, labels] = [Span.of(row.name), Span.of(labelText(row.labels))];
      if (row.name !== rows[i - 1]?.name) this.header(name, row.shape);
      this.series(name, labels, row);
    });
  }

  header(name: Span, shape: Shape): void {
    const { help, type } = this.textOf(shape);
    this.reserve(2 * name.length + help.length);
    const afterHelp = this.copy(help, this.copy(name, this.copy(HELP, this.out.length)));
    this.out.length = this.copy(type, this.copy(name, afterHelp));
  }

  /** Whether a series of this shape shows a single number under its own name. */
  isOneValue(shape: Shape): boolean {
    return this.textOf(shape).points.length === 1;
  }

  /** A quicker form of `series`, for a shape for which `isOneValue` is true. */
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

  series(name: Span, labels: Span, reading: Reading): void {
    const values = KINDS[reading.shape.kind].pointValues(reading);
    this.textOf(reading.shape).points.forEach(({ suffix, label }, i) => {
      const bytes = this.reserve(name.length + labels.length);
      let at = this.copy(suffix, this.copy(name, this.out.length));
      if (labels.length > 0 || label) {
        bytes[at] = OPEN;
        at = this.copy(labels, at + 1);
        if (labels.length > 0 && label) bytes[at++] = COMMA;
        if (label) at = this.copy(label, at);
        bytes[at++] = CLOSE;
      }
      this.endLine(bytes, at, values[i]);
    });
  }

  private textOf(shape: Shape): ShapeText {
    return this.texts.get(shape) ?? this.makeText(shape);
  }

  private makeText(shape: Shape): ShapeText {
    const kind = KINDS[shape.kind];
    const help = shape.help.toWellFormed().replaceAll('\\', '\\\\').replaceAll('\n', '\\n');
    const points = kind
      .pointNames(shape)
      .map(({ suffix, label }) => ({ suffix: Span.of(suffix), label: label && Span.of(labelText([label])) }));
    const text = { help: Span.of(` ${help}\n# TYPE `), type: Span.of(` ${kind.shownAs}\n`), points };
    this.texts.set(shape, text);
    return text;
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
