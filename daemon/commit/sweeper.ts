import type { Logger } from 'pino';
import { totalsOf } from '../../protocol/model/shape.js';
import { Epochs, type Ticket } from '../../workers/store/epochs.js';
import { Parent, Slot, State } from '../../workers/store/layout.js';
import type { Ledger } from './ledger.js';

export interface Expiry {
  readonly eventsTtlMs: number;
  readonly statsdTtlMs: number;
  /** Whether a scraper has yet to see the true value of the series with this id. */
  isAwaited(id: number): boolean;
}

/** A slot that is unwritten, and this much older than every open batch, is of a refused line or a worker that died. */
const ABANDON_AFTER_MS = 5000;
/** Between two slices, the thread serves others. */
const SLICE_SLOTS = 4096;
/** A sweep's frames end at about this size, so that none grows with the number of series. */
const FRAME_BYTES = 64 * 1024;

/** Finds what the workers have changed. Its cost follows the number of series, never the rate of events. */
export class Sweeper {
  /** When a series may expire or be abandoned at the earliest, on the journal's clock. */
  dueAtMs = 0;
  private readonly epochs: Epochs;
  private quietSince: Ticket | undefined;
  private evictionsSeen = 0;
  /** The last shape that `skipQuiet` passed over. */
  private quietShapeSlot = 0;
  /** Series that were found silent, and the grace period after which no write to them can be under way. */
  private readonly dying: number[] = [];
  private dyingTicket: Ticket | undefined;

  constructor(
    private readonly ledger: Ledger,
    private readonly expiry: Expiry,
    private readonly log: Logger,
  ) {
    this.epochs = new Epochs(ledger.table.memory);
  }

  /** Records what changed, or with `all` every series. It yields after each slice. */
  *sweep(all: boolean): Generator<void> {
    const { ledger, epochs } = this;
    if (!all && this.quietSince && epochs.isQuietSince(this.quietSince) && ledger.nowMs < this.dueAtMs) return;
    const ticket = epochs.ticket();
    this.quietSince = undefined;
    this.dueAtMs = Infinity;
    this.removeEvicted();
    yield* this.finishExpiry();
    for (let first = 1, { top } = ledger.table; first < top; first += SLICE_SLOTS) {
      if (first > 1) yield;
      const end = Math.min(first + SLICE_SLOTS, top);
      const openMs = ledger.reclaimer.openBatches.oldestMs;
      for (let slot = first; slot < end; slot++) {
        if (!all) slot = this.skipQuiet(slot, end);
        if (slot < end) this.visit(slot, all, openMs);
      }
    }
    if (this.dying.length > 0) {
      this.dyingTicket ??= epochs.announce();
      yield* this.finishExpiry();
    }
    this.removeEvicted();
    this.quietSince = ticket;
  }

  /** Makes the next sweep look at every series, for one that the coordinator wrote has a new time to expire. */
  wake(): void {
    this.quietSince = undefined;
  }

  /**
   * Removes what gave way to another type or other buckets. Call it between a new series' making and its showing, so
   * that a metric and its successor are never shown together. It looks at every slot, so not for each series.
   */
  removeEvicted(): void {
    const { ledger } = this;
    const { slots, catalog, table } = ledger;
    const evictions = this.epochs.evictions;
    if (evictions === this.evictionsSeen) return;
    this.evictionsSeen = evictions;
    const replaced = new Map<number, number>();
    for (let slot = 1, { top } = table; slot < top; slot++) {
      const state = slots.state(slot);
      const metric = slots.get(slot, Slot.Parent);
      if (state === State.Free || state === State.Retired || metric <= 0) continue;
      if (state !== State.Evicted && slots.state(metric) !== State.Evicted) continue;
      if (state === State.Resolved && !table.index.has(slot)) continue;
      if (catalog.ids[slot] !== 0) replaced.set(metric, (replaced.get(metric) ?? 0) + 1);
      ledger.remove(slot, 'replaced');
      this.endLongFrame();
    }
    for (const [metric, series] of replaced) {
      const was = { metric: slots.keyText(metric), type: slots.shapeOf(metric).kind, series };
      this.log.warn(was, 'removed series that gave way to another type or other buckets');
    }
  }

  /** Call it only between series, and never within a batch's frame. */
  endLongFrame(): void {
    const { isOn, encoder } = this.ledger.recorder;
    if (isOn && encoder.frameBytes > FRAME_BYTES) encoder.endFrame();
  }

