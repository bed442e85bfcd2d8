import type { Kind, Shape } from '../shape.js';
import { COUNTER } from './counter.js';
import { GAUGE } from './gauge.js';
import { HISTOGRAM } from './histogram.js';
import { SET } from './set.js';
import { SUMMARY } from './summary.js';
import type { KindTraits } from './traits.js';

export const KINDS: Readonly<Record<Kind, KindTraits>> = {
  counter: COUNTER,
  gauge: GAUGE,
  summary: SUMMARY,
  histogram: HISTOGRAM,
  set: SET,
};

/** How many numbers a series of this shape stores. */
export function totalsOf(shape: Shape): number {
  return KINDS[shape.kind].totals(shape);
}
