import { type Bins, mergeAllBins, mergeBins, NO_BINS } from '../../protocol/model/bins.js';
import { NumberList } from '../../protocol/wire/number-list.js';
import { Change, generationOf, seriesOf, slotOf } from '../../workers/messages/changes.js';
import type { BatchRequest } from '../../workers/messages/commit.js';
import { everySeries } from '../../workers/messages/points.js';
import type { Cells } from '../../workers/store/kinds/cells.js';
import type { CellsByShape } from '../../workers/store/kinds/index.js';
import type { Lanes } from '../../workers/store/lanes.js';
import { currentTick } from '../../workers/store/pages.js';
import type { SlotTable } from '../../workers/store/slot-table.js';
import { type Slots, State } from '../../workers/store/slots.js';
import type { Recorder } from '../journal/recorder.js';
import type { SeriesRecord } from '../journal/segment-recorder.js';
import type { Ledger } from './ledger.js';

/** Room for drafts that is kept from one commit to the next. */
const KEPT_DRAFT_CELLS = 65_536;

/**
 * The batches of the commit under way. Their totals are worked out in drafts, and go to the journal from there. The
 * shared memory gets them only once they are on disk, so a write that fails leaves nothing to take back, and live
 * values never include a batch that may yet fail.
 */
export class Staging {
  private readonly slots: Slots;
  /** The batches with values that are not summable, which go into the lane one by one. */
  private batches: Float64Array[] = [];
  /** Pairs of a slot that has a draft, and its generation. */
  private readonly drafted = new NumberList();
  /**
   * A draft has each total twice: first what the coordinator's lane will hold, then the sum over all lanes that the
   * journal was given. Cell 0 is not used, so that 0 can mean "no draft".
   */
  private drafts = new Float64Array(KEPT_DRAFT_CELLS);
  private draftsEnd = 1;
  /** By slot: where its draft starts, and for stored bins what values add, what points add, and what the journal was given. */
  private readonly draftAt: Int32Array;
  private readonly draftBins = new Map<number, { added: number[]; grown: Bins; recorded?: Bins }>();
  /** Of the batch whose points are being added: the slots that have grown, and the changes that set gauges. */
  private readonly grown = new NumberList();
  private readonly settings: number[] = [];
  /** Likewise, by slot and schema: the bins of each point. Each is merged once, however many its series has. */
  private readonly grownBins = new Map<number, Map<number, Bins[]>>();
  private readonly oneValue = new Float64Array(1);
  private readonly scratch: SeriesRecord = {
    slot: 0,
    silentSeconds: 0,
    totals: this.drafts,
    at: 0,
    count: 0,
    bins: undefined,
  };

  constructor(
    table: SlotTable,
    private readonly lanes: Lanes,
    private readonly cells: CellsByShape,
    private readonly ledger: Ledger,
  ) {
    this.slots = table.slots;
    this.draftAt = new Int32Array(table.memory.slotCapacity);
  }

  /** Whether a batch for the series waits for the disk. Such a series must neither expire nor be abandoned. */
  has(slot: number): boolean {
    return this.draftAt[slot] !== 0;
  }

  /** Whether no commit has written the series yet, not even this one. */
  isNew(slot: number): boolean {
    return !this.has(slot) && !this.ledger.has(slot);
  }

  /** Returns false if a series of the batch was removed after the worker read the batch. */
  isFresh({ changes, points }: BatchRequest): boolean {
    for (let at = 0; at < changes.length; at += Change.Numbers) if (!this.isFreshSeries(changes[at])) return false;
    return !points || everySeries(points, (series) => this.isFreshSeries(series));
  }

  /** Adds a fresh batch to the drafts, and gives the journal the new totals of its series. */
  add(changes: Float64Array, journal: Recorder | undefined): void {
    // The worker has summed each counter's steps. Other series can come many times, so they are recorded at the end.
    const repeating = new Set<number>();
    for (let at = 0; at < changes.length; at += Change.Numbers) {
      const slot = slotOf(changes[at]);
      const cells = this.cells.of(slot);
      const draft = this.draftAt[slot] || this.beginDraft(slot, cells);
      const value = changes[at + Change.Value];
      const weight = changes[at + Change.Weight];
      cells.addTo(this.drafts, draft, value, Math.abs(weight), weight < 0);
      const bins = cells.storedBins && this.draftBins.get(slot);
      if (bins) cells.addToStoredBins!(bins.added, this.slots.cellOf(slot), value, Math.abs(weight));
      if (cells.kind.isSummable) this.record(slot, cells, journal);
      else repeating.add(slot);
    }
    for (const slot of repeating) this.record(slot, this.cells.of(slot), journal);
    if (repeating.size > 0) this.batches.push(changes);
  }

