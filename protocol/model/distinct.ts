// Estimates how many different values there are among hashes of 32 bits, as HyperLogLog does.

const INDEX_BITS = 12;
/** With this many registers, of a byte each, the standard error is 1.6%. */
export const DISTINCT_REGISTERS = 1 << INDEX_BITS;

/** Adds to the registers that start at `at`. Each keeps the longest run of zeros, plus 1, of the hashes that chose it. */
export function addDistinct(registers: Uint8Array, at: number, hash: number): void {
  const register = at + (hash >>> (32 - INDEX_BITS));
  const rank = Math.clz32((hash << INDEX_BITS) | (1 << (INDEX_BITS - 1))) + 1;
  if (registers[register] < rank) registers[register] = rank;
}

/** Makes `sum` stand for the values of both. */
export function mergeDistinct(sum: Uint8Array, other: Uint8Array): void {
  for (let i = 0; i < sum.length; i++) sum[i] = Math.max(sum[i], other[i]);
}

/** This is Otmar Ertl's estimator, which needs no corrections for small counts. It takes any number of registers. */
export function estimateDistinct(registers: Uint8Array): number {
  const byRank = new Uint32Array(33);
  for (let i = 0; i < registers.length; i++) byRank[registers[i]]++;
  const empty = byRank[0];
  const weight = byRank.reduce((sum, count, rank) => (rank === 0 ? sum : sum + count / 2 ** rank), 0);
  if (empty === registers.length) return 0;
  let share = empty / registers.length;
  let emptyWeight = share;
  for (let factor = 1; share > 0; factor *= 2) emptyWeight += (share *= share) * factor;
  return Math.round(registers.length ** 2 / (2 * Math.LN2) / (weight + registers.length * emptyWeight));
}
