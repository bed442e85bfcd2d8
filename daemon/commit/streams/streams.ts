import type { RecordSink } from '../../../protocol/journal/records.js';
import type { Snapshot } from '../../../protocol/journal/snapshot.js';
import { isGaugeKind } from '../../../protocol/model/point.js';
import { slotOf } from '../../../workers/messages/changes.js';
import type { CommitReply } from '../../../workers/messages/commit.js';
import { PointAt } from '../../../workers/messages/points.js';
import { Need } from '../../../workers/store/budget.js';
import type { CellsByShape } from '../../../workers/store/kinds/index.js';
import type { SlotTable } from '../../../workers/store/slot-table.js';
import type { Recorder } from '../../journal/recorder.js';
import type { JournalClock } from '../journal-clock.js';
import type { RecordKeeper } from '../record-keeper.js';
import type { Runs } from '../runs.js';
import type { Staging } from '../staging.js';
import { Outcome, OUTCOMES, type StreamFigures } from './figures.js';
import { ForgottenStreams } from './forgotten-streams.js';
import { GaugeSeries } from './gauge-series.js';
import { GaugeStreams } from './gauge-streams.js';
import { Gauges } from './gauges.js';
import { Growth } from './growth.js';
import { PointCursor } from './point-cursor.js';
import type { RecordTable } from './record-table.js';
import { Resources } from './resources.js';
import { OVERLAP_MS, TotalStreams } from './total-streams.js';

export { GaugeSeries };

/**
 * Turns OpenTelemetry's points into growth of series. A stream's last point goes into the same frame as the totals that
 * it has raised, and is undone with them. So a point counts once, however often it is sent and whenever a crash comes.
 */
export class Streams implements RecordKeeper {
  private readonly point = new PointCursor();
  /** Made on first use, since it has room for the largest point. */
  private growth: Growth | undefined;
  private readonly resources: Resources;
  private readonly forgotten: ForgottenStreams;
  private readonly totals: TotalStreams;
  private readonly gaugeStreams: GaugeStreams;
  private readonly gauges: Gauges;
  private readonly tables: readonly RecordTable[];
  /** By `Outcome`: with the commit under way, and without it. */
  private staged = OUTCOMES.map(() => 0);
  private committed = [...this.staged];
  private overlap = { metric: '', atMs: -Infinity };

  constructor(
    private readonly table: SlotTable,
    private readonly cells: CellsByShape,
    private readonly staging: Staging,
    private readonly clock: JournalClock,
    private readonly gaugeSeries: GaugeSeries,
    ttlMs: number,
    runs: Runs,
  ) {
    this.resources = new Resources(table, clock);
    this.forgotten = new ForgottenStreams(table, clock);
    this.totals = new TotalStreams(table, clock, ttlMs, this.forgotten, runs);
    this.gauges = new Gauges(table, clock, gaugeSeries);
    this.gaugeStreams = new GaugeStreams(table, clock, ttlMs, this.gauges, staging);
    this.tables = [this.resources, this.totals, this.forgotten, this.gaugeStreams, this.gauges];
  }

  get storedBytes(): number {
    return this.tables.reduce((sum, { blocks }) => sum + blocks.bytes, 0);
  }

  get figures(): StreamFigures {
    return {
      streams: this.totals.blocks.size + this.gaugeStreams.blocks.size,
      forgotten: this.forgotten.blocks.size,
      bytes: this.storedBytes,
      points: Object.fromEntries(OUTCOMES.map((name, outcome) => [name, this.committed[outcome]])),
      overlappingMetric: this.clock.liveMs - this.overlap.atMs < OVERLAP_MS ? this.overlap.metric : undefined,
    };
  }

  /** Stages the points of a fresh batch, and returns what its reply must tell. */
  add(points: Float64Array, journal: Recorder | undefined): Pick<CommitReply, 'refusedPoints' | 'tallies'> {
    const { point } = this;
    const growth = (this.growth ??= new Growth(point));
    let refusedPoints: number[] | undefined;
    let tallies: number[] | undefined;
    let [resourceHigh, resourceLow, resourceAgeMs] = [NaN, NaN, 0];
    for (point.open(points); point.next();) {
      if (point.get(PointAt.ResourceHigh) !== resourceHigh || point.get(PointAt.ResourceLow) !== resourceLow) {
        [resourceHigh, resourceLow] = [point.get(PointAt.ResourceHigh), point.get(PointAt.ResourceLow)];
        resourceAgeMs = this.resources.hear(resourceHigh | 0, resourceLow | 0);
      }
      const tally = point.get(PointAt.Tally);
      if (!this.take(point, resourceAgeMs, growth)) (refusedPoints ??= []).push(point.get(PointAt.Tag));
      else if (tally !== 0) (tallies ??= [])[tally] = (tallies[tally] ?? 0) + growth.count;
    }
    point.open();
    this.staging.recordPoints(journal);
    for (const table of this.tables) table.flush(journal);
    return { refusedPoints, tallies };
  }

  commit(): void {
    for (const { blocks } of this.tables) blocks.commit();
    this.committed = [...this.staged];
  }

  undo(): void {
    for (const { blocks } of this.tables) blocks.undo();
    this.staged = [...this.committed];
  }

  restore(snapshot: Snapshot): void {
    // Gauges come before their streams.
    for (const table of this.tables.toReversed()) table.restore(snapshot);
  }

  /** No batch is staged meanwhile. What expires stays so if the write fails, as it does with series. */
  *sweep(journal: RecordSink | undefined): Generator<void> {
    this.gaugeSeries.beginSweep();
    for (const table of this.tables) {
      for (let slices = table.sweep(), isDone = table.blocks.size === 0; !isDone;) {
        isDone = slices.next().done === true;
        for (const each of this.tables) each.flush(journal);
        journal?.endLongFrame();
        this.commit();
        if (!isDone) yield;
      }
    }
  }

  *copyTo(segment: RecordSink): Generator<void> {
    for (const table of this.tables) yield* table.copyTo(segment);
  }

  /** Returns false if the point's stream finds no room. */
  private take(point: PointCursor, resourceAgeMs: number, growth: Growth): boolean {
    const slot = slotOf(point.get(PointAt.Series));
    const meter = slotOf(point.get(PointAt.Meter));
    if (isGaugeKind(point.kind)) return slot === 0 || this.count(this.gaugeStreams.take(point, slot), slot);
    // What a rule drops must not count once the rule is gone. But such a rule must also be a way to free memory.
    const isDropped = slot === 0 && meter === 0 && point.get(PointAt.Tally) === 0;
    if (isDropped && !this.table.budget.isHalfFree) return true;
    // A first error must alert at any limit, so the stream that makes a meter may take room as the reserve does.
    const need = meter !== 0 && this.staging.isNew(meter) ? Need.Reserve : Need.NewSeries;
    if (point.isDelta) growth.setToWhole();
    else if (!this.count(this.totals.take(point, resourceAgeMs, growth, need), slot || meter)) return isDropped;
    if (slot !== 0) growth.addTo(slot, this.cells.of(slot), this.staging);
    if (meter !== 0) growth.addCountTo(meter, this.staging);
    return true;
  }

  private count(outcome: Outcome, slot: number): boolean {
    const { slots } = this.table;
    this.staged[outcome]++;
    if (outcome === Outcome.Overlapping && slot !== 0 && this.overlap.atMs !== this.clock.nowMs)
      this.overlap = { metric: slots.keyText(slots.metricOf(slot)), atMs: this.clock.nowMs };
    return outcome !== Outcome.NoRoom;
  }
}
