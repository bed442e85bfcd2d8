import type { Cursor } from '../../../protocol/journal/cursor.js';
import { RecordType } from '../../../protocol/journal/records.js';
import type { Snapshot } from '../../../protocol/journal/snapshot.js';
import { PointKind } from '../../../protocol/model/point.js';
import type { AppendBuffer } from '../../../protocol/wire/append-buffer.js';
import { PointAt } from '../../../workers/messages/points.js';
import { BlockWord } from '../../../workers/store/keyed-blocks.js';
import type { SlotTable } from '../../../workers/store/slot-table.js';
import type { JournalClock } from '../journal-clock.js';
import type { Staging } from '../staging.js';
import { Outcome } from './figures.js';
import type { Gauges } from './gauges.js';
import type { PointCursor } from './point-cursor.js';
import { StreamFlag, StreamFloat, StreamTable, StreamWord } from './stream-table.js';

const LIVE_INTERVALS = 2.5;
const MAX_LIVE_MS = 5 * 60_000;
/** Two points that come almost together say nothing about the next. */
const MIN_LIVE_MS = 1000;

const enum FeedWord {
  /** The key of its gauge, in two words. */
  Gauge = 2 * StreamFloat.Own,
  LiveForMs = Gauge + 2,
  /** The interval that `measureLife` remembers, or 0 until its second point. */
  IntervalMs = LiveForMs + 1,
  Words = IntervalMs + 1,
}

const enum FeedFlag {
  Level = 4,
  Live = 8,
}

/** The streams of gauges and of sums that can fall. While one is live, it keeps its gauge. */
export class GaugeStreams extends StreamTable {
  constructor(
    table: SlotTable,
    clock: JournalClock,
    private readonly ttlMs: number,
    private readonly gauges: Gauges,
    private readonly staging: Staging,
  ) {
    super(table, clock, RecordType.GaugeStream, 0);
  }

  /** Moves the point's stream on, and gives the series in `slot` its new value. */
  take(point: PointCursor, slot: number): Outcome {
    const { words, floats, gauges } = this;
    let known = this.locate(point);
    if (known !== 0 && this.beginsAgain(point, known)) {
      if (!this.branch(known)) return Outcome.NoRoom;
      this.blocks.remove(known);
      known = 0;
    }
    const isNewer = known === 0 || this.isNewer(point, known);
    if (!isNewer && !point.isDelta) return Outcome.NotNewer;
    const former =
      known !== 0 && words[known + StreamWord.Flags] & FeedFlag.Live ? gauges.at(known + FeedWord.Gauge) : 0;
    const block = known || this.begin(point, FeedWord.Words);
    if (block === 0) return Outcome.NoRoom;
    const gauge = former !== 0 && gauges.isIn(former, slot) ? former : gauges.of(slot);
    if (gauge === 0) {
      if (!known) this.blocks.remove(block);
      return Outcome.NoRoom;
    }

    const isLevel = point.kind === PointKind.Level;
    const before = floats[(block >> 1) + StreamFloat.Value];
    const value = point.get(PointAt.Value) + (point.isDelta ? before : 0);
    this.blocks.edit(block);
    gauges.blocks.edit(gauge);
    if (gauge !== former) {
      // Other label rules have led the stream to another series.
      if (former !== 0) gauges.leave(former, this.levelOf(block), block + StreamWord.Time);
      gauges.join(gauge, isLevel ? value : undefined);
      words.copyWithin(block + FeedWord.Gauge, gauge + BlockWord.KeyHigh, gauge + BlockWord.KeyLow + 1);
      words[block + StreamWord.Flags] |= FeedFlag.Live | (isLevel ? FeedFlag.Level : 0);
    } else if (isLevel) gauges.move(gauge, before, value);
    if (isLevel) this.staging.set(slot, gauges.sumOf(gauge));
    else if (gauges.takeIfNewest(gauge, point)) this.staging.set(slot, value);

    floats[(block >> 1) + StreamFloat.Value] = value;
    if (isNewer) {
      words[block + FeedWord.LiveForMs] = known ? this.measureLife(point, block) : MAX_LIVE_MS;
      this.advance(point, block);
    }
    this.hear(block);
    this.schedule(block);
    return Outcome.Counted;
  }

