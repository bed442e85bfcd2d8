import type { LineOptions } from '../../protocol/lines/interpreter.js';
import { MAX_COUNTER_STEP } from '../../protocol/model/limits.js';
import { LINE_TOO_LONG } from '../../protocol/lines/line-text.js';
import { Refusal } from '../../protocol/model/refusal.js';
import { Epochs } from '../store/epochs.js';
import { State } from '../store/layout.js';
import type { SlotTable } from '../store/slot-table.js';
import { BYTES, InboxAt, PIECE_BYTES } from './scan/inbox.js';
import { Cached, ENTRIES } from './scan/key-table.js';
import { countKnownLines } from './scan/known-lines.js';
import { LineCache } from './scan/line-cache.js';
import { Char, VALUES } from './scan/line-values.js';
import type { Mapping } from '../messages/messages.js';
import { HARMLESS, MissPath } from './miss-path.js';
import type { Sink } from './sink.js';

export interface PipelineOptions {
  readonly lines: LineOptions;
  readonly mapping: Mapping;
  /** Called when the shared memory says that a newer mapping has been posted. */
  readonly takeMapping: () => Mapping | undefined;
  readonly isSettled: () => boolean;
}

// What is imported can change, as far as the compiler knows. These copies cannot, so it builds them into the code.
const MAX_STEP = MAX_COUNTER_STEP;
const entries = ENTRIES;
const bytes = BYTES;
const values = VALUES;

/** Takes lines from bytes to a sink. A line for a known series costs no string, no object, no lock and no message. */
export class Pipeline {
  private readonly cache = new LineCache();
  private readonly missPath: MissPath;
  private readonly epochs: Epochs;
  /** Lines, blank ones too, that came before the call of `count` that is under way. */
  private linesBefore = 0;

  constructor(
    private readonly table: SlotTable,
    private readonly options: PipelineOptions,
  ) {
    this.epochs = new Epochs(table.memory);
    this.missPath = new MissPath(table, this.cache, options.lines, options.isSettled);
    this.missPath.setMapping(options.mapping);
  }

  /** Starts a batch, whose bytes must have been received already. `firstLine` numbers its lines for the sink. */
  enter(firstLine = 1): void {
    this.missPath.removals = this.epochs.enter(this.table.writer);
    this.linesBefore = firstLine - 1;
    this.cache.claim();
    this.updateMapping();
  }

  /** Ends the batch, and returns the number that a further line would have. */
  leave(): number {
    this.epochs.leave(this.table.writer);
    return this.linesBefore + 1;
  }

  /** Whether there was a new mapping. */
  updateMapping(): boolean {
    const mapping = this.epochs.mappingVersion > this.missPath.mappingVersion && this.options.takeMapping();
    if (mapping) this.missPath.setMapping(mapping);
    return Boolean(mapping);
  }

  /** Counts whole lines from anywhere, and returns how many were not blank. */
  feed(source: Buffer, sink: Sink): number {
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
    const { line } = this.cache;
    const { removals } = this.missPath;
    bytes[end] = Char.Newline;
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
    const { slots } = this.table;
    const slot = entries[entry + Cached.Slot];
    const generation = entries[entry + Cached.Generation];
    // A removal may have made room for the line's own series.
    if (recipes[entries[entry + Cached.Recipe]].remarks?.isOverflow) return false;
    if (slot !== 0 && !(sink.writesNow ? slots.expose(slot, generation) : slots.isAlive(slot, generation)))
      return false;
    if (slot === 0 || slots.state(slot) === State.Exposed) entries[entry + Cached.Checked] = this.missPath.removals;
    return true;
  }

  /** Counts a cached line by its recipe. Whatever is out of the ordinary is left to the miss path. */
  private follow(entry: number, sink: Sink): boolean {
    const { recipes } = this.cache;
    const { valueCount, valueAt } = this.cache.line;
    const { type, timer, divisor, scale, weight, remarks } = recipes[entries[entry + Cached.Recipe]];
    const slot = entries[entry + Cached.Slot];
    const cell = entries[entry + Cached.Cell];
    if (valueCount > 1 && type !== 'observer') return false;
    if (timer !== undefined) {
      for (let i = 0; i < valueCount; i++)
        if (!(Math.abs((values[i] = (values[i] / divisor) * scale)) < HARMLESS)) return false;
      sink.observe(slot, cell, timer, values, valueCount, weight);
    } else if (slot !== 0) {
      const value = (values[0] / divisor) * scale;
      if (type === 'counter' ? !(value >= 0 && value <= MAX_STEP) : !(Math.abs(value) < HARMLESS)) return false;
      if (type === 'counter') sink.add(slot, cell, value);
      else sink.gauge(slot, cell, value, bytes[valueAt] === Char.Plus || bytes[valueAt] === Char.Minus);
    }
    if (remarks !== undefined) sink.remark(remarks);
    return true;
  }

  /** Returns whether the line was blank. */
  private miss(sink: Sink, lineNumber: number): boolean {
    const { line } = this.cache;
    let outcome = this.missPath.count(line, sink);
    // Another worker may have given the name a new type by a mapping that this one has yet to take.
    if (outcome instanceof Refusal && this.updateMapping()) outcome = this.missPath.count(line, sink);
    if (outcome instanceof Refusal) sink.reject(outcome, bytes.subarray(line.start, line.next - 1), lineNumber);
    return outcome === 'blank';
  }
}
