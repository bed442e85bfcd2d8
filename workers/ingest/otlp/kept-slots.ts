import { Refusal } from '../../../protocol/model/refusal.js';
import type { Target } from '../../../protocol/model/sample.js';
import type { Slots } from '../../store/slots.js';
import type { SampleWriter } from '../sample-writer.js';

/** A slot that is kept beyond a batch, with the generation that tells when its series has been removed. */
export interface KeptSlot {
  /** 0 if a rule drops the series. */
  readonly slot: number;
  readonly generation: number;
  /** Whether the series was dropped or has overflowed, which the daemon's own metrics count. */
  readonly isRemarkable: boolean;
}

/** Finds slots for a cache, and says which of them may go into it and for how long they hold. */
export class KeptSlots {
  readonly none: KeptSlot = { slot: 0, generation: 0, isRemarkable: true };

  constructor(
    private readonly writer: SampleWriter,
    private readonly slots: Slots,
  ) {}

  slotFor(target: Target | undefined): KeptSlot | Refusal {
    if (!target) return this.none;
    const slot = this.writer.slotFor(target);
    if (slot instanceof Refusal) return slot;
    return { slot, generation: this.slots.generation(slot), isRemarkable: this.slots.isOverflow(slot) };
  }

  /** A refusal or an overflow may end at any time, when room or a name becomes free. */
  isSettled(kept: KeptSlot | Refusal): boolean {
    return !(kept instanceof Refusal) && (kept.slot === 0 || !kept.isRemarkable);
  }

  isValid({ slot, generation }: KeptSlot): boolean {
    return slot === 0 || this.slots.isAlive(slot, generation);
  }
}
