import type { Cursor } from '../../../protocol/journal/cursor.js';
import { RecordType } from '../../../protocol/journal/records.js';
import type { AppendBuffer } from '../../../protocol/wire/append-buffer.js';
import { Need } from '../../../workers/store/budget.js';
import type { SlotTable } from '../../../workers/store/slot-table.js';
import type { JournalClock } from '../journal-clock.js';
import { HOUR_MS, REMEMBER_MS } from './forgotten-streams.js';
import { RecordTable } from './record-table.js';

/** The floats of a block. The last time is up to an hour behind, which spares a record in each request. */
const enum Heard {
  FirstMs = 2,
  LastMs,
  Words = 8,
}

/** When each resource first sent a point. One that is silent for a week is forgotten. */
export class Resources extends RecordTable {
  constructor(table: SlotTable, clock: JournalClock) {
    super(table, clock, RecordType.Resource, HOUR_MS);
  }

  /** Notes a point of the resource, and returns how long ago its first one came. Without room, each is its first. */
  hear(high: number, low: number): number {
    const { floats, blocks } = this;
    const nowMs = Math.floor(this.clock.nowMs);
    const known = this.find(high, low);
    const block = known || blocks.add(high, low, Heard.Words, Need.NewSeries);
    if (block === 0) return 0;
    const at = block >> 1;
    if (!known || nowMs - floats[at + Heard.LastMs] >= HOUR_MS) {
      blocks.edit(block);
      if (!known) floats[at + Heard.FirstMs] = nowMs;
      floats[at + Heard.LastMs] = nowMs;
      this.schedule(block);
    }
    return nowMs - floats[at + Heard.FirstMs];
  }

  protected encode(block: number, out: AppendBuffer): void {
    out.varint(this.floats[(block >> 1) + Heard.FirstMs]);
    out.varint(this.floats[(block >> 1) + Heard.LastMs]);
  }

  protected decode(value: Cursor, make: (wordCount: number) => number): void {
    this.floats.set([value.varint(), value.varint()], (make(Heard.Words) >> 1) + Heard.FirstMs);
  }

  protected expiresAtMs(block: number): number {
    return this.floats[(block >> 1) + Heard.LastMs] + REMEMBER_MS;
  }
}
