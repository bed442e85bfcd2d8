import { closeSync, openSync, readSync } from 'node:fs';
import { codeOf, messageOf } from '../../protocol/model/error.js';
import { formatSize } from '../../protocol/model/units.js';
import { encodingOf } from '../../protocol/wire/text.js';
import { usageError } from './usage-error.js';

const DEFAULT_MAX_BYTES = 1024 * 1024;
const CHUNK_BYTES = 64 * 1024;

const CAUSES: Record<string, string | undefined> = {
  ENOENT: 'there is no such file',
  ENOTDIR: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission denied',
};

/**
 * Reads a file that a person wrote, in UTF-8 or in UTF-16 with a byte-order mark. The result has no mark, and `\n` for
 * every line ending. `what` names the file in errors, such as "mapping file".
 */
export function readTextFile(path: string, what: string, maxBytes = DEFAULT_MAX_BYTES): string {
  try {
    return decode(readBounded(path, maxBytes)).replace(/\r\n?/g, '\n');
  } catch (cause) {
    const reason = CAUSES[codeOf(cause) ?? ''] ?? messageOf(cause);
    throw usageError(`cannot read the ${what} ${path}: ${reason}`, { cause });
  }
}

/** Reads in chunks up to the limit, because the size of a pipe or a device is not known beforehand. */
function readBounded(path: string, maxBytes: number): Buffer {
  const fd = openSync(path, 'r');
  try {
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    const parts: Buffer[] = [];
    for (let totalBytes = 0; totalBytes <= maxBytes;) {
      const length = readSync(fd, chunk);
      if (length === 0) return Buffer.concat(parts);
      parts.push(Buffer.from(chunk.subarray(0, length)));
      totalBytes += length;
    }
    throw new Error(`it is larger than ${formatSize(maxBytes)}`);
  } finally {
    closeSync(fd);
  }
}

function decode(bytes: Buffer): string {
  const encoding = encodingOf(bytes);
  let text;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    // The decoder's error has no position. A tolerant decoder marks the place with U+FFFD.
    const [before] = new TextDecoder(encoding).decode(bytes).split('\ufffd', 1);
    throw new Error(`line ${before.split('\n').length} is not ${encoding}; save it as UTF-8`);
  }
  if (text.includes('\0')) throw new Error('it is not text, or is UTF-16 without a byte-order mark; save it as UTF-8');
  return text;
}
