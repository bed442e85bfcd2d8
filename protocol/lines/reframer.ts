import { createTranscoder, encodingOf, type TextEncoding } from '../wire/text.js';
import { MAX_LINE_BYTES } from '../model/limits.js';
import { endOfObject, ItemSplitter, JsonChar } from './item-splitter.js';
import { skipPadding } from './line-text.js';

const NOTHING = Buffer.alloc(0);
/** Matches a first line that opens an array of JSON values. `[INFO] start` and `[12:00] start` do not. */
const ARRAY_START = /^\[\s*(?:[{["]|(?:-?\d[\d.eE+-]*|null|true|false)\s*(?:,|\]?\s*$)|\]\s*\[|\]?\s*$)/;
/** A StatsD line may open with SignalFx tags, and then has a name or a colon after them. */
const TAGGED_LINE = /^\[[^{["\]]*\][^:]*:.*\|/;
/** The two patterns see this much of the first line. */
const MATCHED_BYTES = 4096;

export type Form = 'lines' | 'array' | 'objects';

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
  private head: Buffer = NOTHING;
  private decode = createTranscoder('UTF-8');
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
    this.encoding = encodingOf(head);
    this.decode = createTranscoder(this.encoding);
    const text = this.decode(head, isLast);
    const unpadded = text.subarray(skipPadding(text, 0, text.length));
    this.form = formOf(unpadded, isLast || head.length > MAX_LINE_BYTES);
    if (!this.form) return NOTHING;
    this.head = NOTHING;
    if (this.form !== 'lines') this.items = new ItemSplitter(this.form === 'array');
    else this.returnEndsLines = !text.includes(JsonChar.Newline) && text.subarray(0, -1).includes(JsonChar.Return);
    return this.convert(this.items ? unpadded : text, isLast);
  }

  private convert(text: Buffer, isLast: boolean): Buffer {
    if (this.items) return this.items.split(text, isLast);
    if (!this.returnEndsLines) return text;
    return Buffer.from(text.map((byte) => (byte === JsonChar.Return ? JsonChar.Newline : byte)));
  }
}

/** `text` starts with no padding. Returns nothing if more of it is needed, unless `mustDecide`. */
function formOf(text: Buffer, mustDecide: boolean): Form | undefined {
  const lineEnd = text.indexOf(JsonChar.Newline);
  if (lineEnd < 0 && !mustDecide) return undefined;
  const line = lineEnd < 0 ? text : text.subarray(0, lineEnd);
  if (text[0] === JsonChar.OpenArray) {
    const start = line.toString('latin1', 0, MATCHED_BYTES);
    return ARRAY_START.test(start) && !TAGGED_LINE.test(start) ? 'array' : 'lines';
  }
  if (text[0] !== JsonChar.OpenObject || lineEnd < 0 || endOfObject(line, 0) >= 0) return 'lines';
  // The first line leaves an object open. Only valid JSON counts as spread over lines; anything else is a broken line.
  const items = new ItemSplitter(false).split(text.subarray(0, MAX_LINE_BYTES), false);
  const itemEnd = items.indexOf(JsonChar.Newline);
  if (itemEnd < 0) return mustDecide ? 'lines' : undefined;
  return isJson(items.subarray(0, itemEnd)) ? 'objects' : 'lines';
}

function isJson(text: Buffer): boolean {
  try {
    JSON.parse(text.toString());
    return true;
  } catch {
    return false;
  }
}
