import { Problem } from '../../protocol/api/problem.js';
import { isTrue } from '../../workers/net/request.js';
import type { Coordinator } from '../commit/coordinator.js';
import { forEachYielding } from '../series/pacing.js';

/** Batches wait for the commit under way, so a large removal takes many. */
const SERIES_PER_COMMIT = 8192;
/** Unlike a batch, a removal is not taken back when its write fails. */
const NOT_ON_DISK =
  'the removal is unfinished: some or all of the series may be gone already, and a crash could bring them back; ' +
  'ask again until the answer is 200';

/** `DELETE /v1/meters` */
export function removeMeters(coordinator: Coordinator, apiLabel: string, query: URLSearchParams): Promise<number> {
  const { series } = coordinator;
  const filters = filtersOf(query, ['api', 'error']).map(([name, value]) => [name === 'api' ? apiLabel : name, value]);
  return remove(coordinator, (ref) => {
    if (!series.isMeter(ref)) return false;
    const labels = new Map(series.labels(ref));
    return filters.every(([name, value]) => labels.get(name) === value);
  });
}

/** `DELETE /v1/series` */
export function removeSeries(coordinator: Coordinator, query: URLSearchParams): Promise<number> {
  const filters = filtersOf(query, ['metric']);
  return remove(coordinator, (ref) => filters.every(([, name]) => coordinator.series.name(ref) === name));
}

/** A mistyped or repeated parameter is refused: passing it over would remove more, or less, than was meant. */
function filtersOf(query: URLSearchParams, names: string[]): [string, string][] {
  const given = [...query.keys()];
  if (given.some((name, i) => given.indexOf(name) !== i || (name !== 'all' && !names.includes(name)))) {
    throw new Problem('bad_request', `this route takes ${names.join(', ')} and all, each once at most`);
  }
  const filters = [...query].filter(([name, value]) => name !== 'all' && value !== '');
  if (filters.length > 0 || (query.get('all') !== '' && isTrue(query, 'all'))) return filters;
  throw new Problem('bad_request', `say what to remove with ${names.join(' or ')}, or give all=true`);
}

async function remove(coordinator: Coordinator, matches: (ref: number) => boolean): Promise<number> {
  const { series } = coordinator;
  await coordinator.sweep();
  const listing = series.list();
  const refs: number[] = [];
  await forEachYielding(listing.refs, (ref) => {
    if (series.isIn(listing, ref) && matches(ref)) refs.push(ref);
  });
  let total = 0;
  // One commit is needed even with nothing to remove, since an earlier removal of the same series may not be on disk.
  do {
    await coordinator.removalPace.follower?.caughtUp();
    const part = refs.splice(-SERIES_PER_COMMIT);
    const { removed } = await coordinator.submit({ type: 'remove', refs: part, lastId: listing.lastId });
    if (removed === undefined) throw new Problem('journal_unavailable', NOT_ON_DISK);
    total += removed;
  } while (refs.length > 0);
  return total;
}
