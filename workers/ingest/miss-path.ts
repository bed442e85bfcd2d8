import {
  Interpreter,
  type LineOptions,
  type Meaning,
  type Step,
  type Target,
} from '../../protocol/lines/interpreter.js';
import { decodeLine, skipPadding } from '../../protocol/lines/line-text.js';
import { Refusal } from '../../protocol/model/refusal.js';
import { Mapper } from '../../protocol/mapping/mapper.js';
import { statTypeOf } from '../../protocol/model/shape.js';
import { Timer } from '../store/lanes.js';
import { Slot, State } from '../store/layout.js';
import type { Policy } from '../store/metric-names.js';
import { Resolver } from '../store/resolver.js';
import type { SlotTable } from '../store/slot-table.js';
import type { Slots } from '../store/slots.js';
import { BYTES } from './scan/inbox.js';
import { Cached, ENTRIES, type ScannedLine, UNCHECKED } from './scan/key-table.js';
import type { LineCache, Remarks } from './scan/line-cache.js';
import { VALUES } from './scan/line-values.js';
import type { Mapping } from '../messages/messages.js';
import type { Sink } from './sink.js';

/** Adding less than this to a finite number leaves it finite, whatever the weight. */
export const HARMLESS = 1e280;

const oneValue = new Float64Array(1);
const NOT_FINITE = new Refusal('bad_value', 'the value would become infinite');

/** What happens to a line that the cache does not know: it is parsed, mapped, resolved, counted and then cached. */
export class MissPath implements Policy {
  mapper!: Mapper;
  mappingVersion = 0;
  /** The count of removals at the start of the batch. */
  removals = 0;
  private interpreter!: Interpreter;
  private readonly resolver: Resolver;
  private readonly slots: Slots;

  constructor(
    table: SlotTable,
    private readonly cache: LineCache,
    private readonly options: LineOptions,
    readonly isSettled: () => boolean,
  ) {
    this.slots = table.slots;
    this.resolver = new Resolver(table, options.eventsMetric);
  }

  setMapping({ config, version }: Mapping): void {
    this.mapper = new Mapper(config);
    this.mappingVersion = version;
    this.interpreter = new Interpreter(this.options, this.mapper);
    this.cache.clear();
  }

  /** Counts the line, whole or not at all. */
  count(line: ScannedLine, sink: Sink): Refusal | 'counted' | 'blank' {
    const { start } = line;
    const end = line.next - 1;
    const text = decodeLine(BYTES, start, end);
    if (text === '') return 'blank';
    const meaning = text instanceof Refusal ? text : this.interpreter.interpret(text);
    if (meaning instanceof Refusal) return meaning;
    if (!this.staysFinite(meaning.steps, sink)) return NOT_FINITE;
    let slots: number[] | Refusal;
    do {
      slots = this.resolve(meaning.steps);
      if (slots instanceof Refusal) return slots;
    } while (
      sink.writesNow &&
      !slots.every((slot) => slot === 0 || this.slots.expose(slot, this.slots.generation(slot)))
    );

    for (let i = 0; i < slots.length; i++) if (slots[i] !== 0) this.apply(meaning.steps[i], slots[i], sink);
    const remarks = this.remarksOn(meaning, slots);
    if (remarks) sink.remark(remarks);
    if (
      this.cache.admits(line, mayBeUnique(meaning, remarks)) &&
      this.agrees(meaning, text as string, start, end, line)
    ) {
      this.remember(meaning, slots[0], remarks, line);
    }
    return 'counted';
  }

  /** The slot of each step, or 0 for one that is dropped. */
  private resolve(steps: readonly Step[]): number[] | Refusal {
    const slots: number[] = [];
    // A line may have thousands of steps, but only a target for each type.
    const known = steps.length > 1 ? new Map<Target | undefined, number>() : undefined;
    for (const { target } of steps) {
      const slot = target ? (known?.get(target) ?? this.resolver.resolve(target, this)) : 0;
      if (slot instanceof Refusal) return slot;
      known?.set(target, slot);
      slots.push(slot);
    }
    return slots;
  }

