import { closeSync, fstatSync, ftruncateSync, openSync, rmSync, writeSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { constants, createGunzip, gunzipSync } from 'node:zlib';
import { codeOf } from '../../../../protocol/model/error.js';
import { skipNuls } from '../../line-cutter.js';
import { headOf, readAt } from './content.js';

const COMPRESSED_NAME = /\.(gz|bz2|xz|zst|lz4|lzma|zip|Z)$/;
/** The first bytes of gzip, bzip2, xz, Zstandard, LZ4 and zip, in hex. */
const COMPRESSED_START = /^(1f8b|425a683.3141|fd377a585a00|28b52ffd|04224d18|504b0304)/;
const PEEK_BYTES = 8192;
const CHUNK_BYTES = 256 * 1024;

export function isCompressed(path: string, fd: number): boolean {
  return COMPRESSED_NAME.test(path) || COMPRESSED_START.test(readAt(fd, 0, 6).toString('hex'));
}

/** Whether unpacking has failed because of what the file holds. */
export function isDamage(error: unknown): boolean {
  return codeOf(error)?.startsWith('Z_') ?? false;
}

/** Reads only the two ends of a gzip file, for the hash of its first line and the size of its contents modulo 2^32. */
export function peekGzip(fd: number): { head: string; size: number } {
  const head = headOf(gunzipSync(readAt(fd, 0, PEEK_BYTES), { finishFlush: constants.Z_SYNC_FLUSH }));
  const { size: packedBytes } = fstatSync(fd);
  return { head, size: packedBytes < 4 ? 0 : readAt(fd, packedBytes - 4, 4).readUInt32LE() };
}

/** Unpacks a gzip file into a file without a name, which is then read like any other and goes when it is closed. */
export async function unpack(packedFd: number, scratchPath: string): Promise<number> {
  const fd = openSync(scratchPath, 'w+', 0o600);
  rmSync(scratchPath);
  let size = 0;
  const write = async (chunks: AsyncIterable<Buffer>): Promise<void> => {
    for await (const chunk of chunks) {
      // NULs are left as a hole, as they were in the file that was packed.
      for (let at = skipNuls(chunk, 0); at < chunk.length;) at += writeSync(fd, chunk, at, undefined, size + at);
      size += chunk.length;
    }
  };
  try {
    await pipeline(chunksOf(packedFd), createGunzip({ chunkSize: CHUNK_BYTES }), write);
    ftruncateSync(fd, size);
    return fd;
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

/** Unlike a read stream, this leaves the file open after an error. */
function* chunksOf(fd: number): Generator<Buffer> {
  for (let at = 0, chunk; (chunk = readAt(fd, at, CHUNK_BYTES)).length > 0; at += chunk.length) yield chunk;
}
