import { Problem } from '../../protocol/api/problem.js';
import type { RemovalReply } from '../../protocol/api/web-port.js';
import { NumberList } from '../../protocol/wire/number-list.js';
import { isTrue } from '../../workers/net/request.js';
import type { Coordinator } from '../commit/coordinator.js';
import { forEachYielding } from '../series/pacing.js';
import { forEachSelected } from '../series/selection.js';
import type { Listing } from '../series/series-reader.js';
import { MATCH, matchersOf, requireOnly } from './series-query.js';

/** A commit's removals hold the main thread, and batches wait for them, so a large removal takes many commits. */
const SERIES_PER_COMMIT = 1024;
/** Unlike a batch, a removal is not taken back when its write fails. */
const NOT_ON_DISK =
  'the removal is unfinished: some or all of the series may be gone already, and a crash could bring them back; ' +
  'ask again until the answer is 200';

/** Gives each series that is to be removed to `visit`, and returns the listing in which it found them. */
type RemovalSearch = (visit: (ref: number) => void) => Promise<Listing>;

/** `DELETE /v1/meters` */
export function removeMeters(
  coordinator: Coordinator,
  apiLabel: string,
  query: URLSearchParams,
): Promise<RemovalReply> {
  const { series } = coordinator;
  requireOnly(query, ['api', 'error', 'all', 'dry_run']);
  const filters = [
    [apiLabel, query.get('api')],
    ['error', query.get('error')],
  ].filter(([, value]) => value);
  if (filters.length === 0) requireAll(query, 'say what to remove with api or error');
  return remove(coordinator, isTrue(query, 'dry_run'), async (visit) => {
    const listing = await series.listYielding();
    await forEachYielding(listing.refs, (ref) => {
      if (!series.isIn(listing, ref) || !series.isMeter(ref)) return;
      const labels = new Map(series.labels(ref));
      if (filters.every(([name, value]) => labels.get(name!) === value)) visit(ref);
    });
    return listing;
  });
}

/** `DELETE /v1/series`. Only a dry run ends early when `isAbandoned`. */
export function removeSeries(
  coordinator: Coordinator,
  query: URLSearchParams,
  isAbandoned?: () => boolean,
): Promise<RemovalReply> {
  requireOnly(query, [MATCH, 'metric', 'all', 'dry_run']);
  const matchers = matchersOf(query);
  // This is Prometheus' rule. It keeps a slip such as {user=""} from removing nearly everything.
  if (matchers.some((matcher) => matcher.matches(() => undefined))) {
    requireAll(
      query,
      query.has(MATCH)
        ? 'a selector must name a metric, or a label that has to be there, as {user!=""} does'
        : `say what to remove with ${MATCH} or metric`,
    );
  }
  const isDryRun = isTrue(query, 'dry_run');
  const selection = { matchers, isAbandoned: isDryRun ? isAbandoned : undefined };
  return remove(coordinator, isDryRun, (visit) => forEachSelected(coordinator.series, selection, visit));
}

function requireAll(query: URLSearchParams, advice: string): void {
  if (query.get('all') === '' || !isTrue(query, 'all')) throw new Problem('bad_request', `${advice}, or give all=true`);
}

async function remove(coordinator: Coordinator, isDryRun: boolean, search: RemovalSearch): Promise<RemovalReply> {
  await coordinator.sweep();
  const refs = new NumberList();
  const { lastId } = await search((ref) => refs.push(ref));
  if (isDryRun) return { matched: refs.length };
  let total = 0;
  let end = refs.length;
  // One commit is needed even with nothing to remove, since an earlier removal of the same series may not be on disk.
  do {
    await coordinator.removalPace.follower?.caughtUp();
    const start = Math.max(0, end - SERIES_PER_COMMIT);
    const part = Array.from({ length: end - start }, (_, i) => refs.at(start + i));
    const { removed } = await coordinator.submit({ type: 'remove', refs: part, lastId });
    if (removed === undefined) throw new Problem('journal_unavailable', NOT_ON_DISK);
    total += removed;
    end = start;
  } while (end > 0);
  return { removed: total };
}
