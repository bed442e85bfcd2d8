import type { ListedMeter, Rates } from '../../protocol/api/web-port.js';
import { pairOfKey } from '../../protocol/model/error-pair.js';
import type { Label } from '../../protocol/model/row.js';
import type { RecentView } from './recent-view.js';

export type RecentReader = Pick<RecentView, 'countOf' | 'addMinutes' | 'sinceMs' | 'minuteEndMs'>;

/** What the routes read of the meters. */
export interface MeterSource {
  readonly size: number;
  readonly apiLabel: string;
  /**
   * Visits each meter once, by rising ref, and lets other work in between. One that comes or goes meanwhile may be left
   * out. It ends early once `isAbandoned`.
   */
  forEach(visit: (ref: number) => void, isAbandoned?: () => boolean): Promise<void>;
  countOf(ref: number): number;
  rateOf(ref: number, rate: keyof Rates): number;
  /** In Unix time. The last is undefined where the journal does not say. */
  firstSeenMs(ref: number): number;
  lastSeenMs(ref: number): number | undefined;
  /** The labels as the text format spells them. It is undefined for a meter that was removed. */
  labelTextOf(ref: number): string | undefined;
  recent(): RecentReader;
}

/** Answers one route. `isAbandoned` says that nobody waits for the answer any more, which may then be incomplete. */
export type MeterRead<Reply> = (
  source: MeterSource,
  query: URLSearchParams,
  isAbandoned?: () => boolean,
) => Promise<Reply>;

export function valueOf(labels: readonly Label[], name: string): string | null {
  for (const label of labels) if (label[0] === name) return label[1];
  return null;
}

/** The names in a key from `pairKeyOf`, as the routes give them. */
export function namesOf(pairKey: string): Pick<ListedMeter, 'api' | 'error'> {
  const [api, error] = pairOfKey(pairKey);
  return { api: api || null, error: error || null };
}

/** In RFC 3339. */
export function timeText(unixMs: number): string {
  return new Date(unixMs).toISOString();
}
