import type { SlotTable } from '../../store/slot-table.js';
import { ENTRIES, Table, TABLE, usedWords } from './key-table.js';

const enum Words {
  /** 64 bytes, which the processor fetches at once. */
  PerFetch = 16,
  /** The most that is read for each expected line. Even if all of it is in vain, it costs less than the line does. */
  PerLine = 8 * PerFetch,
}

/** Where what was read goes, or the compiler would drop the reads. */
const SUM = new Int32Array(1);

/**
 * Brings the line cache and the lane back into the processor's caches, which other work takes over while a thread
 * sleeps. Each line would wait for memory three times in a row: for its place, its entry and its cell. Read in order,
 * the same memory comes many times faster.
 */
export class WarmUp {
  private readonly lane: Int32Array;

  constructor(private readonly table: SlotTable) {
    this.lane = new Int32Array(table.memory.lanes[table.writer]);
  }

  /** Reads all or nothing: of memory that is large for so few lines, a part would spare them little. */
  before(expectedLines: number): void {
    const entryWords = usedWords();
    const laneWords = 2 * this.table.cellTop;
    const placeWords = TABLE[Table.MaskAt];
    if (entryWords + laneWords + placeWords > expectedLines * Words.PerLine) return;
    // The largest comes first, so that it pushes nothing else out.
    read(ENTRIES, entryWords);
    read(this.lane, laneWords);
    read(TABLE, placeWords);
  }
}

function read(memory: Int32Array, words: number): void {
  let sum = 0;
  for (let at = 0; at < words; at += Words.PerFetch) sum ^= memory[at];
  SUM[0] = sum;
}
