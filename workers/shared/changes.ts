import type { Slots } from './slots.js';

/** The numbers of one change in a batch on its way to the coordinator. */
export const enum Change {
  /** The slot and its life, so that the coordinator notices if the series was removed meanwhile. */
  Series,
  Value,
  /** A timer's weight; for a gauge, 1 if the value is a change. */
  Detail,
  Numbers,
}

const SLOTS = 2 ** 26;

export function seriesOf(slots: Slots, slot: number): number {
  return slots.life(slot) * SLOTS + slot;
}

export function lifeOf(series: number): number {
  return Math.floor(series / SLOTS);
}

export function slotOf(series: number): number {
  return (series - lifeOf(series) * SLOTS) | 0;
}