  /** Adds a point's growth to each total of a cumulative series. Follow the batch's points with `recordPoints`. */
  grow(slot: number, growth: Float64Array): void {
    const cells = this.cells.of(slot);
    const draft = this.draftToGrow(slot, cells);
    const { drafts } = this;
    for (let i = 0; i < cells.totals; i++) drafts[draft + i] += growth[i];
  }

  /** Like `grow`, for one of the totals. */
  growOne(slot: number, total: number, growth: number): void {
    const draft = this.draftToGrow(slot, this.cells.of(slot));
    this.drafts[draft + total] += growth;
  }

  /** Adds to the native buckets of a series that was given to `grow`. It keeps `bins`. */
  growBins(slot: number, bins: Bins, schema: number): void {
    if (bins.length === 0) return;
    if (!this.grownBins.has(slot)) this.grownBins.set(slot, new Map());
    const bySchema = this.grownBins.get(slot)!;
    if (!bySchema.get(schema)?.push(bins)) bySchema.set(schema, [bins]);
  }

  /** Sets a gauge for a point. */
  set(slot: number, value: number): void {
    this.settings.push(seriesOf(this.slots, slot), value, 1);
  }

  /** Gives the journal the new totals of the series that a batch's points have changed. */
  recordPoints(journal: Recorder | undefined): void {
    const { grown, settings } = this;
    for (const [slot, bySchema] of this.grownBins) {
      const [draft, cells, cell] = [this.draftBins.get(slot)!, this.cells.of(slot), this.slots.cellOf(slot)];
      for (const [schema, lists] of bySchema)
        draft.grown = mergeBins(draft.grown, cells.reserveBins!(cell, mergeAllBins(lists), schema));
    }
    this.grownBins.clear();
    for (let i = 0; i < grown.length; i++) this.record(grown.at(i), this.cells.of(grown.at(i)), journal);
    grown.clear();
    if (settings.length > 0) this.add(new Float64Array(settings.splice(0)), journal);
  }

  /** Gives back the slots that only this batch wanted, and that it has not written. */
  abandon({ changes, points }: BatchRequest): void {
    const abandon = (series: number): true => {
      if (this.isAlive(series) && !this.has(slotOf(series))) this.ledger.abandon(slotOf(series));
      return true;
    };
    for (let at = 0; at < changes.length; at += Change.Numbers) abandon(changes[at]);
    if (points) everySeries(points, abandon);
  }

  /** Applies the batches once they are on disk. `isLive` says that readers saw live values, which must not fall. */
  apply(isLive: boolean): void {
    const { slots, ledger, drafted, drafts } = this;
    for (const changes of this.batches) this.writeToLane(changes);
    for (let i = 0; i < drafted.length; i += 2) {
      const slot = drafted.at(i);
      // A series that was evicted meanwhile is in the journal, so the ledger must know it to record its removal.
      if (!this.isUnretired(slot, drafted.at(i + 1))) continue;
      if (!ledger.has(slot)) slots.expose(slot, drafted.at(i + 1));
      const cells = this.cells.of(slot);
      const { totals } = cells;
      const draft = this.draftAt[slot];
      const cell = slots.cellOf(slot);
      // A gauge's cell is shared with the workers. Any other has only this writer, so the draft is all that it holds.
      if (cells.kind.isCumulative) for (let at = 0; at < totals; at++) this.lanes.own[cell + at] = drafts[draft + at];
      const bins = cells.shape.nativeSchema === undefined ? undefined : this.draftBins.get(slot);
      if (bins) cells.restoreBins!(cell, bins.grown);
      if (isLive) ledger.recordWrite(slot, undefined);
      else ledger.acceptWrite(slot, drafts, draft + totals, totals, bins?.recorded);
    }
    this.clear();
  }

