import { Problem } from '../../protocol/api/problem.js';
import type { Label } from '../../protocol/model/row.js';
import { formatDuration } from '../../protocol/model/units.js';
import type { SelectorMatcher } from '../../protocol/selector/matcher.js';
import { runYielding } from './pacing.js';
import type { Listing, SeriesReader } from './series-reader.js';

/** Plain selectors take a few seconds for a million series, so only costly regular expressions come near this. */
const MAX_MATCHING_MS = 20_000;
const REFS_PER_STEP = 256;

/** Which series a request is about: those that any of the matchers selects. */
export interface Selection {
  readonly matchers: readonly SelectorMatcher[];
  /** Asked between steps. The walk ends early once it is true, as when the client has gone. */
  readonly isAbandoned?: () => boolean;
  readonly maxMatchingMs?: number;
}

/**
 * Visits each selected series once, with its metric's name, and lets other work in between. Returns the listing that it
 * walked. Throws a `Problem` if the matching takes too long.
 */
export async function forEachSelected(
  series: SeriesReader,
  selection: Selection,
  visit: (ref: number, name: string) => void,
): Promise<Listing> {
  const listing = await series.listYielding();
  await runYielding(withinTime(walk(series, listing, selection.matchers, visit), selection));
  return listing;
}

function* walk(
  series: SeriesReader,
  listing: Listing,
  matchers: readonly SelectorMatcher[],
  visit: (ref: number, name: string) => void,
): Generator<void> {
  let [metric, name] = [0, ''];
  /** The matchers that accept the name of `metric`. */
  let candidates: SelectorMatcher[] = [];
  for (let at = 0; at < listing.refs.length; at++) {
    const ref = listing.refs[at];
    let hasMatched = false;
    if (series.isIn(listing, ref)) {
      if (series.metricOf(ref) !== metric) {
        [metric, name] = [series.metricOf(ref), series.name(ref)];
        candidates = matchers.filter((matcher) => matcher.matchesName(name));
        hasMatched = true;
      }
      let labels: Label[] | undefined;
      if (candidates.some((one) => !one.needsLabels || one.matchesLabels((labels ??= series.labels(ref))))) {
        visit(ref, name);
      }
      hasMatched ||= labels !== undefined;
    }
    // A single match of a regular expression can take as long as a whole slice.
    if (hasMatched || at % REFS_PER_STEP === 0) yield;
  }
}

/** Only the time of the steps counts, so that a busy daemon does not refuse a cheap selector. */
function* withinTime(
  steps: Iterator<void>,
  { isAbandoned, maxMatchingMs = MAX_MATCHING_MS }: Selection,
): Generator<void> {
  for (let spentMs = 0; !isAbandoned?.();) {
    const startedMs = performance.now();
    if (steps.next().done) return;
    spentMs += performance.now() - startedMs;
    if (spentMs > maxMatchingMs) {
      const advice = 'name a metric, or use simpler regular expressions';
      throw new Problem('bad_request', `matching took more than ${formatDuration(maxMatchingMs)}: ${advice}`);
    }
    yield;
  }
}
