import { AppendBuffer } from '../../protocol/wire/append-buffer.js';

const INITIAL_BUFFER_BYTES = 512 * 1024;

/**
 * Keeps one append buffer from one write to the next. The limit is soft: a buffer grows as far as its contents
 * need, and the limit only decides whether it is kept afterwards.
 */
export class BufferPool {
  /** How many buffers were dropped for being above the limit. */
  skips = 0;
  private kept: Buffer | undefined;

  /** `limitBytes` is asked at each release, so that a reload acts at once. */
  constructor(private readonly limitBytes: () => number) {}

  /** What the pool holds now; a buffer that is in use is not counted. */
  get sizeBytes(): number {
    return this.kept?.length ?? 0;
  }

  acquire(): AppendBuffer {
    const { kept } = this;
    this.kept = undefined;
    return kept ? new AppendBuffer(kept) : AppendBuffer.ofSize(INITIAL_BUFFER_BYTES);
  }

  release({ bytes, origin }: AppendBuffer): void {
    const limitBytes = this.limitBytes();
    if (bytes.length <= limitBytes) {
      this.kept = bytes;
      return;
    }
    this.skips++;
    if (origin.length <= limitBytes) this.kept = origin;
  }
}
