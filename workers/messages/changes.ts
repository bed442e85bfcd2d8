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

/** Sorting puts changes into this many ranges of slots. Fewer changes than ranges are not worth sorting. */
const RANGES = 1024;

/**
 * Copies the first `length` of `numbers`, roughly in the order of their slots. The changes of one series keep their
 * order. The coordinator looks each slot up in a dozen arrays, and waits far less for memory if it goes forward.
 */
export function inSlotOrder(numbers: Float64Array, length: number): Float64Array {
  if (length < RANGES * Change.Numbers) return numbers.slice(0, length);
  const shift = rangeShift(numbers, length);
  const starts = rangeStarts(numbers, length, shift);
  const sorted = new Float64Array(length);
  for (let from = 0; from < length; from += Change.Numbers) {
    const range = slotOf(numbers[from]) >> shift;
    const to = starts[range];
    starts[range] += Change.Numbers;
    for (let i = 0; i < Change.Numbers; i++) sorted[to + i] = numbers[from + i];
  }
  return sorted;
}

/** By how many bits each slot must be shifted to be below `RANGES`. */
function rangeShift(numbers: Float64Array, length: number): number {
  let bits = 0;
  for (let at = 0; at < length; at += Change.Numbers) bits |= slotOf(numbers[at]);
  return Math.max(Math.clz32(RANGES - 1) - Math.clz32(bits), 0);
}

/** Where the changes of each range begin, once they are sorted. */
function rangeStarts(numbers: Float64Array, length: number, shift: number): Int32Array {
  const starts = new Int32Array(RANGES + 1);
  for (let at = 0; at < length; at += Change.Numbers) starts[(slotOf(numbers[at]) >> shift) + 1] += Change.Numbers;
  for (let range = 1; range < RANGES; range++) starts[range] += starts[range - 1];
  return starts;
}
