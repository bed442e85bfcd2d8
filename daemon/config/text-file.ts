import { isUtf8 } from 'node:buffer';
import { closeSync, openSync, readSync } from 'node:fs';
import { codeOf, messageOf } from '../../protocol/model/error.js';
import { formatSize } from '../../protocol/model/units.js';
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
 * Reads a file that a person wrote, in UTF-8 or UTF-16, and returns it with no byte-order mark and `\n` for every
 * line ending. `what` names it in errors, such as "mapping file". The limit is 1 MiB unless given.
 */
export function readTextFile(path: string, what: string, maxBytes = DEFAULT_MAX_BYTES): string {
  try {
    return decode(readBounded(path, maxBytes)).replace(/\r\n?/g, '\n');
  } catch (cause) {
    const reason = CAUSES[codeOf(cause) ?? ''] ?? messageOf(cause);
    throw usageError(`cannot read the ${what} ${path}: ${reason}`, { cause });
  }
}

/** Reads to the end, because a pipe or a device has no size to ask for. */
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
  // Node built without full ICU has no big-endian decoder.
  if (encoding === 'big-endian' && bytes.length % 2 === 0) bytes.swap16();
  const text = new TextDecoder(encoding === 'utf-8' ? 'utf-8' : 'utf-16le').decode(bytes);
  if (text.includes('\0')) throw new Error('it is not text; save it as UTF-8');
  const damage = text.indexOf('\ufffd');
  if (damage >= 0 && !(encoding === 'utf-8' && isUtf8(bytes))) {
    throw new Error(`line ${text.slice(0, damage).split('\n').length} is not UTF-8; save it as UTF-8`);
  }
  return text;
}

/** UTF-16 shows by its byte-order mark or, with none, by the zero half of a first ASCII character. */
function encodingOf(bytes: Buffer): 'utf-8' | 'little-endian' | 'big-endian' {
  if ((bytes[0] === 0xff && bytes[1] === 0xfe) || bytes[1] === 0) return 'little-endian';
  if ((bytes[0] === 0xfe && bytes[1] === 0xff) || bytes[0] === 0) return 'big-endian';
  return 'utf-8';
}