  /** Drops the batches after a failed write, and gives back the slots that only they wanted. */
  discard(): void {
    const { drafted } = this;
    for (let i = 0; i < drafted.length; i += 2) {
      if (this.slots.isAlive(drafted.at(i), drafted.at(i + 1))) this.ledger.abandon(drafted.at(i));
    }
    this.clear();
  }

  private draftToGrow(slot: number, cells: Cells): number {
    const draft = this.draftAt[slot] || this.beginDraft(slot, cells);
    // The sums are worked out when the series is recorded, so until then this marks it as listed.
    if (!Number.isNaN(this.drafts[draft + cells.totals])) this.grown.push(slot);
    this.drafts[draft + cells.totals] = NaN;
    return draft;
  }

  private beginDraft(slot: number, cells: Cells): number {
    const cell = this.slots.cellOf(slot);
    const draft = (this.draftAt[slot] = this.draftsEnd);
    this.draftsEnd += 2 * cells.totals;
    if (this.draftsEnd > this.drafts.length) {
      const grown = new Float64Array(2 * this.draftsEnd);
      grown.set(this.drafts);
      this.drafts = grown;
    }
    for (let i = 0; i < cells.totals; i++) this.drafts[draft + i] = this.lanes.own[cell + i];
    this.drafts[draft + cells.totals] = 0;
    if (cells.shape.nativeSchema !== undefined) this.draftBins.set(slot, { added: [], grown: NO_BINS });
    this.drafted.push(slot);
    this.drafted.push(this.slots.generation(slot));
    return draft;
  }

  private record(slot: number, cells: Cells, journal: Recorder | undefined): void {
    const { drafts } = this;
    const { totals } = cells;
    const draft = this.draftAt[slot];
    const cell = this.slots.cellOf(slot);
    for (let i = 0; i < totals; i++) drafts[draft + totals + i] = this.lanes.totalWith(cell + i, drafts[draft + i]);
    // Bins are read after the totals. So what a worker adds in between changes the totals, and a sweep finds it.
    const bins = cells.storedBins && this.draftBins.get(slot);
    if (bins) bins.recorded = mergeBins(cells.storedBins!(cell)!, mergeBins(bins.added, bins.grown));
    if (!journal) return;
    const { scratch } = this;
    scratch.slot = slot;
    scratch.totals = drafts;
    scratch.at = draft + totals;
    scratch.count = totals;
    scratch.bins = bins?.recorded;
    journal.series(scratch);
  }

  private writeToLane(changes: Float64Array): void {
    const { oneValue } = this;
    const nowTick = currentTick();
    for (let at = 0; at < changes.length; at += Change.Numbers) {
      const slot = slotOf(changes[at]);
      if (!this.isUnretired(slot, generationOf(changes[at])) || this.cells.of(slot).kind.isSummable) continue;
      const weight = changes[at + Change.Weight];
      oneValue[0] = changes[at + Change.Value];
      this.cells.of(slot).write(this.slots.cellOf(slot), oneValue, 1, Math.abs(weight), weight < 0, nowTick);
    }
  }

  private clear(): void {
    for (let i = 0; i < this.drafted.length; i += 2) this.draftAt[this.drafted.at(i)] = 0;
    this.drafted.clear();
    if (this.drafts.length > KEPT_DRAFT_CELLS) this.drafts = new Float64Array(KEPT_DRAFT_CELLS);
    this.draftBins.clear();
    [this.batches, this.draftsEnd] = [[], 1];
  }

  private isFreshSeries(series: number): boolean {
    const { slots } = this;
    const slot = slotOf(series);
    // Plain reads see every eviction that the commit has dealt with. One that is under way may come after the batch.
    if (slots.generation(slot) !== generationOf(series) || slots.recentState(slot) >= State.Evicted) return false;
    return this.ledger.has(slot) || slots.state(slots.metricOf(slot)) < State.Evicted;
  }

  private isAlive(series: number): boolean {
    return this.slots.isAlive(slotOf(series), generationOf(series));
  }

  /** Only this thread retires and frees slots, so plain reads will do. */
  private isUnretired(slot: number, generation: number): boolean {
    return this.slots.generation(slot) === generation && this.slots.recentState(slot) !== State.Retired;
  }
}
