import type { Logger } from 'pino';
import { type Bins, NO_BINS } from '../../protocol/model/bins.js';
import { assertThat } from '../../protocol/model/error.js';
import { parseLabelText } from '../../protocol/model/label-text.js';
import type { Label, Observed, Reading, Row } from '../../protocol/model/row.js';
import type { Shape } from '../../protocol/model/shape.js';
import { NumberList } from '../../protocol/wire/number-list.js';
import { Span } from '../../protocol/wire/span.js';
import { Key } from '../../workers/store/key.js';
import type { CellsByShape } from '../../workers/store/kinds/index.js';
import type { Lanes } from '../../workers/store/lanes.js';
import type { SlotTable } from '../../workers/store/slot-table.js';
import type { Slots } from '../../workers/store/slots.js';
import { listByMetric } from './listing.js';
import { runYielding } from './pacing.js';
import type { Listing, SeriesReader, SeriesWatcher } from './series-reader.js';

/**
 * The series as readers see them. The ledger changes them only when a commit is on disk, so a reader never sees a
 * value that a crash could take back. A ref is a slot of the shared memory.
 */
export class VisibleSeries implements SeriesReader {
  count = 0;
  lastRestoredId = 0;
  /** Series with higher ids are not on disk yet. */
  lastShownId = 0;
  /** The counters that are so large that adding 1 no longer changes them. */
  readonly saturated = new Set<number>();
  private readonly slots: Slots;
  /** Each slot's id, or 0 if the slot holds no series that `adopt` was called for. */
  private readonly ids: Float64Array;
  private readonly createdAtMs: Float64Array;
  /** By cell, as in the lanes. The cell after a series' totals holds the block of its packed bins, if it has any. */
  private readonly totals: Float64Array;
  private readonly watchers: SeriesWatcher[] = [];
  private readonly eventsKey: Key;
  private readonly nameSpan: Span;
  private readonly labelSpan: Span;
  private readonly adopted = new NumberList();
  private dropped: number[] = [];
  private lastId = 0;
  /** The listing of the series that are shown now, or the promise of it while it is being made. */
  private cachedListing: Listing | Promise<Listing> | undefined;

  constructor(
    private readonly table: SlotTable,
    private readonly lanes: Lanes,
    private readonly cells: CellsByShape,
    eventsMetric: string,
    private readonly log: Logger,
  ) {
    const { memory, slots } = table;
    this.slots = slots;
    this.ids = new Float64Array(memory.slotCapacity);
    this.createdAtMs = new Float64Array(memory.slotCapacity);
    this.totals = new Float64Array(memory.shown);
    this.eventsKey = new Key(memory).setMetric(eventsMetric);
    [this.nameSpan, this.labelSpan] = [new Span(slots.heapWords), new Span(slots.heapWords)];
  }

  /** Gives a new series its id. It is shown from the next `publish` on. */
  adopt(slot: number, createdMs: number): void {
    assertThat(this.ids[slot] === 0, 'a series is adopted once');
    // The cell may hold a total of an earlier series.
    if (this.cells.of(slot).storedBins) this.totals[this.binsCell(slot)] = 0;
    this.ids[slot] = ++this.lastId;
    this.createdAtMs[slot] = createdMs;
    this.adopted.push(slot);
  }

  /** The series is gone from the next `publish` on. */
  drop(slot: number): void {
    this.dropped.push(slot);
  }

  /** Shows the `count` totals that the series has in `source`, at once. Call `publish` in the same turn. */
  setTotals(slot: number, source: Float64Array, count: number): void {
    for (let cell = this.slots.cellOf(slot), end = cell + count; cell < end; cell++) this.totals[cell] = source[cell];
    const total = this.totals[this.slots.cellOf(slot)];
    if (total >= 2 ** 53 && this.cells.of(slot).kind.isSummable && !this.saturated.has(slot)) {
      this.saturated.add(slot);
      this.log.warn(
        { metric: this.name(slot) },
        'a counter has passed 2^53 and loses small steps: delete it, or send larger units',
      );
    }
  }

  /** Takes over a block of packed bins, and frees the one before. */
  setBins(slot: number, block: number): void {
    this.lanes.packed.free(this.totals[this.binsCell(slot)]);
    this.totals[this.binsCell(slot)] = block;
  }