  /** Restore the gauges first. The first sweep lets go of the streams whose time has run out. */
  override restore(snapshot: Snapshot): void {
    const { words, gauges } = this;
    super.restore(snapshot);
    for (const block of this.allBlocks()) {
      const gauge = words[block + StreamWord.Flags] & FeedFlag.Live && gauges.at(block + FeedWord.Gauge);
      if (gauge === 0) words[block + StreamWord.Flags] &= ~FeedFlag.Live;
      else gauges.join(gauge, this.levelOf(block));
      if (gauge !== 0 && this.levelOf(block) === undefined) gauges.restoreTime(gauge, block + StreamWord.Time);
    }
  }

  protected override encode(block: number, out: AppendBuffer): void {
    super.encode(block, out);
    for (let i = FeedWord.Gauge; i < FeedWord.Words; i++) out.int32(this.words[block + i]);
  }

  protected decode(value: Cursor, make: (wordCount: number) => number): void {
    const block = make(FeedWord.Words);
    this.decodeStream(value, block, value.varint());
    for (let i = FeedWord.Gauge; i < FeedWord.Words; i++) this.words[block + i] = value.int32();
  }

  protected expiresAtMs(block: number): number {
    const { words, ttlMs } = this;
    const isLive = words[block + StreamWord.Flags] & FeedFlag.Live;
    const seenAtMs = this.floats[(block >> 1) + StreamFloat.SeenAtMs];
    // An SDK that prefers deltas gives each point of a gauge a new start. Such streams would pile up.
    const keptFlags = words[block + StreamWord.Flags] & (FeedFlag.Level | StreamFlag.UnknownStart);
    const isKept = !isLive && (keptFlags !== 0 || words[block + FeedWord.IntervalMs] > 0);
    return seenAtMs + (isKept ? ttlMs : Math.min(words[block + FeedWord.LiveForMs], ttlMs));
  }

  /** A stream that is no longer live stays for its ttl: a delta goes on from its value, and a late point is no news. */
  protected override expire(block: number): boolean {
    const { words, gauges } = this;
    if (words[block + StreamWord.Flags] & FeedFlag.Live) {
      gauges.leave(gauges.at(block + FeedWord.Gauge), this.levelOf(block), block + StreamWord.Time);
      this.blocks.edit(block);
      words[block + StreamWord.Flags] &= ~FeedFlag.Live;
    }
    return this.expiresAtMs(block) > this.clock.nowMs || super.expire(block);
  }

  private levelOf(block: number): number | undefined {
    const isLevel = this.words[block + StreamWord.Flags] & FeedFlag.Level;
    return isLevel ? this.floats[(block >> 1) + StreamFloat.Value] : undefined;
  }

  /**
   * An interval is by the sender's clock or by ours, whichever is longer, since points may come in bursts. The longer
   * of the last two counts, so that one early flush does not make a gauge vanish. The deltas of several processes may
   * share a stream, so an interval is also no shorter than the time that a delta covers. So may the points of processes
   * that send no start, often close together. There a long interval is remembered until as much time has passed again.
   */
  private measureLife(point: PointCursor, block: number): number {
    const { words } = this;
    const sentMs = point.nanosecondsAfter(words, block + StreamWord.Time) / 1e6;
    const heardMs = this.clock.nowMs - this.floats[(block >> 1) + StreamFloat.SeenAtMs];
    const earlierMs = words[block + FeedWord.IntervalMs];
    const intervalMs = Math.ceil(Math.min(Math.max(sentMs, heardMs, point.deltaMs), MAX_LIVE_MS));
    words[block + FeedWord.IntervalMs] = Math.max(intervalMs, point.hasKnownStart ? 0 : earlierMs - intervalMs);
    return Math.min(Math.max(LIVE_INTERVALS * Math.max(intervalMs, earlierMs), MIN_LIVE_MS), MAX_LIVE_MS);
  }
}
