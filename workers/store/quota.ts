import { type Budget, Need } from './budget.js';
import { Bit, Control, Size, Slot, wordOf, Writer } from './layout.js';
import type { Limits, SharedMemory } from './memory.js';
import { Reserve } from './reserve.js';

export const enum Claim {
  Granted,
  Full,
  /** The metric is being removed: look it up again. */
  Closed,
}

const enum Stage {
  Nothing,
  OfMetric,
  OfAll,
  /** A meter in the reserve takes these two in their place. */
  OfShare,
  OfReserve,
}

/** What a meter in the reserve adds to the members of its metric. */
const IN_RESERVE = 0;

/**
 * The limits on series. A writer claims room before it publishes a series, so that they are
 * exact. It notes each part of a claim in the statement after it, where a thread cannot be stopped, so that the
 * claim of a dead worker can be given back.
 */
export class Quota {
  readonly reserve: Reserve;
  private readonly heapWords: Int32Array;
  private readonly control: Int32Array;
  private readonly words: Int32Array;
  private readonly limits: Limits;

  constructor(
    memory: SharedMemory,
    private readonly writer: number,
    private readonly budget: Budget,
  ) {
    this.reserve = new Reserve(memory, budget);
    this.heapWords = new Int32Array(memory.heap);
    this.control = new Int32Array(memory.control);
    this.words = new Int32Array(memory.slots);
    this.limits = memory.limits;
  }

  get series(): number {
    return Atomics.load(this.control, Control.Series);
  }

  /** How many series of the metric count toward its limit. */
  seriesOf(metric: number): number {
    return Atomics.load(this.words, membersAt(metric)) & (Bit.OverflowMember - 1);
  }

  /** Whether there is room for one more series, in `metric` unless that is 0. */
  hasRoom(metric: number): boolean {
    const { maxSeries, maxSeriesPerMetric } = this.limits;
    if (this.series >= maxSeries || !this.budget.hasRoom(Need.NewSeries)) return false;
    return metric === 0 || this.seriesOf(metric) < maxSeriesPerMetric;
  }

  /** Whether another writer is claiming room. It may yet give that back, or be making the very same series. */
  isOthersClaimUnderWay(): boolean {
    for (let writer = 0; writer <= this.limits.workers; writer++) {
      if (writer !== this.writer && this.claimedSlot(writer) !== 0) return true;
    }
    return false;
  }

  /** Sleeps for a moment, so that a thread with a claim can run. */
  pause(): void {
    Atomics.wait(this.control, wordOf(this.writer, Writer.ClaimSlot), 0, 0.2);
  }

  /** Claims room for the private series in `slot`. Follow it with `settle`, whatever it returns. */
  claim(slot: number): Claim {
    const { control, words, limits } = this;
    const stageAt = wordOf(this.writer, Writer.ClaimStage);
    const at = membersAt(words[slot * Slot.Words + Slot.Parent]);
    const step = this.stepOf(slot);
    control[stageAt] = Stage.Nothing;
    Atomics.store(control, wordOf(this.writer, Writer.ClaimSlot), slot);
    if (step === IN_RESERVE) return this.claimReserve(slot, stageAt);
    for (;;) {
      const members = Atomics.load(words, at);
      if (members < 0) return Claim.Closed;
      if (step === 1 && (members & (Bit.OverflowMember - 1)) >= limits.maxSeriesPerMetric) return Claim.Full;
      if (Atomics.compareExchange(words, at, members, members + step) === members) break;
    }
    control[stageAt] = Stage.OfMetric;
    if (step !== 1) return Claim.Granted;
    const before = Atomics.add(control, Control.Series, 1);
    control[stageAt] = Stage.OfAll;
    return before < limits.maxSeries ? Claim.Granted : Claim.Full;
  }

