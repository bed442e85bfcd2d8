import { readdirSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Daemon, MAIN } from '../../support/daemon.mjs';
import { options } from '../options.mjs';
import { sum } from '../statistics.mjs';
import { Peer } from './peer.mjs';

const COUNTERS_AND_TIMERS = /^(?:kafka_|api_events_total|api_request_time_count)\S* (\S+)$/gm;

/** meterd with two workers and its journal, unless `flags` say otherwise. */
export class Meterd extends Peer {
  static id = 'meterd';

  constructor({
    flags = [],
    nodeFlags = [],
    files,
    main = options.main ?? MAIN,
    name = 'meterd',
    samples = COUNTERS_AND_TIMERS,
  } = {}) {
    super();
    Object.assign(this, { flags, nodeFlags, files, main, name, samples });
  }

  /** Starts the daemon; after a stop, on the same data. */
  async start() {
    const command = [process.execPath, ...this.nodeFlags, ...options.node, this.main];
    const flags = ['--data.dir=data', ...this.flags, ...options.flag];
    this.daemon ??= await Daemon.create(flags, { files: this.files, command });
    const { process: child, statsdPort, httpPort, web } = await this.daemon.start();
    Object.assign(this, { child, udpPort: statsdPort, httpPort, scrapeUrl: `${web}/metrics` });
  }

  /** Stops it cleanly by default, so that a profiler writes its file. */
  async stop(signal) {
    await this.daemon?.stop(signal);
  }

  /** The data directory: its size, and the name and size of its newest segment. */
  disk() {
    const names = readdirSync(this.daemon.path('data')).sort();
    const bytesOf = (name) => statSync(this.daemon.path(`data/${name}`), { throwIfNoEntry: false })?.size ?? 0;
    const segment = names.findLast((name) => name.endsWith('.log'));
    return { bytes: sum(names.map(bytesOf)), segment, segmentBytes: bytesOf(segment) };
  }

  /**
   * Waits until a checkpoint has put a new segment in place, or `seconds` have passed. It watches the data directory,
   * because a scrape would be load of its own. Returns the largest sizes that it saw.
   */
  async nextCheckpoint(seconds) {
    const [peak, deadline] = [this.disk(), performance.now() + seconds * 1000];
    for (let now = peak; now.segment === peak.segment && performance.now() < deadline;) {
      await sleep(10);
      now = this.disk();
      for (const size of ['bytes', 'segmentBytes']) peak[size] = Math.max(peak[size], now[size]);
    }
    return peak;
  }

  /** The daemon's own metrics of these `names`, each summed over its labels. */
  async own(...names) {
    const text = await this.scrape();
    return names.map((name) => {
      const samples = [...text.matchAll(new RegExp(`^${name}(?:\\{.*\\})? (\\S+)$`, 'gm'))];
      if (samples.length === 0) throw new Error(`the scrape has no ${name}`);
      return sum(samples.map(([, value]) => Number(value)));
    });
  }
}
