import type { Slots } from '../store/slots.js';

/** A batch goes to the coordinator as a list of numbers, with these for each value. */
export const enum Change {
  /** The slot and its generation, so that the coordinator notices if the series was removed meanwhile. */
  Series,
  Value,
  /** The sample's weight, which is above 0. It is negated if the value is relative. */
  Weight,
  Numbers,
}

const SLOTS = 2 ** 26;

/** Packs a slot and its present generation into one number. */
export function seriesOf(slots: Slots, slot: number): number {
  return slots.generation(slot) * SLOTS + slot;
}

export function generationOf(series: number): number {
  return (series / SLOTS) | 0;
}

export function slotOf(series: number): number {
  return (series - generationOf(series) * SLOTS) | 0;
}
