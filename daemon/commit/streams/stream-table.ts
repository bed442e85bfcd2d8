import type { Cursor } from '../../../protocol/journal/cursor.js';
import { writeNumbers } from '../../../protocol/journal/encoder.js';
import type { AppendBuffer } from '../../../protocol/wire/append-buffer.js';
import { Need } from '../../../workers/store/budget.js';
import { BlockWord } from '../../../workers/store/keyed-blocks.js';
import { type PointCursor, startKeyHigh, startKeyLow } from './point-cursor.js';
import { RecordTable } from './record-table.js';

/** The words that every stream has. A time takes two. */
export const enum StreamWord {
  Flags = BlockWord.Body,
  Time = Flags + 1,
  /** The time of its first point since the last reset, if its start is unknown. */
  FirstTime = Time + 2,
}

/** The floats that follow those words. */
export const enum StreamFloat {
  /** When its last point came, on the journal's clock. */
  SeenAtMs = 4,
  Value,
  /** From here on, they are a subclass's. */
  Own,
}

/** The journal stores these bits. Those from 4 on are a subclass's. */
export const enum StreamFlag {
  UnknownStart = 1,
  /** Since its first point, one has come that starts at that point's time. */
  Continued = 2,
}

/** The last points of streams, and the rules by which a point finds its stream. */
export abstract class StreamTable extends RecordTable {
  /** The point's stream, or 0 if it is new. */
  protected locate(point: PointCursor): number {
    const { words } = this;
    const { idHigh, idLow, startHigh, startLow, hasKnownStart } = point;
    // A first point that starts at its own time can come after the second, which has made that start known.
    if (hasKnownStart || point.startsAtItsTime) {
      const block = this.find(startKeyHigh(idHigh, startHigh, startLow), startKeyLow(idLow, startLow));
      if (block !== 0) return block;
    }
    const block = this.find(idHigh, idLow);
    if (block === 0 || !hasKnownStart) return block;
    const first = block + StreamWord.FirstTime;
    return words[first] === startHigh && words[first + 1] === startLow ? block : 0;
  }

  /** Whether the point has no start, although its stream has gone on with one. It may be another process's first. */
  protected beginsAgain(point: PointCursor, block: number): boolean {
    const isContinued = (this.words[block + StreamWord.Flags] & StreamFlag.Continued) !== 0;
    return isContinued && !point.hasKnownStart && this.isNewer(point, block);
  }

  /**
   * Copies a stream that begins again to the key of the start that it had, where its first process finds it if that is
   * still there. Returns false if there is no room.
   */
  protected branch(block: number): boolean {
    const { words, blocks } = this;
    const [high, low] = this.keyUnderFirstTime(block);
    if (blocks.find(high, low) !== 0) return true;
    const copy = blocks.add(high, low, blocks.wordCountOf(block), Need.Bins);
    if (copy === 0) return false;
    blocks.copyBody(block, copy);
    words[copy + StreamWord.Flags] &= ~(StreamFlag.UnknownStart | StreamFlag.Continued);
    this.schedule(copy);
    return true;
  }

  /** For a stream with an unknown start: the key of a point that continues it. */
  protected keyUnderFirstTime(block: number): [high: number, low: number] {
    const { words } = this;
    const [firstHigh, firstLow] = [words[block + StreamWord.FirstTime], words[block + StreamWord.FirstTime + 1]];
    return [
      startKeyHigh(words[block + BlockWord.KeyHigh], firstHigh, firstLow),
      startKeyLow(words[block + BlockWord.KeyLow], firstLow),
    ];
  }

  /** Makes the block of a new stream, or returns 0 if there is no room. Follow it with `hear` and `advance`. */
  protected begin(point: PointCursor, wordCount: number, need = Need.NewSeries): number {
    const { blocks } = this;
    const { idHigh, idLow, startHigh, startLow } = point;
    if (point.hasKnownStart)
      return blocks.add(startKeyHigh(idHigh, startHigh, startLow), startKeyLow(idLow, startLow), wordCount, need);
    const block = blocks.add(idHigh, idLow, wordCount, need);
    if (block !== 0) this.beginAt(point, block);
    return block;
  }

  /** Makes a point with an unknown start the first of its stream. */
  protected beginAt(point: PointCursor, block: number): void {
    const { words } = this;
    words[block + StreamWord.Flags] =
      (words[block + StreamWord.Flags] & ~StreamFlag.Continued) | StreamFlag.UnknownStart;
    point.writeTime(words, block + StreamWord.FirstTime);
  }

  protected isNewer(point: PointCursor, block: number): boolean {
    return point.nanosecondsAfter(this.words, block + StreamWord.Time) > 0;
  }

  /** Notes that the stream is not silent. */
  protected hear(block: number): void {
    this.floats[(block >> 1) + StreamFloat.SeenAtMs] = Math.floor(this.clock.nowMs);
  }

  /** Makes the point's time the stream's. */
  protected advance(point: PointCursor, block: number): void {
    const { words } = this;
    point.writeTime(words, block + StreamWord.Time);
    if (point.hasKnownStart && words[block + StreamWord.Flags] & StreamFlag.UnknownStart)
      words[block + StreamWord.Flags] |= StreamFlag.Continued;
  }

  protected encode(block: number, out: AppendBuffer): void {
    const { words, floats } = this;
    const flags = words[block + StreamWord.Flags];
    out.varint(flags);
    for (let i = 0; i < timeWords(flags); i++) out.int32(words[block + StreamWord.Time + i]);
    out.varint(floats[(block >> 1) + StreamFloat.SeenAtMs]);
    writeNumbers(out, floats, (block >> 1) + StreamFloat.Value, 1);
  }

  /** Reads what `encode` has written after the flags. */
  protected decodeStream(value: Cursor, block: number, flags: number): void {
    const { words, floats } = this;
    words[block + StreamWord.Flags] = flags;
    for (let i = 0; i < timeWords(flags); i++) words[block + StreamWord.Time + i] = value.int32();
    floats[(block >> 1) + StreamFloat.SeenAtMs] = value.varint();
    floats[(block >> 1) + StreamFloat.Value] = value.number();
  }
}

const timeWords = (flags: number): number => (flags & StreamFlag.UnknownStart ? 4 : 2);
