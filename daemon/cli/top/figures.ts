// How `top` writes numbers.
const AGE_UNITS = [
  ['d', 86_400_000],
  ['h', 3600_000],
  ['m', 60_000],
  ['s', 1000],
] as const;

export function rateText(rate: number): string {
  return rate > 0 && rate < 0.005 ? '<0.01' : rate.toFixed(2);
}

export function countText(count: number): string {
  return String(Number(count.toFixed(2)));
}

/** Rounding never hides the only error, nor the only success. */
export function percentText(ratio: number): string {
  if (ratio > 0 && ratio < 0.001) return '<0.1';
  return ratio < 1 && ratio > 0.999 ? '>99.9' : (100 * ratio).toFixed(1);
}

/** Gives only the largest unit, as in `5m`. */
export function ageText(ms: number): string {
  const [unit, unitMs] = AGE_UNITS.find(([, length]) => ms >= length) ?? ['s', 1000];
  return `${Math.floor(ms / unitMs)}${unit}`;
}
