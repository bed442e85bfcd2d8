import type { Cursor } from '../../../protocol/journal/cursor.js';
import { RecordType } from '../../../protocol/journal/records.js';
import type { Snapshot } from '../../../protocol/journal/snapshot.js';
import type { AppendBuffer } from '../../../protocol/wire/append-buffer.js';
import { Need } from '../../../workers/store/budget.js';
import { BlockWord, mixBits } from '../../../workers/store/keyed-blocks.js';
import type { SlotTable } from '../../../workers/store/slot-table.js';
import type { JournalClock } from '../journal-clock.js';
import type { GaugeSeries } from './gauge-series.js';
import type { PointCursor } from './point-cursor.js';
import { RecordTable } from './record-table.js';

const enum GaugeWord {
  State = BlockWord.Body,
  /** The slot that its series had at its last point, and that slot's generation. */
  Slot = State + 1,
  Generation = Slot + 1,
  NewestTime = Generation + 1,
  /** With two floats. */
  Words = 12,
}

const enum GaugeState {
  /** A stream has left since the series was written. */
  Outdated = 1,
  /** Its series is a sum. */
  HasLevels = 2,
  /** The bits from here on count the live streams. */
  OneStream = 4,
}

/** The sum over the live levels, and what rounding has taken from it. So a value that leaves, leaves no trace. */
const enum GaugeFloat {
  Sum = 4,
  Error,
}

/**
 * The gauges that streams feed. One is known by a hash of its series' name and labels, so that it outlives the series.
 * Only that key is stored: the rest follows from the streams.
 */
export class Gauges extends RecordTable {
  constructor(
    private readonly table: SlotTable,
    clock: JournalClock,
    private readonly series: GaugeSeries,
  ) {
    super(table, clock, RecordType.Gauge, 0);
  }

  /** The gauge whose key stands in two words from `at` on, or 0. */
  at(at: number): number {
    return this.blocks.find(this.words[at], this.words[at + 1]);
  }

  isIn(gauge: number, slot: number): boolean {
    const { words } = this;
    const generation = this.table.slots.generation(slot);
    return words[gauge + GaugeWord.Slot] === slot && words[gauge + GaugeWord.Generation] === generation;
  }

  /** Finds or makes the gauge of a series, or returns 0 if there is no room. */
  of(slot: number): number {
    const [high, low] = this.keyOf(slot);
    let gauge = this.blocks.find(high, low);
    if (gauge === 0) {
      // The series has found room, and is of no use without this.
      if ((gauge = this.blocks.add(high, low, GaugeWord.Words, Need.Bins)) === 0) return 0;
      this.schedule(gauge);
    }
    if (!this.isIn(gauge, slot)) {
      this.blocks.edit(gauge);
      this.bind(gauge, slot);
    }
    return gauge;
  }

  /** Counts a live stream in. `level` is its value if that is part of a sum. Call `edit` first. */
  join(gauge: number, level: number | undefined): void {
    this.count(gauge, level, +1);
  }

  /** Counts a live stream out, whose last time stands from `timeAt` on. The next sweep puts the series right. */
  leave(gauge: number, level: number | undefined, timeAt: number): void {
    const { words } = this;
    const newest = gauge + GaugeWord.NewestTime;
    this.blocks.edit(gauge);
    this.count(gauge, level, -1);
    // Else a sender whose clock is ahead would hold the others off after it has gone.
    if (words[newest] === words[timeAt] && words[newest + 1] === words[timeAt + 1]) words.fill(0, newest, newest + 2);
    words[gauge + GaugeWord.State] |= GaugeState.Outdated;
    this.schedule(gauge);
  }

  /** Call `edit` first. */
  move(gauge: number, from: number, to: number): void {
    this.addToSum(gauge, -from);
    this.addToSum(gauge, to);
  }

  sumOf(gauge: number): number {
    return this.floats[(gauge >> 1) + GaugeFloat.Sum] + this.floats[(gauge >> 1) + GaugeFloat.Error];
  }

  /** Says whether the point is the gauge's newest, and if so notes its time. Call `edit` first. */
  takeIfNewest(gauge: number, point: PointCursor): boolean {
    const isNewest = point.nanosecondsAfter(this.words, gauge + GaugeWord.NewestTime) >= 0;
    if (isNewest) point.writeTime(this.words, gauge + GaugeWord.NewestTime);
    return isNewest;
  }

