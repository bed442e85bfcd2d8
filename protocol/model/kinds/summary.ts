import { spellAsGo } from '../decimal.js';
import { formatDuration } from '../units.js';
import { GAUGE } from './gauge.js';
import type { KindTraits, PointName } from './traits.js';

/** Its totals are a sum and a count. The quantiles come from a sliding window, which is not stored. */
export const SUMMARY: KindTraits = {
  ...GAUGE,
  statType: 'observer',
  shownAs: 'summary',
  isCumulative: true,
  hasBins: true,
  suffixes: ['_sum', '_count'],
  reservedLabels: ['quantile'],
  totals: () => 2,
  pointNames: ({ quantiles = [] }) => [
    ...quantiles.map((quantile): PointName => ({ suffix: '', label: ['quantile', spellAsGo(quantile)] })),
    { suffix: '_sum' },
    { suffix: '_count' },
  ],
  pointValues: ({ value, observed }) => [...observed!.quantiles, value, observed!.count],
  describe: ({ quantiles = [], maxAgeMs = 0 }) =>
    `summary, quantiles ${quantiles.map(spellAsGo).join(' ')} over ${formatDuration(maxAgeMs)}`,
  verb: () => 'observes',
};
