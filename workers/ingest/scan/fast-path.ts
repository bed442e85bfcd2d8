import type { LineOptions } from '../../../protocol/lines/interpreter.js';
import { Refusal } from '../../../protocol/model/refusal.js';
import { ByKey } from '../../store/key-resolver.js';
import type { Cells } from '../../store/kinds/cells.js';
import type { CellsByShape } from '../../store/kinds/index.js';
import { conflictWith, NO_ROOM } from '../../store/metric-names.js';
import type { SlotTable } from '../../store/slot-table.js';
import type { Slots } from '../../store/slots.js';
import type { CurrentMapping } from '../current-mapping.js';
import type { PlainPath } from '../plain-path.js';
import { HARMLESS, isWritable, MAX_UNEXPLAINED_BYTES, remarksOf, type Sink, type Unexplained } from '../sinks/sink.js';
import { HeldRefusals } from './held-refusals.js';
import type { Inbox } from './inbox.js';
import { KeyedLines } from './keyed-lines.js';
import { Area, Finding, Found, ScanLimit, Told } from './layout.js';
import type { Recipe } from './recipes.js';
import { refusalsByVerdict } from './refusals.js';
import type { Scanner } from './scanner.js';
import { Teacher } from './teacher.js';

/** What became of a record. */
type RecordOutcome = 'counted' | 'needs_parser' | 'is_stale' | Refusal | Unexplained;

/**
 * Counts lines by the scanner's records. A `record` is the place of its first word in the scanner's memory.
 *
 * The scanner knows nothing of the shared memory. Its tables name a slot together with its generation, and that is
 * checked here at every use. So a removal needs no word to the scanner: the line is parsed, and learned again.
 */
export class FastPath {
  readonly teacher: Teacher;
  private readonly keyed: KeyedLines;
  private readonly held: HeldRefusals;
  private readonly refusals: readonly Unexplained[];
  private readonly slots: Slots;
  private readonly values = new Float64Array(ScanLimit.LineValues);
  private batch = 0;

  constructor(
    private readonly scanner: Scanner,
    private readonly inbox: Inbox,
    private readonly plainPath: PlainPath,
    table: SlotTable,
    private readonly cells: CellsByShape,
    mapping: CurrentMapping,
    options: LineOptions,
  ) {
    this.teacher = new Teacher(scanner, table, cells, mapping, options);
    this.keyed = new KeyedLines(scanner, table, options.eventsMetric);
    this.slots = table.slots;
    this.held = new HeldRefusals(scanner.bytes);
    this.refusals = refusalsByVerdict(options);
  }

  beginBatch(): void {
    this.batch++;
    this.keyed.beginBatch();
  }

  /** Counts the lines of the inbox's first spans. */
  count(spans: number, sink: Sink): void {
    const { scanner, slots } = this;
    const { words, doubles } = scanner;
    for (let span = 0; span < spans; span = scanner.told(Told.NextSpan)) {
      this.teacher.prepare();
      const records = scanner.code.scan(span, spans, +!sink.wantsRefusedLine, this.keysBatchOf(sink));
      const recordsEnd = (Area.Records >> 2) + records * Found.Words;
      for (let record = Area.Records >> 2; record < recordsEnd; record += Found.Words) {
        const slot = words[record + Found.Slot];
        const isStep = (words[record + Found.Flags] & Finding.Step) !== 0;
        if (isStep && slots.isExposed(slot, words[record + Found.Generation])) {
          sink.add(slot, slots.cellOf(slot), doubles[(record + Found.Value) >> 1]);
          if (slots.isSampleDue(slot)) this.offerSample(record, slot, doubles[(record + Found.Value) >> 1], sink);
        } else this.countOther(record, sink);
      }
      if (scanner.told(Told.RefusedLines) > 0) this.countRefusals(sink);
      this.inbox.linesBefore += scanner.told(Told.Lines);
    }
    this.held.release(sink);
  }

  private keysBatchOf(sink: Sink): number {
    // The number must not be 0, and must fit in a word.
    return sink.wantsIgnoredKeys ? (this.batch % 0x3fffffff) + 1 : 0;
  }

  private countOther(record: number, sink: Sink): void {
    const { words } = this.scanner;
    const flags = words[record + Found.Flags];
    let outcome: RecordOutcome = 'needs_parser';
    if (flags & Finding.Step) outcome = this.countStep(record, sink);
    else if (flags & Finding.Known) outcome = this.countKnown(record, sink);
    else if (flags & Finding.Keyed) outcome = this.countKeyed(record, sink);
    else if (
      flags & Finding.Uncut &&
      words[record + Found.End] - words[record + Found.Start] <= MAX_UNEXPLAINED_BYTES
    ) {
      outcome = this.refusals[words[record + Found.Recipe]] ?? outcome;
    }
    if (outcome === 'counted') return;
    if (typeof outcome !== 'string') this.reject(record, sink, outcome);
    // A keyed line that needs the parser makes its series, which is learned if it comes again.
    else if (outcome === 'needs_parser') this.parse(record, sink, flags & Finding.Keyed ? 0 : flags);
    else this.parse(record, sink, flags & Finding.Known ? Finding.WantsSeries | Finding.Stale : Finding.WantsRoute);
  }

