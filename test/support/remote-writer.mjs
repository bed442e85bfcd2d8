import { join } from 'node:path';
import { loadRemoteWriteConfig } from '../../daemon/config/remote-write-loader.ts';
import { BufferPool } from '../../daemon/commit/buffer-pool.ts';
import { RemoteWriter } from '../../daemon/export/remote-write/remote-writer.ts';
import { scratch } from './scratch.mjs';
import { until } from './until.mjs';

/** Stands in for the daemon's series. */
export class Source {
  lastRestoredId = 0;
  /** How many pushes have begun. */
  refreshes = 0;
  byId = new Map();

  constructor(...rows) {
    rows.forEach((row) => this.set(row));
  }

  set(row) {
    this.byId.set(row.id, row);
  }

  remove(id) {
    const row = this.byId.get(id);
    this.byId.delete(id);
    this.listener(row);
  }

  /** Waits until `count` more pushes have been made from start to end. */
  async pushes(count = 1) {
    const goal = this.refreshes + count + 1;
    await until(() => this.refreshes >= goal, `${count} pushes`);
  }

  async refresh() {
    this.refreshes++;
  }

  rows() {
    return this.byId.values();
  }

  ownRows() {
    return [];
  }

  onRemoved(listener) {
    this.listener = listener;
  }
}

/** Starts a writer by itself, with no daemon, and stops it when the test `t` ends. `config` is the file's object. */
export async function startWriter(t, url, source, { config = {}, files, ...options } = {}) {
  const queue_config = { min_backoff: '5ms', max_backoff: '20ms', ...config.queue_config };
  const folder = scratch({ ...files, 'remote.yml': JSON.stringify({ ...config, queue_config }) });
  const logged = [];
  const note = (fields, message) => logged.push(`${message} ${JSON.stringify(fields)}`);
  const writer = new RemoteWriter({
    url,
    intervalMs: 20,
    labels: { job: 'j' },
    zeroFirst: true,
    config: await loadRemoteWriteConfig(join(folder, 'remote.yml')),
    source,
    pool: new BufferPool(() => 1048588),
    log: { info: note, warn: note, error: note },
    ...options,
  });
  t.teardown(() => writer.stop());
  writer.start();
  /** One of its own metrics, by the end of its name and its label's value. */
  const metric = (name, label) =>
    writer.ownRows().find((row) => row.name === `meterd_remote_write_${name}` && row.labels[0]?.[1] === label).value;
  return { writer, logged, metric, folder };
}
