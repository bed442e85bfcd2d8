import { KINDS } from '../../protocol/model/kinds/index.js';
import { Refusal } from '../../protocol/model/refusal.js';
import { levelAfter, type Sample, type Target } from '../../protocol/model/sample.js';
import type { MeterNames } from '../../protocol/relabel/config.js';
import type { CellsByShape } from '../store/kinds/index.js';
import type { Policy } from '../store/metric-names.js';
import { Resolver } from '../store/resolver.js';
import type { SlotTable } from '../store/slot-table.js';
import type { Slots } from '../store/slots.js';
import { HARMLESS, type Ignored, type Remarks, type Sink } from './sinks/sink.js';

/** Where the samples of one input went. */
export interface Written {
  /** For each sample its slot, or 0 if a rule dropped it. */
  readonly slots: readonly number[];
  readonly remarks: Remarks | undefined;
}

const NOTHING_IGNORED: Ignored = { ignoredTags: 0, ignoredKeys: [], isUnmapped: false };
const NOT_FINITE = new Refusal('bad_value', 'the value would become infinite', 'value');

/**
 * The one step that applies samples, whatever reader made them. It finds or makes their series within the limits,
 * sends what finds no room to an overflow series, and gives the values to a sink.
 */
export class SampleWriter {
  private readonly resolver: Resolver;
  private readonly slots: Slots;
  private readonly oneValue = new Float64Array(1);

  constructor(
    table: SlotTable,
    private readonly cells: CellsByShape,
    meters: MeterNames,
    private readonly policy: Policy,
  ) {
    this.slots = table.slots;
    this.resolver = new Resolver(table, meters);
  }

  /** Applies the samples of one input, such as a line: all of them or none. Call it after `Pipeline.enter`. */
  write(samples: readonly Sample[], sink: Sink, ignored = NOTHING_IGNORED): Written | Refusal {
    if (!this.staysFinite(samples, sink)) return NOT_FINITE;
    let slots: number[] | Refusal;
    // Exposing fails for a series that was removed since it was resolved.
    do {
      slots = this.resolve(samples);
      if (slots instanceof Refusal) return slots;
    } while (
      sink.writesNow &&
      !slots.every((slot) => slot === 0 || this.slots.expose(slot, this.slots.generation(slot)))
    );

    for (let i = 0; i < slots.length; i++) {
      const slot = slots[i];
      const { value, weight, isRelative } = samples[i];
      if (slot === 0) continue;
      this.oneValue[0] = value;
      sink.write(slot, this.slots.cellOf(slot), this.cells.of(slot), this.oneValue, 1, weight, isRelative);
    }
    const remarks = this.remarksOn(slots, ignored);
    if (remarks) sink.remark(remarks);
    return { slots, remarks };
  }

  /** The slot for a reader that caches slots and removes no metric: see `Resolver.join`. Call it after `Pipeline.enter`. */
  slotFor(target: Target): number | Refusal {
    return this.resolver.join(target, this.policy);
  }

  /** The slot of a series that exists, or else 0. */
  find(target: Target): number {
    return this.resolver.find(target);
  }

  private resolve(samples: readonly Sample[]): number[] | Refusal {
    const slots: number[] = [];
    // A line may pack thousands of values for one series, which is then looked up once.
    const known = samples.length > 1 ? new Map<Target | undefined, number>() : undefined;
    for (const { target } of samples) {
      const slot = target ? (known?.get(target) ?? this.resolver.resolve(target, this.policy)) : 0;
      if (slot instanceof Refusal) return slot;
      known?.set(target, slot);
      slots.push(slot);
    }
    return slots;
  }

  /** Whether every total would stay finite. It makes no slot, so that an input that it refuses claims no name. */
  private staysFinite(samples: readonly Sample[], sink: Sink): boolean {
    if (samples.every(({ value }) => Math.abs(value) < HARMLESS)) return true;
    const levels = new Map<Target, number>();
    return samples.every(({ target, value, weight, isRelative }) => {
      if (!target) return true;
      const slot = levels.has(target) ? 0 : this.resolver.find(target);
      const before = levels.get(target) ?? (slot && sink.level(slot, this.slots.cellOf(slot)));
      levels.set(target, levelAfter(KINDS[target.shape.kind], before, value, weight, isRelative));
      return Number.isFinite(levels.get(target));
    });
  }

  private remarksOn(slots: readonly number[], { ignoredTags, ignoredKeys, isUnmapped }: Ignored): Remarks | undefined {
    const isOverflow = slots.some((slot) => slot !== 0 && this.slots.isOverflow(slot));
    const isDropped = slots.includes(0);
    if (!isOverflow && !isDropped && !isUnmapped && ignoredTags + ignoredKeys.length === 0) return undefined;
    return { isOverflow, isDropped, ignoredTags, ignoredKeys, isUnmapped };
  }
}
