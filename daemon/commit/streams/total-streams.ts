import { BadEntry, type Cursor } from '../../../protocol/journal/cursor.js';
import { writeNumbers } from '../../../protocol/journal/encoder.js';
import { RecordType } from '../../../protocol/journal/records.js';
import { PointKind } from '../../../protocol/model/point.js';
import type { AppendBuffer } from '../../../protocol/wire/append-buffer.js';
import { PointAt } from '../../../workers/messages/points.js';
import { Need } from '../../../workers/store/budget.js';
import { BlockWord } from '../../../workers/store/keyed-blocks.js';
import type { SlotTable } from '../../../workers/store/slot-table.js';
import type { JournalClock } from '../journal-clock.js';
import type { Runs } from '../runs.js';
import { Outcome } from './figures.js';
import type { ForgottenStreams } from './forgotten-streams.js';
import type { Growth } from './growth.js';
import type { PointCursor } from './point-cursor.js';
import { StreamFlag, StreamFloat, StreamTable, StreamWord } from './stream-table.js';

/** A stream whose start is longer ago than this may have counted before the daemon knew of it. */
const OLD_START_MS = 5 * 60_000;
/** While a resource is this new, its streams may bring what it counted before it sent here. */
const NEW_RESOURCE_MS = 2 * 60_000;
/** A stream with a known start has been reset once it has stayed lower for this long. */
export const OVERLAP_MS = 5 * 60_000;

const enum TotalFloat {
  Count = StreamFloat.Own,
  LowerSinceMs = Count + 1,
  /** The last point's numbers from `PointAt.Layout` on. */
  Buckets = LowerSinceMs + 1,
}

const enum TotalFlag {
  Lower = 4,
  /** The bits from here on say how many floats the buckets take. */
  BucketsShift = 3,
}

const wordsFor = (bucketNumbers: number): number => 2 * (TotalFloat.Buckets + bucketNumbers);

/** The cumulative streams of counters, histograms and summaries, and the rules for how much each point adds. */
export class TotalStreams extends StreamTable {
  constructor(
    table: SlotTable,
    clock: JournalClock,
    private readonly ttlMs: number,
    private readonly forgotten: ForgottenStreams,
    private readonly runs: Runs,
  ) {
    super(table, clock, RecordType.Stream, Math.min(ttlMs / 16, 60_000));
  }

  /** Moves the point's stream on, and sets `growth` unless there is no room. A new stream takes room for `need`. */
  take(point: PointCursor, resourceAgeMs: number, growth: Growth, need: Need): Outcome {
    let block = this.locate(point);
    const wordCount = wordsFor(point.get(PointAt.BucketNumbers) | 0);
    let outcome: Outcome;
    if (block === 0) {
      if ((block = this.begin(point, wordCount, need)) === 0) return Outcome.NoRoom;
      outcome = this.hasUnknownPast(point, block, resourceAgeMs) ? Outcome.Baseline : Outcome.Counted;
      if (outcome === Outcome.Counted) growth.setToWhole();
      this.hear(block);
      this.schedule(block);
    } else {
      const isNewer = this.isNewer(point, block);
      if (isNewer && wordCount > this.blocks.wordCountOf(block)) block = this.enlarge(block, wordCount, point.kind);
      if (block === 0) return Outcome.NoRoom;
      const beginsAgain = this.beginsAgain(point, block);
      if (beginsAgain && !this.branch(block)) return Outcome.NoRoom;
      this.blocks.edit(block);
      outcome = isNewer ? this.compare(point, block, growth) : Outcome.NotNewer;
      if (beginsAgain || (outcome === Outcome.Reset && !point.hasKnownStart)) this.beginAt(point, block);
      this.hear(block);
    }
    if (outcome !== Outcome.Counted && outcome !== Outcome.Reset) growth.setToNothing();
    if (outcome !== Outcome.NotNewer && outcome !== Outcome.Overlapping) this.keep(point, block);
    return outcome;
  }

  protected override encode(block: number, out: AppendBuffer): void {
    const { floats } = this;
    const flags = this.words[block + StreamWord.Flags];
    const at = block >> 1;
    super.encode(block, out);
    writeNumbers(out, floats, at + TotalFloat.Count, 1);
    if (flags & TotalFlag.Lower) out.varint(floats[at + TotalFloat.LowerSinceMs]);
    writeNumbers(out, floats, at + TotalFloat.Buckets, flags >> TotalFlag.BucketsShift);
  }

