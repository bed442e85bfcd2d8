import { NO_BYTES } from '../wire/bytes.js';
import { createTranscoder, encodingOf, type TextEncoding } from '../wire/text.js';
import { MAX_LINE_BYTES } from '../model/limits.js';
import { closesInFirstLine, ItemSplitter, JsonChar } from './item-splitter.js';
import { skipPadding } from './line-text.js';

/** Matches a first line that opens an array of JSON values. `[INFO] start` and `[12:00] start` do not. */
const ARRAY_START = /^\[\s*(?:[{["]|(?:-?\d[\d.eE+-]*|null|true|false)\s*(?:,|\]?\s*$)|\]\s*\[|\]?\s*$)/;
/** A StatsD line may open with SignalFx tags, and then has a name or a colon after them. */
const TAGGED_LINE = /^\[[^{["\]]*\][^:]*:.*\|/;
/** The two patterns see this much of the first line. */
const MATCHED_BYTES = 4096;

export type Form = 'lines' | 'array' | 'objects';
export type FormChooser = (text: Buffer, mustDecide: boolean) => Form | undefined;

/**
 * Turns a body or a file into plain UTF-8 lines, one for each of its lines or items. It takes lines, a JSON array,
 * or JSON objects spread over lines, in UTF-8 or in UTF-16 with a byte-order mark. It holds back the start until that
 * shows the form, and 64 KiB at most. A piece of the output may end inside a line.
 */
export class Reframer {
  form: Form | undefined;
  encoding: TextEncoding = 'UTF-8';
  /** Whether lines end with CR alone, as on an old Mac. */
  returnEndsLines = false;
  private head = NO_BYTES;
  private decode = createTranscoder('UTF-8');
  private items: ItemSplitter | undefined;

  constructor(private readonly chooseForm: FormChooser = formOf) {}

  /** Returns the output that is ready, which may be `chunk` itself. */
  push(chunk: Buffer): Buffer {
    if (this.form) return this.convert(this.decode(chunk, false), false);
    this.head = this.head.length > 0 ? Buffer.concat([this.head, chunk]) : chunk;
    return this.begin(false);
  }

  end(): Buffer {
    return this.form ? this.convert(this.decode(NO_BYTES, true), true) : this.begin(true);
  }

  private begin(isLast: boolean): Buffer {
    const { head } = this;
    this.encoding = encodingOf(head);
    this.decode = createTranscoder(this.encoding);
    const text = this.decode(head, isLast);
    const start = skipPadding(text, 0, text.length);
    const unpadded = start > 0 ? text.subarray(start) : text;
    this.form = this.chooseForm(unpadded, isLast || head.length > MAX_LINE_BYTES);
    if (!this.form) return NO_BYTES;
    this.head = NO_BYTES;
    if (this.form !== 'lines') this.items = new ItemSplitter(this.form === 'array');
    else this.returnEndsLines = endsLinesWithReturn(text);
    return this.convert(this.items ? unpadded : text, isLast);
  }

  private convert(text: Buffer, isLast: boolean): Buffer {
    if (this.items) return this.items.split(text, isLast);
    if (!this.returnEndsLines) return text;
    const lines = Buffer.from(text);
    for (let at = 0; at < lines.length; at++) if (lines[at] === JsonChar.Return) lines[at] = JsonChar.Newline;
    return lines;
  }
}

/** `text` starts with no padding. Returns nothing if more of it is needed, unless `mustDecide`. */
export function formOf(text: Buffer, mustDecide: boolean): Form | undefined {
  const lineEnd = text.indexOf(JsonChar.Newline);
  if (lineEnd < 0 && !mustDecide) return undefined;
  if (text[0] === JsonChar.OpenArray) {
    const start = text.toString('latin1', 0, Math.min(lineEnd < 0 ? text.length : lineEnd, MATCHED_BYTES));
    return ARRAY_START.test(start) && !TAGGED_LINE.test(start) ? 'array' : 'lines';
  }
  if (text[0] !== JsonChar.OpenObject || lineEnd < 0 || closesInFirstLine(text)) return 'lines';
  // The first line leaves an object open. Only valid JSON counts as spread over lines; anything else is a broken line.
  const item = firstItem(text.subarray(0, MAX_LINE_BYTES));
  if (!item) return mustDecide ? 'lines' : undefined;
  return isJson(item) ? 'objects' : 'lines';
}

/** Returns the first of a series of objects, or nothing if it does not end in `text`. It reads little beyond that. */
function firstItem(text: Buffer): Buffer | undefined {
  const splitter = new ItemSplitter(false);
  const pieces: Buffer[] = [];
  for (let start = 0; start < text.length; start += MATCHED_BYTES) {
    const piece = splitter.split(text.subarray(start, start + MATCHED_BYTES), false);
    const end = piece.indexOf(JsonChar.Newline);
    if (end >= 0) return Buffer.concat([...pieces, piece.subarray(0, end)]);
    pieces.push(piece);
  }
  return undefined;
}

/** Whether the longest possible first line has no LF, but a CR before the end of `text`. */
function endsLinesWithReturn(text: Buffer): boolean {
  const isInFirstLine = (at: number): boolean => at >= 0 && at <= MAX_LINE_BYTES;
  const returnAt = isInFirstLine(text.indexOf(JsonChar.Newline)) ? -1 : text.indexOf(JsonChar.Return);
  return isInFirstLine(returnAt) && returnAt < text.length - 1;
}

function isJson(text: Buffer): boolean {
  try {
    JSON.parse(text.toString());
    return true;
  } catch {
    return false;
  }
}
