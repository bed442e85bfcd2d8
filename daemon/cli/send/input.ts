import { accessSync, constants, createReadStream, fstatSync, statSync } from 'node:fs';
import { addAbortSignal, pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { codeOf, MeterdError, messageOf } from '../../../protocol/model/error.js';
import { Reframer } from '../../../protocol/lines/reframer.js';
import { LineCutter, type Lines } from '../line-cutter.js';

/** Each chunk that is read from a file becomes one request. */
const CHUNK_BYTES = 256 * 1024;
const GZIP_MAGIC = 0x1f8b;

/** An input is a file or standard input. It can be read only once. */
export class Input {
  readonly name: string;
  /** The size is undefined for a pipe or a terminal. */
  readonly sizeBytes: number | undefined;
  readBytes = 0;
  private readonly reframer = new Reframer();

  constructor(private readonly path: string) {
    this.name = path === '-' ? 'stdin' : path;
    try {
      const stats = path === '-' ? fstatSync(0) : statSync(path);
      if (stats.isDirectory()) throw new Error('it is a folder');
      if (path !== '-') accessSync(path, constants.R_OK);
      this.sizeBytes = stats.isFile() ? stats.size : undefined;
    } catch (cause) {
      const reason = codeOf(cause) === 'ENOENT' ? 'there is no such file' : messageOf(cause);
      throw new MeterdError('input', `cannot read ${this.name}: ${reason}; nothing was sent`, { cause });
    }
  }

  /** Messages count lines in a file of lines, and items in a JSON array or in JSON that is spread over lines. */
  get unit(): 'line' | 'item' {
    return (this.reframer.form ?? 'lines') === 'lines' ? 'line' : 'item';
  }

  /** Yields lines as they are read. If reading fails in the middle of a line, that line is not yielded. */
  async *read(signal: AbortSignal): AsyncGenerator<Lines> {
    const cutter = new LineCutter();
    try {
      for await (const chunk of await decompressed(this.chunks(signal))) {
        const lines = cutter.push(this.reframer.push(chunk));
        if (lines.count > 0) yield lines;
      }
    } catch (cause) {
      if (!codeOf(cause)?.startsWith('Z_')) throw cause;
      throw new MeterdError('input', `the gzip data is damaged: ${messageOf(cause)}`, { cause });
    }
    const lines = cutter.end(this.reframer.end());
    if (lines.count > 0) yield lines;
  }

  private async *chunks(signal: AbortSignal): AsyncGenerator<Buffer> {
    const stream = this.path === '-' ? process.stdin : createReadStream(this.path, { highWaterMark: CHUNK_BYTES });
    for await (const chunk of addAbortSignal(signal, stream) as AsyncIterable<Buffer>) {
      this.readBytes += chunk.length;
      yield chunk;
    }
  }
}

/** Decompresses the chunks if their first two bytes mark them as gzip. A pipe has no file name to tell by. */
async function decompressed(chunks: AsyncGenerator<Buffer>): Promise<AsyncIterable<Buffer>> {
  let head = Buffer.alloc(0);
  while (head.length < 2) {
    const next = await chunks.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  const whole = (async function* (): AsyncGenerator<Buffer> {
    yield head;
    yield* chunks;
  })();
  if (head.length < 2 || head.readUInt16BE(0) !== GZIP_MAGIC) return whole;
  // The callback can ignore errors, because `pipeline` also passes them to whoever reads the result.
  return pipeline(Readable.from(whole, { highWaterMark: 1 }), createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
}
