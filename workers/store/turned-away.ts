import { addDistinct, DISTINCT_REGISTERS, mergeDistinct } from '../../protocol/model/distinct.js';
import { escapeValue } from '../../protocol/model/label-text.js';
import type { Label } from '../../protocol/model/row.js';
import { Key } from './key.js';
import { Tally } from './layout.js';
import type { SharedMemory } from './memory.js';
import type { Slots } from './slots.js';

/** A label is looked for in this many places. */
const PLACES_TRIED = 32;
/** Returned in place of a tally. */
export const NO_TALLY = -1;

/**
 * Tallies the values that labels had in lines that found no room for their series, so that the label to blame can be named.
 * There is a tally for each label of each full metric, as far as they last. All threads write to one with plain stores: a
 * lost write costs an estimate next to nothing.
 */
export class TurnedAway {
  private readonly words: Int32Array;
  private readonly bytes: Buffer;
  private readonly key: Key;
  /** The tallies that the last `keepOnly` found half taken. */
  private readonly unfinished = new Set<number>();

  constructor(
    memory: SharedMemory,
    private readonly slots: Slots,
  ) {
    this.words = new Int32Array(memory.tallies);
    this.bytes = Buffer.from(memory.tallies);
    this.key = new Key(memory);
  }

  /** Whether some label has found no tally since the last call. */
  takeShortage(): boolean {
    return Atomics.exchange(this.words, Tally.Count * Tally.Words, 0) !== 0;
  }

  /** The hash by which a value is tallied. `escaped` is the value as it stands in a label text. */
  hashOf(escaped: string): number {
    return this.key.setText(0, escaped).hash;
  }

  noteLabels(metric: number, labels: readonly Label[]): void {
    for (const [name, value] of labels) this.note(this.tallyFor(metric, name), this.hashOf(escapeValue(value)));
  }

  /** Like `hashOf` and `note`, for a value whose sum as a `Key` is known. */
  noteSum(tally: number, sum: number): void {
    this.note(tally, this.key.hashOfSum(0, sum));
  }

  /** Finds or takes the label's tally, or returns `NO_TALLY`. */
  tallyFor(metric: number, label: string): number {
    const { words } = this;
    const generation = this.slots.generation(metric);
    const hash = this.key.setText(metric + Math.imul(generation, 0x10001), label).hash;
    for (let i = 0; i < PLACES_TRIED && label.length <= Tally.NameBytes; i++) {
      const tally = ((hash >>> 1) + i) % Tally.Count;
      const at = tally * Tally.Words;
      const held = Atomics.compareExchange(words, at + Tally.Hash, 0, hash | 1);
      if (held === (hash | 1)) return tally;
      if (held !== 0) continue;
      words[at + Tally.NameLength] = this.bytes.write(label, 4 * (at + Tally.Name), 'latin1');
      words[at + Tally.Generation] = generation;
      Atomics.store(words, at + Tally.Metric, metric);
      return tally;
    }
    words[Tally.Count * Tally.Words] = 1;
    return NO_TALLY;
  }

  /** By label, a copy of its registers: see protocol/model/distinct.ts. */
  read(metric: number): Map<string, Uint8Array> {
    const { words, bytes } = this;
    const labels = new Map<string, Uint8Array>();
    for (let at = 0; at < Tally.Count * Tally.Words; at += Tally.Words) {
      if (Atomics.load(words, at + Tally.Metric) !== metric || !this.isAlive(at)) continue;
      const label = bytes.toString(
        'latin1',
        4 * (at + Tally.Name),
        4 * (at + Tally.Name) + words[at + Tally.NameLength],
      );
      if (!labels.has(label)) labels.set(label, new Uint8Array(DISTINCT_REGISTERS));
      mergeDistinct(labels.get(label)!, bytes.subarray(4 * (at + Tally.Registers)));
    }
    return labels;
  }

  /** Frees the tallies of metrics that are gone, or that `isKept` does not want. Only for the main thread. */
  keepOnly(isKept: (metric: number) => boolean): void {
    const { words } = this;
    for (let at = 0; at < Tally.Count * Tally.Words; at += Tally.Words) {
      const metric = Atomics.load(words, at + Tally.Metric);
      // A worker that died while it took the tally has left it with no metric for good.
      const isUnfinished = metric === 0 && words[at + Tally.Hash] !== 0;
      const isAbandoned = isUnfinished && this.unfinished.has(at);
      if (isUnfinished && !isAbandoned) this.unfinished.add(at);
      else this.unfinished.delete(at);
      if (metric === 0 ? !isAbandoned : this.isAlive(at) && isKept(metric)) continue;
      words.fill(0, at + Tally.Metric, at + Tally.Words);
      Atomics.store(words, at + Tally.Hash, 0);
    }
  }

  private note(tally: number, hash: number): void {
    if (tally !== NO_TALLY) addDistinct(this.bytes, 4 * (tally * Tally.Words + Tally.Registers), hash);
  }

  private isAlive(at: number): boolean {
    return this.slots.isAlive(this.words[at + Tally.Metric], this.words[at + Tally.Generation]);
  }
}
