import { Key } from '../../store/key.js';
import { ByKey, KeyResolver } from '../../store/key-resolver.js';
import type { SlotTable } from '../../store/slot-table.js';
import { TurnedAway } from '../../store/turned-away.js';
import { Area, Finding, Found, SpelledLabel } from './layout.js';
import type { Scanner } from './scanner.js';

/** The words in which a label's tally is remembered. */
const enum Remembered {
  Metric,
  NameAt,
  /** It holds for one batch, and until the scanner's tables are emptied. */
  Epoch,
  Tally,
  Words,
}

const REMEMBERED_LABELS = 256;

/** Finds the series of the lines whose labels the scanner has spelled. */
export class KeyedLines {
  private readonly resolver: KeyResolver;
  private readonly turnedAway: TurnedAway;
  private readonly key: Key;
  private readonly identity: Key;
  private readonly remembered = new Int32Array(REMEMBERED_LABELS * Remembered.Words);
  private batch = 0;

  constructor(
    private readonly scanner: Scanner,
    private readonly table: SlotTable,
    eventsMetric: string,
  ) {
    this.resolver = new KeyResolver(table, eventsMetric);
    this.turnedAway = new TurnedAway(table.memory, table.slots);
    [this.key, this.identity] = [new Key(table.memory), new Key(table.memory)];
    scanner.bytes.set(new Uint8Array(table.memory.keySeeds), Area.KeySeeds);
  }

  beginBatch(): void {
    this.batch++;
    this.resolver.beginBatch();
  }

  /** Returns a slot or a `ByKey`. */
  resolve(record: number, mappingVersion: number): number {
    const { words } = this.scanner;
    const metric = words[record + Found.Slot];
    const key = this.borrow(this.key, metric, record + Found.KeyAt);
    const isMeter = words[record + Found.IdentityLength] > 0;
    const identity = isMeter ? this.borrow(this.identity, metric, record + Found.IdentityAt) : undefined;
    const slot = this.resolver.resolve(
      key,
      identity,
      (words[record + Found.Flags] & Finding.Success) !== 0,
      mappingVersion,
    );
    if (slot === ByKey.NoRoom || (slot !== ByKey.Unsettled && this.table.slots.isOverflow(slot)))
      this.tally(record, metric);
    return slot;
  }

  /** The words from `at` on are the key's place, length and sum. */
  private borrow(key: Key, metric: number, at: number): Key {
    const { words } = this.scanner;
    return key.setSummed(metric, words, words[at] >> 2, words[at + 1], words[at + 2]);
  }

  private tally(record: number, metric: number): void {
    const { remembered, turnedAway } = this;
    const { words, bytes, resets } = this.scanner;
    const epoch = (this.batch + resets) | 0;
    const end = words[record + Found.LabelsEnd] >> 2;
    for (let label = words[record + Found.LabelsAt] >> 2; label < end; label += SpelledLabel.Words) {
      const nameAt = words[label + SpelledLabel.NameAt];
      const at = (((nameAt >> 4) + 61 * metric) & (REMEMBERED_LABELS - 1)) * Remembered.Words;
      const isKnown = remembered[at + Remembered.Metric] === metric && remembered[at + Remembered.NameAt] === nameAt;
      if (!isKnown || remembered[at + Remembered.Epoch] !== epoch) {
        const name = bytes.toString('latin1', nameAt, nameAt + words[label + SpelledLabel.NameLength]);
        remembered.set([metric, nameAt, epoch, turnedAway.tallyFor(metric, name)], at);
      }
      turnedAway.noteSum(remembered[at + Remembered.Tally], words[label + SpelledLabel.ValueSum]);
    }
  }
}
