import { AppendBuffer } from '../wire/append-buffer.js';
import { NO_BYTES } from '../wire/bytes.js';
import { isPadding } from './line-text.js';

export const enum JsonChar {
  Newline = 10,
  Return = 13,
  Space = 32,
  Quote = 34,
  Comma = 44,
  Colon = 58,
  OpenArray = 91,
  Backslash = 92,
  CloseArray = 93,
  OpenObject = 123,
  Bar = 124,
  CloseObject = 125,
}

/** This prefix makes an item that is not a JSON object fail as broken JSON, so that it is never read as StatsD. */
const NOT_AN_EVENT = Buffer.from('{ not an event: ');
const OPEN_ARRAY = '{ the array has no closing bracket\n';
/** Among JSON items, a StatsD line is known by a `|` within this many bytes of its start. */
const MAX_STATSD_HEAD_BYTES = 8192;

/** Whether the line is one that the splitter has made up, or begun, to have something refused. */
export function isStandIn(line: string): boolean {
  return line.startsWith(NOT_AN_EVENT.toString()) || line === OPEN_ARRAY.trim();
}

/** By byte: whether it needs a look inside a string. */
const ENDS_PLAIN_TEXT = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(byte === JsonChar.Quote || byte === JsonChar.Backslash || byte === JsonChar.Newline),
);

/** Follows strings and brackets through JSON, a byte at a time. */
class Nesting {
  depth = 0;
  inText = false;
  private escaped = false;
  private followsColon = false;
  /** Has a bit for each of the 32 innermost open brackets, which is 1 for an array. The innermost is the lowest. */
  private arrayBits = 0;

  /** Whether valid JSON could have an object here. */
  get takesObject(): boolean {
    return !this.inText && (this.followsColon || (this.arrayBits & 1) === 1);
  }

  step(byte: number): void {
    if (!isPadding(byte)) this.followsColon = byte === JsonChar.Colon;
    if (this.escaped) this.escaped = false;
    else if (byte === JsonChar.Quote) this.inText = !this.inText;
    else if (this.inText) this.escaped = byte === JsonChar.Backslash;
    else if (byte === JsonChar.OpenObject || byte === JsonChar.OpenArray) {
      this.depth++;
      this.arrayBits = (this.arrayBits << 1) | Number(byte === JsonChar.OpenArray);
    } else if ((byte === JsonChar.CloseObject || byte === JsonChar.CloseArray) && this.depth > 0) {
      this.depth--;
      this.arrayBits >>>= 1;
    }
  }

  /** Steps from `at` up to the end of the line, or past the bracket that closes all. Returns where it has stopped. */
  stepThroughLine(text: Buffer, at: number): number {
    while (at < text.length && text[at] !== JsonChar.Newline) {
      this.step(text[at++]);
      if (this.depth === 0) break;
      if (!this.inText || this.escaped) continue;
      // Most bytes are inside strings, where they change nothing that the closing quote would not set anew.
      while (at < text.length && !ENDS_PLAIN_TEXT[text[at]]) at++;
    }
    return at;
  }
}

/** Whether the object that opens `text` closes in the first line. */
export function closesInFirstLine(text: Buffer): boolean {
  const nesting = new Nesting();
  nesting.stepThroughLine(text, 0);
  return nesting.depth === 0;
}

/**
 * Puts each item of an array, or each object of a series, on a line of its own. An unfinished item must not swallow
 * what follows, so it ends before a line that no JSON could go on with: a StatsD line, which passes as it is, or a line
 * that opens an object where none can stand.
 */
export class ItemSplitter {
  private nesting = new Nesting();
  private item: 'none' | 'object' | 'other' | 'statsd' = 'none';
  private arrayIsOpen = false;
  /** Whether the current line has had only padding so far. */
  private isLineBlank = true;
  /** The start of a line that may yet turn out to be StatsD. */
  private held = NO_BYTES;

  constructor(private readonly inArrays: boolean) {}

  split(chunk: Buffer, isLast: boolean): Buffer {
    const text = this.held.length > 0 ? Buffer.concat([this.held, chunk]) : chunk;
    const out = AppendBuffer.ofSize(text.length + 64);
    this.held = NO_BYTES;
    for (let at = 0; at < text.length;) {
      const byte = text[at];
      if (this.item === 'object' && !this.isLineBlank && byte !== JsonChar.Newline) {
        const end = this.nesting.stepThroughLine(text, at);
        out.append(text, at, end);
        at = end;
        if (this.nesting.depth === 0) this.endItem(out);
        continue;
      }
      if (this.isLineBlank && !isPadding(byte)) {
        const isStatsd = startsStatsd(text, at);
        if (isStatsd === undefined && !isLast) {
          this.held = Buffer.from(text.subarray(at));
          break;
        }
        this.isLineBlank = false;
        if (isStatsd) this.startStatsd(out);
        else if (byte === JsonChar.OpenObject && !this.nesting.takesObject) this.endItem(out);
      } else if (byte === JsonChar.Newline) this.isLineBlank = true;
      this.take(byte, out);
      at++;
    }
    if (isLast && this.item === 'none' && this.arrayIsOpen) out.text(OPEN_ARRAY);
    return out.contents();
  }

  private take(byte: number, out: AppendBuffer): void {
    if (this.item === 'statsd') return byte === JsonChar.Newline ? this.endItem(out) : out.byte(byte);
    if (this.item === 'other' && this.endsOtherItem(byte)) this.endItem(out);
    if (this.item === 'none' && !this.startsItem(byte, out)) return;
    const { nesting } = this;
    // An item must stay on one line. A line break in a string becomes byte 1, so that the JSON stays invalid.
    out.byte(byte !== JsonChar.Newline ? byte : nesting.inText ? 1 : JsonChar.Space);
    nesting.step(byte);
    if (this.item === 'object' && nesting.depth === 0) this.endItem(out);
  }

  private startStatsd(out: AppendBuffer): void {
    if (this.item === 'none' && this.arrayIsOpen) out.text(OPEN_ARRAY);
    this.endItem(out);
    this.arrayIsOpen = false;
    this.item = 'statsd';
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
    if (this.nesting.depth > 0 || this.nesting.inText) return false;
    return byte === JsonChar.Comma || byte === JsonChar.Newline || byte === JsonChar.CloseArray;
  }

  private endItem(out: AppendBuffer): void {
    if (this.item === 'none') return;
    out.byte(JsonChar.Newline);
    this.item = 'none';
    this.nesting = new Nesting();
  }
}

/**
 * Whether the line at `start` has a colon and then a `|`, before any quote or brace. No line of valid JSON has.
 * Returns nothing if `text` ends too soon to tell.
 */
function startsStatsd(text: Buffer, start: number): boolean | undefined {
  let hasColon = false;
  for (let at = start; at < start + MAX_STATSD_HEAD_BYTES; at++) {
    if (at === text.length) return undefined;
    switch (text[at]) {
      case JsonChar.Colon:
        hasColon = true;
        break;
      case JsonChar.Bar:
        return hasColon;
      case JsonChar.Newline:
      case JsonChar.Quote:
      case JsonChar.OpenObject:
      case JsonChar.CloseObject:
        return false;
    }
  }
  return false;
}
