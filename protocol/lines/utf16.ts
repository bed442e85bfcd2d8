const HALF_A_PAIR = /\p{Surrogate}/u;
const NEVER_IN_UTF8 = Buffer.of(0xff);

/**
 * Turns UTF-16 that comes in pieces into UTF-8. What is not valid stays invalid, so that its line is refused.
 * TextDecoder would put U+FFFD in its place, and the line would count under a name that nobody sent.
 */
export class Utf16Converter {
  private rest: Buffer = Buffer.alloc(0);

  constructor(private readonly isBigEndian: boolean) {}

  convert(chunk: Buffer, isLast: boolean): Buffer {
    const bytes = Buffer.concat([this.rest, chunk]);
    let end = bytes.length - (bytes.length % 2);
    const opensPair = end > 0 && (bytes[end - (this.isBigEndian ? 2 : 1)] & 0xfc) === 0xd8;
    if (opensPair) end -= 2;
    this.rest = bytes.subarray(end);

    const units = bytes.subarray(0, end);
    const text = (this.isBigEndian ? units.swap16() : units).toString('utf16le');
    const parts = text.isWellFormed() ? [text] : text.split(HALF_A_PAIR);
    if (isLast && this.rest.length > 0) parts.push('');
    return Buffer.concat(parts.flatMap((part) => [NEVER_IN_UTF8, Buffer.from(part)]).slice(1));
  }
}
