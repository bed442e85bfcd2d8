import { type ErrorList, type MeterSummary, WINDOW_MS } from '../../protocol/api/web-port.js';
import { pairKeyOf } from '../../protocol/model/error-pair.js';
import { limitOf } from '../../workers/net/request.js';
import { firstRanked } from '../series/ranking.js';
import { choiceOf, filterOf, windowOf } from './meter-query.js';
import { type MeterSource, namesOf, timeText } from './meter-source.js';
import { NameSums } from './name-sums.js';

const [DEFAULT_LIMIT, MAX_LIMIT] = [100, 1000];
/** A first time is kept as its distance from this one, so that the earliest is the highest. */
const END_OF_TIME_MS = 2 ** 52;
/** The columns of the sums. The last two keep their highest value. */
const Column = { Count: 0, Recent: 1, Earliness: 2, LastMs: 3, Size: 4 } as const;

/**
 * Answers `GET /v1/errors`. An error began with the first of its meters, however new the others are. That one may have
 * expired, so `firstSampleMs` gives the time of the first sample of a pair from `pairKeyOf`.
 */
export async function listErrors(
  source: MeterSource,
  query: URLSearchParams,
  isAbandoned?: () => boolean,
  firstSampleMs?: (pair: string) => number | undefined,
): Promise<ErrorList> {
  const window = windowOf(query);
  const byRecent = choiceOf(query, 'sort', ['recent', 'firstSeen']) === 'recent';
  const [filter, limit] = [filterOf(query, source.apiLabel), limitOf(query, DEFAULT_LIMIT, MAX_LIMIT)];
  const recent = source.recent();
  // A search may leave out the meter that was sampled.
  const sampledMs = query.get('search') ? undefined : firstSampleMs;
  const [pairs, whole] = [new NameSums(source.size, Column.Size), new NameSums(1, Column.Size)];
  await source.forEach((ref) => {
    const labelText = source.labelTextOf(ref);
    if (labelText === undefined || (filter && !filter(labelText))) return;
    const count = source.countOf(ref);
    // A service may announce its errors with a count of 0 when it starts. They have not happened.
    if (count === 0) return;
    const earliness = END_OF_TIME_MS - source.firstSeenMs(ref);
    const amounts = [count, recent.countOf(ref, window), earliness, source.lastSeenMs(ref) ?? 0];
    pairs.addWithPeaks(pairKeyOf(labelText, source.apiLabel), amounts, Column.Earliness);
    whole.addWithPeaks('', amounts, Column.Earliness);
  }, isAbandoned);

  const newFromMs = Date.now() - WINDOW_MS[window];
  let newInWindow = 0;
  const first = await firstRanked(
    pairs.map((pair, sums) => {
      const earliness = Math.max(sums[Column.Earliness], END_OF_TIME_MS - (sampledMs?.(pair) ?? Infinity));
      whole.addWithPeaks('', [0, 0, earliness], Column.Earliness);
      if (END_OF_TIME_MS - earliness > newFromMs) newInWindow++;
      return { pair, sums: sums.with(Column.Earliness, earliness) };
    }),
    limit,
    ({ sums: a }, { sums: b }) =>
      (byRecent ? b[Column.Recent] - a[Column.Recent] : 0) ||
      a[Column.Earliness] - b[Column.Earliness] ||
      b[Column.Count] - a[Column.Count],
  );
  const errors = first.map(({ pair, sums }) => ({ ...namesOf(pair), ...summaryOf(sums) }));
  const [all = null] = whole.map((_, sums) => summaryOf(sums));
  return { errors, total: pairs.size, newInWindow, all, since: timeText(recent.sinceMs) };
}

function summaryOf([count, recent, earliness, lastMs]: readonly number[]): MeterSummary {
  const firstSeen = timeText(END_OF_TIME_MS - earliness);
  return { count, recent, firstSeen, lastSeen: lastMs > 0 ? timeText(lastMs) : null };
}
