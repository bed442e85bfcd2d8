import type { Status } from '../../protocol/api/web-port.js';
import { REASONS } from '../../protocol/model/refusal.js';
import type { Row } from '../../protocol/model/row.js';
import type { Shape } from '../../protocol/model/shape.js';
import { byTransport, type TransportName, TRANSPORTS } from '../../protocol/model/transports.js';
import {
  BATCH_BOUNDS,
  COUNTED_PROBLEMS,
  problemStat,
  rejectedStat,
  Stat,
  type Stats,
  transportStat,
  TransportStat,
} from '../../workers/store/stats.js';
import { byKey, metric, START_MS, type Values } from '../telemetry/own-metrics.js';
import type { Pool } from './pool.js';

/** What the workers have received, for the daemon's own metrics and its status. */
export class IngestionReport {
  constructor(
    private readonly stats: Stats,
    private readonly pool: Pool,
    private readonly kernelDrops: () => number,
  ) {}

  status(): Pick<Status, 'lines' | 'datagrams' | 'batches' | 'workers'> {
    const { stats, pool } = this;
    return {
      lines: {
        byTransport: byTransport(({ name }) => stats.total(linesStat(name))),
        rejected: this.totals(REASONS, rejectedStat),
        overflowed: stats.total(Stat.Overflowed),
        droppedByRule: stats.total(Stat.DroppedByRule),
      },
      datagrams: { received: this.batchCount('udp'), droppedByKernel: this.kernelDrops() },
      batches: byTransport(({ name }) => ({ count: this.batchCount(name), lines: stats.total(linesStat(name)) })),
      workers: pool.restarts.map((restarts, id) => {
        const lines = sum(TRANSPORTS.map(({ name }) => stats.of(id, linesStat(name))));
        return { id, lines, restarts, up: pool.isUp(id) };
      }),
    };
  }

  rows(): Row[] {
    const { stats, pool } = this;
    const byStream = (stat: TransportStat): Values =>
      TRANSPORTS.filter(({ kind }) => kind === 'stream').map(({ name }) => [
        { transport: name },
        stats.total(transportStat(name, stat)),
      ]);
    const lines: Values = pool.restarts.flatMap((_, worker) =>
      TRANSPORTS.map(({ name }): [Record<string, string>, number] => [
        { transport: name, worker: String(worker) },
        stats.of(worker, linesStat(name)),
      ]),
    );
    return [
      metric('meterd_workers', 'Workers that serve.', pool.restarts.filter((_, worker) => pool.isUp(worker)).length),
      metric('meterd_worker_restarts_total', 'Workers that died or were stuck, and were replaced.', sum(pool.restarts)),
      metric('meterd_lines_total', 'Lines that were counted, dropped by a rule, skipped or refused.', lines),
      metric(
        'meterd_lines_rejected_total',
        'Lines that were refused.',
        byKey('reason', this.totals(REASONS, rejectedStat)),
      ),
      metric('meterd_lines_overflowed_total', 'Lines that went to an overflow series.', stats.total(Stat.Overflowed)),
      metric('meterd_lines_dropped_total', 'Lines that a rule dropped.', stats.total(Stat.DroppedByRule)),
      metric('meterd_lines_unmapped_total', 'Lines that matched no rule of the mapping.', stats.total(Stat.Unmapped)),
      metric('meterd_lines_parsed_total', 'Lines that took the slow path.', stats.total(Stat.Parsed)),
      metric(
        'meterd_scan_resets_total',
        "Times that a worker's full tables of known lines started anew.",
        stats.total(Stat.ScanResets),
      ),
      metric('meterd_tags_ignored_total', 'Tags without a name or a value.', stats.total(Stat.TagsIgnored)),
      metric(
        'meterd_sketch_observations_dropped_total',
        'Observations left out of quantiles or native buckets for lack of memory.',
        stats.total(Stat.SketchDrops),
      ),
      metric('meterd_udp_datagrams_total', 'UDP datagrams that were read.', this.batchCount('udp')),
      metric('meterd_udp_datagrams_dropped_total', 'UDP datagrams that the kernel dropped.', this.kernelDrops()),
      metric(
        'meterd_unixgram_datagrams_total',
        'Datagrams that were read from the Unix socket.',
        this.batchCount('unixgram'),
      ),
      metric('meterd_connections', 'Open connections.', byStream(TransportStat.Connections)),
      metric(
        'meterd_connections_total',
        'Connections that were accepted.',
        byStream(TransportStat.ConnectionsAccepted),
      ),
      metric(
        'meterd_connections_refused_total',
        'Connections that were refused or closed at the limit.',
        byStream(TransportStat.ConnectionsRefused),
      ),
      metric(
        'meterd_http_requests_refused_total',
        'Requests that ingestion refused, other than for bad lines.',
        byKey('code', this.totals(COUNTED_PROBLEMS, problemStat)),
      ),
      metric('meterd_relay_datagrams_total', 'Datagrams that were relayed.', stats.total(Stat.RelayDatagrams)),
      metric('meterd_relay_lines_total', 'Lines that were relayed.', stats.total(Stat.RelayLines)),
      metric('meterd_relay_lines_dropped_total', 'Lines that could not be relayed.', stats.total(Stat.RelayDrops)),
      TRANSPORTS.map(({ name }) => this.batchRow(name)),
    ].flat();
  }

  private batchRow(transport: TransportName): Row {
    let count = 0;
    const buckets = this.stats.batches(transport).map((inBucket) => (count += inBucket));
    return {
      id: 0,
      name: 'meterd_batch_lines',
      labels: [['transport', transport]],
      shape: BATCH_SHAPE,
      createdMs: START_MS,
      value: this.stats.total(linesStat(transport)),
      observed: { count, buckets: buckets.slice(0, -1), quantiles: [] },
    };
  }

  /** How many datagrams, reads or requests came over a transport. */
  private batchCount(transport: TransportName): number {
    return sum(this.stats.batches(transport));
  }

  private totals<Name extends string>(names: readonly Name[], statOf: (name: Name) => number): Record<string, number> {
    return Object.fromEntries(names.map((name) => [name, this.stats.total(statOf(name))]));
  }
}

const BATCH_SHAPE: Shape = {
  kind: 'histogram',
  help: 'Lines in a datagram, a read or a request.',
  ttlMs: 0,
  buckets: BATCH_BOUNDS,
};

function linesStat(transport: TransportName): number {
  return transportStat(transport, TransportStat.Lines);
}

function sum(numbers: readonly number[]): number {
  return numbers.reduce((a, b) => a + b);
}