  protected decode(value: Cursor, make: (wordCount: number) => number): void {
    const { floats } = this;
    const flags = value.varint();
    const bucketNumbers = Math.floor(flags / 2 ** TotalFlag.BucketsShift);
    if (bucketNumbers > value.end - value.at) throw new BadEntry('a stream lacks some of its buckets');
    const block = make(wordsFor(bucketNumbers));
    const at = block >> 1;
    this.decodeStream(value, block, flags);
    floats[at + TotalFloat.Count] = value.number();
    if (flags & TotalFlag.Lower) floats[at + TotalFloat.LowerSinceMs] = value.varint();
    for (let i = 0; i < bucketNumbers; i++) floats[at + TotalFloat.Buckets + i] = value.number();
  }

  protected expiresAtMs(block: number): number {
    return this.floats[(block >> 1) + StreamFloat.SeenAtMs] + this.ttlMs;
  }

  /** A stream with an unknown start may return under either of two keys, so it leaves both. */
  protected override expire(block: number): boolean {
    const { words, forgotten } = this;
    const atMs = this.expiresAtMs(block);
    forgotten.add(words[block + BlockWord.KeyHigh], words[block + BlockWord.KeyLow], atMs);
    if (words[block + StreamWord.Flags] & StreamFlag.UnknownStart)
      forgotten.add(...this.keyUnderFirstTime(block), atMs);
    return super.expire(block);
  }

  /** Whether a new stream's value may have been counted before, or was counted too long ago to be news. */
  private hasUnknownPast(point: PointCursor, block: number, resourceAgeMs: number): boolean {
    if (this.forgotten.take(this.words[block + BlockWord.KeyHigh], this.words[block + BlockWord.KeyLow])) return true;
    if (resourceAgeMs >= NEW_RESOURCE_MS) return false;
    const startMs = ((point.startHigh >>> 0) * 2 ** 32 + (point.startLow >>> 0)) / 1e6;
    return !point.hasKnownStart || this.runs.uptimeSinceMs(startMs) > OLD_START_MS;
  }

  /** An exponential histogram gains buckets one by one, so it gets some to spare. */
  private enlarge(block: number, wordCount: number, kind: PointKind): number {
    return this.blocks.enlarge(block, kind === PointKind.Exponential ? wordCount * 1.125 : wordCount, Need.Bins);
  }

  private compare(point: PointCursor, block: number, growth: Growth): Outcome {
    const { words, floats } = this;
    const flags = words[block + StreamWord.Flags];
    const at = block >> 1;
    const value = floats[at + StreamFloat.Value];
    const count = floats[at + TotalFloat.Count];
    if (growth.setToRise(value, count, floats, at + TotalFloat.Buckets, flags >> TotalFlag.BucketsShift))
      return Outcome.Counted;
    if (point.hasKnownStart) {
      const nowMs = Math.floor(this.clock.nowMs);
      if (!(flags & TotalFlag.Lower)) floats[at + TotalFloat.LowerSinceMs] = nowMs;
      words[block + StreamWord.Flags] |= TotalFlag.Lower;
      if (nowMs - floats[at + TotalFloat.LowerSinceMs] < OVERLAP_MS) return Outcome.Overlapping;
    }
    growth.setToWhole();
    return Outcome.Reset;
  }

  /** Makes the point the one from which the next grows. */
  private keep(point: PointCursor, block: number): void {
    const { words, floats } = this;
    const at = block >> 1;
    const bucketNumbers = point.get(PointAt.BucketNumbers) | 0;
    const flags = words[block + StreamWord.Flags] & (StreamFlag.UnknownStart | StreamFlag.Continued);
    words[block + StreamWord.Flags] = flags | (bucketNumbers << TotalFlag.BucketsShift);
    this.advance(point, block);
    floats[at + StreamFloat.Value] = point.get(PointAt.Value);
    floats[at + TotalFloat.Count] = point.get(PointAt.Count);
    const { numbers } = point;
    const from = point.at + PointAt.Layout;
    for (let i = 0; i < bucketNumbers; i++) floats[at + TotalFloat.Buckets + i] = numbers[from + i];
  }
}
