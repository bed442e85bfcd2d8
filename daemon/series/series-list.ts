import type { ListedSeries } from '../../protocol/api/web-port.js';
import { KINDS } from '../../protocol/model/kinds/index.js';
import { forEachYielding } from './pacing.js';
import { Ranking } from './ranking.js';
import { forEachSelected, type Selection } from './selection.js';
import type { Listing, SeriesReader } from './series-reader.js';

interface RankedSeries {
  readonly ref: number;
  readonly name: string;
  readonly labelText: string;
}

/**
 * The first `limit` of the selected series by name and labels, and how many are selected. Each is read only when
 * `items` gives it, so that they are never all in memory; one that is removed before that is left out.
 */
export async function listSeries(
  series: SeriesReader,
  selection: Selection,
  limit: number,
): Promise<{ items: Iterable<ListedSeries>; total: number }> {
  const ranking = new Ranking<RankedSeries>(
    limit,
    (a, b) => compare(a.name, b.name) || compare(a.labelText, b.labelText),
  );
  let total = 0;
  const listing = await forEachSelected(series, selection, (ref, name) => {
    total++;
    if (limit > 0) ranking.offer({ ref, name, labelText: series.labelText(ref) });
  });
  const refs: number[] = [];
  await forEachYielding(ranking.drain(), ({ ref }) => refs.push(ref));
  return { items: readEach(series, listing, refs.reverse()), total };
}

function* readEach(series: SeriesReader, listing: Listing, refs: readonly number[]): Generator<ListedSeries> {
  for (const ref of refs) if (series.isIn(listing, ref)) yield listed(series, ref);
}

/** Gives the numbers that a scrape shows, so a new kind of metric needs nothing here. */
function listed(series: SeriesReader, ref: number): ListedSeries {
  const reading = series.reading(ref);
  const kind = KINDS[reading.shape.kind];
  const values = kind.pointValues(reading);
  const numbers: Record<string, number> = {};
  const groups: Record<string, Record<string, number>> = {};
  kind.pointNames(reading.shape).forEach(({ suffix, label }, i) => {
    if (label) (groups[label[0] === 'le' ? 'buckets' : 'quantiles'] ??= {})[label[1]] = values[i];
    else numbers[suffix.slice('_'.length) || 'value'] = values[i];
  });
  const labels = Object.fromEntries(series.labels(ref));
  return { metric: series.name(ref), type: kind.shownAs, labels, ...numbers, ...groups };
}

function compare(a: string, b: string): number {
  return a === b ? 0 : a < b ? -1 : 1;
}
