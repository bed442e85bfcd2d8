import { KINDS } from '../../protocol/model/kinds/index.js';
import { labelText } from '../../protocol/model/label-text.js';
import { NO_ERROR, OVERFLOW_LABEL } from '../../protocol/model/names.js';
import { Refusal } from '../../protocol/model/refusal.js';
import type { Target } from '../../protocol/model/sample.js';
import { sameLayout } from '../../protocol/model/shape.js';
import { Need } from './budget.js';
import { Key } from './key.js';
import { Slot } from './layout.js';
import { MetricNames, NO_ROOM, type Policy } from './metric-names.js';
import { NoSlot, type SlotTable } from './slot-table.js';
import { State } from './slots.js';

/** How often a writer waits, at a limit, for others' claims to settle. It bounds the wait for a dead worker. */
const MAX_PAUSES = 50;
const OVERFLOW = `${OVERFLOW_LABEL}="true"`;

/** Leads from a series' name and labels to its slot, making the slot on first use. */
export class Resolver {
  private readonly names: MetricNames;
  private readonly key: Key;

  constructor(
    private readonly table: SlotTable,
    private readonly eventsMetric: string,
  ) {
    this.names = new MetricNames(table);
    this.key = new Key(table.memory);
  }

  /** The target's slot if it has one, else 0. */
  find({ name, labels, shape }: Target): number {
    const metric = this.names.find(name);
    const isSameKind = metric !== 0 && this.table.slots.shapeOf(metric).kind === shape.kind;
    return isSameKind ? this.table.index.find(this.key.setText(metric, labelText(labels))) : 0;
  }

  /** Finds or makes the slot, or past a limit an overflow series'. It is hidden until exposed. Call it in a batch. */
  resolve(target: Target, policy: Policy): number | Refusal {
    const { quota } = this.table;
    const shapeSlot = this.table.internShape(target.shape);
    if (shapeSlot === 0) return NO_ROOM;
    const text = labelText(target.labels);
    for (let pauses = 0, isFull = false; ;) {
      const metric = this.names.resolve(target, shapeSlot, policy);
      if (metric instanceof Refusal && metric !== NO_ROOM) return metric;
      let slot = metric instanceof Refusal ? NoSlot.Full : this.series(metric, text, shapeSlot, false, policy);
      if (slot === NoSlot.Full && !isFull) {
        // The last room may have gone to this very series, so look once more when no claim is under way.
        isFull = !quota.isOthersClaimUnderWay() || pauses++ === MAX_PAUSES;
        if (!isFull) quota.pause();
        continue;
      }
      if (metric instanceof Refusal) return metric;
      if (slot === NoSlot.Full && KINDS[target.shape.kind].isCumulative) {
        slot = this.series(metric, this.overflowText(target), shapeSlot, true, policy);
      }
      if (slot !== NoSlot.MetricClosed) return slot || NO_ROOM;
      this.names.evict(metric);
    }
  }

  private series(metric: number, text: string, shapeSlot: number, isOverflow: boolean, policy: Policy): number {
    const { slots, index, quota, budget } = this.table;
    const key = this.key.setText(metric, text);
    const slot = index.find(key);
    if (slot === 0) {
      if (!(isOverflow ? budget.hasRoom(Need.Overflow) : quota.hasRoom(metric))) return NoSlot.Full;
      return this.table.addSeries(key, shapeSlot, isOverflow, policy.mappingVersion);
    }
    const confirmed = slots.get(slot, Slot.Confirmed);
    // The first line under each mapping settles the shape, so two rules for one series do not take turns.
    if (confirmed >= policy.mappingVersion) return slot;
    if (sameLayout(slots.shapeOf(slot), slots.shapeAt(shapeSlot))) slots.store(slot, Slot.Shape, shapeSlot);
    else if (!isOverflow) {
      const state = slots.state(slot);
      if (state < State.Evicted) slots.evict(slot, state);
      return this.series(metric, text, shapeSlot, isOverflow, policy);
    }
    slots.store(slot, Slot.Confirmed, policy.mappingVersion);
    return slot;
  }

  private overflowText({ name, labels }: Target): string {
    if (name !== this.eventsMetric) return OVERFLOW;
    const isSuccess = labels.some(([label, value]) => label === 'error' && value === NO_ERROR);
    return `error="${isSuccess ? NO_ERROR : 'OVERFLOW'}",${OVERFLOW}`;
  }
}
