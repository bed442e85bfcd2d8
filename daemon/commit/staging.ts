import type { Bins } from '../../protocol/model/bins.js';
import { Change, generationOf, slotOf } from '../../workers/messages/changes.js';
import { Timer } from '../../workers/store/lanes.js';
import { Slot, State } from '../../workers/store/layout.js';
import { currentTick } from '../../workers/store/pages.js';
import type { Ledger } from './ledger.js';

interface TimerTotals {
  readonly totals: Float64Array;
  readonly bins: Bins;
}

/**
 * The acknowledged batches of one commit. Counters and timers go into the coordinator's lane at once, which no
 * reader looks at, and are taken out again if the write fails. Gauges and sketches wait for the sync.
 */
export class Staging {
  /** The batches that have gauges or summaries. */
  private readonly deferred: Float64Array[] = [];
  /** By slot, the value that each gauge will have. */
  private readonly gauges = new Map<number, number>();
  /** Pairs of a series and what its counter held. */
  private readonly countersBefore: number[] = [];
  private readonly timersBefore = new Map<number, TimerTotals>();
  /** Series that nothing but these batches has written. */
  private readonly unexposed: number[] = [];

  constructor(private readonly ledger: Ledger) {}

  /** False if a series of the batch was removed on its way here. */
  isFresh(changes: Float64Array): boolean {
    const { slots, catalog } = this.ledger;
    for (let at = 0; at < changes.length; at += Change.Numbers) {
      const slot = slotOf(changes[at]);
      if (!this.isAlive(changes[at])) return false;
      if (catalog.ids[slot] === 0 && slots.state(slots.get(slot, Slot.Parent)) >= State.Evicted) return false;
    }
    return true;
  }

  /** Records a fresh batch's new totals. */
  add(changes: Float64Array): void {
    const { ledger } = this;
    const { slots, lanes, catalog } = ledger;
    const others = new Set<number>();
    for (let at = 0; at < changes.length; at += Change.Numbers) {
      const series = changes[at];
      const slot = slotOf(series);
      const value = changes[at + Change.Value];
      const cell = slots.get(slot, Slot.Cell);
      const shape = slots.shapeOf(slot);
      if (catalog.ids[slot] === 0 && !others.has(slot)) this.unexposed.push(series);
      if (shape.kind === 'counter') {
        this.countersBefore.push(series, lanes.own[cell]);
        lanes.own[cell] += value;
        ledger.recordWrite(slot);
        continue;
      }
      others.add(slot);
      if (shape.kind === 'gauge') {
        const next = changes[at + Change.Detail] ? (this.gauges.get(slot) ?? lanes.readGauge(cell)) + value : value;
        if (Number.isFinite(next)) this.gauges.set(slot, next);
      } else {
        const timer = Timer.of(shape);
        if (!this.timersBefore.has(series)) this.timersBefore.set(series, this.ownTotals(cell, timer));
        lanes.observe(cell, timer, value, changes[at + Change.Detail]);
      }
    }
    for (const slot of others) ledger.recordWrite(slot, this.gauges.get(slot));
    if (others.size > 0) this.deferred.push(changes);
  }

  /** Gives back the slots that a refused batch made. Call it after the commit's last `add`. */
  abandon(changes: Float64Array): void {
    for (let at = 0; at < changes.length; at += Change.Numbers) {
      if (this.isAlive(changes[at])) this.ledger.abandon(slotOf(changes[at]));
    }
  }

  /** The batches are on disk. */
  apply(): void {
    const { slots, lanes } = this.ledger;
    const nowTick = currentTick();
    for (const series of this.unexposed) slots.expose(slotOf(series), generationOf(series));
    for (const changes of this.deferred) {
      for (let at = 0; at < changes.length; at += Change.Numbers) {
        if (!this.isAlive(changes[at])) continue;
        const slot = slotOf(changes[at]);
        const cell = slots.get(slot, Slot.Cell);
        const shape = slots.shapeOf(slot);
        const [value, detail] = [changes[at + Change.Value], changes[at + Change.Detail]];
        if (shape.kind === 'gauge') lanes.writeGauge(cell, value, detail !== 0);
        else if (shape.kind === 'summary') lanes.sketch(cell, Timer.of(shape), value, detail, nowTick);
      }
    }
  }

  /** Runs `show` as if the batches had not come. A slow write may yet fail, and no total may fall then. */
  without(show: () => void): void {
    this.swap(true);
    show();
    this.swap(false);
  }

  /** The write failed: leaves memory, and what is shown, as if the batches had never come. */
  undo(): void {
    const { ledger } = this;
    const { slots, catalog } = ledger;
    this.swap(true);
    for (const slot of this.gauges.keys()) {
      if (catalog.ids[slot] !== 0 && slots.state(slot) < State.Evicted) ledger.record(slot);
    }
    const unused = this.unexposed
      .filter((series) => this.isAlive(series) && slots.state(slotOf(series)) === State.Resolved)
      .map(slotOf);
    for (const slot of unused) catalog.drop(slot);
    catalog.publish();
    for (const slot of unused) ledger.abandon(slot);
  }

  /** Exchanges the totals in the coordinator's lane with those that are remembered. */
  private swap(isBackwards: boolean): void {
    const { ledger, countersBefore: counters } = this;
    const { slots, lanes } = ledger;
    for (let step = 0; step < counters.length; step += 2) {
      const at = isBackwards ? counters.length - 2 - step : step;
      if (!this.isAlive(counters[at])) continue;
      const cell = slots.get(slotOf(counters[at]), Slot.Cell);
      [lanes.own[cell], counters[at + 1]] = [counters[at + 1], lanes.own[cell]];
      ledger.recordWrite(slotOf(counters[at]));
    }
    for (const [series, { totals, bins }] of this.timersBefore) {
      if (!this.isAlive(series)) continue;
      const cell = slots.get(slotOf(series), Slot.Cell);
      const timer = Timer.of(slots.shapeOf(slotOf(series)));
      this.timersBefore.set(series, this.ownTotals(cell, timer));
      lanes.own.set(totals, cell);
      if (timer.nativeScale !== 0) lanes.pages.setNative(cell + timer.pagesAt, bins);
      ledger.recordWrite(slotOf(series));
    }
    // Nothing may expire while its batch waits for the disk.
    for (const slot of this.gauges.keys()) if (ledger.catalog.ids[slot] !== 0) ledger.activeAtMs[slot] = ledger.nowMs;
  }

  private ownTotals(cell: number, timer: Timer): TimerTotals {
    const { lanes, table } = this.ledger;
    const bins = timer.nativeScale === 0 ? [] : lanes.pages.read(cell + timer.pagesAt, 0, table.writer);
    return { totals: lanes.own.slice(cell, cell + timer.pagesAt), bins };
  }

  private isAlive(series: number): boolean {
    return this.ledger.slots.isAlive(slotOf(series), generationOf(series));
  }
}
