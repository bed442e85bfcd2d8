import type { Kind } from '../../protocol/model/shape.js';
import { inSteps, runYielding } from './pacing.js';
import { Ranking } from './ranking.js';
import type { Listing, SeriesReader } from './series-reader.js';

const REFS_PER_STEP = 1024;

/** The series of one metric, which stand together in a listing, from the place `first` to the place `last`. */
export interface MetricRun {
  readonly first: number;
  last: number;
  series: number;
}

/** The `limit` metrics with the most series. One that is being removed meanwhile may be left out. */
export async function topMetrics(
  reader: SeriesReader,
  limit: number,
): Promise<{ name: string; kind: Kind; series: number }[]> {
  const listing = await reader.listYielding();
  const { runs } = await longestRuns(reader, listing, limit);
  return runs
    .map(({ last, series }) => ({ ref: listing.refs[last], series }))
    .filter(({ ref }) => reader.isIn(listing, ref))
    .map(({ ref, series }) => ({ name: reader.name(ref), kind: reader.shape(ref).kind, series }));
}

/** The `limit` longest runs, longest first, and how many there are. `isWanted` is asked about one series of each. */
export async function longestRuns(
  reader: SeriesReader,
  listing: Listing,
  limit: number,
  isWanted: (ref: number) => boolean = () => true,
): Promise<{ runs: MetricRun[]; total: number }> {
  const ranking = new Ranking<MetricRun>(limit, (a, b) => b.series - a.series || a.first - b.first);
  let run: MetricRun | undefined;
  let [metric, total] = [0, 0];
  const countRuns = (start: number, end: number): void => {
    for (let at = start; at < end; at++) {
      const ref = listing.refs[at];
      if (!reader.isIn(listing, ref)) continue;
      if (reader.metricOf(ref) !== metric) {
        if (run) ranking.offer(run);
        run = isWanted(ref) ? { first: at, last: at, series: 0 } : undefined;
        if (run) total++;
        metric = reader.metricOf(ref);
      }
      if (!run) continue;
      run.last = at;
      run.series++;
    }
  };
  await runYielding(inSteps(listing.refs.length, REFS_PER_STEP, countRuns));
  if (run) ranking.offer(run);
  return { runs: [...ranking.drain()].reverse(), total };
}
