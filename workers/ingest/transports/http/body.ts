import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { Problem } from '../../../../protocol/api/problem.js';
import { AppendBuffer } from '../../../../protocol/wire/append-buffer.js';
import { Stat, type Stats } from '../../../store/stats.js';

/** Bodies up to this size may pass the limit on bytes in flight, so that a few large ones cannot shut them out. */
const SMALL_BYTES = 128 * 1024;
const SMALL_LIMIT_FACTOR = 1.25;
const MIN_BLOCK_BYTES = 4096;

/** Reads the body of one request, within its own limit and the limit on all bodies together. */
export class Body {
  private heldBytes = 0;

  constructor(
    private readonly stats: Stats,
    private readonly maxBytesInFlight: number,
  ) {}

  /** Returns the body in blocks. The bytes count as in flight until `release`. `limitName` says what sets `maxBytes`. */
  read(request: IncomingMessage, maxBytes: number, limitName: string): Promise<Buffer[]> {
    const encoding = request.headers['content-encoding']?.trim().toLowerCase() || 'identity';
    const isGzip = encoding === 'gzip' || encoding === 'x-gzip';
    if (!isGzip && encoding !== 'identity') {
      throw new Problem('unsupported_encoding', 'send the body as it is, or with gzip', {
        headers: { 'Accept-Encoding': 'gzip' },
      });
    }
    if (!isGzip && Number(request.headers['content-length']) > maxBytes) throw tooLarge(maxBytes, limitName);
    return this.collect(request, isGzip, maxBytes, limitName);
  }

  /** Like `read`, for a stream that has no headers to go by. It may have `extraBytes` more for its framing. */
  collect(request: Readable, isGzip: boolean, maxBytes: number, limitName: string, extraBytes = 0): Promise<Buffer[]> {
    return new Promise((resolve, reject) => {
      const source: Readable = isGzip ? request.pipe(createGunzip()) : request;
      const chunks = new Chunks();
      const fail = (problem: Problem): void => {
        source.removeAllListeners('data').removeAllListeners('end');
        if (isGzip) source.destroy();
        // The rest is read and dropped, or the sender might never see the answer.
        request.unpipe().resume();
        chunks.take();
        reject(problem);
      };
      source.on('data', (chunk: Buffer) => {
        if (this.heldBytes + chunk.length > maxBytes + extraBytes) fail(tooLarge(maxBytes, limitName));
        else if (this.hold(chunk.length)) chunks.add(chunk);
        else fail(new Problem('busy', '--limits.max-bytes-in-flight is reached'));
      });
      source.on('end', () => resolve(chunks.take()));
      if (isGzip) source.on('error', () => fail(new Problem('bad_request', 'the body is not valid gzip')));
      const cutOff = (): void => fail(new Problem('bad_request', 'the request was cut off'));
      if (request.destroyed) cutOff();
      else request.on('error', cutOff).on('aborted', cutOff);
    });
  }

  release(): void {
    this.stats.add(Stat.BytesInFlight, -this.heldBytes);
    this.heldBytes = 0;
  }

  private hold(bytes: number): boolean {
    const limit = this.maxBytesInFlight * (this.heldBytes + bytes <= SMALL_BYTES ? SMALL_LIMIT_FACTOR : 1);
    if (this.stats.total(Stat.BytesInFlight) + bytes > limit) return false;
    this.stats.add(Stat.BytesInFlight, bytes);
    this.heldBytes += bytes;
    return true;
  }
}

function tooLarge(maxBytes: number, limitName: string): Problem {
  return new Problem('too_large', `the body may take ${maxBytes} bytes at most (${limitName})`);
}

/** Joins small chunks as they come: each takes hundreds of bytes besides its own, and the sender chooses their size. */
class Chunks {
  private blocks: Buffer[] = [];
  /** The last block, while it is small and has more than one chunk. */
  private joined: AppendBuffer | undefined;

  add(chunk: Buffer): void {
    const last = this.blocks.at(-1);
    if (!last || last.length >= MIN_BLOCK_BYTES) {
      this.blocks.push(chunk);
      this.joined = undefined;
      return;
    }
    if (!this.joined) {
      this.joined = new AppendBuffer(last);
      this.joined.length = last.length;
    }
    this.joined.append(chunk);
    this.blocks[this.blocks.length - 1] = this.joined.contents();
  }

  /** Returns the blocks, and keeps none. */
  take(): Buffer[] {
    const { blocks } = this;
    this.blocks = [];
    this.joined = undefined;
    return blocks;
  }
}