  publish(): void {
    const { adopted, ids } = this;
    if (adopted.length + this.dropped.length > 0) this.cachedListing = undefined;
    for (const slot of this.dropped) {
      if (this.isShown(slot)) this.tell(slot, 'removed', -1);
      ids[slot] = 0;
      if (this.cells.of(slot).storedBins) this.setBins(slot, 0);
      this.saturated.delete(slot);
    }
    this.lastShownId = this.lastId;
    for (let i = 0; i < adopted.length; i++) if (ids[adopted.at(i)] !== 0) this.tell(adopted.at(i), 'shown', 1);
    adopted.clear();
    this.dropped = [];
  }

  get refLimit(): number {
    return this.ids.length;
  }

  list(): Listing {
    if (this.cachedListing && !(this.cachedListing instanceof Promise)) return this.cachedListing;
    const walk = listByMetric(this, this.table.top, this.lastShownId);
    for (;;) {
      const step = walk.next();
      if (step.done) return (this.cachedListing = step.value);
    }
  }

  async listYielding(): Promise<Listing> {
    const pending = (this.cachedListing ??= runYielding(listByMetric(this, this.table.top, this.lastShownId)));
    const listing = await pending;
    if (this.cachedListing === pending) this.cachedListing = listing;
    return listing;
  }

  isIn(listing: Listing, slot: number): boolean {
    return this.ids[slot] > 0 && this.ids[slot] <= listing.lastId;
  }

  isShown(slot: number): boolean {
    return this.ids[slot] > 0 && this.ids[slot] <= this.lastShownId;
  }

  isMeter(slot: number): boolean {
    return this.slots.hasKey(this.metricOf(slot), this.eventsKey) && this.shape(slot).kind === 'counter';
  }

  isOverflow(slot: number): boolean {
    return this.slots.isOverflow(slot);
  }

  id(slot: number): number {
    return this.ids[slot];
  }

  createdMs(slot: number): number {
    return this.createdAtMs[slot];
  }

  metricOf(slot: number): number {
    return this.slots.metricOf(slot);
  }

  name(slot: number): string {
    return this.slots.keyText(this.metricOf(slot));
  }

  metricName(metric: number): string {
    return this.slots.keyText(metric);
  }

  labelText(slot: number): string {
    return this.slots.keyText(slot);
  }

  labels(slot: number): Label[] {
    return parseLabelText(this.slots.keyText(slot));
  }

  shape(slot: number): Shape {
    return this.slots.shapeOf(slot);
  }

  value(slot: number): number {
    const cell = this.slots.cellOf(slot);
    const total = this.totals[cell];
    return total === 0 ? (this.cells.of(slot).windowValue?.(cell) ?? total) : total;
  }

  liveValue(slot: number): number {
    return this.lanes.total(this.slots.cellOf(slot));
  }

  reading(slot: number): Reading {
    return { shape: this.shape(slot), value: this.value(slot), observed: this.observed(slot, undefined) };
  }

  row(slot: number): Row {
    return {
      id: this.ids[slot],
      name: this.name(slot),
      labels: this.labels(slot),
      shape: this.shape(slot),
      createdMs: this.createdAtMs[slot],
      value: this.value(slot),
      observed: this.observed(slot, this.storedBins(slot)),
    };
  }

  nameBytes(slot: number): Span {
    this.slots.pointAtKey(this.metricOf(slot), this.nameSpan);
    return this.nameSpan;
  }

  labelBytes(slot: number): Span {
    this.slots.pointAtKey(slot, this.labelSpan);
    return this.labelSpan;
  }

  watch(watcher: SeriesWatcher): void {
    this.watchers.push(watcher);
  }

  private binsCell(slot: number): number {
    return this.slots.cellOf(slot) + this.cells.of(slot).totals;
  }

  /** The native bins that go with the totals that are shown. */
  storedBins(slot: number): Bins | undefined {
    return (
      this.cells.of(slot).storedBins && (this.lanes.packed.read(this.totals[this.binsCell(slot)])[0]?.bins ?? NO_BINS)
    );
  }

  private observed(slot: number, bins: Bins | undefined): Observed | undefined {
    return this.cells.of(slot).observed?.(this.totals, this.slots.cellOf(slot), bins);
  }

  private tell(slot: number, event: keyof SeriesWatcher, step: number): void {
    if (!this.slots.isOverflow(slot)) this.count += step;
    for (const watcher of this.watchers) watcher[event]?.(slot);
  }
}
