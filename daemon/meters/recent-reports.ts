// Answers the routes that add up the recent counts of many meters. They read the labels of active meters only.
import type {
  ApiList,
  ApiRecent,
  EventsAndErrors,
  History,
  LabelSplit,
  RecentWindow,
  Split,
  ValueRecent,
} from '../../protocol/api/web-port.js';
import { isFailing, labelValueIn, pairKeyOf } from '../../protocol/model/error-pair.js';
import { parseLabelText } from '../../protocol/model/label-text.js';
import { SERVICE_LABEL } from '../../protocol/model/names.js';
import { limitOf } from '../../workers/net/request.js';
import { forEachYielding } from '../series/pacing.js';
import { firstRanked, Ranking } from '../series/ranking.js';
import { choiceOf, filterOf, windowOf } from './meter-query.js';
import { type MeterSource, namesOf, type RecentReader, timeText } from './meter-source.js';
import { NameSums } from './name-sums.js';
import { HISTORY_MINUTES } from './recent-counts.js';

const [DEFAULT_APIS, MAX_APIS] = [1000, 20_000];
const [DEFAULT_PAIRS, MAX_PAIRS] = [100, 1000];
const SPLIT_VALUES = 10;
const SPLIT_LABELS = 32;

const byErrors = (a: EventsAndErrors, b: EventsAndErrors): number => b.errors - a.errors || b.events - a.events;
const API_ORDERS: Record<'errors' | 'ratio' | 'events', (a: ApiRecent, b: ApiRecent) => number> = {
  errors: byErrors,
  ratio: (a, b) => b.ratio - a.ratio || b.events - a.events,
  events: (a, b) => b.events - a.events || b.errors - a.errors,
};

/** Answers `GET /v1/apis`. */
export async function listApis(
  source: MeterSource,
  query: URLSearchParams,
  isAbandoned?: () => boolean,
): Promise<ApiList> {
  const order = API_ORDERS[choiceOf(query, 'sort', ['errors', 'ratio', 'events'])];
  const limit = limitOf(query, DEFAULT_APIS, MAX_APIS);
  const [recent, sums, all] = [source.recent(), new NameSums(source.size, 2), { events: 0, errors: 0 }];
  await forEachActive(source, recent, windowOf(query), query, isAbandoned, (labelText, events) => {
    const errors = isFailing(labelText) ? events : 0;
    sums.add(labelValueIn(labelText, source.apiLabel), [events, errors]);
    all.events += events;
    all.errors += errors;
  });
  const apis = await firstRanked(
    sums.map((api, [events, errors]) => ({ api: api || null, events, errors, ratio: errors / events })),
    limit,
    order,
  );
  return { apis, total: sums.size, ...all, since: timeText(recent.sinceMs) };
}

/** Answers `GET /v1/history`. */
export async function readHistory(
  source: MeterSource,
  query: URLSearchParams,
  isAbandoned?: () => boolean,
): Promise<History> {
  const limit = limitOf(query, DEFAULT_PAIRS, MAX_PAIRS);
  // An error that has just begun is small beside an hour of the usual ones, so the ranking can go by a shorter window.
  const window = choiceOf(query, 'window', ['1h', '5m', '1m']);
  const noCounts = (): number[] => Array<number>(HISTORY_MINUTES).fill(0);
  const [recent, sums] = [source.recent(), new NameSums(source.size, 2)];
  const [events, errors] = [noCounts(), noCounts()];
  // Only the first pairs get their minutes added up in this walk. A second is needed if there are more than `limit`.
  let countsOf = new Map<string, number[]>();
  await forEachActive(source, recent, '1h', query, isAbandoned, (labelText, count, ref) => {
    const pair = pairKeyOf(labelText, source.apiLabel);
    sums.add(pair, [count, window === '1h' ? count : recent.countOf(ref, window)]);
    recent.addMinutes(ref, events);
    if (isFailing(labelText)) recent.addMinutes(ref, errors);
    if (countsOf.size < limit && !countsOf.has(pair)) countsOf.set(pair, noCounts());
    if (countsOf.has(pair)) recent.addMinutes(ref, countsOf.get(pair)!);
  });
  const largest = await firstRanked(
    sums.map((pair, [count, inWindow]) => ({ pair, count, inWindow })),
    limit,
    (a, b) => b.inWindow - a.inWindow || b.count - a.count,
  );
  if (largest.some(({ pair }) => !countsOf.has(pair))) {
    countsOf = new Map(largest.map(({ pair }) => [pair, noCounts()]));
    await forEachActive(source, recent, '1h', query, isAbandoned, (labelText, _count, ref) => {
      const counts = countsOf.get(pairKeyOf(labelText, source.apiLabel));
      if (counts) recent.addMinutes(ref, counts);
    });
  }
  const series = largest.map(({ pair }) => ({ ...namesOf(pair), counts: countsOf.get(pair)! }));
  const [end, since] = [timeText(recent.minuteEndMs), timeText(recent.sinceMs)];
  return { stepSeconds: 60, end, since, series, total: sums.size, events, errors };
}

