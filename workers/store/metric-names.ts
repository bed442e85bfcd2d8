import type { Mapper } from '../../protocol/mapping/mapper.js';
import { KINDS } from '../../protocol/model/kinds/index.js';
import { Refusal } from '../../protocol/model/refusal.js';
import { OTLP_SOURCE, type Target } from '../../protocol/model/sample.js';
import { type Kind, sameLayout, type Shape } from '../../protocol/model/shape.js';
import type { LabelRules } from '../../protocol/relabel/label-rules.js';
import { Need } from './budget.js';
import { Key } from './key.js';
import { Slot } from './layout.js';
import type { SlotTable } from './slot-table.js';
import { type Slots, State } from './slots.js';

/** What decides whether an existing metric is replaced when a line conflicts with it. */
export interface Policy {
  readonly mapper: Mapper;
  readonly labelRules: LabelRules;
  /** From 1. */
  readonly mappingVersion: number;
  /** Whether the daemon has run long enough to give up stored metrics that nobody writes. */
  isSettled(): boolean;
}

export const NO_ROOM = new Refusal('series_limit', 'a limit on series or memory is reached');

export function conflictWith(holder: Shape): Refusal {
  return new Refusal('conflict', `the name is taken by a ${holder.kind}`, 'name');
}

/** Every ending that some kind of metric claims. */
const SUFFIXES = Object.values(KINDS).flatMap(({ suffixes }) => suffixes);

/**
 * Gives each name to one metric. A timer `x` also takes `x_sum` and `x_count`, and no single swap can claim them
 * all. So a new metric is published undecided, and whoever finds it so looks at its neighbours and decides: of two
 * that appear at once at least one sees the other, and the shorter name goes first.
 */
export class MetricNames {
  private readonly slots: Slots;
  private readonly key: Key;

  constructor(private readonly table: SlotTable) {
    this.slots = table.slots;
    this.key = new Key(table.memory);
  }

  /** The metric of that name, or 0. */
  find(name: string): number {
    return this.table.index.find(this.key.setMetric(name));
  }

  /** Returns the target's metric, making it if need be. That of the meters is made past the limits too. */
  resolve(target: Target, shapeSlot: number, policy: Policy, isMeter: boolean): number | Refusal {
    const { slots, table } = this;
    const { name, shape, source } = target;
    // The loop repeats only after an eviction, or after another thread has made progress.
    for (;;) {
      let metric = this.find(name);
      if (metric === 0) {
        const rival = this.rivalsOf(name, shape.kind).find(
          (each) => this.decide(each) && !this.yields(each, target, policy),
        );
        if (rival) return conflictWith(slots.shapeOf(rival));
        const need = isMeter ? Need.Overflow : Need.NewSeries;
        if (!(isMeter ? table.budget.hasRoom(need) : table.quota.hasRoom(0))) return NO_ROOM;
        this.rivalsOf(name, shape.kind).forEach((each) => this.yields(each, target, policy) && this.evict(each));
        metric = table.addMetric(this.key.setMetric(name), shapeSlot, source, policy.mappingVersion, need);
        if (metric === 0) return NO_ROOM;
      }
      if (!this.decide(metric)) continue;
      const held = slots.shapeOf(metric);
      if (!sameLayout(held, shape) && this.yields(metric, target, policy)) {
        this.evict(metric);
        continue;
      }
      if (held.kind !== shape.kind) return conflictWith(slots.shapeOf(metric));
      if (slots.get(metric, Slot.Confirmed) < policy.mappingVersion) {
        slots.store(metric, Slot.Confirmed, policy.mappingVersion);
      }
      return metric;
    }
  }

  /** Like `resolve`, but no metric gives way. Shapes are never freed, so only that of a new metric is kept. */
  join({ name, shape, source }: Target, mappingVersion: number, isMeter: boolean): number | Refusal {
    const { slots, table } = this;
    for (;;) {
      let metric = this.find(name);
      if (metric === 0) {
        const rival = this.rivalsOf(name, shape.kind).find((each) => this.decide(each));
        if (rival) return conflictWith(slots.shapeOf(rival));
        const need = isMeter ? Need.Overflow : Need.NewSeries;
        const shapeSlot = (isMeter ? table.budget.hasRoom(need) : table.quota.hasRoom(0)) && table.internShape(shape);
        metric = shapeSlot ? table.addMetric(this.key.setMetric(name), shapeSlot, source, mappingVersion, need) : 0;
        if (metric === 0) return NO_ROOM;
      }
      if (!this.decide(metric)) continue;
      if (slots.shapeOf(metric).kind !== shape.kind) return conflictWith(slots.shapeOf(metric));
      if (slots.get(metric, Slot.Confirmed) < mappingVersion) slots.store(metric, Slot.Confirmed, mappingVersion);
      return metric;
    }
  }

