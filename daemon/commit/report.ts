// What the coordinator tells of itself in the daemon's own metrics and in its health.
import type { Status } from '../../protocol/api/web-port.js';
import type { Row } from '../../protocol/model/row.js';
import type { Settings } from '../config/settings.js';
import { counted, type Diagnosis } from '../telemetry/health.js';
import { byKey, metric, type Values } from '../telemetry/own-metrics.js';
import type { BufferPool } from './buffer-pool.js';
import type { StreamFigures } from './streams/figures.js';

/** Past this share of a limit, the daemon warns. */
export const NEARLY_FULL = 0.9;

const SERIES_CURE = 'Run meterd cardinality to see by what, then drop a label or raise the limit.';
const STREAMS_CURE =
  "Most of it holds OpenTelemetry's streams, which stay apart when a label is dropped here. Drop the attribute in the " +
  "sender's SDK, have it send deltas, or raise the limit. /v1/rejects names the services whose streams found no room.";

export interface StorageFigures extends Pick<Status, 'series' | 'memoryUsedBytes' | 'journal'> {
  readonly removed: Readonly<Record<string, number>>;
  readonly producers: number;
  readonly otlp: StreamFigures & { readonly digests: number; readonly evictedDigests: number };
  readonly batches: number;
  readonly saturatedCounters: number;
  readonly writeFailures: number;
  /** Why the journal last became unhealthy. */
  readonly journalFailure: string | undefined;
  /** Why checkpoints fail, if they do. */
  readonly checkpointFailure: string | undefined;
  readonly neededDiskBytes: number;
}

export function storageRows(figures: StorageFigures, settings: Settings): Row[] {
  const { journal, otlp } = figures;
  return [
    metric('meterd_series', 'Series that clients made, without overflow series.', figures.series),
    metric('meterd_series_limit', 'The setting limits.max-series.', settings['limits.max-series']),
    metric('meterd_series_removed_total', 'Series that were removed.', byKey('cause', figures.removed)),
    metric('meterd_counters_saturated', 'Counters past 2^53, which lose small steps.', figures.saturatedCounters),
    metric('meterd_memory_used_bytes', 'What keys, lanes, sketches and streams take.', figures.memoryUsedBytes),
    metric('meterd_memory_limit_bytes', 'The setting limits.max-memory.', settings['limits.max-memory']),
    metric('meterd_producers', 'Producers that have joined.', figures.producers),
    metric('meterd_batches_total', 'Batches that were acknowledged.', figures.batches),
    metric('meterd_otlp_streams', 'Streams whose last point is kept.', otlp.streams),
    metric('meterd_otlp_streams_forgotten', 'Hashes of silent streams.', otlp.forgotten),
    metric('meterd_otlp_stream_points_total', 'Points of streams.', byKey('outcome', otlp.points)),
    metric('meterd_otlp_digests', 'Requests whose retry would count nothing.', otlp.digests),
    metric('meterd_otlp_digests_evicted_total', 'Digests that gave way to newer ones.', otlp.evictedDigests),
    metric('meterd_journal_healthy', '0 while the journal cannot be written.', +journal.healthy),
    metric('meterd_journal_size_bytes', 'The size of the current segment.', journal.sizeBytes),
    metric('meterd_journal_syncs_total', 'Commits that were synced.', journal.syncs),
    metric('meterd_journal_checkpoints_total', 'Checkpoints that were written.', journal.checkpoints),
    metric('meterd_journal_write_failures_total', 'Commits that could not be written.', figures.writeFailures),
  ].flat();
}

export function storageProblems(figures: StorageFigures, settings: Settings): Diagnosis[] {
  const problems: Diagnosis[] = [];
  if (!figures.journal.healthy) {
    const message = 'The journal cannot be written: batches get 503, and a crash would lose counts. Check the disk.';
    problems.push({ code: 'journal_failing', message, detail: figures.journalFailure });
  } else if (figures.checkpointFailure !== undefined) {
    const message = 'The latest checkpoint failed, so the journal grows until one succeeds. Check the disk.';
    problems.push({ code: 'checkpoint_failing', message, detail: figures.checkpointFailure });
  }
  const { overlappingMetric } = figures.otlp;
  if (overlappingMetric !== undefined) {
    const message = `Two writers share a stream of ${overlappingMetric}, and only the higher counts. Give each process its own service.instance.id.`;
    problems.push({ code: 'overlapping_writers', message });
  }
  for (const [code, setting, used] of [
    ['series_near_limit', 'limits.max-series', figures.series],
    ['memory_near_limit', 'limits.max-memory', figures.memoryUsedBytes],
  ] as const) {
    if (used <= NEARLY_FULL * settings[setting]) continue;
    const cure = code === 'memory_near_limit' && figures.otlp.bytes > used / 2 ? STREAMS_CURE : SERIES_CURE;
    const percent = Math.min(100, Math.floor((100 * used) / settings[setting]));
    problems.push({ code, message: `${percent}% of --${setting} is in use. ${cure}` });
  }
  if (figures.saturatedCounters > 0) {
    const message =
      `Small steps are lost in ${counted(figures.saturatedCounters, 'counter')} past 2^53. ` +
      'The log has the names: start them anew with meterd series --delete.';
    problems.push({ code: 'counters_saturated', message });
  }
  return problems;
}

/** `pools` are named by the value of the label `coordinator`. */
export function bufferPoolRows(pools: Record<string, BufferPool>): Row[] {
  const each = (read: (pool: BufferPool) => number): Values =>
    Object.entries(pools).map(([coordinator, pool]) => [{ coordinator }, read(pool)]);
  const [sizes, skips] = [each((pool) => pool.sizeBytes), each((pool) => pool.skips)];
  return [
    metric('meterd_coordinator_append_buffer_size_bytes', 'What the pool of append buffers holds.', sizes),
    metric('meterd_coordinator_append_buffer_skip_cache_total', 'Append buffers that were too large to keep.', skips),
  ].flat();
}
