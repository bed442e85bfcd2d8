import { spellAsGo } from '../decimal.js';
import type { Shape } from '../shape.js';
import { SUMMARY } from './summary.js';
import type { KindTraits, PointName } from './traits.js';

/** Its totals are a sum, and a count for each bucket, with `+Inf` last. Native buckets are stored beside them. */
export const HISTOGRAM: KindTraits = {
  ...SUMMARY,
  shownAs: 'histogram',
  suffixes: ['_sum', '_count', '_bucket'],
  reservedLabels: ['le'],
  totals: ({ buckets }) => 2 + (buckets?.length ?? 0),
  pointNames: (shape) => [
    ...boundsOf(shape).map((bound): PointName => ({ suffix: '_bucket', label: ['le', bound] })),
    { suffix: '_sum' },
    { suffix: '_count' },
  ],
  pointValues: ({ value, observed }) => [...observed!.buckets, observed!.count, value, observed!.count],
  describe: (shape) => `histogram, buckets ${boundsOf(shape).join(' ')}`,
};

function boundsOf({ buckets = [] }: Shape): string[] {
  return [...buckets.map(spellAsGo), '+Inf'];
}