  /**
   * The metric that holds the target's name, as its own or as a rival's, if that stays so for as long as the metric and
   * this mapping last. Else 0.
   */
  settledHolder({ name, shape }: Target, mappingVersion: number): number {
    const { slots } = this;
    const holder = this.find(name) || (this.rivalsOf(name, shape.kind)[0] ?? 0);
    const isSettled = slots.state(holder) === State.Exposed && slots.load(holder, Slot.Confirmed) >= mappingVersion;
    return isSettled ? holder : 0;
  }

  /** For a metric from the journal, before any worker runs. Of two that conflict, the later one stays. */
  restore(name: string, shapeSlot: number, source: string): number {
    const { kind } = this.slots.shapeAt(shapeSlot);
    const known = this.find(name);
    if (known !== 0 && this.slots.shapeOf(known).kind === kind) return known;
    for (const rival of [known, ...this.rivalsOf(name, kind)]) if (rival !== 0) this.evict(rival);
    const metric = this.table.addMetric(this.key.setMetric(name), shapeSlot, source, 0, Need.Stored);
    if (metric !== 0) this.slots.advance(metric, State.Resolved, State.Exposed);
    return metric;
  }

  evict(metric: number): void {
    this.table.quota.close(metric);
    this.slots.evict(metric, State.Exposed);
  }

  /** Decides a new metric's conflicts with its rivals, and returns whether the metric holds its name. */
  private decide(metric: number): boolean {
    const { slots } = this;
    if (slots.state(metric) === State.Resolved) {
      const rivals = this.rivalsOf(slots.keyText(metric), slots.shapeOf(metric).kind);
      const loses = rivals.some((rival) => {
        if (slots.keyLength(rival) < slots.keyLength(metric)) return this.decide(rival);
        slots.evict(rival, State.Resolved);
        return slots.state(rival) === State.Exposed;
      });
      if (loses) slots.evict(metric, State.Resolved);
      else slots.advance(metric, State.Resolved, State.Exposed);
    }
    return slots.state(metric) === State.Exposed;
  }

  /** The metrics of other names whose samples would be mistaken for this one's, or the reverse. */
  private rivalsOf(name: string, kind: Kind): number[] {
    const rivals = KINDS[kind].suffixes.map((suffix) => this.find(name + suffix)).filter(Boolean);
    const suffix = SUFFIXES.find((each) => name.endsWith(each));
    const stem = suffix ? this.find(name.slice(0, -suffix.length)) : 0;
    if (suffix && stem !== 0 && KINDS[this.slots.shapeOf(stem).kind].suffixes.includes(suffix)) rivals.push(stem);
    return rivals;
  }

  private yields(metric: number, target: Target, policy: Policy): boolean {
    const { slots } = this;
    const confirmed = slots.load(metric, Slot.Confirmed);
    if (confirmed >= policy.mappingVersion) return false;
    if (confirmed === 0 && policy.isSettled()) return true;
    const [name, shape, source] = [slots.keyText(metric), slots.shapeOf(metric), slots.source(metric)];
    // No mapping has a say in what OTLP sends, so a new one is no reason to give it up.
    if (source === OTLP_SOURCE) return false;
    const type = KINDS[shape.kind].statType;
    // Two unmapped timers of one name differ only if the mapping's defaults have changed.
    if (source === '')
      return target.source !== '' || (name === target.name && type === KINDS[target.shape.kind].statType);
    // The metric stays if its source may still lead to it. A counter's line can feed a gauge, and label rules can rename.
    return ![type, 'counter' as const].some((each) => {
      const now = policy.mapper.map(source, each);
      const mayHaveName = now.name === name || policy.labelRules.dropsFor(now.name) === undefined;
      return !now.drop && mayHaveName && sameLayout(now.shape, shape);
    });
  }
}
