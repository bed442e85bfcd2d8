import { AppendBuffer } from '../wire/append-buffer.js';
import { createTranscoder, encodingOf } from '../wire/text.js';
import { MAX_LINE_BYTES } from '../model/limits.js';
import { isPadding, skipPadding } from './line-text.js';

const enum JsonChar {
  Newline = 10,
  Return = 13,
  Space = 32,
  Quote = 34,
  Comma = 44,
  OpenArray = 91,
  Backslash = 92,
  CloseArray = 93,
  OpenObject = 123,
  CloseObject = 125,
}

/** This prefix makes an item that is not a JSON object fail as broken JSON, so that it is never read as StatsD. */
const NOT_AN_EVENT = Buffer.from('{ not an event: ');
const NOTHING = Buffer.alloc(0);

export type Form = 'lines' | 'array' | 'objects';

/**
 * Turns a body or a file into plain UTF-8 lines, one for each of its lines or items. It takes lines, a JSON array,
 * or JSON objects spread over lines, in UTF-8 or in UTF-16 with a byte-order mark. It holds back at most the
 * first 64 KiB, which decide the form. A piece of the output may end inside a line.
 */
export class Reframer {
  form: Form | undefined;
  private head: Buffer = NOTHING;
  private decode = createTranscoder('UTF-8');
  private returnEndsLines = false;
  private items: ItemSplitter | undefined;

  /** Returns the output that is ready, which may be `chunk` itself. */
  push(chunk: Buffer): Buffer {
    if (this.form) return this.convert(this.decode(chunk, false), false);
    this.head = this.head.length > 0 ? Buffer.concat([this.head, chunk]) : chunk;
    return this.begin(false);
  }

  end(): Buffer {
    return this.form ? this.convert(this.decode(NOTHING, true), true) : this.begin(true);
  }

  private begin(isLast: boolean): Buffer {
    const { head } = this;
    const encoding = encodingOf(head);
    const isEnough = isLast || head.length > MAX_LINE_BYTES;
    if (!isEnough && (encoding !== 'UTF-8' || !startsWithWholeLine(head))) return NOTHING;
    this.decode = createTranscoder(encoding);
    this.head = NOTHING;
    const text = this.decode(head, isLast);
    this.form = formOf(text);
    if (this.form !== 'lines') this.items = new ItemSplitter(this.form === 'array');
    else this.returnEndsLines = !text.includes(JsonChar.Newline) && text.subarray(0, -1).includes(JsonChar.Return);
    return this.convert(this.items ? text.subarray(skipPadding(text, 0, text.length)) : text, isLast);
  }

  private convert(text: Buffer, isLast: boolean): Buffer {
    if (this.items) return this.items.split(text, isLast);
    if (!this.returnEndsLines) return text;
    return Buffer.from(text.map((byte) => (byte === JsonChar.Return ? JsonChar.Newline : byte)));
  }
}

/** Whether the first line shows, with no need to wait for more, that the form is lines. */
function startsWithWholeLine(text: Buffer): boolean {
  const start = skipPadding(text, 0, text.length);
  const end = text.indexOf(JsonChar.Newline, start);
  if (end < 0 || text[start] === JsonChar.OpenArray) return false;
  return text[start] !== JsonChar.OpenObject || endOfValue(text.subarray(0, end), start) >= 0;
}

function formOf(text: Buffer): Form {
  const start = skipPadding(text, 0, text.length);
  if (text[start] === JsonChar.OpenObject) {
    // A broken first line must not swallow the lines after it: only valid JSON counts as spread over lines.
    const first = text.subarray(start, Math.max(start, endOfValue(text.subarray(0, start + MAX_LINE_BYTES), start)));
    return first.includes(JsonChar.Newline) && isJson(first) ? 'objects' : 'lines';
  }
  if (text[start] !== JsonChar.OpenArray) return 'lines';
  // A StatsD line may open with SignalFx tags, and then has a name or a colon after them.
  const isTagged = /^\[[^\n{["\]]*\][^\n:]*:[^\n]*\|/.test(text.toString('latin1', start, start + 4096));
  return isTagged ? 'lines' : 'array';
}

function isJson(text: Buffer): boolean {
  try {
    JSON.parse(text.toString());
    return true;
  } catch {
    return false;
  }
}

/** Follows strings and brackets through JSON, a byte at a time. */
class Nesting {
  depth = 0;
  inText = false;
  private escaped = false;

  step(byte: number): void {
    if (this.escaped) this.escaped = false;
    else if (byte === JsonChar.Quote) this.inText = !this.inText;
    else if (this.inText) this.escaped = byte === JsonChar.Backslash;
    else if (byte === JsonChar.OpenObject || byte === JsonChar.OpenArray) this.depth++;
    else if ((byte === JsonChar.CloseObject || byte === JsonChar.CloseArray) && this.depth > 0) this.depth--;
  }
}

/** Returns the position after the object that opens at `start`, or -1 if it does not close. */
function endOfValue(text: Buffer, start: number): number {
  const nesting = new Nesting();
  for (let at = start; at < text.length; at++) {
    nesting.step(text[at]);
    if (nesting.depth === 0) return at + 1;
  }
  return -1;
}

/** Puts each item of an array, or each object of a series, on a line of its own. */
class ItemSplitter {
  private readonly nesting = new Nesting();
  private item: 'none' | 'object' | 'other' = 'none';
  private arrayIsOpen = false;

  constructor(private readonly inArrays: boolean) {}

  split(text: Buffer, isLast: boolean): Buffer {
    const out = AppendBuffer.ofSize(text.length + 64);
    const { nesting } = this;
    for (let at = 0; at < text.length; at++) {
      const byte = text[at];
      if (this.item === 'other' && nesting.depth === 0 && !nesting.inText && this.endsOtherItem(byte))
        this.endItem(out);
      if (this.item === 'none' && !this.startsItem(byte, out)) continue;
      // An item must stay on one line. A line break in a string becomes byte 1, so that the JSON stays invalid.
      out.byte(byte !== JsonChar.Newline ? byte : nesting.inText ? 1 : JsonChar.Space);
      nesting.step(byte);
      if (this.item === 'object' && nesting.depth === 0) this.endItem(out);
    }
    if (isLast && this.item === 'none' && this.arrayIsOpen) out.text('{ the array has no closing bracket');
    return out.contents();
  }

  private startsItem(byte: number, out: AppendBuffer): boolean {
    if (isPadding(byte) || byte === JsonChar.Comma) return false;
    if (this.inArrays && byte === (this.arrayIsOpen ? JsonChar.CloseArray : JsonChar.OpenArray)) {
      this.arrayIsOpen = !this.arrayIsOpen;
      return false;
    }
    this.item = byte === JsonChar.OpenObject ? 'object' : 'other';
    if (this.item === 'other') out.append(NOT_AN_EVENT);
    return true;
  }

  private endsOtherItem(byte: number): boolean {
    return byte === JsonChar.Comma || byte === JsonChar.Newline || byte === JsonChar.CloseArray;
  }

  private endItem(out: AppendBuffer): void {
    out.byte(JsonChar.Newline);
    this.item = 'none';
  }
}
