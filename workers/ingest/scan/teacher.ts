import type { LineOptions, Meaning, Treatment } from '../../../protocol/lines/interpreter.js';
import { KINDS } from '../../../protocol/model/kinds/index.js';
import { MAX_KEY_BYTES, MAX_LABELS } from '../../../protocol/model/limits.js';
import { Refusal } from '../../../protocol/model/refusal.js';
import type { Label } from '../../../protocol/model/row.js';
import type { CellsByShape } from '../../store/kinds/index.js';
import { MetricNames } from '../../store/metric-names.js';
import type { SlotTable } from '../../store/slot-table.js';
import { Stat, Stats } from '../../store/stats.js';
import type { CurrentMapping } from '../current-mapping.js';
import type { Parsed } from '../plain-path.js';
import { type Remarks, remarksOf } from '../sinks/sink.js';
import { bitOfKind } from './label-names.js';
import { Finding, LabelTrait, ScanLimit } from './layout.js';
import { Recipes } from './recipes.js';
import type { Scanner } from './scanner.js';
import { TableRoom } from './table-room.js';

/** Fills the scanner's tables with what lines turned out to mean, and empties them when that no longer holds. */
export class Teacher {
  readonly recipes = new Recipes();
  /** The mapping by which the tables were filled. */
  mappingVersion = 0;
  private isOutgrown = false;
  private readonly room: TableRoom;
  private readonly names: MetricNames;
  private readonly stats: Stats;

  constructor(
    private readonly scanner: Scanner,
    private readonly table: SlotTable,
    private readonly cells: CellsByShape,
    private readonly mapping: CurrentMapping,
    private readonly options: LineOptions,
  ) {
    this.room = new TableRoom(scanner.code, table.budget);
    this.names = new MetricNames(table);
    this.stats = new Stats(table.memory.stats, table.writer);
  }

  /** Call it before each scan, when no record refers to the tables. */
  prepare(): void {
    if (this.mappingVersion === this.mapping.mappingVersion && !this.isOutgrown) return;
    if (this.isOutgrown) this.stats.add(Stat.ScanResets, 1);
    [this.mappingVersion, this.isOutgrown] = [this.mapping.mappingVersion, false];
    this.room.noteReset();
    const { labelRules } = this.mapping;
    this.scanner.reset(this.options, (label) => labelRules.ignores(label));
    this.recipes.clear();
  }

  /** Learns what `wants`, which are `Finding`s, ask for of a line that the parser has taken. */
  learnParsed(start: number, end: number, parsed: Parsed, wants: number, keysBatch: number): void {
    const { meaning, written } = parsed;
    const isRefused = written instanceof Refusal;
    const hasSeries = !isRefused && !written.remarks?.isOverflow;
    if (!this.study(start, end, isRefused ? 0 : keysBatch)) return;
    // A line that repeats and has no series of its own can still go by its route.
    if (wants & Finding.WantsRoute || (wants & Finding.WantsSeries && !hasSeries)) this.learnRoute(meaning);
    if (wants & Finding.Stale && !hasSeries) this.scanner.code.forgetSeries();
    if (wants & Finding.WantsSeries && hasSeries) {
      const { remarks, slots } = written;
      const [sample] = meaning.samples;
      this.learnSeries(
        slots[0],
        sample,
        remarksOf(false, slots[0] === 0, remarks?.ignoredTags ?? 0, sample.isUnmapped),
      );
    }
  }

  /** Learns the series of a line that was found by its key. `slot` is 0 if a rule drops it. */
  learnKeyed(start: number, end: number, slot: number, treatment: Treatment, remarks: Remarks | undefined): void {
    if (this.study(start, end, 0)) this.learnSeries(slot, treatment, remarks);
  }

  /** Whether the tables may learn from one more line. Ask only for a line that is worth it, since a no counts as a miss. */
  mayLearn(): boolean {
    if (this.mappingVersion !== this.mapping.mappingVersion) return false;
    if (this.room.hasRoom() && !this.recipes.isFull) return true;
    this.isOutgrown = this.room.noteMiss();
    return false;
  }

  private study(start: number, end: number, keysBatch: number): boolean {
    if (end - start > ScanLimit.LearnedLineBytes || !this.mayLearn()) return false;
    return this.scanner.code.study(start, end, keysBatch) !== 0;
  }

  private learnSeries(
    slot: number,
    { scale, isAlwaysRelative, isUnmapped }: Treatment,
    remarks: Remarks | undefined,
  ): void {
    const { slots } = this.table;
    const cells = slot === 0 ? undefined : this.cells.of(slot);
    const recipe = { kind: cells?.kind, scale, isAlwaysRelative, isUnmapped, cells, remarks, isConflict: false };
    this.scanner.code.learnSeries(slot, slots.generation(slot), this.recipes.numberOf(recipe, slots.shapeSlotOf(slot)));
  }

  private learnRoute({ samples, statsd }: Meaning): void {
    const { scanner, table } = this;
    const { slots } = table;
    const { target, scale, mappedName, isAlwaysRelative, isUnmapped } = samples[0];
    // A route can only remove labels. Where the rules may do more, each new series of the name takes the parser.
    const drops = mappedName === '' ? [] : target && this.mapping.labelRules.dropsFor(mappedName);
    if (!drops) return;
    const metric = target ? this.names.settledHolder(target, this.mappingVersion) : 0;
    const mapped = target && statsd && this.mapping.mapper.map(statsd.name, statsd.samples[0].type);
    const labels = [...(mapped?.labels ?? []), ...drops.map((name): Label => [name, ''])];
    const shapeSlot = target ? table.internShape(target.shape) : 0;
    if ((target && (metric === 0 || shapeSlot === 0)) || !fitInRoute(labels)) return;
    const names = labels.map(([name]) => scanner.code.learnLabel(scanner.note(name)));
    if (names.includes(0)) return;

    const kind = target && KINDS[target.shape.kind];
    const isConflict =
      target !== undefined &&
      (slots.keyText(metric) !== target.name || slots.shapeOf(metric).kind !== target.shape.kind);
    const recipe = this.recipes.numberOf(
      { kind, scale, isAlwaysRelative, isUnmapped, cells: undefined, remarks: undefined, isConflict },
      shapeSlot,
    );
    const ofMeters = target?.name === this.options.eventsMetric ? LabelTrait.OfMeters : 0;
    const generation = slots.generation(metric);
    const traits = (kind ? bitOfKind(kind) : 0) | ofMeters;
    if (!scanner.code.learnRoute(metric, generation, recipe, traits, target?.name.length ?? 0)) return;
    labels.forEach(([, value], i) => {
      const yields = i < labels.length - drops.length && mapped!.honorLabels;
      scanner.code.learnRouteLabel(names[i], scanner.note(value), +yields);
    });
  }
}

/** The scanner does not escape a line break, which only a rule can put in a value. */
function fitInRoute(labels: readonly Label[]): boolean {
  const values = labels.map(([, value]) => value).join('');
  return labels.length <= MAX_LABELS && Buffer.byteLength(values) < MAX_KEY_BYTES && !values.includes('\n');
}
