import type { Label, Row } from '../../protocol/model/row.js';
import { REASONS } from '../../protocol/model/refusal.js';
import { BATCH_BOUNDS, COUNTED_PROBLEMS, Stat, Transport, TRANSPORTS } from '../../workers/store/stats.js';
import { byKey, metric, START_MS, type Values } from '../telemetry/own-metric.js';
import { VERSION } from '../config/version.js';
import type { Parts } from './parts.js';
import { processRows } from '../telemetry/process-metrics.js';

/** The daemon's own metrics. docs/metrics.md lists them. */
export function ownRows(parts: Parts): Row[] {
  return [...activityRows(parts), ...storageRows(parts)];
}

/** What the workers, remote write and the process have done. A scrape reads these before its sweep. */
export function activityRows(parts: Parts): Row[] {
  return [...ingestionRows(parts), ...batchRows(parts), ...(parts.remoteWriter?.ownRows() ?? []), ...processRows()];
}

/** How many datagrams, reads or requests came over a transport. */
export function batchCount({ stats }: Parts, transport: Transport): number {
  return stats.batches(transport).reduce((sum, count) => sum + count);
}

function ingestionRows(parts: Parts): Row[] {
  const { stats, pool, reloads, path } = parts;
  const by = (label: string, names: readonly string[], first: Stat): Values =>
    names.map((name, i) => [{ [label]: name }, stats.total(first + i)]);
  const byStream = (first: Stat): Values =>
    [Transport.Tcp, Transport.Http].map((each) => [{ transport: TRANSPORTS[each] }, stats.total(first + each)]);
  const lines: Values = pool.restarts.flatMap((_, worker) =>
    TRANSPORTS.map((transport, i): [Record<string, string>, number] => [
      { transport, worker: String(worker) },
      stats.of(worker, Stat.Lines + i),
    ]),
  );
  return [
    metric('meterd_build_info', 'Always 1.', [[{ node: process.versions.node, path, version: VERSION }, 1]]),
    metric('meterd_workers', 'Workers that serve.', pool.restarts.filter((_, worker) => pool.isUp(worker)).length),
    metric(
      'meterd_worker_restarts_total',
      'Workers that died or were stuck, and were replaced.',
      pool.restarts.reduce((a, b) => a + b),
    ),
    metric('meterd_config_reloads_total', 'Reloads.', byKey('outcome', reloads)),
    metric('meterd_mapping_rules', 'Rules in the mapping.', parts.configuration().mapping.rules.length),
    metric('meterd_lines_total', 'Lines that were counted, dropped by a rule or refused.', lines),
    metric('meterd_lines_rejected_total', 'Lines that were refused.', by('reason', REASONS, Stat.Rejected)),
    metric('meterd_lines_overflowed_total', 'Lines that went to an overflow series.', stats.total(Stat.Overflowed)),
    metric('meterd_lines_dropped_total', 'Lines that a rule dropped.', stats.total(Stat.DroppedByRule)),
    metric('meterd_tags_ignored_total', 'Tags without a name or a value.', stats.total(Stat.TagsIgnored)),
    metric(
      'meterd_sketch_observations_dropped_total',
      'Observations left out of quantiles or native buckets for lack of memory.',
      stats.total(Stat.SketchDrops),
    ),
    metric('meterd_udp_datagrams_total', 'UDP datagrams that were read.', batchCount(parts, Transport.Udp)),
    metric('meterd_udp_datagrams_dropped_total', 'UDP datagrams that the kernel dropped.', parts.kernelDrops()),
    metric(
      'meterd_unixgram_datagrams_total',
      'Datagrams that were read from the Unix socket.',
      batchCount(parts, Transport.Unixgram),
    ),
    metric('meterd_connections', 'Open connections.', byStream(Stat.Connections)),
    metric('meterd_connections_total', 'Connections that were accepted.', byStream(Stat.ConnectionsAccepted)),
    metric(
      'meterd_connections_refused_total',
      'Connections that were refused or closed at the limit.',
      byStream(Stat.ConnectionsRefused),
    ),
    metric(
      'meterd_http_requests_refused_total',
      'Requests that ingestion refused, other than for bad lines.',
      by('code', COUNTED_PROBLEMS, Stat.Problems),
    ),
    metric('meterd_relay_datagrams_total', 'Datagrams that were relayed.', stats.total(Stat.RelayDatagrams)),
    metric('meterd_relay_lines_total', 'Lines that were relayed.', stats.total(Stat.RelayLines)),
    metric('meterd_relay_lines_dropped_total', 'Lines that could not be relayed.', stats.total(Stat.RelayDrops)),
  ].flat();
}

function batchRows({ stats }: Parts): Row[] {
  const shape = {
    kind: 'histogram',
    help: 'Lines in a datagram, a read or a request.',
    ttlMs: 0,
    buckets: BATCH_BOUNDS,
  } as const;
  return TRANSPORTS.map((transport, i) => {
    let count = 0;
    const buckets = stats.batches(i).map((inBucket) => (count += inBucket));
    const observed = { count, buckets: buckets.slice(0, -1), quantiles: [] };
    const labels: Label[] = [['transport', transport]];
    return {
      id: 0,
      name: 'meterd_batch_lines',
      labels,
      shape,
      createdMs: START_MS,
      value: stats.total(Stat.Lines + i),
      observed,
    };
  });
}

/** What the coordinator holds. A scrape reads these after its sweep, so that they agree with its series. */
export function storageRows({ coordinator, remoteWritePool, configuration }: Parts): Row[] {
  const { settings } = configuration();
  const { ledger, committer } = coordinator;
  const pools = Object.entries({ journal: coordinator.pool, remote_write: remoteWritePool });
  return [
    metric('meterd_series', 'Series that clients made, without overflow series.', ledger.catalog.series),
    metric('meterd_series_limit', 'The setting limits.max-series.', settings['limits.max-series']),
    metric('meterd_series_removed_total', 'Series that were removed.', byKey('cause', ledger.removed)),
    metric('meterd_memory_used_bytes', 'What keys, lanes and sketches take.', ledger.table.quota.usedBytes),
    metric('meterd_memory_limit_bytes', 'The setting limits.max-memory.', settings['limits.max-memory']),
    metric('meterd_producers', 'Producers that have joined.', coordinator.producers.size),
    metric('meterd_batches_total', 'Batches that were acknowledged.', coordinator.batches),
    metric('meterd_journal_healthy', '0 while the journal cannot be written.', +coordinator.isHealthy),
    metric('meterd_journal_size_bytes', 'The size of the current segment.', committer?.journal.sizeBytes ?? 0),
    metric('meterd_journal_syncs_total', 'Commits that were synced.', committer?.journal.syncs ?? 0),
    metric('meterd_journal_checkpoints_total', 'Checkpoints that were written.', committer?.journal.checkpoints ?? 0),
    metric('meterd_journal_write_failures_total', 'Commits that could not be written.', committer?.writeFailures ?? 0),
    metric(
      'meterd_coordinator_append_buffer_size_bytes',
      'What the pool of append buffers holds.',
      pools.map(([name, pool]) => [{ coordinator: name }, pool.sizeBytes]),
    ),
    metric(
      'meterd_coordinator_append_buffer_skip_cache_total',
      'Append buffers that were too large to keep.',
      pools.map(([name, pool]) => [{ coordinator: name }, pool.skips]),
    ),
  ].flat();
}
