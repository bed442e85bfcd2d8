import { Refusal } from '../refusal.js';
import type { KindTraits } from './traits.js';

export const GAUGE: KindTraits = {
  statType: 'gauge',
  shownAs: 'gauge',
  isCumulative: false,
  isSummable: false,
  isStored: true,
  hasBins: false,
  suffixes: [],
  reservedLabels: [],
  minValue: -Number.MAX_VALUE,
  maxValue: Number.MAX_VALUE,
  refuseValue: () => new Refusal('bad_value', 'the scaled value is not finite', 'value'),
  totals: () => 1,
  pointNames: () => [{ suffix: '' }],
  pointValues: ({ value }) => [value],
  describe: ({ kind }) => kind,
  verb: (isRelative) => (isRelative ? 'changes by' : 'sets to'),
};
