import { KINDS } from '../../protocol/model/kinds/index.js';
import { labelText } from '../../protocol/model/label-text.js';
import { NO_ERROR } from '../../protocol/model/names.js';
import { Refusal } from '../../protocol/model/refusal.js';
import { OTLP_SOURCE, type Target } from '../../protocol/model/sample.js';
import { sameLayout } from '../../protocol/model/shape.js';
import type { MeterNames } from '../../protocol/relabel/config.js';
import { Need } from './budget.js';
import { Key } from './key.js';
import { Slot } from './layout.js';
import { MetricNames, NO_ROOM, type Policy } from './metric-names.js';
import { identityText, isLastResort, lastResortText } from './overflow.js';
import { NoSlot, type SeriesNeed, type SlotTable } from './slot-table.js';
import { State } from './slots.js';
import { TurnedAway } from './turned-away.js';

/** How often a writer waits, at a limit, for others' claims to settle. It bounds the wait for a dead worker. */
const MAX_PAUSES = 50;
/** In place of a shape's slot: the shape that the series or its metric has already. */
const AS_IT_IS = 0;

/** Leads from a series' name and labels to its slot, making the slot on first use. */
export class Resolver {
  private readonly names: MetricNames;
  private readonly key: Key;
  private readonly turnedAway: TurnedAway;

  constructor(
    private readonly table: SlotTable,
    private readonly meters: MeterNames,
  ) {
    this.names = new MetricNames(table);
    this.key = new Key(table.memory);
    this.turnedAway = new TurnedAway(table.memory, table.slots);
  }

  /** The target's slot if it has one, else 0. */
  find({ name, labels, shape }: Target): number {
    const metric = this.names.find(name);
    const isSameKind = metric !== 0 && this.table.slots.shapeOf(metric).kind === shape.kind;
    return isSameKind ? this.table.index.find(this.key.setText(metric, labelText(labels))) : 0;
  }

  /** Finds or makes the slot, or past a limit an overflow series'. It is hidden until exposed. Call it in a batch. */
  resolve(target: Target, policy: Policy): number | Refusal {
    const shapeSlot = this.table.internShape(target.shape);
    if (shapeSlot === 0) return NO_ROOM;
    return this.place(target, shapeSlot, policy);
  }

  /** Like `resolve`, but nothing gives way to the target, and a new series takes the shape that its metric has. */
  join(target: Target, policy: Policy): number | Refusal {
    return this.place(target, AS_IT_IS, policy);
  }

  private place(target: Target, shapeSlot: number, policy: Policy): number | Refusal {
    const text = labelText(target.labels);
    const isMeter = target.name === this.meters.eventsMetric;
    for (;;) {
      let metric = NO_ROOM as number | Refusal;
      let slot = this.patiently(() => {
        metric =
          shapeSlot === AS_IT_IS
            ? this.names.join(target, policy.mappingVersion, isMeter)
            : this.names.resolve(target, shapeSlot, policy, isMeter);
        if (metric instanceof Refusal) return metric === NO_ROOM ? NoSlot.Full : NoSlot.MetricClosed;
        return this.series(metric, text, shapeSlot, Need.NewSeries, policy);
      });
      if (metric instanceof Refusal) return metric;
      if (slot === NoSlot.Full) slot = this.overflow(metric, target, shapeSlot, isMeter, policy);
      if (slot !== NoSlot.MetricClosed) return slot || NO_ROOM;
      this.names.evict(metric);
    }
  }

  /** The last room may have gone to this very series, so an attempt that finds none is repeated once no claim is under way. */
  private patiently(attempt: () => number): number {
    const { quota } = this.table;
    for (let pauses = 0; ; pauses++) {
      const slot = attempt();
      if (slot !== NoSlot.Full) return slot;
      if (!quota.isOthersClaimUnderWay() || pauses === MAX_PAUSES) return attempt();
      quota.pause();
    }
  }

  private overflow(
    metric: number,
    { labels, shape }: Target,
    shapeSlot: number,
    isMeter: boolean,
    policy: Policy,
  ): number {
    this.turnedAway.noteLabels(metric, labels);
    if (!KINDS[shape.kind].isCumulative) return NoSlot.Full;
    const identity = isMeter ? identityText(labels, this.meters.apiLabel) : undefined;
    if (identity !== undefined && !isLastResort(identity)) {
      const slot = this.patiently(() => this.series(metric, identity, shapeSlot, Need.Reserve, policy));
      if (slot !== NoSlot.Full) return slot;
    }
    const isSuccess = labels.some(([label, value]) => label === 'error' && value === NO_ERROR);
    return this.series(metric, lastResortText(isMeter, isSuccess), shapeSlot, Need.Overflow, policy);
  }

  private hasRoom(key: Key, need: SeriesNeed): boolean {
    const { quota, budget } = this.table;
    if (need === Need.Reserve) return quota.reserve.hasRoom(key);
    return need === Need.Overflow ? budget.hasRoom(need) : quota.hasRoom(key.parent);
  }

  private series(metric: number, text: string, shapeSlot: number, need: SeriesNeed, policy: Policy): number {
    const { slots, index } = this.table;
    const key = this.key.setText(metric, text);
    const slot = index.find(key);
    if (slot === 0) {
      if (!this.hasRoom(key, need)) return NoSlot.Full;
      const shape = shapeSlot === AS_IT_IS ? slots.shapeSlotOf(metric) : shapeSlot;
      return this.table.addSeries(key, shape, need, policy.mappingVersion);
    }
    const confirmed = slots.get(slot, Slot.Confirmed);
    // The first line under each mapping settles the shape, so two rules for one series do not take turns.
    if (confirmed >= policy.mappingVersion || shapeSlot === AS_IT_IS) return slot;
    if (sameLayout(slots.shapeOf(slot), slots.shapeAt(shapeSlot))) slots.store(slot, Slot.Shape, shapeSlot);
    else if (need === Need.NewSeries && slots.source(metric) !== OTLP_SOURCE) {
      const state = slots.state(slot);
      if (state < State.Evicted) slots.evict(slot, state);
      return this.series(metric, text, shapeSlot, need, policy);
    }
    slots.store(slot, Slot.Confirmed, policy.mappingVersion);
    return slot;
  }
}
