import { BadMessage } from './limits.js';

export const enum JsonByte {
  Quote = 0x22,
  Comma = 0x2c,
  Colon = 0x3a,
  OpenList = 0x5b,
  Backslash = 0x5c,
  OpenObject = 0x7b,
  /** A closing bracket is this far after its opening one. */
  ToClosing = 2,
}

const LITERAL = /^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;

/**
 * Steps through JSON and checks its syntax. `JSON.parse` would round times in nanoseconds, and could make a worker's
 * heap hold thirty times the size of a request.
 */
export class JsonCursor {
  /** The bytes between the quotes of the latest string. */
  start = 0;
  end = 0;
  hasEscapes = false;

  constructor(
    readonly bytes: Buffer,
    public at: number,
  ) {}

  /** Returns the next byte that is not blank, without taking it, or -1 at the end. */
  peek(): number {
    const { bytes } = this;
    for (; this.at < bytes.length; this.at++) {
      const byte = bytes[this.at];
      if (byte !== 32 && byte !== 10 && byte !== 13 && byte !== 9) return byte;
    }
    return -1;
  }

  /** Steps to the next member of an object or a list. If there is none, it takes the closing bracket and returns false. */
  nextMember(opening: JsonByte, isFirst: boolean): boolean {
    const closing = opening + JsonByte.ToClosing;
    const hasMore = this.peek() !== closing;
    if (!hasMore || !isFirst) this.take(hasMore ? JsonByte.Comma : closing);
    return hasMore;
  }

  /** Steps over a key and its colon. The key is then the latest string. */
  key(): void {
    this.string();
    this.take(JsonByte.Colon);
  }

  string(): void {
    const { bytes } = this;
    this.take(JsonByte.Quote);
    let at = (this.start = this.at);
    this.hasEscapes = false;
    for (; at < bytes.length && bytes[at] !== JsonByte.Quote && bytes[at] >= 32; at++) {
      if (bytes[at] !== JsonByte.Backslash) continue;
      this.hasEscapes = true;
      at++;
    }
    this.at = this.end = at;
    if (bytes[at] !== JsonByte.Quote) throw this.invalid();
    this.at++;
  }

  /** The latest string. */
  text(): string {
    if (!this.hasEscapes) return this.bytes.toString('utf8', this.start, this.end);
    try {
      return JSON.parse(this.bytes.toString('utf8', this.start - 1, this.end + 1)) as string;
    } catch {
      throw this.invalid();
    }
  }

  /** Reads a number, `true`, `false` or `null`, as it is written. */
  literal(): string {
    const { bytes } = this;
    this.peek();
    const start = this.at;
    while (this.at < bytes.length && isInLiteral(bytes[this.at])) this.at++;
    const text = bytes.toString('latin1', start, this.at);
    if (!LITERAL.test(text)) throw this.invalid();
    return text;
  }

  /** Steps over a string or a literal. */
  skipScalar(): void {
    if (this.peek() !== JsonByte.Quote) return void this.literal();
    this.string();
    if (this.hasEscapes) this.text();
  }

  invalid(): BadMessage {
    const isCut = this.at >= this.bytes.length;
    return new BadMessage(isCut ? 'the JSON is cut off' : `the body is not valid JSON, at byte ${this.at}`);
  }

  take(byte: number): void {
    if (this.peek() !== byte) throw this.invalid();
    this.at++;
  }
}

function isInLiteral(byte: number): boolean {
  return byte > 32 && byte !== JsonByte.Comma && (byte | 32) !== JsonByte.OpenObject + JsonByte.ToClosing;
}
