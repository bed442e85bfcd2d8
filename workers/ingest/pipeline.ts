import type { LineOptions } from '../../protocol/lines/interpreter.js';
import { LINE_TOO_LONG } from '../../protocol/lines/line-text.js';
import { assertThat } from '../../protocol/model/error.js';
import { COUNTER } from '../../protocol/model/kinds/counter.js';
import { Refusal } from '../../protocol/model/refusal.js';
import { Epochs } from '../store/epochs.js';
import { CellsByShape } from '../store/kinds/index.js';
import type { Lanes } from '../store/lanes.js';
import type { SlotTable } from '../store/slot-table.js';
import { State } from '../store/slots.js';
import { CurrentMapping, type MappingSource } from './current-mapping.js';
import { SampleWriter } from './sample-writer.js';
import { InboxAt, PIECE_BYTES } from './scan/inbox.js';
import { Cached, UNCHECKED } from './scan/key-table.js';
import type { LineCache } from './scan/line-cache.js';
import { Char } from './scan/line-values.js';
import { MissPath } from './scan/miss-path.js';
import { HARMLESS, type Sink } from './sinks/sink.js';

/**
 * Takes a worker's input to a sink. Lines go through `feed` or `count`, where one for a known series costs no string,
 * object, lock or message. Any other reader gives its samples to `samples`.
 */
export class Pipeline {
  readonly samples: SampleWriter;
  private readonly mapping: CurrentMapping;
  private readonly missPath: MissPath;
  private readonly epochs: Epochs;
  /** The shared count of removals at the start of the batch under way, or `UNCHECKED` between batches. */
  private removals = UNCHECKED;
  /** Lines, blank ones too, that came before the call of `count` that is under way. */
  private linesBefore = 0;

  constructor(
    private readonly table: SlotTable,
    lanes: Lanes,
    readonly cache: LineCache,
    options: LineOptions,
    mappings: MappingSource,
  ) {
    const cells = new CellsByShape(table.slots, lanes);
    this.epochs = new Epochs(table.memory);
    cache.fitInto(table.budget);
    this.mapping = new CurrentMapping(mappings, this.epochs);
    this.samples = new SampleWriter(table, cells, options.eventsMetric, this.mapping);
    this.missPath = new MissPath(table.slots, cells, this.samples, cache, options);
    this.missPath.setMapper(this.mapping.mapper);
  }

  /**
   * Starts a batch: a run of work without a pause, during which no slot is reused. Its input must have been received
   * already. `firstLine` numbers its lines for the sink.
   */
  enter(firstLine = 1): void {
    assertThat(this.removals === UNCHECKED, 'batches do not nest');
    this.removals = this.epochs.enter(this.table.writer);
    this.linesBefore = firstLine - 1;
    this.updateMapping();
  }

  /** Ends the batch, and returns the number that a further line would have. */
  leave(): number {
    this.epochs.leave(this.table.writer);
    this.removals = UNCHECKED;
    return this.linesBefore + 1;
  }

  /** Returns whether there was a new mapping. */
  updateMapping(): boolean {
    const isNew = this.mapping.update();
    if (isNew) this.missPath.setMapper(this.mapping.mapper);
    return isNew;
  }

  /** Copies whole lines into the inbox and counts them. Returns how many were not blank. */
  feed(source: Buffer, sink: Sink): number {
    const { bytes } = this.cache.inbox;
    let lines = 0;
    for (let start = 0, end: number; start < source.length; start = end) {
      end =
        source.length - start < PIECE_BYTES
          ? source.length
          : source.lastIndexOf(Char.Newline, start + PIECE_BYTES - 1) + 1;
      if (end > start) {
        lines += this.count(InboxAt.Start, InboxAt.Start + source.copy(bytes, InboxAt.Start, start, end), sink);
      } else {
        end = source.indexOf(Char.Newline, start) + 1 || source.length;
        sink.reject(LINE_TOO_LONG, source.subarray(start, end), ++this.linesBefore);
        lines++;
      }
    }
    return lines;
  }

  /** Counts whole lines in the inbox, and returns how many were not blank. It overwrites the byte at `end`. */
  count(start: number, end: number, sink: Sink): number {
    const { removals } = this;
    const { line, countKnownLines, inbox, keys } = this.cache;
    const { entries } = keys;
    inbox.bytes[end] = Char.Newline;
    let lines = 0;
    let blanks = 0;
    for (let at = start; at < end; at = line.next) {
      lines += countKnownLines(at, end, removals, sink, line);
      if (line.start >= end) break;
      const { entry } = line;
      const isKnown = entry !== 0 && (entries[entry + Cached.Checked] === removals || this.recheck(entry, sink));
      lines++;
      if (!(isKnown && this.follow(entry, sink)) && this.miss(sink, this.linesBefore + lines)) blanks++;
    }
    this.linesBefore += lines;
    return lines - blanks;
  }

  /** Whether a cached slot can still be written, after some slots were removed. */
  private recheck(entry: number, sink: Sink): boolean {
    const { recipes } = this.cache;
    const { entries } = this.cache.keys;
    const { slots } = this.table;
    const slot = entries[entry + Cached.Slot];
    const generation = entries[entry + Cached.Generation];
    // A removal may have made room for the line's own series.
    if (recipes[entries[entry + Cached.Recipe]].remarks?.isOverflow) return false;
    if (slot !== 0 && !(sink.writesNow ? slots.expose(slot, generation) : slots.isAlive(slot, generation)))
      return false;
    if (slot === 0 || slots.state(slot) === State.Exposed) entries[entry + Cached.Checked] = this.removals;
    return true;
  }

  /** Counts a cached line by its recipe. Returns false, with nothing counted, if the line needs the parser. */
  private follow(entry: number, sink: Sink): boolean {
    const { recipes, line, inbox, keys } = this.cache;
    const { entries } = keys;
    const { cells, mayPackValues, divisor, scale, weight, remarks } = recipes[entries[entry + Cached.Recipe]];
    const count = line.valueCount || 1;
    if (count > 1 && !mayPackValues) return false;
    const slot = entries[entry + Cached.Slot];
    if (slot !== 0) {
      // The plain counter's recipe has no cells. It comes here only after a removal, or with a value out of range.
      const { minValue, maxValue } = cells === undefined ? COUNTER : cells.kind;
      const { values, bytes } = inbox;
      for (let i = 0; i < count; i++) {
        const value = (values[i] = (values[i] / divisor) * scale);
        if (!(value >= minValue && value <= maxValue && Math.abs(value) < HARMLESS)) return false;
      }
      const cell = entries[entry + Cached.Cell];
      const isSigned = bytes[line.valueAt] === Char.Plus || bytes[line.valueAt] === Char.Minus;
      if (cells === undefined) sink.add(slot, cell, values[0]);
      else sink.write(slot, cell, cells, values, count, weight, isSigned);
    }
    if (remarks !== undefined) sink.remark(remarks);
    return true;
  }

  /** Parses and counts a line that the cache could not handle. Returns whether the line was blank. */
  private miss(sink: Sink, lineNumber: number): boolean {
    const { line, inbox } = this.cache;
    let outcome = this.missPath.count(line, sink, this.removals);
    // Another worker may have given the name a new type by a mapping that this one has yet to take.
    if (outcome instanceof Refusal && this.updateMapping()) outcome = this.missPath.count(line, sink, this.removals);
    if (outcome instanceof Refusal) sink.reject(outcome, inbox.bytes.subarray(line.start, line.next - 1), lineNumber);
    return outcome === 'blank';
  }
}
