import type { SlotTable } from '../../store/slot-table.js';
import { type KeyTable, Table } from './key-table.js';

const enum Words {
  /** 64 bytes, which the processor fetches at once. */
  PerFetch = 16,
  /** The most that is read for each expected line. Even if all of it is in vain, it costs less than the line does. */
  PerLine = 8 * PerFetch,
}

/**
 * Brings the line cache and the lane back into the processor's caches, which other work takes over while a thread
 * sleeps. Each line would wait for memory three times in a row: for its place, its entry and its cell. Read in order,
 * the same memory comes many times faster.
 */
export class WarmUp {
  private readonly lane: Int32Array;
  /** The result of the reads is stored here, or the compiler would drop them. */
  private readonly sum = new Int32Array(1);

  constructor(
    private readonly table: SlotTable,
    private readonly keys: KeyTable,
  ) {
    this.lane = new Int32Array(table.memory.lanes[table.writer]);
  }

  /** Reads all of the memory, or none if it is too large for so few lines. Reading a part would gain little. */
  before(expectedLines: number): void {
    const { entries, places, usedWords: entryWords } = this.keys;
    const laneWords = 2 * this.table.cellTop;
    const placeWords = places[Table.MaskAt];
    if (entryWords + laneWords + placeWords > expectedLines * Words.PerLine) return;
    // The largest comes first, so that it pushes nothing else out.
    this.sum[0] = read(entries, entryWords) ^ read(this.lane, laneWords) ^ read(places, placeWords);
  }
}

function read(memory: Int32Array, words: number): number {
  let sum = 0;
  for (let at = 0; at < words; at += Words.PerFetch) sum ^= memory[at];
  return sum;
}
