import { MAX_COUNTER_STEP } from '../limits.js';
import { Refusal } from '../refusal.js';
import { GAUGE } from './gauge.js';
import type { KindTraits } from './traits.js';

/** One number, as a gauge is, but one that only grows. */
export const COUNTER: KindTraits = {
  ...GAUGE,
  statType: 'counter',
  shownAs: 'counter',
  isCumulative: true,
  isSummable: true,
  minValue: 0,
  maxValue: MAX_COUNTER_STEP,
  refuseValue: (value) =>
    value < 0
      ? new Refusal('negative_counter', 'a counter cannot go down', 'value')
      : new Refusal('bad_value', 'a counter step may be 2^48 at most', 'value'),
  verb: () => 'adds',
};
