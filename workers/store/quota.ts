import { type Budget, Need } from './budget.js';
import { Bit, Control, Slot, wordOf, Writer } from './layout.js';
import type { Limits, SharedMemory } from './memory.js';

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
}

/**
 * The limits on series. A writer claims room before it publishes a series, so that they are
 * exact. It notes each part of a claim in the statement after it, where a thread cannot be stopped, so that the
 * claim of a dead worker can be given back.
 */
export class Quota {
  private readonly control: Int32Array;
  private readonly words: Int32Array;
  private readonly limits: Limits;

  constructor(
    memory: SharedMemory,
    private readonly writer: number,
    private readonly budget: Budget,
  ) {
    this.control = new Int32Array(memory.control);
    this.words = new Int32Array(memory.slots);
    this.limits = memory.limits;
  }

  get series(): number {
    return Atomics.load(this.control, Control.Series);
  }

  /** Whether there is room for one more series, in `metric` unless that is 0. */
  hasRoom(metric: number): boolean {
    const { maxSeries, maxSeriesPerMetric } = this.limits;
    if (this.series >= maxSeries || !this.budget.hasRoom(Need.NewSeries)) return false;
    return (
      metric === 0 || (Atomics.load(this.words, membersAt(metric)) & (Bit.OverflowMember - 1)) < maxSeriesPerMetric
    );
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
    if (!isPublished) {
      if (control[stageAt] === Stage.OfAll) Atomics.sub(control, Control.Series, 1);
      if (control[stageAt] >= Stage.OfMetric) Atomics.sub(this.words, at, step);
      control[stageAt] = Stage.Nothing;
    }
    Atomics.store(control, wordOf(writer, Writer.ClaimSlot), 0);
  }

  /** Counts a series from the journal, whatever the limits are. No worker may run yet. */
  restore(slot: number): void {
    const step = this.stepOf(slot);
    if (step === 1) this.control[Control.Series]++;
    this.words[membersAt(this.words[slot * Slot.Words + Slot.Parent])] += step;
  }

  claimedSlot(writer: number): number {
    return Atomics.load(this.control, wordOf(writer, Writer.ClaimSlot));
  }

  /** Gives back the claim of a series that is removed. */
  release(slot: number): void {
    const step = this.stepOf(slot);
    if (step === 1) Atomics.sub(this.control, Control.Series, 1);
    Atomics.sub(this.words, membersAt(this.words[slot * Slot.Words + Slot.Parent]), step);
  }

  /** Refuses all further claims on the metric. */
  close(metric: number): void {
    Atomics.or(this.words, membersAt(metric), Bit.Closed);
  }

  /** Closes the metric if it has no series and no claims, and says whether that is so. */
  closeIfEmpty(metric: number): boolean {
    return (Atomics.compareExchange(this.words, membersAt(metric), 0, Bit.Closed) & ~Bit.Closed) === 0;
  }

  private stepOf(slot: number): number {
    return this.words[slot * Slot.Words + Slot.KeyLength] & Bit.Overflow ? Bit.OverflowMember : 1;
  }
}

function membersAt(metric: number): number {
  return metric * Slot.Words + Slot.Members;
}
