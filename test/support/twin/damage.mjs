/** Bytes that mean something to one of the formats, and sequences at the edges of what UTF-8 allows. */
export const INSERTS = [
  ...[...':|#@,=[]{}"\\ \t\r\n\0\x1f\x7f+-.e0cT'].map((text) => Buffer.from(text)),
  ...[
    ...['80', 'bf', 'c0af', 'c1bf', 'c2', 'c280', 'c2c0', 'dfbf', 'e09fbf', 'e0a080', 'e282', 'ed9fbf', 'eda080'],
    ...['efbbbf', 'efbfbd', 'f08fbfbf', 'f0908080', 'f09f98', 'f48fbfbf', 'f4908080', 'f5808080', 'ff'],
  ].map((hex) => Buffer.from(hex, 'hex')),
];

/** The line with `insert` in place of `removed` bytes from `at` on. */
export function spliced(line, at, removed, insert = Buffer.alloc(0)) {
  return Buffer.concat([line.subarray(0, at), insert, line.subarray(at + removed)]);
}

export function joinLines(lines) {
  const newline = Buffer.from('\n');
  return Buffer.concat(lines.flatMap((line) => [newline, line]).slice(1));
}
