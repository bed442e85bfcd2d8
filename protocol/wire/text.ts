const REPLACEMENT = '\ufffd';
const NEVER_IN_UTF8 = Buffer.of(0xff);

const unchanged = (chunk: Buffer): Buffer => chunk;

export type TextEncoding = 'UTF-8' | 'UTF-16LE' | 'UTF-16BE';

/** Returns the encoding that the byte-order mark at the start of `bytes` names. Text without a mark is UTF-8. */
export function encodingOf(bytes: Uint8Array): TextEncoding {
  // Both marks of UTF-16 start with a byte that UTF-8 never has.
  if (!(bytes[0] >= 0xfe)) return 'UTF-8';
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- an idle daemon may never need it
  const library = require('whatwg-encoding') as { getBOMEncoding(bytes: Uint8Array): TextEncoding | null };
  return library.getBOMEncoding(bytes) ?? 'UTF-8';
}

/**
 * Returns a function that turns a stream into UTF-8, chunk by chunk. UTF-8 itself passes through untouched. Invalid
 * UTF-16 becomes invalid UTF-8, so that only its line is refused, and nothing is counted under a name nobody sent.
 */
export function createTranscoder(encoding: TextEncoding): (chunk: Buffer, isLast: boolean) => Buffer {
  if (encoding === 'UTF-8') return unchanged;
  const [decoder, checker] = [new TextDecoder(encoding), new TextDecoder(encoding)];
  return (chunk, isLast) => {
    const options = { stream: !isLast };
    const text = decoder.decode(chunk, options);
    // A decoder writes U+FFFD for what is invalid, but the sender may have written that character too. A copy without
    // the byte 0xfd cannot hold it, so there it marks only the invalid places.
    const copy = chunk.map((byte) => (byte === 0xfd ? 0 : byte));
    let end = -1;
    const validParts = checker
      .decode(copy, options)
      .split(REPLACEMENT)
      .map(({ length }) => text.slice(end + 1, (end += length + 1)));
    return Buffer.concat(validParts.flatMap((part) => [NEVER_IN_UTF8, Buffer.from(part)]).slice(1));
  };
}
