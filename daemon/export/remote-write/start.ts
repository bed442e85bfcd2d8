import { hostname } from 'node:os';
import type { Logger } from 'pino';
import type { Row } from '../../../protocol/model/row.js';
import type { Configuration } from '../../config/configuration.js';
import type { BufferPool } from '../../commit/buffer-pool.js';
import type { Coordinator } from '../../commit/coordinator.js';
import { RemoteWriter, type SeriesSource } from './remote-writer.js';

interface Options {
  readonly configuration: Configuration;
  readonly coordinator: Coordinator;
  readonly pool: BufferPool;
  readonly webPort: number | undefined;
  readonly ownRows: () => Row[];
  readonly hasBacklog: () => boolean;
  readonly log: Logger;
}

/** Starts pushing what the coordinator shows. */
export function startRemoteWrite(options: Options): RemoteWriter {
  const { configuration, coordinator, pool, webPort, ownRows, hasBacklog, log } = options;
  const { settings } = configuration;
  const { catalog } = coordinator.ledger;
  const source: SeriesSource = {
    refresh: () => coordinator.refresh(),
    *rows() {
      const listing = catalog.listing();
      for (const slot of listing.slots) if (catalog.isIn(listing, slot)) yield catalog.row(slot);
    },
    ownRows,
    lastRestoredId: coordinator.lastRestoredId,
    onRemoved: (listener) => catalog.listeners.push({ removed: (slot) => listener(catalog.row(slot)) }),
  };
  const instance = webPort === undefined ? hostname() : `${hostname()}:${webPort}`;
  const writer = new RemoteWriter({
    url: settings['remote-write.url'],
    intervalMs: settings['remote-write.interval'],
    labels: { job: 'meterd', instance, ...settings['remote-write.label'] },
    zeroFirst: settings['web.zero-first'] > 0,
    config: configuration.remoteWrite,
    source,
    pool,
    hasBacklog,
    log,
  });
  writer.start();
  return writer;
}