  /** Like `takeIfNewest`, for the time of a restored stream. */
  restoreTime(gauge: number, timeAt: number): void {
    const { words } = this;
    const newest = gauge + GaugeWord.NewestTime;
    const order =
      (words[timeAt] >>> 0) - (words[newest] >>> 0) || (words[timeAt + 1] >>> 0) - (words[newest + 1] >>> 0);
    if (order > 0) words.copyWithin(newest, timeAt, timeAt + 2);
  }

  override restore(snapshot: Snapshot): void {
    const { slots } = this.table;
    super.restore(snapshot);
    for (let slot = 1, top = this.blocks.size && this.table.top; slot < top; slot++) {
      if (slots.metricOf(slot) <= 0 || slots.shapeOf(slot).kind !== 'gauge') continue;
      const gauge = this.blocks.find(...this.keyOf(slot));
      if (gauge !== 0) this.bind(gauge, slot);
    }
  }

  protected encode(_: number, out: AppendBuffer): void {
    out.byte(0);
  }

  protected decode(_: Cursor, make: (wordCount: number) => number): void {
    this.words[make(GaugeWord.Words) + GaugeWord.State] = GaugeState.Outdated;
  }

  protected expiresAtMs(gauge: number): number {
    const state = this.words[gauge + GaugeWord.State];
    return state & GaugeState.Outdated || state < GaugeState.OneStream ? 0 : Infinity;
  }

  protected override expire(gauge: number): boolean {
    const { words } = this;
    const slot = words[gauge + GaugeWord.Slot];
    const hasSeries = slot !== 0 && this.table.slots.isAlive(slot, words[gauge + GaugeWord.Generation]);
    const state = words[gauge + GaugeWord.State];
    if (state < GaugeState.OneStream) return (hasSeries && !this.series.remove(slot)) || super.expire(gauge);
    if (hasSeries && state & GaugeState.HasLevels) this.series.set(slot, this.sumOf(gauge));
    words[gauge + GaugeWord.State] &= ~GaugeState.Outdated;
    return true;
  }

  /** A series that is new has no value yet, so any point is its newest. */
  private bind(gauge: number, slot: number): void {
    this.words.set([slot, this.table.slots.generation(slot), 0, 0], gauge + GaugeWord.Slot);
  }

  private count(gauge: number, level: number | undefined, sign: number): void {
    const { words, floats } = this;
    if (level !== undefined) {
      words[gauge + GaugeWord.State] |= GaugeState.HasLevels;
      this.addToSum(gauge, sign * level);
    }
    if ((words[gauge + GaugeWord.State] += sign * GaugeState.OneStream) >= GaugeState.OneStream) return;
    words[gauge + GaugeWord.State] &= ~GaugeState.HasLevels;
    floats[(gauge >> 1) + GaugeFloat.Sum] = floats[(gauge >> 1) + GaugeFloat.Error] = 0;
  }

  private addToSum(gauge: number, value: number): void {
    const { floats } = this;
    const at = gauge >> 1;
    const before = floats[at + GaugeFloat.Sum];
    const sum = (floats[at + GaugeFloat.Sum] = before + value);
    floats[at + GaugeFloat.Error] += Math.abs(before) >= Math.abs(value) ? before - sum + value : value - sum + before;
  }

  /** A hash of the series' name and labels. It is stored, and a start works it out for each gauge, so it is a quick one. */
  private keyOf(slot: number): [high: number, low: number] {
    const { slots } = this.table;
    let [high, low] = [1, 2];
    for (const part of [slots.metricOf(slot), slot]) {
      for (let at = slots.keyStart(part), end = at + slots.keyLength(part); at < end; at++) {
        high = Math.imul(high ^ (high >>> 15) ^ slots.heap[at], 0x2c1b3c6d);
        low = Math.imul(low ^ (low >>> 13) ^ slots.heap[at], 0x7feb352d);
      }
      [high, low] = [mixBits(high + slots.keyLength(part)), mixBits(low + high)];
    }
    return [high, low];
  }
}
