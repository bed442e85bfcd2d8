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

  /** The bytes count as in flight until `release`. `limitName` says what sets `maxBytes`. */
  read(request: IncomingMessage, maxBytes: number, limitName: string): Promise<Buffer> {
    const encoding = request.headers['content-encoding']?.trim().toLowerCase() || 'identity';
    const isGzip = encoding === 'gzip' || encoding === 'x-gzip';
    const tooLarge = (): Problem =>
      new Problem('too_large', `the body may take ${maxBytes} bytes at most (${limitName})`);
    if (!isGzip && encoding !== 'identity') {
      throw new Problem('unsupported_encoding', 'send the body as it is, or with gzip', {
        headers: { 'Accept-Encoding': 'gzip' },
      });
    }
    if (!isGzip && Number(request.headers['content-length']) > maxBytes) throw tooLarge();

    return new Promise((resolve, reject) => {
      const source: Readable = isGzip ? request.pipe(createGunzip()) : request;
      const chunks = new Chunks();
      const fail = (problem: Problem): void => {
        source.removeAllListeners('data').removeAllListeners('end');
        if (isGzip) source.destroy();
        // The rest is read and dropped, or the sender might never see the answer.
        request.unpipe().resume();
        chunks.clear();
        reject(problem);
      };
      source.on('data', (chunk: Buffer) => {
        if (this.heldBytes + chunk.length > maxBytes) fail(tooLarge());
        else if (this.hold(chunk.length)) chunks.add(chunk);
        else fail(new Problem('busy', '--limits.max-bytes-in-flight is reached'));
      });
      source.on('end', () => resolve(chunks.take()));
      if (isGzip) source.on('error', () => fail(new Problem('bad_request', 'the body is not valid gzip')));
      const cutOff = (): void => fail(new Problem('bad_request', 'the request was cut off'));
      if (request.destroyed) cutOff();
      else request.on('error', cutOff);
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

/** Joins small chunks as they come: each takes hundreds of bytes besides its own, and the sender chooses their size. */
class Chunks {
  private blocks: AppendBuffer[] = [];

  add(chunk: Buffer): void {
    const last = this.blocks.at(-1);
    if (last && last.length < MIN_BLOCK_BYTES) return last.append(chunk);
    const block = new AppendBuffer(chunk);
    block.length = chunk.length;
    this.blocks.push(block);
  }

  /** Most bodies are one chunk, which is never copied. */
  take(): Buffer {
    const pieces = this.blocks.splice(0).map((block) => block.contents());
    return pieces.length === 1 ? pieces[0] : Buffer.concat(pieces);
  }

  clear(): void {
    this.blocks = [];
  }
}