  /** Passes over counters and gauges that have not changed and cannot expire, which among many series are the most. */
  private skipQuiet(slot: number, end: number): number {
    const { slots, lanes, catalog } = this.ledger;
    const { ids, written } = catalog;
    if (this.expiry.eventsTtlMs > 0 || this.expiry.statsdTtlMs > 0) return slot;
    for (; slot < end && ids[slot] !== 0; slot++) {
      const shapeSlot = slots.get(slot, Slot.Shape);
      if (shapeSlot !== this.quietShapeSlot) {
        const shape = slots.shapeAt(shapeSlot);
        if (totalsOf(shape) > 1 || shape.ttlMs > 0) break;
        this.quietShapeSlot = shapeSlot;
      }
      const cell = slots.get(slot, Slot.Cell);
      if (lanes.isTouched(slot) || lanes.total(cell) !== written[cell]) break;
    }
    return slot;
  }

  private visit(slot: number, all: boolean, openMs: number): void {
    const { ledger } = this;
    const { slots } = ledger;
    if (ledger.catalog.ids[slot] === 0) return this.visitUnknown(slot, openMs);
    if ((slots.get(slot, Slot.Stamp) & State.Mask) >= State.Evicted) return;
    if (this.hasChanged(slot)) ledger.recordWrite(slot);
    else if (all) ledger.record(slot);
    this.endLongFrame();

    const expiresAtMs = this.expiresAtMs(slot);
    if (expiresAtMs < this.dueAtMs) this.dueAtMs = expiresAtMs;
    if (expiresAtMs > ledger.nowMs || this.dyingTicket) return;
    if (slots.shapeOf(slot).kind !== 'gauge' && this.expiry.isAwaited(ledger.catalog.ids[slot])) return;
    if (slots.advance(slot, State.Exposed, State.Dying)) this.dying.push(slot);
  }

  private visitUnknown(slot: number, openMs: number): void {
    const { ledger } = this;
    const { slots, lanes } = ledger;
    if (slots.get(slot, Slot.Parent) === Parent.OfMetric) {
      const isEmpty = slots.get(slot, Slot.Members) <= 0 && slots.state(slot) !== State.Free;
      if (isEmpty && slots.get(slot, Slot.Parent) === Parent.OfMetric) ledger.reclaimer.retireMetricIfEmpty(slot);
      return;
    }
    const state = slots.state(slot);
    const metric = slots.get(slot, Slot.Parent);
    if (metric <= 0) return;
    if (state === State.Resolved) {
      const abandonAtMs = (ledger.activeAtMs[slot] ||= ledger.nowMs + ABANDON_AFTER_MS);
      if (ledger.nowMs - openMs >= abandonAtMs) return ledger.abandon(slot);
      this.dueAtMs = Math.min(this.dueAtMs, abandonAtMs);
    } else if (state === State.Exposed) {
      // A gauge is exposed just before its first write, and must not show as 0 meanwhile.
      if (!lanes.takeTouch(slot) && slots.shapeOf(slot).kind === 'gauge') return;
      if (slots.state(metric) === State.Evicted) return void ledger.remove(slot, 'replaced');
      ledger.recordWrite(slot);
      this.endLongFrame();
      this.dueAtMs = Math.min(this.dueAtMs, this.expiresAtMs(slot));
    }
  }

  private hasChanged(slot: number): boolean {
    const { slots, lanes, catalog } = this.ledger;
    if (lanes.takeTouch(slot)) return true;
    const shape = slots.shapeOf(slot);
    if (shape.kind === 'gauge') return false;
    for (let cell = slots.get(slot, Slot.Cell), end = cell + totalsOf(shape); cell < end; cell++) {
      if (lanes.total(cell) !== catalog.written[cell]) return true;
    }
    return false;
  }

  private expiresAtMs(slot: number): number {
    const { slots, catalog, activeAtMs } = this.ledger;
    const { eventsTtlMs, statsdTtlMs } = this.expiry;
    const ttlMs =
      slots.shapeOf(slot).ttlMs || (eventsTtlMs !== statsdTtlMs && catalog.isMeter(slot) ? eventsTtlMs : statsdTtlMs);
    return ttlMs > 0 ? activeAtMs[slot] + ttlMs : Infinity;
  }

  /** A write that began before a series was marked has ended by now, and a later one has brought it back. */
  private *finishExpiry(): Generator<void> {
    const { openBatches } = this.ledger.reclaimer;
    // While this waits for a slow disk, another sweep may finish the list and begin the next.
    while (this.dyingTicket && this.epochs.hasPassed(this.dyingTicket) && !openBatches.isAnyRetried) {
      for (const slot of this.dying.splice(-SLICE_SLOTS)) this.expire(slot);
      if (this.dying.length > 0) yield;
      else this.dyingTicket = undefined;
    }
  }

  private expire(slot: number): void {
    const { ledger } = this;
    if (ledger.slots.state(slot) !== State.Dying) return;
    if (this.hasChanged(slot)) ledger.recordWrite(slot);
    if (this.expiresAtMs(slot) > ledger.nowMs) ledger.slots.advance(slot, State.Dying, State.Exposed);
    else ledger.remove(slot, 'expired', State.Dying);
    this.endLongFrame();
  }
}
