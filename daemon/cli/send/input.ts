import { accessSync, closeSync, constants, createReadStream, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { addAbortSignal, pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { codeOf, MeterdError, messageOf } from '../../../protocol/model/error.js';
import { type FormChooser, formOf, Reframer } from '../../../protocol/lines/reframer.js';
import { logFormChooser } from '../../../protocol/logs/body-form.js';
import { firstLineOf, type Lines } from '../line-cutter.js';
import { LineSource } from './line-source.js';
import type { LogReading } from './reading.js';

/** Each chunk that is read from a file becomes one request. */
const CHUNK_BYTES = 1024 * 1024;
const GZIP_MAGIC = 0x1f8b;
/** This much of the start or the end of a log is looked at to tell its form. */
const PEEK_BYTES = 4096;

/** An input is a file or standard input. It can be read only once. */
export class Input {
  readonly name: string;
  /** The size is undefined for a pipe or a terminal. */
  readonly sizeBytes: number | undefined;
  readBytes = 0;
  /** Its first line that is not blank, for a message to quote. */
  sample: Buffer | undefined;
  readonly source: LineSource;
  private readonly reframer: Reframer;

  constructor(
    private readonly path: string,
    readonly reading: LogReading,
  ) {
    this.source = new LineSource(reading.wrapper);
    this.name = path === '-' ? 'stdin' : path;
    try {
      const stats = path === '-' ? fstatSync(0) : statSync(path);
      if (stats.isDirectory()) throw new Error('it is a folder');
      if (path !== '-') accessSync(path, constants.R_OK);
      this.sizeBytes = stats.isFile() ? stats.size : undefined;
      this.reframer = new Reframer(reading.format || reading.wrapper ? this.logFormChooser() : formOf);
    } catch (cause) {
      const reason = codeOf(cause) === 'ENOENT' ? 'there is no such file' : messageOf(cause);
      throw new MeterdError('input', `cannot read ${this.name}: ${reason}; nothing was sent`, { cause });
    }
  }

  /** Messages count lines in a file of lines, and items in a JSON array or in JSON that is spread over lines. */
  get unit(): 'line' | 'item' {
    return (this.reframer.form ?? 'lines') === 'lines' ? 'line' : 'item';
  }

  /** Yields lines, which are borrowed until the next. If reading fails in the middle of a line, that line is not yielded. */
  async *read(signal: AbortSignal): AsyncGenerator<Lines> {
    try {
      for await (const chunk of await decompressed(this.chunks(signal))) {
        // Until it knows the form, the reframer keeps what it is given.
        const text = this.reframer.push(this.reframer.form ? chunk : Buffer.from(chunk));
        yield* this.noted(this.source.push(text));
      }
    } catch (cause) {
      if (!codeOf(cause)?.startsWith('Z_')) throw cause;
      throw new MeterdError('input', `the gzip data is damaged: ${messageOf(cause)}`, { cause });
    }
    yield* this.noted(this.source.push(this.reframer.end(), true));
    yield* this.noted(this.source.unjoined());
  }

  private *noted(lines: Lines): Generator<Lines> {
    if (!this.sample?.length) this.sample = firstLineOf(lines.bytes);
    if (lines.count > 0) yield lines;
  }

  /**
   * A log of lines may start with a value that its program has printed, so it counts as JSON items only if it ends as
   * it begins. Where the end cannot be seen first, only an array of objects counts.
   */
  private logFormChooser(): FormChooser {
    if (this.path !== '-' && this.sizeBytes) {
      const [start, end] = [Buffer.alloc(2), Buffer.alloc(PEEK_BYTES)];
      const fd = openSync(this.path, 'r');
      readSync(fd, start, { position: 0 });
      readSync(fd, end, { position: Math.max(0, this.sizeBytes - PEEK_BYTES) });
      closeSync(fd);
      if (start.readUInt16BE() !== GZIP_MAGIC) return logFormChooser([end]);
    }
    return (text, mustDecide) => {
      if (!mustDecide && /^(\[\s*)?$/.test(text.toString('latin1', 0, PEEK_BYTES))) return undefined;
      if (/^\[\s*\{\s*"/.test(text.toString('latin1', 0, PEEK_BYTES))) return 'array';
      return mustDecide || text.includes('\n') ? 'lines' : undefined;
    };
  }

  /** Each chunk is borrowed until the next. */
  private async *chunks(signal: AbortSignal): AsyncGenerator<Buffer> {
    const { path, sizeBytes } = this;
    const stream = (): Readable => addAbortSignal(signal, path === '-' ? process.stdin : createReadStream(path));
    for await (const chunk of sizeBytes ? chunksOfFile(path) : (stream() as AsyncIterable<Buffer>)) {
      signal.throwIfAborted();
      this.readBytes += chunk.length;
      yield chunk;
    }
  }
}

/** Reads a regular file into one buffer, over and over. That costs a fraction of what a stream does. */
function* chunksOfFile(path: string): Generator<Buffer> {
  const fd = path === '-' ? 0 : openSync(path, 'r');
  const memory = Buffer.allocUnsafeSlow(CHUNK_BYTES);
  try {
    for (let count; (count = readSync(fd, memory)) > 0;) yield memory.subarray(0, count);
  } finally {
    if (path !== '-') closeSync(fd);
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
  const isGzip = head.length >= 2 && head.readUInt16BE(0) === GZIP_MAGIC;
  const whole = (async function* (): AsyncGenerator<Buffer> {
    yield head;
    // The decompressor reads ahead, so it cannot take borrowed chunks.
    for await (const chunk of chunks) yield isGzip ? Buffer.from(chunk) : chunk;
  })();
  if (!isGzip) return whole;
  // The callback can ignore errors, because `pipeline` also passes them to whoever reads the result.
  return pipeline(Readable.from(whole, { highWaterMark: 1 }), createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
}