/** Answers `GET /v1/split`. */
export async function splitByLabels(
  source: MeterSource,
  query: URLSearchParams,
  isAbandoned?: () => boolean,
): Promise<Split> {
  const [recent, sums, all] = [source.recent(), new NameSums(source.size, 2), { events: 0, errors: 0 }];
  // For each label: how many values it has, what the meters that have it add up to, and its largest values.
  const splits = new Map<string, { total: number; events: number; errors: number; values: Ranking<ValueRecent> }>();
  let hasMoreLabels = false;
  await forEachActive(source, recent, windowOf(query), query, isAbandoned, (labelText, events) => {
    const errors = isFailing(labelText) ? events : 0;
    all.events += events;
    all.errors += errors;
    for (const [name, value] of parseLabelText(labelText)) {
      if (name === source.apiLabel || name === 'error') continue;
      if (!splits.has(name) && (splits.size < SPLIT_LABELS || name === SERVICE_LABEL))
        splits.set(name, { total: 0, events: 0, errors: 0, values: new Ranking<ValueRecent>(SPLIT_VALUES, byErrors) });
      if (splits.has(name)) sums.add(`${name}=${value}`, [events, errors]);
      else hasMoreLabels = true;
    }
  });
  await forEachYielding(
    sums.map((label, counts) => ({ label, counts })),
    ({ label, counts: [events, errors] }) => {
      const split = splits.get(label.slice(0, label.indexOf('=')))!;
      split.values.offer({ value: label.slice(label.indexOf('=') + 1), events, errors });
      split.total++;
      split.events += events;
      split.errors += errors;
    },
  );
  const labels = [...splits].map(([name, { total, events, errors, values }]): LabelSplit => {
    const without = { value: '', events: all.events - events, errors: Math.max(all.errors - errors, 0) };
    // Fractions that were added up in another order leave a tiny rest.
    const isSometimesMissing = without.events > all.events * 1e-12;
    if (isSometimesMissing) values.offer(without);
    return { name, total: total + Number(isSometimesMissing), values: [...values.drain()].reverse() };
  });
  labels.sort(
    (a, b) => Number(b.name === SERVICE_LABEL) - Number(a.name === SERVICE_LABEL) || (a.name < b.name ? -1 : 1),
  );
  return { labels, hasMoreLabels, since: timeText(recent.sinceMs) };
}

/** Visits the meters that had events in the window, and that pass the query's filters. */
function forEachActive(
  source: MeterSource,
  recent: RecentReader,
  window: RecentWindow,
  query: URLSearchParams,
  isAbandoned: (() => boolean) | undefined,
  visit: (labelText: string, events: number, ref: number) => void,
): Promise<void> {
  const filter = filterOf(query, source.apiLabel);
  return source.forEach((ref) => {
    const events = recent.countOf(ref, window);
    const labelText = events > 0 ? source.labelTextOf(ref) : undefined;
    if (labelText !== undefined && (!filter || filter(labelText))) visit(labelText, events, ref);
  }, isAbandoned);
}
