import type { ApiErrors, ListedMeter, MeterList } from '../../protocol/api/web-port.js';
import { isFailing, labelValueIn } from '../../protocol/model/error-pair.js';
import { parseLabelText } from '../../protocol/model/label-text.js';
import type { Label } from '../../protocol/model/row.js';
import { limitOf } from '../../workers/net/request.js';
import { forEachYielding } from '../series/pacing.js';
import { firstRanked, Ranking } from '../series/ranking.js';
import { choiceOf, filterOf } from './meter-query.js';
import { type MeterSource, type RecentReader, timeText, valueOf } from './meter-source.js';
import { NameSums } from './name-sums.js';

const [DEFAULT_LIMIT, MAX_LIMIT] = [1000, 20_000];
export const SORTS = [
  'm1Rate',
  'm5Rate',
  'm15Rate',
  'meanRate',
  'count',
  'api',
  'error',
  'recent',
  'firstSeen',
  'lastSeen',
] as const;
/** Averages only approach 0. Below this, one event in about 12 days, they read as 0. */
const MIN_RATE = 1e-6;

type Sort = (typeof SORTS)[number];

/** A meter's place in the order: by `name`, rising; then by `figure` and by `count`, falling. */
interface RankedMeter {
  readonly ref: number;
  readonly name: string;
  readonly figure: number;
  readonly count: number;
}

/** Answers `GET /v1/meters`. */
export async function listMeters(
  source: MeterSource,
  query: URLSearchParams,
  isAbandoned?: () => boolean,
): Promise<MeterList> {
  const sort = choiceOf(query, 'sort', SORTS);
  const filter = filterOf(query, source.apiLabel);
  const ranking = new Ranking(limitOf(query, DEFAULT_LIMIT, MAX_LIMIT), compareEntries);
  const recent = source.recent();
  const byName = sort === 'api' || sort === 'error';
  const nameLabel = sort === 'api' ? source.apiLabel : 'error';
  let total = 0;
  await source.forEach((ref) => {
    let name = '';
    if (filter || byName) {
      const labelText = source.labelTextOf(ref);
      if (labelText === undefined || (filter && !filter(labelText))) return;
      if (byName) name = labelValueIn(labelText, nameLabel);
    }
    total++;
    ranking.offer({ ref, name, figure: figureOf(source, recent, ref, sort), count: source.countOf(ref) });
  }, isAbandoned);

  const found = new Map<number, ListedMeter | undefined>();
  await forEachYielding(ranking.drain(), ({ ref }) => found.set(ref, undefined));
  // Recent counts are quick to read only by rising ref.
  await forEachYielding(Int32Array.from(found.keys()).sort(), (ref) => {
    // The meter may have been removed since it was ranked, and its ref reused for another series.
    const labelText = source.labelTextOf(ref);
    if (labelText === undefined || (filter && !filter(labelText))) total--;
    else found.set(ref, meterAt(source, recent, ref, parseLabelText(labelText)));
  });
  const meters = [...found.values()].filter((meter) => meter !== undefined).reverse();
  return { meters, total, since: timeText(recent.sinceMs) };
}

/** Throws what `listMeters` would for these parameters. */
export function checkMeterQuery(query: URLSearchParams): void {
  choiceOf(query, 'sort', SORTS);
  limitOf(query, DEFAULT_LIMIT, MAX_LIMIT);
  filterOf(query, 'api');
}

/** The `limit` APIs with the highest share of errors in the last minute; among equals, the busiest. */
export async function errorRatios(source: MeterSource, limit: number): Promise<ApiErrors[]> {
  const [recent, sums] = [source.recent(), new NameSums(source.size, 6)];
  await source.forEach((ref) => {
    const text = source.labelTextOf(ref);
    if (text === undefined) return;
    const [count, rate, events] = [
      source.countOf(ref),
      zeroIfTiny(source.rateOf(ref, 'm1Rate')),
      recent.countOf(ref, '1m'),
    ];
    // No label has an empty value, so the empty name is free for the meters without an API.
    const api = labelValueIn(text, source.apiLabel);
    sums.add(api, isFailing(text) ? [count, rate, events, count, rate, events] : [count, rate, events]);
  });
  const apis = sums.map((api, [count, m1Rate, events, errorCount, errorM1Rate, errors]): ApiErrors => {
    return { api: api || null, count, errorCount, m1Rate, errorM1Rate, errorRatio: events ? errors / events : null };
  });
  return firstRanked(
    apis,
    limit,
    (a, b) => (b.errorRatio ?? -1) - (a.errorRatio ?? -1) || b.m1Rate - a.m1Rate || b.count - a.count,
  );
}

function figureOf(source: MeterSource, recent: RecentReader, ref: number, sort: Sort): number {
  switch (sort) {
    case 'count':
      return 0;
    case 'recent':
      return recent.countOf(ref, '5m');
    case 'firstSeen':
      return source.firstSeenMs(ref);
    case 'lastSeen':
      return source.lastSeenMs(ref) ?? 0;
    default:
      return zeroIfTiny(source.rateOf(ref, sort === 'api' || sort === 'error' ? 'm1Rate' : sort));
  }
}

function compareEntries(a: RankedMeter, b: RankedMeter): number {
  if (a.name !== b.name) return a.name < b.name ? -1 : 1;
  return b.figure - a.figure || b.count - a.count || a.ref - b.ref;
}

function meterAt(source: MeterSource, recent: RecentReader, ref: number, labels: readonly Label[]): ListedMeter {
  const api = valueOf(labels, source.apiLabel);
  const error = valueOf(labels, 'error');
  const lastSeenMs = source.lastSeenMs(ref);
  return {
    api,
    error,
    labels: Object.fromEntries(labels.filter(([name]) => name !== source.apiLabel && name !== 'error')),
    count: source.countOf(ref),
    firstSeen: timeText(source.firstSeenMs(ref)),
    lastSeen: lastSeenMs === undefined ? null : timeText(lastSeenMs),
    recent: { '1m': recent.countOf(ref, '1m'), '5m': recent.countOf(ref, '5m'), '1h': recent.countOf(ref, '1h') },
    meanRate: rounded(source.rateOf(ref, 'meanRate')),
    m1Rate: rounded(source.rateOf(ref, 'm1Rate')),
    m5Rate: rounded(source.rateOf(ref, 'm5Rate')),
    m15Rate: rounded(source.rateOf(ref, 'm15Rate')),
    objectName: `kafka.network:type=RequestMetrics,name=ErrorsPerSec${jmxKey('request', api)}${jmxKey('error', error)}`,
  };
}

/** Averages are kept in single precision: further digits would be noise. */
function rounded(rate: number): number {
  return Number(zeroIfTiny(rate).toPrecision(7));
}

function zeroIfTiny(rate: number): number {
  return rate < MIN_RATE ? 0 : rate;
}

/** Like Kafka's `Sanitizer.jmxSanitize`, this quotes a value unless every character of it is a plain one. */
function jmxKey(key: string, value: string | null): string {
  if (value === null) return '';
  if (/^[\w%. \t-]*$/.test(value)) return `,${key}=${value}`;
  return `,${key}="${value.replace(/[\\"*?]/g, '\\$&').replaceAll('\n', '\\n')}"`;
}
