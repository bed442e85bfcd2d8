import type { Logger } from 'pino';
import { KINDS } from '../../protocol/model/kinds/index.js';
import { Epochs, type Ticket } from '../../workers/store/epochs.js';
import type { Lanes } from '../../workers/store/lanes.js';
import type { Reclaimer } from '../../workers/store/reclaimer.js';
import type { SlotTable } from '../../workers/store/slot-table.js';
import { type Slots, State } from '../../workers/store/slots.js';
import type { Recorder } from '../journal/recorder.js';
import type { Expiry } from './expiry.js';
import type { JournalClock } from './journal-clock.js';
import type { Ledger } from './ledger.js';
import type { Staging } from './staging.js';

/** An unwritten slot this much older than every open batch was left by a refused line or by a worker that died. */
const ABANDON_AFTER_MS = 5000;
/** A sweep visits this many slots at a time, and lets the thread do other work in between. */
const SLICE_SLOTS = 4096;
/** A slice of the sweep itself passes over this many slots, or ends once it has recorded this many numbers. */
const SWEEP_SLOTS = 16_384;
const SLICE_EFFORT = 4096;

/**
 * Finds what the workers have changed, and what has expired. Its cost follows the number of series, never the rate of
 * events. A `journal` is absent if the daemon has none, or cannot write to it.
 */
export class Sweeper {
  /** The earliest time, on the journal's clock, at which a series may expire or be abandoned. */
  dueAtMs = 0;
  private readonly slots: Slots;
  private readonly epochs: Epochs;
  /** The workers' epochs at the start of the last whole sweep. While they stay the same, there is nothing to find. */
  private quietSince: Ticket | undefined;
  private wakes = 0;
  /** The last shape whose series were found never to expire. */
  private lastingShapeSlot = 0;
  private evictionsSeen = 0;
  /** Series that were found silent, and the grace period after which no write to them can be under way. */
  private readonly dying: number[] = [];
  private dyingTicket: Ticket | undefined;

  constructor(
    private readonly table: SlotTable,
    private readonly lanes: Lanes,
    private readonly reclaimer: Reclaimer,
    private readonly ledger: Ledger,
    private readonly staging: Staging,
    private readonly expiry: Expiry,
    private readonly clock: JournalClock,
    private readonly log: Logger,
  ) {
    this.slots = table.slots;
    this.epochs = new Epochs(table.memory);
  }

  /** Records what changed, or with `all` every series. It yields after each slice. */
  *sweep(all: boolean, journal: Recorder | undefined): Generator<void> {
    const { epochs } = this;
    if (!all && this.quietSince && epochs.isQuietSince(this.quietSince) && this.clock.nowMs < this.dueAtMs) return;
    const [ticket, { wakes }] = [epochs.ticket(), this];
    this.quietSince = undefined;
    this.dueAtMs = Infinity;
    this.removeEvicted(journal);
    yield* this.finishExpiry(journal);
    for (let slot = 1, { top } = this.table; slot < top;) {
      if (slot > 1) yield;
      slot = this.sweepSlice(slot, Math.min(slot + SWEEP_SLOTS, top), all, journal);
    }
    if (this.dying.length > 0) {
      this.dyingTicket ??= epochs.announce();
      yield* this.finishExpiry(journal);
    }
    this.removeEvicted(journal);
    if (this.wakes === wakes) this.quietSince = ticket;
  }

  /** Makes the next sweep look at every series, because a batch has given some of them a new time to expire. */
  wake(): void {
    this.wakes++;
    this.quietSince = undefined;
  }

  /**
   * Removes the series that were replaced by another type or other buckets. Call it before new series are shown, so
   * that a metric and its successor are never shown together. It visits every slot, so call it seldom.
   */
  removeEvicted(journal: Recorder | undefined): void {
    const { slots, ledger, table } = this;
    const { evictions } = this.epochs;
    if (evictions === this.evictionsSeen) return;
    this.evictionsSeen = evictions;
    const replaced = new Map<number, number>();
    for (let slot = 1, { top } = table; slot < top; slot++) {
      const state = slots.state(slot);
      const metric = slots.metricOf(slot);
      if (state === State.Free || state === State.Retired || metric <= 0) continue;
      if (state !== State.Evicted && slots.state(metric) !== State.Evicted) continue;
      if (state === State.Resolved && !table.index.has(slot)) continue;
      if (ledger.has(slot)) replaced.set(metric, (replaced.get(metric) ?? 0) + 1);
      ledger.remove(slot, 'replaced', journal);
      journal?.endLongFrame();
    }
    for (const [metric, series] of replaced) {
      const was = { metric: slots.keyText(metric), type: slots.shapeOf(metric).kind, series };
      this.log.warn(was, 'removed series that gave way to another type or other buckets');
    }
  }

