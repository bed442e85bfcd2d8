import { NumberList } from '../wire/number-list.js';

/** A segment's bytes, which may be too many for memory. */
export interface SegmentSource {
  readonly sizeBytes: number;
  /** Fills all of `target` with the bytes from `position` on. */
  read(target: Buffer, position: number): void;
}

/** The part of a segment that is being looked at. */
export class SegmentWindow {
  /** The bytes from `start` on. They are borrowed until the next `cover`. */
  bytes = Buffer.alloc(0);
  start = 0;
  private memory = this.bytes;

  /** Each read takes this much more than is asked for, ahead and behind. */
  constructor(
    private readonly source: SegmentSource,
    private readonly aheadBytes = 0,
    private readonly behindBytes = 0,
  ) {}

  get sizeBytes(): number {
    return this.source.sizeBytes;
  }

  has(position: number, count: number): boolean {
    return position >= this.start && position + count <= this.start + this.bytes.length;
  }

  /** Brings `count` bytes into view, or as many as the segment has. Returns where the first of them is in `bytes`. */
  cover(position: number, count: number): number {
    const { sizeBytes } = this.source;
    if (!this.has(position, Math.min(count, sizeBytes - position))) {
      this.start = Math.max(position - this.behindBytes, 0);
      const length = Math.min(position + count + this.aheadBytes, sizeBytes) - this.start;
      if (length > this.memory.length) this.memory = Buffer.allocUnsafeSlow(length + (length >> 2));
      this.bytes = this.memory.subarray(0, length);
      this.source.read(this.bytes, this.start);
    }
    return position - this.start;
  }

  /** Borrowed until the next `cover`. */
  slice(position: number, count: number): Buffer {
    const at = this.cover(position, count);
    return this.bytes.subarray(at, at + count);
  }
}

/** An empty list that can hold any position in the segment. */
export function positionList({ sizeBytes }: SegmentSource): NumberList {
  return new NumberList(sizeBytes < 2 ** 32 ? Uint32Array : Float64Array);
}
