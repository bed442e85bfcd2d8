import type { Logger } from 'pino';
import { messageOf, MeterdError } from '../../protocol/model/error.js';
import { type Libc, loadLibc } from '../../workers/net/libc.js';
import { Stats } from '../../workers/store/stats.js';
import { type Configuration, reloadConfiguration } from '../config/configuration.js';
import { BufferPool } from '../commit/buffer-pool.js';
import { lockDataDir, lockThroughLibc, makeDataDir } from '../journal/lock.js';
import { ownRows } from '../web/own-metrics.js';
import type { Parts } from '../web/parts.js';
import { RecentRejects } from '../telemetry/recent-rejects.js';
import { WebServer } from '../web/server.js';
import { logReady, notifyReady, statusLine } from './announce.js';
import { collectGarbage, keepFootprintSmall } from './footprint.js';
import { kernelDrops } from './kernel-drops.js';
import { Listeners } from './listeners.js';
import { NativeSockets } from './native-sockets.js';
import { Notifier } from './notify.js';
import { Pool } from './pool.js';
import { openStorage } from './storage.js';
import { workerSettingsOf } from './worker-settings.js';

/** Starts the parts of the daemon in order, reloads them, and stops them in the opposite order. */
export class Daemon {
  /** Resolves when `quit` is called. */
  readonly asked: Promise<void>;
  /** Rejects when the daemon cannot go on, and the process must end at once. */
  readonly failed: Promise<never>;
  quit!: () => void;
  private fail!: (error: unknown) => void;
  private readonly libc: Libc | undefined;
  private readonly listeners: Listeners;
  private readonly notifier: Notifier;
  private readonly web: WebServer;
  private parts!: Parts;
  private mappingVersion = 1;
  private reloading: Promise<unknown> = Promise.resolve();
  private nextReload: Promise<void> | undefined;

  /** `args` are read again at each reload. */
  constructor(
    private readonly args: string[],
    private configuration: Configuration,
    private readonly log: Logger,
  ) {
    const { settings, webSecurity } = configuration;
    this.asked = new Promise((resolve) => (this.quit = () => resolve()));
    this.failed = new Promise((_, reject) => (this.fail = reject));
    this.libc = settings.native ? tryLibc(log) : undefined;
    const native = this.libc && new NativeSockets(this.libc);
    this.listeners = new Listeners(settings, native);
    this.notifier = new Notifier(log, native && ((path, message) => native.sendUnix(path, message)));
    this.web = new WebServer(settings, webSecurity, log);
  }

  async start(): Promise<void> {
    const { listeners, log, libc } = this;
    const { settings, mapping, ingestAccess } = this.configuration;
    keepFootprintSmall(libc);
    const workerSettings = await workerSettingsOf(settings, libc !== undefined);
    await listeners.open();
    if (settings['data.dir'] !== '') {
      makeDataDir(settings['data.dir']);
      lockDataDir(settings['data.dir'], libc && lockThroughLibc(libc));
    }
    await this.web.listen(listeners.of.web?.sockets ?? []);

    const { coordinator, meters } = await openStorage(() => this.configuration.settings, log, this.fail);
    if (coordinator.lastRestoredId > 0) collectGarbage();
    const { memory } = coordinator.ledger.table;
    const stats = new Stats(memory, settings.workers);
    const rejects = new RecentRejects(log);
    const pool = new Pool({
      memory,
      settings: workerSettings,
      mapping: { config: mapping, version: this.mappingVersion },
      access: ingestAccess,
      stallMs: settings['limits.worker-stall'],
      log,
      socketsOf: (worker) => listeners.socketsOf(worker),
      submit: (request) => coordinator.submit(request),
      onRejects: (latest) => rejects.add(latest),
      onDeath: (worker) => {
        coordinator.ledger.reclaimer.buryWorker(worker);
        stats.clearLevels(worker);
      },
    });
    this.parts = {
      configuration: () => this.configuration,
      path: libc ? 'tuned' : 'plain',
      coordinator,
      meters,
      pool,
      stats,
      rejects,
      listeners,
      kernelDrops: kernelDrops(listeners.of.udp?.sockets ?? []),
      reloads: { success: 0, failure: 0 },
      remoteWritePool: new BufferPool(() => this.configuration.settings['remote-write.append.max-buffer-size']),
      reload: () => this.reload(),
      quit: this.quit,
    };
    const readBufferBytes = await pool.start();
    await this.startRemoteWrite();
    this.web.serve(this.parts);
    logReady(this.parts, readBufferBytes, log);
    notifyReady(this.parts, this.notifier);
  }

  /** One at a time; those who ask during one share the next. If it rejects, nothing has changed. */
  reload(): Promise<void> {
    this.nextReload ??= this.reloading.then(() => {
      this.nextReload = undefined;
      return this.reloadNow();
    });
    this.reloading = this.nextReload.catch(() => undefined);
    return this.nextReload;
  }

  /** Counts what was received, and writes it. */
  async stop(): Promise<void> {
    const { pool, coordinator, remoteWriter } = this.parts;
    this.log.info('meterd is stopping');
    await this.notifier.stopping();
    this.listeners.beginStop();
    await Promise.all([pool.stop(() => this.listeners.closeStreams()), this.web.stop()]);
    await coordinator.sweep();
    await remoteWriter?.stop();
    if (!(await coordinator.close()))
      throw new MeterdError('journal_unavailable', 'the last counts could not be written to the journal');
    this.log.info('meterd has stopped');
  }

  private async startRemoteWrite(): Promise<void> {
    const { configuration, parts, log } = this;
    if (configuration.settings['remote-write.url'] === '') return;
    const { startRemoteWrite } = await import('../export/remote-write/start.js');
    const { coordinator, remoteWritePool: pool } = parts;
    const webPort = this.listeners.of.web?.port;
    parts.remoteWriter = startRemoteWrite({
      configuration,
      coordinator,
      pool,
      webPort,
      ownRows: () => ownRows(parts),
      hasBacklog: () => this.listeners.hasBacklog(),
      log,
    });
  }

  private async reloadNow(): Promise<void> {
    const { log, notifier, configuration: before } = this;
    const { pool, coordinator, reloads } = this.parts;
    let outcome: keyof typeof reloads = 'failure';
    await notifier.reloading();
    try {
      const next = (this.configuration = await reloadConfiguration(this.args, before));
      log.level = next.settings['log.level'];
      if (JSON.stringify(next.mapping) !== JSON.stringify(before.mapping)) {
        pool.setMapping({ config: next.mapping, version: ++this.mappingVersion });
      }
      this.web.renew(next.webSecurity);
      coordinator.schedule();
      await pool.setAccess(next.ingestAccess);
      for (const warning of next.warnings) log.warn(warning);
      outcome = 'success';
      log.info({ rules: next.mapping.rules.length }, 'reloaded the configuration');
    } catch (error) {
      log.error({ cause: messageOf(error) }, 'the reload failed and changed nothing');
      throw error;
    } finally {
      reloads[outcome]++;
      await notifier.reloaded(outcome, statusLine(this.parts));
    }
  }
}

function tryLibc(log: Logger): Libc | undefined {
  try {
    return loadLibc();
  } catch (error) {
    log.warn({ cause: messageOf(error).split('\n')[0] }, 'the tuned path is not available: using plain Node sockets');
    return undefined;
  }
}
