import { Problem } from '../../protocol/api/problem.js';
import type { ApiErrors, ListedMeter, MeterList, Rates } from '../../protocol/api/web-port.js';
import { NO_ERROR } from '../../protocol/model/names.js';
import type { Label } from '../../protocol/model/row.js';
import { forEachYielding } from '../series/pacing.js';
import { Ranking } from '../series/ranking.js';

export interface MeterSource {
  /** The result must stay valid while meters come and go. */
  refs(): Iterable<number>;
  countOf(ref: number): number;
  ratesOf(ref: number): Rates;
  /** This is slow, since it decodes the labels on each call. It returns none for a meter that was removed. */
  labelsOf(ref: number): readonly Label[];
  readonly apiLabel: string;
}

const DEFAULT_LIMIT = 1000;
const MAX_LIMIT = 20_000;
const MAX_SEARCH_WORDS = 8;
export const SORTS = ['m1Rate', 'm5Rate', 'm15Rate', 'meanRate', 'count', 'api', 'error'] as const;
/** Averages only approach 0. Below this, one event in about 12 days, they read as 0. */
const MIN_RATE = 1e-6;

type Sort = (typeof SORTS)[number];
type Filter = (labels: readonly Label[]) => boolean;

/** A meter's place in the order: by `name`, rising; then by `rate` and by `count`, falling. */
interface RankedMeter {
  readonly ref: number;
  readonly name: string;
  readonly rate: number;
  readonly count: number;
}

/** Answers `GET /v1/meters`. An empty parameter counts as not given. */
export async function listMeters(source: MeterSource, query: URLSearchParams): Promise<MeterList> {
  const sort = sortOf(query);
  const filter = filterOf(query, source.apiLabel);
  const ranking = new Ranking(limitOf(query), compareEntries);
  const byName = sort === 'api' || sort === 'error';
  const nameLabel = sort === 'api' ? source.apiLabel : 'error';
  let total = 0;
  await forEachYielding(source.refs(), (ref) => {
    let name = '';
    if (filter || byName) {
      const labels = source.labelsOf(ref);
      if (labels.length === 0 || (filter && !filter(labels))) return;
      if (byName) name = valueOf(labels, nameLabel) ?? '';
    }
    const rate = sort === 'count' ? 0 : source.ratesOf(ref)[byName ? 'm1Rate' : sort];
    total++;
    ranking.offer({ ref, name, rate: zeroIfTiny(rate), count: source.countOf(ref) });
  });

  const meters: ListedMeter[] = [];
  await forEachYielding(ranking.drain(), ({ ref }) => {
    // The meter may have been removed since it was ranked, and its ref reused for another series.
    const labels = source.labelsOf(ref);
    if (labels.length === 0 || (filter && !filter(labels))) total--;
    else meters.push(meterAt(source, ref, labels));
  });
  return { meters: meters.reverse(), total };
}

/** Throws what `listMeters` would for these parameters. */
export function checkMeterQuery(query: URLSearchParams): void {
  sortOf(query);
  limitOf(query);
  filterOf(query, 'api');
}

/** The `limit` APIs with the highest share of errors in the last minute; among equals, the busiest. */
export async function errorRatios(source: MeterSource, limit: number): Promise<ApiErrors[]> {
  const apis = new Map<string | null, { count: number; errorCount: number; m1Rate: number; errorM1Rate: number }>();
  await forEachYielding(source.refs(), (ref) => {
    const labels = source.labelsOf(ref);
    if (labels.length === 0) return;
    const api = valueOf(labels, source.apiLabel);
    let sums = apis.get(api);
    if (!sums) apis.set(api, (sums = { count: 0, errorCount: 0, m1Rate: 0, errorM1Rate: 0 }));
    const count = source.countOf(ref);
    const rate = zeroIfTiny(source.ratesOf(ref).m1Rate);
    sums.count += count;
    sums.m1Rate += rate;
    if (valueOf(labels, 'error') === NO_ERROR) return;
    sums.errorCount += count;
    sums.errorM1Rate += rate;
  });

  const ranking = new Ranking<ApiErrors>(
    limit,
    (a, b) => (b.errorRatio ?? -1) - (a.errorRatio ?? -1) || b.m1Rate - a.m1Rate || b.count - a.count,
  );
  await forEachYielding(apis, ([api, { count, errorCount, m1Rate, errorM1Rate }]) => {
    ranking.offer({ api, count, errorCount, m1Rate, errorM1Rate, errorRatio: m1Rate ? errorM1Rate / m1Rate : null });
  });
  return [...ranking.drain()].reverse();
}

function compareEntries(a: RankedMeter, b: RankedMeter): number {
  if (a.name !== b.name) return a.name < b.name ? -1 : 1;
  return b.rate - a.rate || b.count - a.count || a.ref - b.ref;
}

function sortOf(query: URLSearchParams): Sort {
  const sort = SORTS.find((name) => name === (query.get('sort') || 'm1Rate'));
  if (!sort) throw new Problem('bad_request', `sort must be one of ${SORTS.join(', ')}`);
  return sort;
}

function limitOf(query: URLSearchParams): number {
  const text = query.get('limit');
  if (!text) return DEFAULT_LIMIT;
  if (/^\d+$/.test(text) && Number(text) <= MAX_LIMIT) return Number(text);
  throw new Problem('bad_request', `limit must be a whole number from 0 to ${MAX_LIMIT}`);
}

function filterOf(query: URLSearchParams, apiLabel: string): Filter | undefined {
  const filters: Filter[] = [];
  const api = query.get('api');
  if (api) filters.push((labels) => valueOf(labels, apiLabel) === api);
  const error = query.get('error');
  if (error) filters.push((labels) => valueOf(labels, 'error') === error);

  const errorsOnly = query.get('errorsOnly') || 'false';
  if (errorsOnly === 'true') filters.push((labels) => valueOf(labels, 'error') !== NO_ERROR);
  else if (errorsOnly !== 'false') throw new Problem('bad_request', 'errorsOnly must be true or false');

  const words = query.get('search')?.toLowerCase().match(/\S+/g) ?? [];
  if (words.length > MAX_SEARCH_WORDS) {
    throw new Problem('bad_request', `search takes at most ${MAX_SEARCH_WORDS} words`);
  }
  for (const word of words) {
    // A word without "=" is matched against values only, or "error" and "api" would match every meter.
    const textOf = word.includes('=') ? (label: Label) => label.join('=') : (label: Label) => label[1];
    filters.push((labels) => labels.some((label) => textOf(label).toLowerCase().includes(word)));
  }
  return filters.length === 0 ? undefined : (labels) => filters.every((filter) => filter(labels));
}

function valueOf(labels: readonly Label[], name: string): string | null {
  for (const label of labels) if (label[0] === name) return label[1];
  return null;
}

function meterAt(source: MeterSource, ref: number, labels: readonly Label[]): ListedMeter {
  const api = valueOf(labels, source.apiLabel);
  const error = valueOf(labels, 'error');
  const rates = source.ratesOf(ref);
  return {
    api,
    error,
    labels: Object.fromEntries(labels.filter(([name]) => name !== source.apiLabel && name !== 'error')),
    count: source.countOf(ref),
    meanRate: rounded(rates.meanRate),
    m1Rate: rounded(rates.m1Rate),
    m5Rate: rounded(rates.m5Rate),
    m15Rate: rounded(rates.m15Rate),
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
