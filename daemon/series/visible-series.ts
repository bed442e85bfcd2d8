import { type Bins, nativeBucketsOf, NO_BINS, quantilesOf, wholeCount } from '../../protocol/model/bins.js';
import { parseLabelText } from '../../protocol/model/label-text.js';
import type { Label, Observed, Row } from '../../protocol/model/row.js';
import { IntList } from '../../protocol/wire/int-list.js';
import type { Shape } from '../../protocol/model/shape.js';
import { Key } from '../../workers/store/key.js';
import { type Lanes, Timer } from '../../workers/store/lanes.js';
import { Parent, Slot } from '../../workers/store/layout.js';
import { currentTick } from '../../workers/store/pages.js';
import type { SlotTable } from '../../workers/store/slot-table.js';
import type { Slots } from '../../workers/store/slots.js';

/** The series that were shown at one moment, those of one metric together. Ask `isIn` before each use of one. */
export interface Listing {
  readonly slots: Int32Array;
  readonly lastId: number;
}

export interface CatalogListener {
  shown?(slot: number): void;
  /** The slot can still be read during the call. */
  removed?(slot: number): void;
}

/**
 * What readers see of the series. Totals are first `written`, as they go to the journal, and `publish` shows them
 * once they are on disk. So a reader never sees a value that a crash could take back.
 */
export class VisibleSeries {
  /** By slot: a number that rises with each new series, or 0 if the slot holds none that is known here. */
  readonly ids: Float64Array;
  readonly createdMs: Float64Array;
  /** By cell, as in the lanes. */
  readonly written: Float64Array;
  readonly shown: Float64Array;
  /** By slot, for native histograms. */
  readonly writtenBins = new Map<number, Bins>();
  readonly listeners: CatalogListener[] = [];
  readonly slots: Slots;
  /** Series with higher ids are not on disk yet. */
  lastShownId = 0;
  /** Shown series, without the overflow series. */
  series = 0;
  private readonly shownBins = new Map<number, Bins>();
  private readonly eventsKey: Key;
  /** Pairs of a slot and how many totals it has. */
  private readonly changed = new IntList();
  private readonly adopted = new IntList();
  private dropped: number[] = [];
  private lastId = 0;
  private cachedListing: Listing | undefined;

  constructor(
    private readonly table: SlotTable,
    private readonly lanes: Lanes,
    eventsMetric: string,
  ) {
    const { memory } = table;
    this.slots = table.slots;
    this.ids = new Float64Array(memory.slotCapacity);
    this.createdMs = new Float64Array(memory.slotCapacity);
    this.written = new Float64Array(lanes.own.length);
    this.shown = new Float64Array(lanes.own.length);
    this.eventsKey = new Key(memory).setText(Parent.OfMetric, eventsMetric);
  }

  adopt(slot: number, createdMs: number): void {
    this.ids[slot] = ++this.lastId;
    this.createdMs[slot] = createdMs;
    this.adopted.push(slot);
  }

  /** Says that the series' `written` totals are new. */
  noteChange(slot: number, totals: number): void {
    this.changed.push(slot);
    this.changed.push(totals);
  }

  drop(slot: number): void {
    this.dropped.push(slot);
  }

  publish(): void {
    const { changed, adopted, written, shown, slots, ids } = this;
    if (adopted.length + this.dropped.length > 0) this.cachedListing = undefined;
    for (let i = 0; i < changed.length; i += 2) {
      const slot = changed.at(i);
      const totals = changed.at(i + 1);
      for (let cell = slots.get(slot, Slot.Cell), end = cell + totals; cell < end; cell++) shown[cell] = written[cell];
      const bins = totals > 1 && this.writtenBins.get(slot);
      if (bins) this.shownBins.set(slot, bins);
    }
    for (const slot of this.dropped) {
      if (this.isShown(slot)) this.tell(slot, 'removed', -1);
      ids[slot] = 0;
      this.writtenBins.delete(slot);
      this.shownBins.delete(slot);
    }
    this.lastShownId = this.lastId;
    for (let i = 0; i < adopted.length; i++) if (ids[adopted.at(i)] !== 0) this.tell(adopted.at(i), 'shown', 1);
    changed.clear();
    adopted.clear();
    this.dropped = [];
  }

  isShown(slot: number): boolean {
    return this.ids[slot] > 0 && this.ids[slot] <= this.lastShownId;
  }

  /** False once the series is removed, even if its slot holds another. */
  isIn(listing: Listing, slot: number): boolean {
    return this.ids[slot] > 0 && this.ids[slot] <= listing.lastId;
  }

  isMeter(slot: number): boolean {
    const metric = this.slots.get(slot, Slot.Parent);
    return this.slots.hasKey(metric, this.eventsKey) && this.slots.shapeOf(metric).kind === 'counter';
  }

  listing(): Listing {
    return (this.cachedListing ??= { slots: this.sortByMetric(), lastId: this.lastShownId });
  }

  labels(slot: number): Label[] {
    return parseLabelText(this.slots.keyText(slot));
  }

  /** A counter's or a gauge's value, or a timer's sum. */
  value(slot: number): number {
    return this.shown[this.slots.get(slot, Slot.Cell)];
  }

  row(slot: number): Row {
    const { slots } = this;
    const shape = slots.shapeOf(slot);
    return {
      id: this.ids[slot],
      name: slots.keyText(slots.get(slot, Slot.Parent)),
      labels: this.labels(slot),
      shape,
      createdMs: this.createdMs[slot],
      value: this.value(slot),
      observed: this.observed(slot, shape, true),
    };
  }

  /** Nothing for a counter or a gauge. The count is the sum of the buckets as read, so the two always agree. */
  observed(slot: number, shape: Shape, withNative: boolean): Observed | undefined {
    const cell = this.slots.get(slot, Slot.Cell);
    if (shape.kind === 'summary') {
      const window = this.lanes.bins(cell, Timer.of(shape), currentTick());
      return {
        count: wholeCount(this.shown[cell + 1]),
        buckets: [],
        quantiles: quantilesOf(window, shape.quantiles ?? []),
      };
    }
    if (shape.kind !== 'histogram') return undefined;
    let weight = 0;
    const buckets = (shape.buckets ?? []).map((_, i) => wholeCount((weight += this.shown[cell + 1 + i])));
    const count = wholeCount(weight + this.shown[cell + 1 + buckets.length]);
    if (!withNative || shape.nativeSchema === undefined) return { count, buckets, quantiles: [] };
    const native = nativeBucketsOf(
      this.shownBins.get(slot) ?? NO_BINS,
      shape.nativeSchema,
      shape.nativeMaxBuckets ?? 0,
    );
    return { count, buckets, quantiles: [], native };
  }

  private tell(slot: number, event: keyof CatalogListener, step: number): void {
    if (!this.slots.isOverflow(slot)) this.series += step;
    for (const listener of this.listeners) listener[event]?.(slot);
  }

  /** A counting sort. */
  private sortByMetric(): Int32Array {
    const { slots } = this;
    const { top } = this.table;
    const next = new Int32Array(top + 1);
    for (let slot = 1; slot < top; slot++) if (this.isShown(slot)) next[slots.get(slot, Slot.Parent) + 1]++;
    for (let metric = 1; metric <= top; metric++) next[metric] += next[metric - 1];
    const sorted = new Int32Array(next[top]);
    for (let slot = 1; slot < top; slot++) if (this.isShown(slot)) sorted[next[slots.get(slot, Slot.Parent)]++] = slot;
    return sorted;
  }
}