  /** Returns the slot at which the next slice begins. */
  private sweepSlice(slot: number, end: number, all: boolean, journal: Recorder | undefined): number {
    const { ledger } = this;
    const openMs = this.reclaimer.openBatches.oldestMs;
    for (const maxEffort = ledger.effort + SLICE_EFFORT; slot < end && ledger.effort < maxEffort; slot++) {
      if (!all && (slot = this.skipQuiet(slot, end)) === end) break;
      if (ledger.has(slot)) this.visitRecorded(slot, all, journal);
      else this.visitUnrecorded(slot, openMs, journal);
      journal?.endLongFrame();
    }
    return slot;
  }

  /** Skips the series that have not changed and cannot expire, which in a large daemon are most of them. */
  private skipQuiet(slot: number, end: number): number {
    const { slots, lanes, ledger } = this;
    for (; slot < end && ledger.has(slot) && !lanes.isTouched(slot) && !ledger.differs(slot); slot++) {
      if (slots.shapeSlotOf(slot) === this.lastingShapeSlot) continue;
      if (this.expiry.mayExpire(slots.shapeOf(slot))) break;
      this.lastingShapeSlot = slots.shapeSlotOf(slot);
    }
    return slot;
  }

  private visitRecorded(slot: number, all: boolean, journal: Recorder | undefined): void {
    const { slots, ledger } = this;
    if (slots.recentState(slot) >= State.Evicted) return;
    if (this.hasChanged(slot)) ledger.recordWrite(slot, journal);
    else if (all) ledger.record(slot, journal);

    const expiresAtMs = this.expiresAtMs(slot);
    if (expiresAtMs < this.dueAtMs) this.dueAtMs = expiresAtMs;
    if (expiresAtMs > this.clock.nowMs || this.dyingTicket || this.expiry.isAwaited(slot)) return;
    if (!this.expiry.hasRoomAfter(this.dying.length)) return;
    if (slots.advance(slot, State.Exposed, State.Dying)) this.dying.push(slot);
  }

  /** The slot may hold a new series, a metric, a shape or nothing. */
  private visitUnrecorded(slot: number, openMs: number, journal: Recorder | undefined): void {
    const { slots, ledger } = this;
    if (slots.isMetric(slot)) return this.reclaimer.retireMetricIfEmpty(slot);
    const state = slots.state(slot);
    const metric = slots.metricOf(slot);
    if (metric <= 0) return;
    if (state === State.Resolved) {
      const abandonAtMs = ledger.deadlineMs(slot, ABANDON_AFTER_MS);
      if (this.clock.nowMs - openMs >= abandonAtMs && !this.staging.has(slot)) return ledger.abandon(slot);
      this.dueAtMs = Math.min(this.dueAtMs, abandonAtMs);
    } else if (state === State.Exposed) {
      // A series is exposed just before its first write. A total may show as 0 meanwhile, but a gauge must not.
      if (!this.lanes.takeTouch(slot) && !KINDS[slots.shapeOf(slot).kind].isCumulative) return;
      if (slots.state(metric) === State.Evicted) return ledger.remove(slot, 'replaced', journal);
      ledger.recordWrite(slot, journal);
      this.dueAtMs = Math.min(this.dueAtMs, this.expiresAtMs(slot));
    }
  }

  private hasChanged(slot: number): boolean {
    return this.lanes.takeTouch(slot) || this.ledger.differs(slot);
  }

  private expiresAtMs(slot: number): number {
    return (this.staging.has(slot) ? this.clock.nowMs : this.ledger.activeAtMs(slot)) + this.expiry.ttlMs(slot);
  }

  /** Once the grace period is over, each write to a dying series has either ended or brought the series back. */
  private *finishExpiry(journal: Recorder | undefined): Generator<void> {
    const { openBatches } = this.reclaimer;
    // While this waits for a slow disk, another sweep may finish the list and begin the next.
    while (this.dyingTicket && this.epochs.hasPassed(this.dyingTicket) && !openBatches.isAnyRetried) {
      for (const slot of this.dying.splice(-SLICE_SLOTS)) this.expire(slot, journal);
      if (this.dying.length > 0) yield;
      else this.dyingTicket = undefined;
    }
  }

  private expire(slot: number, journal: Recorder | undefined): void {
    const { slots, ledger } = this;
    if (slots.state(slot) !== State.Dying) return;
    if (this.hasChanged(slot)) ledger.recordWrite(slot, journal);
    if (this.expiresAtMs(slot) > this.clock.nowMs) slots.advance(slot, State.Dying, State.Exposed);
    else ledger.remove(slot, 'expired', journal, State.Dying);
    journal?.endLongFrame();
  }
}
