import type { Slots } from '../store/slots.js';

/** The numbers of one change in a batch on its way to the coordinator. */
export const enum Change {
  /** The slot and its generation, so that the coordinator notices if the series was removed meanwhile. */
  Series,
  Value,
  /** A timer's weight; for a gauge, 1 if the value is a change. */
  Detail,
  Numbers,
}

const SLOTS = 2 ** 26;

export function seriesOf(slots: Slots, slot: number): number {
  return slots.generation(slot) * SLOTS + slot;
}

export function generationOf(series: number): number {
  return Math.floor(series / SLOTS);
}

export function slotOf(series: number): number {
  return (series - generationOf(series) * SLOTS) | 0;
}
