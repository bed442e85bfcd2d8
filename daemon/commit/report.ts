// What the coordinator tells of itself in the daemon's own metrics.
import type { Status } from '../../protocol/api/web-port.js';
import type { Row } from '../../protocol/model/row.js';
import type { Settings } from '../config/settings.js';
import { byKey, metric, type Values } from '../telemetry/own-metrics.js';
import type { BufferPool } from './buffer-pool.js';

export interface StorageFigures extends Pick<Status, 'series' | 'memoryUsedBytes' | 'journal'> {
  readonly removed: Readonly<Record<string, number>>;
  readonly producers: number;
  readonly batches: number;
  readonly saturatedCounters: number;
  readonly writeFailures: number;
}

export function storageRows(figures: StorageFigures, settings: Settings): Row[] {
  const { journal } = figures;
  return [
    metric('meterd_series', 'Series that clients made, without overflow series.', figures.series),
    metric('meterd_series_limit', 'The setting limits.max-series.', settings['limits.max-series']),
    metric('meterd_series_removed_total', 'Series that were removed.', byKey('cause', figures.removed)),
    metric('meterd_counters_saturated', 'Counters past 2^53, which lose small steps.', figures.saturatedCounters),
    metric('meterd_memory_used_bytes', 'What keys, lanes and sketches take.', figures.memoryUsedBytes),
    metric('meterd_memory_limit_bytes', 'The setting limits.max-memory.', settings['limits.max-memory']),
    metric('meterd_producers', 'Producers that have joined.', figures.producers),
    metric('meterd_batches_total', 'Batches that were acknowledged.', figures.batches),
    metric('meterd_journal_healthy', '0 while the journal cannot be written.', +journal.healthy),
    metric('meterd_journal_size_bytes', 'The size of the current segment.', journal.sizeBytes),
    metric('meterd_journal_syncs_total', 'Commits that were synced.', journal.syncs),
    metric('meterd_journal_checkpoints_total', 'Checkpoints that were written.', journal.checkpoints),
    metric('meterd_journal_write_failures_total', 'Commits that could not be written.', figures.writeFailures),
  ].flat();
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
