import { hostname } from 'node:os';
import type { Logger } from 'pino';
import type { Exemplar } from '../../../protocol/model/evidence.js';
import type { Row } from '../../../protocol/model/row.js';
import type { BufferPool } from '../../commit/buffer-pool.js';
import type { Configuration } from '../../config/configuration.js';
import type { SeriesReader } from '../../series/series-reader.js';
import { RemoteWriter, type SeriesSource } from './remote-writer.js';

interface RemoteWriteStart {
  readonly configuration: Configuration;
  readonly series: SeriesReader;
  /** Gives each exemplar of a series once. */
  readonly takeExemplar: (ref: number) => Exemplar | undefined;
  /** Brings `series` up to date. */
  readonly refresh: () => Promise<void>;
  readonly pool: BufferPool;
  readonly webPort: number | undefined;
  readonly ownRows: () => Row[];
  readonly hasBacklog: () => boolean;
  readonly log: Logger;
}

export function startRemoteWrite(options: RemoteWriteStart): RemoteWriter {
  const { configuration, series, refresh, pool, webPort, ownRows, hasBacklog, log } = options;
  const { settings } = configuration;
  const source: SeriesSource = {
    refresh,
    *rows() {
      const listing = series.list();
      for (const ref of listing.refs) {
        if (!series.isIn(listing, ref)) continue;
        const exemplar = configuration.remoteWrite.sendExemplars ? options.takeExemplar(ref) : undefined;
        yield exemplar ? { ...series.row(ref), exemplar } : series.row(ref);
      }
    },
    ownRows,
    lastRestoredId: series.lastRestoredId,
    onRemoved: (listener) => series.watch({ removed: (ref) => listener(series.row(ref)) }),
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
