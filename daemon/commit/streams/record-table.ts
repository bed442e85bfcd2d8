import type { Cursor } from '../../../protocol/journal/cursor.js';
import { type RecordSink, type RecordType, RecordWriter } from '../../../protocol/journal/records.js';
import type { Snapshot } from '../../../protocol/journal/snapshot.js';
import type { AppendBuffer } from '../../../protocol/wire/append-buffer.js';
import { Need } from '../../../workers/store/budget.js';
import { BlockWord, KeyedBlocks, SHARDS } from '../../../workers/store/keyed-blocks.js';
import type { SlotTable } from '../../../workers/store/slot-table.js';
import type { JournalClock } from '../journal-clock.js';
import { orFail } from '../restore.js';

/** A slice of a sweep or of a checkpoint ends once it has passed this many bytes of blocks. */
const SLICE_BYTES = 128 * 1024;

/** Blocks that are each stored as a record under their key, and that expire on the journal's clock. */
export abstract class RecordTable {
  readonly blocks: KeyedBlocks;
  protected readonly words: Int32Array;
  protected readonly floats: Float64Array;
  private readonly writer: RecordWriter;
  /** By shard: when a sweep should next look at it. */
  private dueAtMs: Float64Array | undefined;

  /** A sweep looks at a shard no more often than once in `restMs`. `find` is exact all the same. */
  constructor(
    table: SlotTable,
    protected readonly clock: JournalClock,
    private readonly type: RecordType,
    private readonly restMs: number,
  ) {
    this.blocks = new KeyedBlocks(table);
    this.words = this.blocks.words;
    this.floats = this.blocks.floats;
    this.writer = new RecordWriter(type);
  }

  /** Writes the record's value, which must not be empty. */
  protected abstract encode(block: number, out: AppendBuffer): void;

  /** Reads a record's value into the block that `make` gives for so many words. */
  protected abstract decode(value: Cursor, make: (wordCount: number) => number): void;

  protected abstract expiresAtMs(block: number): number;

  /** Deals with a block whose time has come, and says whether it stays. */
  protected expire(block: number): boolean {
    this.blocks.remove(block);
    return false;
  }

  /** Gives the journal the blocks that were added, edited or removed since the last call. */
  flush(journal: RecordSink | undefined): void {
    this.blocks.takeChanges((block, isRemoved) => journal && this.write(this.writer, block, !isRemoved));
    this.writer.flush(journal);
  }

  restore(snapshot: Snapshot): void {
    const { blocks } = this;
    let [high, low, block] = [0, 0, 0];
    const make = (wordCount: number): number => {
      if (block === 0) block = blocks.add(high, low, wordCount, Need.Stored);
      else if (blocks.wordCountOf(block) < wordCount) block = blocks.enlarge(block, wordCount, Need.Stored);
      return orFail(block);
    };
    snapshot.readRecords(this.type, (record) => {
      high = record.key.int32();
      low = record.key.int32();
      block = blocks.find(high, low);
      if (!record.isRemoval) this.decode(record.value, make);
      else if (block !== 0) blocks.remove(block);
      blocks.commit();
    });
    if (blocks.size > 0) this.dueAtMs = new Float64Array(SHARDS);
  }

  /** Expires what is due. Flush and commit wherever it yields, and at its end. */
  *sweep(): Generator<void> {
    const { dueAtMs, blocks, clock } = this;
    for (let shard = 0, bytes = 0; dueAtMs && shard < SHARDS; shard++) {
      if (dueAtMs[shard] > clock.nowMs) continue;
      let earliestMs = Infinity;
      for (const block of blocks.blocksOf(shard)) {
        bytes += 4 * blocks.wordCountOf(block);
        if (this.expiresAtMs(block) > clock.nowMs || this.expire(block))
          earliestMs = Math.min(earliestMs, this.expiresAtMs(block));
      }
      dueAtMs[shard] = Math.max(earliestMs, clock.nowMs + this.restMs);
      if (bytes < SLICE_BYTES) continue;
      bytes = 0;
      yield;
    }
  }

  *copyTo(segment: RecordSink): Generator<void> {
    const writer = new RecordWriter(this.type);
    for (let shard = 0, bytes = 0; shard < SHARDS && this.blocks.size > 0; shard++) {
      for (const block of this.blocks.blocksOf(shard)) this.write(writer, block, true);
      bytes += writer.out.length;
      writer.flush(segment);
      segment.endLongFrame();
      if (bytes < SLICE_BYTES) continue;
      bytes = 0;
      yield;
    }
  }

  /** The key's block, unless it has none or that has expired. */
  protected find(high: number, low: number): number {
    const block = this.blocks.find(high, low);
    return block === 0 || this.expiresAtMs(block) > this.clock.nowMs || this.expire(block) ? block : 0;
  }

  /** Call it for a new block, and for one whose time to expire has come nearer. */
  protected schedule(block: number): void {
    const dueAtMs = (this.dueAtMs ??= new Float64Array(SHARDS).fill(Infinity));
    const shard = this.blocks.shardOf(block);
    dueAtMs[shard] = Math.min(dueAtMs[shard], this.expiresAtMs(block));
  }

  protected *allBlocks(): Generator<number> {
    for (let shard = 0; shard < SHARDS && this.blocks.size > 0; shard++) yield* this.blocks.blocksOf(shard);
  }

  private write(writer: RecordWriter, block: number, hasValue: boolean): void {
    const { out } = writer;
    writer.beginKey();
    out.int32(this.words[block + BlockWord.KeyHigh]);
    out.int32(this.words[block + BlockWord.KeyLow]);
    writer.beginValue();
    if (hasValue) this.encode(block, out);
    writer.end();
  }
}
