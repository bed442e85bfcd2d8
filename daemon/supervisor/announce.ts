import type { Logger } from 'pino';
import type { Status } from '../../protocol/api/web-port.js';
import type { Row } from '../../protocol/model/row.js';
import { byTransport } from '../../protocol/model/transports.js';
import { formatSize } from '../../protocol/model/units.js';
import type { Coordinator } from '../commit/coordinator.js';
import type { Configuration } from '../config/configuration.js';
import { VERSION } from '../config/version.js';
import type { Diagnosis } from '../telemetry/health.js';
import { byKey, metric, START_MS } from '../telemetry/own-metrics.js';
import type { DaemonStatus } from '../web/status.js';
import type { IngestionReport } from './ingestion-report.js';
import type { Listeners } from './listeners.js';
import type { Notifier } from './notify.js';
import type { Pool } from './pool.js';

const STATUS_EVERY_MS = 10_000;

/** What a running daemon says of itself: in the log, to the service manager, in its own metrics and in its status. */
export class Announcer {
  readonly reloads = { success: 0, failure: 0 };
  /** Why the latest reload failed, if it did. */
  reloadFailure: string | undefined;

  constructor(
    private readonly configuration: () => Configuration,
    private readonly path: Status['path'],
    private readonly listeners: Listeners,
    private readonly coordinator: Coordinator,
  ) {}

  /** `grantedBytes` is the least read buffer that a datagram socket got. */
  logReady(grantedBytes: number, log: Logger): void {
    const { settings, warnings } = this.configuration();
    for (const warning of warnings) log.warn(warning);
    const wantedBytes = settings['statsd.read-buffer'];
    if (grantedBytes < wantedBytes) {
      const advice = `raise it with: sysctl -w net.core.rmem_max=${wantedBytes}`;
      log.warn(
        `the kernel grants a read buffer of ${formatSize(grantedBytes)}, less than --statsd.read-buffer; ${advice}`,
      );
    }
    const addresses = Object.fromEntries(
      Object.entries(this.listeners.of).map(([name, { address }]) => [name, address]),
    );
    const logs = new Set(this.listeners.logs.map(({ format, address }) => `${format}=${address}`));
    if (logs.size > 0) addresses.logs = [...logs].join(' ');
    const { workers, 'data.dir': dataDir } = settings;
    const series = this.coordinator.series.count;
    log.info({ version: VERSION, path: this.path, workers, ...addresses, dataDir, series }, 'meterd is ready');
  }

  /** Tells the service manager that the daemon is ready, then keeps its watchdog fed and its status up to date. */
  notifyReady(notifier: Notifier, pool: Pool): void {
    const stallMs = this.configuration().settings['limits.worker-stall'];
    let said = this.statusLine();
    void notifier.ready(said);
    notifier.watch(() => pool.isResponsive && this.coordinator.busyForMs < stallMs);
    setInterval(() => {
      const line = this.statusLine();
      if (line !== said) void notifier.status(line);
      said = line;
    }, STATUS_EVERY_MS).unref();
  }

  /** The line that `systemctl status` shows. */
  statusLine(): string {
    const { series, journal } = this.coordinator.figures;
    const health = !journal.enabled ? 'off' : journal.healthy ? 'healthy' : 'FAILING';
    return `${series} series, ${this.configuration().settings.workers} workers on the ${this.path} path, journal ${health}`;
  }

  problems(): Diagnosis[] {
    if (this.reloadFailure === undefined) return [];
    const message =
      'The latest reload failed, so the old configuration still applies, and the daemon may not start again. ' +
      'Correct the file, and reload.';
    return [{ code: 'reload_failed', message, detail: this.reloadFailure }];
  }

  rows(): Row[] {
    const build = { node: process.versions.node, path: this.path, version: VERSION };
    return [
      metric('meterd_build_info', 'Always 1.', [[build, 1]]),
      metric('meterd_config_reloads_total', 'Reloads.', byKey('outcome', this.reloads)),
      metric('meterd_mapping_rules', 'Rules in the mapping.', this.configuration().mapping.rules.length),
    ].flat();
  }

  status(): Omit<DaemonStatus, keyof ReturnType<IngestionReport['status']>> {
    const { settings, ingestAccess } = this.configuration();
    return {
      version: VERSION,
      startedAt: new Date(START_MS).toISOString(),
      uptimeSeconds: process.uptime(),
      path: this.path,
      listeners: {
        ...byTransport(({ name }) => this.listeners.of[name]?.address ?? null),
        httpTls: ingestAccess.security.tls !== undefined,
        httpAuth: ingestAccess.token !== '' || Object.keys(ingestAccess.security.users).length > 0,
      },
      telemetryPath: settings['web.telemetry-path'],
      traceUrl: settings['web.trace-url'] || null,
      seriesLimit: settings['limits.max-series'],
      memoryLimitBytes: settings['limits.max-memory'],
    };
  }
}
