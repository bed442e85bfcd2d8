import type { SlotTable } from '../../../workers/store/slot-table.js';
import { SAMPLE_EVERY_MS } from './sample-store.js';

/** In a tick. These bound what a flood of failing events costs. */
const [MAX_PAIR_WAKES, MAX_ROUND_WAKES, MAX_ROUND_SLOTS] = [40, 10, 32_768];
const MAX_WAITING = 20_000;

/**
 * Wakes the meters that workers have put to rest, so that their next event is sampled. The meter that gave a pair's latest
 * sample is woken when the next is due. All others are woken in a round over the slots, for their exemplars.
 */
export class Waker {
  /** When each slot is due, the earliest first. */
  private readonly waiting = new Map<number, number>();
  private nextSlot = 0;

  constructor(private readonly table: Pick<SlotTable, 'slots' | 'top'>) {}

  noteSample(slot: number): void {
    this.waiting.delete(slot);
    if (this.waiting.size < MAX_WAITING) this.waiting.set(slot, performance.now() + SAMPLE_EVERY_MS);
  }

  /** Call it once a second. */
  tick(nowMs: number): void {
    const { slots, top } = this.table;
    let woken = 0;
    for (const [slot, dueMs] of this.waiting) {
      if (dueMs > nowMs || woken >= MAX_PAIR_WAKES) break;
      this.waiting.delete(slot);
      if (slots.wake(slot)) woken++;
    }
    woken = 0;
    for (let left = Math.min(top, MAX_ROUND_SLOTS); left > 0 && woken < MAX_ROUND_WAKES; left--) {
      if (this.nextSlot >= top) this.nextSlot = 0;
      if (slots.wake(this.nextSlot++)) woken++;
    }
  }
}
