import type { GarbageLimit } from '../../net/garbage.js';

/** It holds a usual request, of 512 spans, also as JSON. Pages that no body has reached take no memory. */
const BUFFER_BYTES = 2 ** 20;
const MAX_SPARES = 4;

/**
 * Joins the blocks of a body in memory that is used again. A body waits for the disk, and a buffer that lives so long is
 * freed only by a full collection.
 */
export class BodyBuffers {
  private readonly spares: Buffer[] = [];
  private made = 0;

  constructor(private readonly garbage: GarbageLimit) {}

  /** Empties `blocks`. The body is borrowed until the result of `use` is settled. */
  async lend<Result>(blocks: Buffer[], use: (body: Buffer) => Promise<Result>): Promise<Result> {
    const length = blocks.reduce((sum, block) => sum + block.length, 0);
    const spare = length <= BUFFER_BYTES ? this.take() : undefined;
    const buffer = spare ?? Buffer.allocUnsafe(length);
    blocks.splice(0).reduce((at, block) => at + block.copy(buffer, at), 0);
    this.garbage.note(spare ? length : 2 * length);
    try {
      return await use(buffer.subarray(0, length));
    } finally {
      if (spare) this.spares.push(spare);
    }
  }

  private take(): Buffer | undefined {
    if (this.spares.length > 0 || this.made === MAX_SPARES) return this.spares.pop();
    this.made++;
    return Buffer.allocUnsafeSlow(BUFFER_BYTES);
  }
}
