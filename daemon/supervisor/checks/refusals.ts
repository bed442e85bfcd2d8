// Any network has a stray bad line or request. They are a problem when they are many, or when they keep coming.
import { REASONS } from '../../../protocol/model/refusal.js';
import { TRANSPORTS } from '../../../protocol/model/transports.js';
import {
  type COUNTED_PROBLEMS,
  problemStat,
  rejectedStat,
  type Stats,
  transportStat,
  TransportStat,
} from '../../../workers/store/stats.js';
import { type RecentIncrease, KEPT_MINUTES } from '../../telemetry/recent-increase.js';
import { counted, type Health, type HealthCheck } from '../../telemetry/health.js';

/** So many refusals in a minute are more than someone's first tries by hand. */
const MANY = 10;

/** The journal has a check of its own. */
type RequestFault = Exclude<(typeof COUNTED_PROBLEMS)[number], 'journal_unavailable'>;

const CURES: Record<RequestFault, string> = {
  busy: 'Senders outrun the daemon or its disk. Raise --limits.max-bytes-in-flight or --workers.',
  too_large: 'Send smaller batches, or raise --http.max-request-size.',
  unauthorized: 'Give the sender the token of --http.token-file, or a login of --http.config.file.',
  forbidden_origin: 'A page of another site sends events. Have its server send them.',
  unsupported_encoding: 'Have the sender use gzip or no compression.',
  bad_request: "A sender has a wrong parameter, header or body. The daemon's reply to it says which.",
};

export function refusedLineCheck(health: Health, stats: Stats): HealthCheck {
  const follow = (cells: number[]): RecentIncrease =>
    health.follow(() => cells.reduce((sum, cell) => sum + stats.total(cell), 0));
  const received = follow(TRANSPORTS.map(({ name }) => transportStat(name, TransportStat.Lines)));
  const refused = follow(REASONS.map(rejectedStat));
  const byReason = REASONS.map((reason) => ({ reason, increase: follow([rejectedStat(reason)]) }));
  return () => {
    const count = refused.inLast(1);
    // A worker counts a line as refused a moment before it counts it as received.
    const all = Math.max(count, received.inLast(1));
    const isMost = count >= MANY && 2 * count > all;
    if (!isMost && !refused.isSteady) return [];
    const { reason, increase } = byReason.reduce((a, b) => (b.increase.inLast(1) > a.increase.inLast(1) ? b : a));
    const message =
      `In the last minute the daemon refused ${count} of ${counted(all, 'line')}, ` +
      `${increase.inLast(1) >= count ? '' : 'most often '}as ${reason}` +
      `${isMost ? '' : `, and some in each of the last ${KEPT_MINUTES} minutes`}. ` +
      'Find the sender among the bad lines of the status page or /v1/rejects, and try its line with meterd explain.';
    return [{ code: 'lines_refused', message }];
  };
}

export function refusedRequestCheck(health: Health, stats: Stats): HealthCheck {
  const faults = (Object.keys(CURES) as RequestFault[]).map((fault) => {
    return { fault, increase: health.follow(() => stats.total(problemStat(fault))) };
  });
  return () =>
    faults
      .filter(({ increase }) => increase.inLast(1) >= MANY || increase.isSteady)
      .map(({ fault, increase }) => ({
        code: 'requests_refused',
        message: `In the last minute the ingestion port refused ${counted(increase.inLast(1), 'request')} as ${fault}. ${CURES[fault]}`,
      }));
}
