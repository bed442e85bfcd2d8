import { REASONS } from '../../protocol/model/refusal.js';
import { Slot } from '../../workers/store/layout.js';
import { Stat, Transport, TRANSPORTS } from '../../workers/store/stats.js';
import type { VisibleSeries } from '../series/visible-series.js';
import { VERSION } from '../config/version.js';
import { errorRatios } from '../meters/meter-list.js';
import { batchCount } from './own-metrics.js';
import type { Parts } from './parts.js';
import { Ranking } from '../series/ranking.js';
import type { Status } from '../../protocol/api/web-port.js';

const TOP_METRICS = 10;
const TOP_APIS = 20;
const SHOWN_PRODUCERS = 50;

/** `GET /v1/status` */
export async function statusOf(parts: Parts): Promise<Status> {
  const { coordinator, meters, stats, pool, path, listeners } = parts;
  await coordinator.refresh();
  const { settings, ingestAccess } = parts.configuration();
  const { ledger, committer, producers } = coordinator;
  const byTransport = <Value>(read: (transport: Transport) => Value): Record<(typeof TRANSPORTS)[number], Value> =>
    Object.fromEntries(TRANSPORTS.map((name, i) => [name, read(i)])) as ReturnType<typeof byTransport<Value>>;
  return {
    version: VERSION,
    uptimeSeconds: process.uptime(),
    path,
    listeners: {
      ...byTransport((transport) => listeners.of[TRANSPORTS[transport]]?.address ?? null),
      httpTls: ingestAccess.security.tls !== undefined,
      httpAuth: ingestAccess.token !== '' || Object.keys(ingestAccess.security.users).length > 0,
    },
    telemetryPath: settings['web.telemetry-path'],
    series: ledger.catalog.series,
    seriesLimit: settings['limits.max-series'],
    meters: meters.size,
    memoryUsedBytes: ledger.table.quota.usedBytes,
    memoryLimitBytes: settings['limits.max-memory'],
    lines: {
      byTransport: byTransport((transport) => stats.total(Stat.Lines + transport)),
      rejected: Object.fromEntries(REASONS.map((reason, i) => [reason, stats.total(Stat.Rejected + i)])),
      overflowed: stats.total(Stat.Overflowed),
      droppedByRule: stats.total(Stat.DroppedByRule),
    },
    datagrams: { received: batchCount(parts, Transport.Udp), droppedByKernel: parts.kernelDrops() },
    batches: byTransport((transport) => ({
      count: batchCount(parts, transport),
      lines: stats.total(Stat.Lines + transport),
    })),
    workers: pool.restarts.map((restarts, id) => {
      const lines = TRANSPORTS.reduce((sum, _, transport) => sum + stats.of(id, Stat.Lines + transport), 0);
      return { id, lines, restarts, up: pool.isUp(id) };
    }),
    journal: {
      enabled: committer !== undefined,
      healthy: coordinator.isHealthy,
      sizeBytes: committer?.journal.sizeBytes ?? 0,
      syncs: committer?.journal.syncs ?? 0,
      checkpoints: committer?.journal.checkpoints ?? 0,
    },
    producers: {
      count: producers.size,
      sample: producers
        .list()
        .slice(0, SHOWN_PRODUCERS)
        .map(({ id, sequence }) => ({ id, sequence })),
    },
    topMetrics: topMetrics(ledger.catalog),
    apis: await errorRatios(meters, TOP_APIS),
  };
}

function topMetrics(catalog: VisibleSeries): Status['topMetrics'] {
  const { slots } = catalog;
  const listed = catalog.listing().slots;
  const ranking = new Ranking<{ slot: number; series: number }>(
    TOP_METRICS,
    (a, b) => b.series - a.series || a.slot - b.slot,
  );
  for (let first = 0, end = 1; first < listed.length; first = end++) {
    const metric = slots.get(listed[first], Slot.Parent);
    while (end < listed.length && slots.get(listed[end], Slot.Parent) === metric) end++;
    ranking.offer({ slot: metric, series: end - first });
  }
  return [...ranking.drain()]
    .reverse()
    .map(({ slot, series }) => ({ name: slots.keyText(slot), kind: slots.shapeOf(slot).kind, series }));
}
