import { Cursor } from '../../protocol/journal/cursor.js';
import { writeBins } from '../../protocol/journal/encoder.js';
import type { Bins } from '../../protocol/model/bins.js';
import { AppendBuffer } from '../../protocol/wire/append-buffer.js';
import { Need } from './budget.js';
import { Size } from './layout.js';
import type { SlotTable } from './slot-table.js';

/** Bins with a whole number, whose meaning is the caller's. */
export interface TaggedBins {
  readonly tag: number;
  readonly bins: Bins;
}

/**
 * Keeps bins that no longer change in the heap, at a few bytes each, where they count toward the memory limit. Only
 * the coordinator uses it. A block is its length in four bytes, then each list's tag and bins as the journal spells
 * them. Block 0 stands for no lists.
 */
export class PackedBins {
  private readonly heap: Buffer;
  private readonly cursor: Cursor;
  private readonly out = AppendBuffer.ofSize(0);

  constructor(
    private readonly table: SlotTable,
    private readonly onFull: () => void,
  ) {
    this.heap = table.slots.heap;
    this.cursor = new Cursor(this.heap);
  }

  /** Returns the block. If the heap is full to its very end, it calls `onFull` and returns 0. */
  put(lists: readonly TaggedBins[]): number {
    const { out, heap } = this;
    if (lists.length === 0) return 0;
    out.length = 0;
    for (const { tag, bins } of lists) {
      out.varint(tag);
      writeBins(out, bins);
    }
    const block = this.table.heapArena.take(unitsOf(out.length), Need.Stored);
    if (block === 0) this.onFull();
    else out.bytes.copy(heap, heap.writeUInt32LE(out.length, block * Size.UnitBytes), 0, out.length);
    return block;
  }

  read(block: number): TaggedBins[] {
    const lists: TaggedBins[] = [];
    if (block === 0) return lists;
    for (const cursor = this.open(block); cursor.at < cursor.end;)
      lists.push({ tag: cursor.varint(), bins: cursor.bins([]) });
    return lists;
  }

  firstTag(block: number): number {
    return this.open(block).varint();
  }

  free(block: number): void {
    if (block !== 0) this.table.heapArena.free(block, unitsOf(this.heap.readUInt32LE(block * Size.UnitBytes)));
  }

  private open(block: number): Cursor {
    const start = block * Size.UnitBytes + 4;
    return this.cursor.seek(start, start + this.heap.readUInt32LE(start - 4));
  }
}

const unitsOf = (bytes: number): number => Math.ceil((4 + bytes) / Size.UnitBytes);
