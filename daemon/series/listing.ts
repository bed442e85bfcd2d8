import { inSteps } from './pacing.js';
import type { Listing, SeriesReader } from './series-reader.js';

const REFS_PER_STEP = 2048;

/**
 * Lists the series below the ref `top` whose ids go up to `lastId`, grouped by metric with a counting sort. Series may
 * come and go wherever it yields. A new one has a higher id and is passed over, and one that goes may leave a 0, which
 * is the ref of no series.
 */
export function* listByMetric(
  series: Pick<SeriesReader, 'isIn' | 'metricOf'>,
  top: number,
  lastId: number,
): Generator<void, Listing> {
  const listing = { refs: new Int32Array(0), lastId };
  // For each metric: first the number of its series, then the place of the next one in the listing.
  const next = new Int32Array(top);
  yield* inSteps(top, REFS_PER_STEP, (start, end) => {
    for (let ref = start; ref < end; ref++) if (series.isIn(listing, ref)) next[series.metricOf(ref)]++;
  });
  let count = 0;
  yield* inSteps(top, REFS_PER_STEP, (start, end) => {
    // Only the entries of metrics are written, so that the others take no memory.
    for (let metric = start; metric < end; metric++)
      if (next[metric] !== 0) next[metric] = (count += next[metric]) - next[metric];
  });
  const refs = (listing.refs = new Int32Array(count));
  yield* inSteps(top, REFS_PER_STEP, (start, end) => {
    for (let ref = start; ref < end; ref++) if (series.isIn(listing, ref)) refs[next[series.metricOf(ref)]++] = ref;
  });
  return listing;
}
