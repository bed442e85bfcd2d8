import type { Row } from '../../protocol/model/row.js';
import { type Signal, SIGNALS } from '../../protocol/otlp/signal.js';
import { OtlpStat, otlpStat, type Stats } from '../../workers/store/stats.js';
import { metric, type Values } from '../telemetry/own-metrics.js';

const REQUESTS = {
  counted: OtlpStat.CountedRequests,
  repeated: OtlpStat.RepeatedRequests,
  failed: OtlpStat.FailedRequests,
};
const ITEMS = { counted: OtlpStat.Counted, skipped: OtlpStat.Skipped, refused: OtlpStat.Refused };

/** What the workers have received over OTLP, for the daemon's own metrics. */
export function otlpRows(stats: Stats): Row[] {
  const byOutcome = (signal: Signal, outcomes: Record<string, OtlpStat>, labels = {}): Exclude<Values, number> =>
    Object.entries(outcomes).map(([outcome, stat]) => [{ outcome, ...labels }, stats.total(otlpStat(signal, stat))]);
  const requests = SIGNALS.flatMap((signal) => byOutcome(signal, REQUESTS, { signal }));
  return [
    metric('meterd_otlp_requests_total', 'OTLP requests.', requests),
    metric('meterd_otlp_spans_total', 'Spans in requests that were counted.', byOutcome('traces', ITEMS)),
    metric('meterd_otlp_points_total', 'Points in requests that were counted.', byOutcome('metrics', ITEMS)),
  ].flat();
}
