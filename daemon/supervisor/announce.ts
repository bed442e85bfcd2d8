// What a running daemon says of itself, to the log and to the service manager.
import type { Logger } from 'pino';
import { formatSize } from '../../protocol/model/units.js';
import { VERSION } from '../config/version.js';
import type { Parts } from '../web/parts.js';
import type { Notifier } from './notify.js';

const STATUS_EVERY_MS = 10_000;

/** `grantedBytes` is the least read buffer that a datagram socket got. */
export function logReady(
  { configuration, listeners, coordinator, path }: Parts,
  grantedBytes: number,
  log: Logger,
): void {
  const { settings, warnings } = configuration();
  for (const warning of warnings) log.warn(warning);
  const wantedBytes = settings['statsd.read-buffer'];
  if (grantedBytes < wantedBytes) {
    const advice = `raise it with: sysctl -w net.core.rmem_max=${wantedBytes}`;
    log.warn(
      `the kernel grants a read buffer of ${formatSize(grantedBytes)}, less than --statsd.read-buffer; ${advice}`,
    );
  }
  const addresses = Object.fromEntries(Object.entries(listeners.of).map(([name, { address }]) => [name, address]));
  const { series } = coordinator.ledger.catalog;
  log.info(
    { version: VERSION, path, workers: settings.workers, ...addresses, dataDir: settings['data.dir'], series },
    'meterd is ready',
  );
}

/** From then on it also feeds the watchdog, and keeps the status line up to date. */
export function notifyReady(parts: Parts, notifier: Notifier): void {
  const { pool, coordinator } = parts;
  const stallMs = parts.configuration().settings['limits.worker-stall'];
  let said = statusLine(parts);
  void notifier.ready(said);
  notifier.watch(() => pool.isResponsive && coordinator.busyForMs < stallMs);
  setInterval(() => {
    const line = statusLine(parts);
    if (line !== said) void notifier.status(line);
    said = line;
  }, STATUS_EVERY_MS).unref();
}

/** For `systemctl status`. */
export function statusLine({ configuration, coordinator, path }: Parts): string {
  const { series } = coordinator.ledger.catalog;
  const journal = !coordinator.committer ? 'off' : coordinator.isHealthy ? 'healthy' : 'FAILING';
  return `${series} series, ${configuration().settings.workers} workers on the ${path} path, journal ${journal}`;
}
