import type { Cursor } from '../../../protocol/journal/cursor.js';
import { RecordType } from '../../../protocol/journal/records.js';
import type { AppendBuffer } from '../../../protocol/wire/append-buffer.js';
import { Need } from '../../../workers/store/budget.js';
import { BlockWord } from '../../../workers/store/keyed-blocks.js';
import type { SlotTable } from '../../../workers/store/slot-table.js';
import type { JournalClock } from '../journal-clock.js';
import { RecordTable } from './record-table.js';

export const HOUR_MS = 3_600_000;
export const REMEMBER_MS = 7 * 24 * HOUR_MS;
/** The one word of a block's body says when its stream was forgotten, in seconds. */
const WORDS = BlockWord.Body + 1;

/** The keys of streams that fell silent. What such a stream has counted is unknown, so it must not count in full again. */
export class ForgottenStreams extends RecordTable {
  constructor(table: SlotTable, clock: JournalClock) {
    super(table, clock, RecordType.ForgottenStream, HOUR_MS);
  }

  /** It takes the place of a larger block, so no limit refuses it. */
  add(high: number, low: number, atMs: number): void {
    this.take(high, low);
    const block = this.blocks.add(high, low, WORDS, Need.Stored);
    if (block === 0) return;
    this.words[block + BlockWord.Body] = Math.ceil(atMs / 1000);
    this.schedule(block);
  }

  /** Removes the key, and says whether it was there. */
  take(high: number, low: number): boolean {
    const block = this.find(high, low);
    if (block !== 0) this.blocks.remove(block);
    return block !== 0;
  }

  protected encode(block: number, out: AppendBuffer): void {
    out.varint(this.words[block + BlockWord.Body]);
  }

  protected decode(value: Cursor, make: (wordCount: number) => number): void {
    this.words[make(WORDS) + BlockWord.Body] = value.varint();
  }

  protected expiresAtMs(block: number): number {
    return this.words[block + BlockWord.Body] * 1000 + REMEMBER_MS;
  }
}