  /** Makes no slot, so that a line that it refuses claims no name. */
  private staysFinite(steps: readonly Step[], sink: Sink): boolean {
    if (steps.every(({ value }) => Math.abs(value) < HARMLESS)) return true;
    const levels = new Map<Target, number>();
    return steps.every(({ target, value, weight, relative }) => {
      if (!target) return true;
      const isGauge = target.shape.kind === 'gauge';
      // A line may pack thousands of values: only the first looks its series up.
      const slot = levels.has(target) ? 0 : this.resolver.find(target);
      const before = levels.get(target) ?? (slot && sink.level(slot, this.slots.get(slot, Slot.Cell), isGauge));
      levels.set(target, isGauge && !relative ? value : before + value * weight);
      return Number.isFinite(levels.get(target));
    });
  }

  private apply({ value, weight, relative }: Step, slot: number, sink: Sink): void {
    const shape = this.slots.shapeOf(slot);
    const cell = this.slots.get(slot, Slot.Cell);
    if (shape.kind === 'counter') sink.add(slot, cell, value);
    else if (shape.kind === 'gauge') sink.gauge(slot, cell, value, relative);
    else sink.observe(slot, cell, Timer.of(shape), oneValue.fill(value), 1, weight);
  }

  private remarksOn({ statsd, ignoredKeys }: Meaning, slots: number[]): Remarks | undefined {
    const isOverflow = slots.some((slot) => slot !== 0 && this.slots.isOverflow(slot));
    const isDropped = slots.includes(0);
    const ignoredTags = statsd?.tags.ignored.length ?? 0;
    if (!isOverflow && !isDropped && ignoredTags + ignoredKeys.length === 0) return undefined;
    return { isOverflow, isDropped, ignoredTags, ignoredKeys };
  }

  /** Whether what was cut out of the line is what the parser took for its value. */
  private agrees({ statsd, steps }: Meaning, text: string, start: number, end: number, line: ScannedLine): boolean {
    const textAt = skipPadding(BYTES, start, end);
    if (statsd) {
      const valueAt =
        textAt + (text.length === end - start ? statsd.valueAt : Buffer.byteLength(text.slice(0, statsd.valueAt)));
      return statsd.hasOneType && steps.length === line.valueCount && valueAt === line.valueAt;
    }
    if (textAt !== start) return false;
    if (line.valueCount === 0) return true;
    if (VALUES[0] !== steps[0].value) return false;
    // It is the event's own count, and no namesake, if another number in its place changes the count.
    const other = steps[0].value === 7 ? 8 : 7;
    const twin = this.interpreter.interpretEvent(
      BYTES.toString('utf8', start, line.valueAt) + other + BYTES.toString('utf8', line.valueEnd, end),
    );
    return !(twin instanceof Refusal) && twin.steps[0].value === other;
  }

  private remember({ steps, statsd }: Meaning, slot: number, remarks: Remarks | undefined, line: ScannedLine): void {
    const { slots, cache } = this;
    const { value, divisor, scale, weight } = steps[0];
    const type = statsd?.samples[0].type ?? 'counter';
    const shape = slot === 0 ? undefined : slots.shapeOf(slot);
    const timer = shape && statTypeOf(shape.kind) === 'observer' ? Timer.of(shape) : undefined;
    const recipe = { type, timer, divisor, scale: line.valueCount === 0 ? value : scale, weight, remarks };
    const entry = cache.add(line, recipe, timer ? slots.get(slot, Slot.Shape) : 0);
    if (entry === 0) return;
    ENTRIES[entry + Cached.Checked] = slot === 0 || slots.state(slot) === State.Exposed ? this.removals : UNCHECKED;
    ENTRIES[entry + Cached.Slot] = slot;
    ENTRIES[entry + Cached.Generation] = slots.generation(slot);
    ENTRIES[entry + Cached.Cell] = slots.get(slot, Slot.Cell);
  }
}

function mayBeUnique({ statsd, ignoredKeys }: Meaning, remarks: Remarks | undefined): boolean {
  return remarks?.isOverflow || remarks?.isDropped || statsd?.hasTimestamp || ignoredKeys.length > 0;
}