  private countStep(record: number, sink: Sink): RecordOutcome {
    const { words, doubles } = this.scanner;
    const slot = words[record + Found.Slot];
    if (!isWritable(this.slots, slot, words[record + Found.Generation], sink)) return 'is_stale';
    sink.add(slot, this.slots.cellOf(slot), doubles[(record + Found.Value) >> 1]);
    if (this.slots.isSampleDue(slot)) this.offerSample(record, slot, doubles[(record + Found.Value) >> 1], sink);
    return 'counted';
  }

  private countKnown(record: number, sink: Sink): RecordOutcome {
    const { words } = this.scanner;
    const recipe = this.teacher.recipes.list[words[record + Found.Recipe]];
    const slot = words[record + Found.Slot];
    if (slot !== 0) {
      const fault = this.readValues(record, recipe);
      if (fault) return fault;
      if (!isWritable(this.slots, slot, words[record + Found.Generation], sink)) return 'is_stale';
      this.write(record, recipe, slot, recipe.cells ?? this.cells.of(slot), sink);
    }
    if (recipe.remarks) sink.remark(recipe.remarks);
    return 'counted';
  }

  private countKeyed(record: number, sink: Sink): RecordOutcome {
    const { slots, teacher } = this;
    const { words } = this.scanner;
    const recipe = teacher.recipes.list[words[record + Found.Recipe]];
    const metric = words[record + Found.Slot];
    const flags = words[record + Found.Flags];
    let slot = 0;
    if (metric !== 0) {
      const fault = this.readValues(record, recipe);
      if (fault) return fault;
      if (!slots.isExposed(metric, words[record + Found.Generation])) return 'is_stale';
      if (recipe.isConflict) return conflictWith(slots.shapeOf(metric));
      slot = this.keyed.resolve(record, teacher.mappingVersion);
      if (slot === ByKey.NoRoom) return NO_ROOM;
      if (slot === ByKey.Unsettled || !isWritable(this.slots, slot, slots.generation(slot), sink))
        return 'needs_parser';
      this.write(record, recipe, slot, this.cells.of(slot), sink);
    }
    const isOverflow = slot !== 0 && slots.isOverflow(slot);
    const remarks = remarksOf(isOverflow, slot === 0, words[record + Found.IgnoredTags], recipe.isUnmapped);
    if (remarks) sink.remark(remarks);
    if (flags & Finding.WantsSeries && !isOverflow) {
      teacher.learnKeyed(words[record + Found.Start], words[record + Found.End], slot, recipe, remarks);
    }
    return 'counted';
  }

  /** Scales the line's values into `values`. Returns why they cannot be counted here, if they cannot. */
  private readValues(record: number, { kind, scale }: Recipe): RecordOutcome | undefined {
    const { words, doubles } = this.scanner;
    const first = words[record + Found.ValuesAt] >> 3;
    for (let i = 0; i < words[record + Found.ValueCount]; i++) {
      const value = (this.values[i] = doubles[first + i] * scale);
      if (!(value >= kind!.minValue && value <= kind!.maxValue)) return kind!.refuseValue(value);
      if (Math.abs(value) >= HARMLESS) return 'needs_parser';
    }
    return undefined;
  }

  private write(record: number, recipe: Recipe, slot: number, cells: Cells, sink: Sink): void {
    const { words, doubles } = this.scanner;
    const weight = doubles[(record + Found.Weight) >> 1];
    const isRelative = recipe.isAlwaysRelative || (words[record + Found.Flags] & Finding.Relative) !== 0;
    sink.write(slot, this.slots.cellOf(slot), cells, this.values, words[record + Found.ValueCount], weight, isRelative);
    if (!this.slots.isSampleDue(slot)) return;
    let sum = 0;
    for (let i = 0; i < words[record + Found.ValueCount]; i++) sum += this.values[i];
    this.offerSample(record, slot, sum, sink);
  }

  private offerSample(record: number, slot: number, count: number, sink: Sink): void {
    const { words } = this.scanner;
    this.plainPath.offerSample(slot, count, words[record + Found.Start], words[record + Found.End], sink);
  }

  /** `wants` has the `Finding`s that say what to learn from the line. */
  private parse(record: number, sink: Sink, wants: number): void {
    const { words } = this.scanner;
    const [start, end] = [words[record + Found.Start], words[record + Found.End]];
    this.held.release(sink);
    const parsed = this.plainPath.countLine(start, end, sink, this.lineNumberOf(record));
    if (parsed === 'blank' || parsed instanceof Refusal) return;
    if (wants & (Finding.WantsSeries | Finding.WantsRoute | Finding.WantsKeys)) {
      this.teacher.learnParsed(start, end, parsed, wants, this.keysBatchOf(sink));
    }
  }

  private reject(record: number, sink: Sink, refusal: Refusal | Unexplained): void {
    if (!sink.wantsRefusedLine) return sink.countRefusals(refusal.reason, 1);
    const { words, bytes } = this.scanner;
    const start = words[record + Found.Start];
    const end = words[record + Found.End];
    if (sink.showsLatestRefusals) this.held.hold(refusal, start, end, sink);
    else sink.reject(refusal, bytes.subarray(start, end), this.lineNumberOf(record));
  }

  private lineNumberOf(record: number): number {
    return this.inbox.linesBefore + this.scanner.words[record + Found.LinesBefore] + 1;
  }

  /** Tells the sink of the refused lines that got no record. */
  private countRefusals(sink: Sink): void {
    this.refusals.forEach(({ reason }, verdict) => {
      const count = this.scanner.take(Told.Refusals + verdict);
      if (count > 0) sink.countRefusals(reason, count);
    });
  }
}
