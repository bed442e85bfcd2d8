import { Interpreter, type LineOptions, type Meaning } from '../../../protocol/lines/interpreter.js';
import { decodeLine, skipPadding } from '../../../protocol/lines/line-text.js';
import type { Mapper } from '../../../protocol/mapping/mapper.js';
import { Refusal } from '../../../protocol/model/refusal.js';
import type { CellsByShape } from '../../store/kinds/index.js';
import { type Slots, State } from '../../store/slots.js';
import type { SampleWriter, Written } from '../sample-writer.js';
import type { Sink } from '../sinks/sink.js';
import { Cached, type ScannedLine, UNCHECKED } from './key-table.js';
import type { LineCache } from './line-cache.js';

/** Handles a line that the cache does not know: it is parsed, counted as any other input's samples are, and cached. */
export class MissPath {
  private interpreter!: Interpreter;

  constructor(
    private readonly slots: Slots,
    private readonly cells: CellsByShape,
    private readonly writer: SampleWriter,
    private readonly cache: LineCache,
    private readonly options: LineOptions,
  ) {}

  setMapper(mapper: Mapper): void {
    this.interpreter = new Interpreter(this.options, mapper);
    this.cache.clear();
  }

  /** Counts the line, whole or not at all. `removals` is the shared count of removals at the start of the batch. */
  count(line: ScannedLine, sink: Sink, removals: number): Refusal | 'counted' | 'blank' {
    const text = decodeLine(this.cache.inbox.bytes, line.start, line.next - 1);
    if (text instanceof Refusal) return text;
    if (text === '') return 'blank';
    const meaning = this.interpreter.interpret(text);
    if (meaning instanceof Refusal) return meaning;
    const { samples, statsd, ignoredKeys } = meaning;
    const written = this.writer.write(samples, sink, { ignoredTags: statsd?.tags.ignored.length ?? 0, ignoredKeys });
    if (written instanceof Refusal) return written;

    const { remarks } = written;
    const mayBeUnique = remarks?.isOverflow || remarks?.isDropped || statsd?.hasTimestamp || ignoredKeys.length > 0;
    if (this.cache.admits(line, mayBeUnique) && this.agrees(meaning, text, line)) {
      this.remember(meaning, written, line, removals);
    }
    return 'counted';
  }

  /** Whether what the scan cut out of the line as its value is what the parser took for that. */
  private agrees({ statsd, samples }: Meaning, text: string, line: ScannedLine): boolean {
    const { bytes, values } = this.cache.inbox;
    const { start } = line;
    const end = line.next - 1;
    const textAt = skipPadding(bytes, start, end);
    if (statsd) {
      const valueAt =
        textAt + (text.length === end - start ? statsd.valueAt : Buffer.byteLength(text.slice(0, statsd.valueAt)));
      return statsd.hasOneType && samples.length === line.valueCount && valueAt === line.valueAt;
    }
    if (textAt !== start) return false;
    if (line.valueCount === 0) return true;
    if (values[0] !== samples[0].value) return false;
    // A nested key may be called "count" too. It is the event's own if another number in its place changes the count.
    const other = samples[0].value === 7 ? 8 : 7;
    const twin = this.interpreter.interpretEvent(
      bytes.toString('utf8', start, line.valueAt) + other + bytes.toString('utf8', line.valueEnd, end),
    );
    return !(twin instanceof Refusal) && twin.samples[0].value === other;
  }

  private remember({ samples, statsd }: Meaning, written: Written, line: ScannedLine, removals: number): void {
    const { slots, cache } = this;
    const { value, divisor, scale, weight } = samples[0];
    const [slot] = written.slots;
    const recipe = {
      cells: slot === 0 ? undefined : this.cells.of(slot),
      mayPackValues: statsd?.samples[0].type === 'observer',
      divisor,
      // The scan gives a 1 for a line in which it found no value.
      scale: line.valueCount === 0 ? value : scale,
      weight,
      remarks: written.remarks,
    };
    const entry = cache.add(line, recipe, slots.shapeSlotOf(slot));
    if (entry === 0) return;
    const { entries } = cache.keys;
    entries[entry + Cached.Checked] = slot === 0 || slots.state(slot) === State.Exposed ? removals : UNCHECKED;
    entries[entry + Cached.Slot] = slot;
    entries[entry + Cached.Generation] = slots.generation(slot);
    entries[entry + Cached.Cell] = slots.cellOf(slot);
  }
}