  /** Ends the claim of a writer: it stays with a published series, and is given back otherwise. */
  settle(isPublished: boolean, writer = this.writer): void {
    const { control } = this;
    const slot = this.claimedSlot(writer);
    const stageAt = wordOf(writer, Writer.ClaimStage);
    const at = membersAt(this.words[slot * Slot.Words + Slot.Parent]);
    const step = this.stepOf(slot);
    if (!isPublished && step === IN_RESERVE) {
      const share = this.shareOf(slot);
      if (control[stageAt] === Stage.OfReserve) {
        this.reserve.addToAll(-1);
        control[stageAt] = Stage.OfShare;
      }
      if (control[stageAt] >= Stage.OfShare) this.reserve.addToShare(share, -1);
      control[stageAt] = Stage.Nothing;
    } else if (!isPublished) {
      if (control[stageAt] === Stage.OfAll) Atomics.sub(control, Control.Series, 1);
      if (control[stageAt] >= Stage.OfMetric) Atomics.sub(this.words, at, step);
      control[stageAt] = Stage.Nothing;
    }
    Atomics.store(control, wordOf(writer, Writer.ClaimSlot), 0);
  }

  /** Counts a series from the journal, whatever the limits are. No worker may run yet. */
  restore(slot: number): void {
    const step = this.stepOf(slot);
    if (step === IN_RESERVE) this.changeReserve(slot, 1);
    if (step === 1) this.control[Control.Series]++;
    this.words[membersAt(this.words[slot * Slot.Words + Slot.Parent])] += step;
  }

  claimedSlot(writer: number): number {
    return Atomics.load(this.control, wordOf(writer, Writer.ClaimSlot));
  }

  /** Gives back the claim of a series that is removed. */
  release(slot: number): void {
    const step = this.stepOf(slot);
    if (step === IN_RESERVE) this.changeReserve(slot, -1);
    if (step === 1) Atomics.sub(this.control, Control.Series, 1);
    Atomics.sub(this.words, membersAt(this.words[slot * Slot.Words + Slot.Parent]), step);
  }

  /** Refuses all further claims on the metric. */
  close(metric: number): void {
    Atomics.or(this.words, membersAt(metric), Bit.Closed);
  }

  /** Closes the metric if it has no series and no claims, and says whether that is so. */
  closeIfEmpty(metric: number): boolean {
    // A claim on the reserve counts itself first and then sets the bit, so it shows either in the count or in the bit.
    // The count is of all metrics, so a former metric of the meters may stay a while longer than it must.
    const hadReserved = Atomics.and(this.words, membersAt(metric), ~Bit.HasReserved) & Bit.HasReserved;
    if (hadReserved && this.reserve.meters > 0) Atomics.or(this.words, membersAt(metric), Bit.HasReserved);
    return (Atomics.compareExchange(this.words, membersAt(metric), 0, Bit.Closed) & ~Bit.Closed) === 0;
  }

  private claimReserve(slot: number, stageAt: number): Claim {
    const { control, reserve } = this;
    const hasShare = reserve.addToShare(this.shareOf(slot), 1);
    control[stageAt] = Stage.OfShare;
    if (!hasShare) return Claim.Full;
    const hasRoom = reserve.addToAll(1);
    control[stageAt] = Stage.OfReserve;
    if (!hasRoom) return Claim.Full;
    return this.markReserved(slot) < 0 ? Claim.Closed : Claim.Granted;
  }

  private changeReserve(slot: number, step: 1 | -1): void {
    this.reserve.addToShare(this.shareOf(slot), step);
    this.reserve.addToAll(step);
    if (step === 1) this.markReserved(slot);
  }

  /** Returns the members of the slot's metric. */
  private markReserved(slot: number): number {
    return Atomics.or(this.words, membersAt(this.words[slot * Slot.Words + Slot.Parent]), Bit.HasReserved);
  }

  private shareOf(slot: number): number {
    const at = slot * Slot.Words;
    const length = this.words[at + Slot.KeyLength] & Bit.LengthMask;
    return this.reserve.shareOf(this.heapWords, this.words[at + Slot.KeyAt] * Size.UnitWords, length);
  }

  /** What the series adds to the members of its metric. */
  private stepOf(slot: number): number {
    const bits = this.words[slot * Slot.Words + Slot.KeyLength];
    if (bits & Bit.Reserved) return IN_RESERVE;
    return bits & Bit.Overflow ? Bit.OverflowMember : 1;
  }
}

function membersAt(metric: number): number {
  return metric * Slot.Words + Slot.Members;
}
