import type { Logger } from 'pino';
import { Problem } from '../../protocol/api/problem.js';
import { formatNamesOf } from '../../protocol/logs/built-in.js';
import { messageOf, MeterdError } from '../../protocol/model/error.js';
import { GarbageLimit } from '../../workers/net/garbage.js';
import { type Libc, loadLibc } from '../../workers/net/libc.js';
import { garbageBytes } from '../../workers/store/memory.js';
import { Stats } from '../../workers/store/stats.js';
import { BufferPool } from '../commit/buffer-pool.js';
import type { Coordinator } from '../commit/coordinator.js';
import { bufferPoolRows, storageProblems, storageRows } from '../commit/report.js';
import { type Configuration, reloadConfiguration, ruleCountsOf, rulesOf } from '../config/configuration.js';
import type { RemoteWriter } from '../export/remote-write/remote-writer.js';
import { realDisk } from '../journal/disk.js';
import { claimDataDir, lockThroughLibc } from '../journal/lock.js';
import type { Exemplars } from '../meters/evidence/exemplars.js';
import { SamplingWatch } from '../meters/sampling-watch.js';
import { Health } from '../telemetry/health.js';
import { OwnMetrics } from '../telemetry/own-metrics.js';
import { processRows } from '../telemetry/process-metrics.js';
import { RecentRejects } from '../telemetry/recent-rejects.js';
import { lifecycleRoutes, producersRoute, rejectsRoute } from '../web/routes.js';
import { meterRoutes } from '../web/meter-routes.js';
import { samplesRoute } from '../web/samples-route.js';
import { scrape } from '../web/scrape.js';
import { seriesRoutes } from '../web/series-routes.js';
import { WebServer } from '../web/server.js';
import { healthRoute, statusRoute } from '../web/status.js';
import { Announcer } from './announce.js';
import { certificateProblems } from './checks/certificates.js';
import { diskCheck } from './checks/disk.js';
import { lossCheck } from './checks/losses.js';
import { overflowCheck } from './checks/overflow.js';
import { refusedLineCheck, refusedRequestCheck } from './checks/refusals.js';
import { workerCheck } from './checks/workers.js';
import { planConnections } from './descriptors.js';
import { keepFootprintSmall } from './footprint.js';
import { IngestionReport } from './ingestion-report.js';
import { kernelDrops } from './kernel-drops.js';
import { Listeners } from './listeners.js';
import { LogWatch } from './log-watch.js';
import { NativeSockets } from './native-sockets.js';
import { Notifier } from './notify.js';
import { otlpRows } from './otlp-report.js';
import { Pool, startThreads } from './pool.js';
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
  readonly libc: Libc | undefined;
  private readonly listeners: Listeners;
  private readonly notifier: Notifier;
  private readonly ownMetrics = new OwnMetrics();
  private readonly health = new Health();
  // These exist once `start` has resolved.
  private web!: WebServer;
  private coordinator!: Coordinator;
  private pool!: Pool;
  private announcer!: Announcer;
  private remoteWriter: RemoteWriter | undefined;
  private mappingVersion = 1;
  private reloading: Promise<unknown> = Promise.resolve();
  private nextReload: Promise<void> | undefined;
  private isQuitting = false;

  /** `args` are read again at each reload. */
  constructor(
    private readonly args: string[],
    private configuration: Configuration,
    private readonly log: Logger,
  ) {
    const { settings } = configuration;
    this.asked = new Promise((resolve) => {
      this.quit = () => {
        this.isQuitting = true;
        resolve();
      };
    });
    this.failed = new Promise((_, reject) => (this.fail = reject));
    this.libc = settings.native ? tryLibc(log) : undefined;
    const native = this.libc && new NativeSockets(this.libc);
    this.listeners = new Listeners(settings, native);
    this.notifier = new Notifier(log, native && ((path, message) => native.sendUnix(path, message)));
  }

  async start(): Promise<void> {
    const { listeners, log, libc, ownMetrics, health } = this;
    const { settings, ingestAccess, webSecurity } = this.configuration;
    keepFootprintSmall(libc, settings.workers);
    const workerSettings = await workerSettingsOf(settings, libc !== undefined);
    await listeners.open(formatNamesOf(this.configuration.logFormats));
    const path = settings['data.dir'];
    const disk =
      path === '' ? undefined : { ...realDisk(path), reclaim: claimDataDir(path, libc && lockThroughLibc(libc)) };
    const connections = planConnections(settings, listeners, log);
    this.web = new WebServer(() => this.configuration.settings, webSecurity, connections.web, log);
    await this.web.listen(listeners.of.web?.sockets ?? []);

    const threads = startThreads(settings.workers, log);
    const { memory, coordinator, meters, evidence, limitWatch, apis } = await openStorage(
      () => this.configuration.settings,
      disk,
      libc,
      log,
      this.fail,
    );
    const garbage = new GarbageLimit(garbageBytes(memory.limits));
    const stats = new Stats(memory.stats, settings.workers);
    const rejects = new RecentRejects(log);
    const logWatch = new LogWatch(stats, () => this.configuration.logFormats, log);
    const sampling = new SamplingWatch(log, coordinator.series.lastRestoredId > 0);
    const pool = new Pool(threads, {
      memory,
      settings: { ...workerSettings, connections: connections.ingest },
      mapping: { ...rulesOf(this.configuration), version: this.mappingVersion },
      access: ingestAccess,
      stallMs: settings['limits.worker-stall'],
      log,
      socketsOf: (worker) => listeners.socketsOf(worker),
      submit: (request) => {
        if (request.type === 'batch') garbage.note(request.changes.byteLength + (request.points?.byteLength ?? 0));
        return coordinator.submit(request);
      },
      onRejects: (latest) => rejects.add(latest),
      onSamples: (events, missed) => evidence.add(events, missed),
      onSkipped: (format, line) => logWatch.noteSkipped(format, line),
      onServed: (signal, counts) => sampling.note(signal, counts),
      onDeath: (worker) => {
        coordinator.buryWorker(worker);
        stats.clearLevels(worker);
      },
    });
    const announcer = new Announcer(() => this.configuration, libc ? 'tuned' : 'plain', listeners, coordinator);
    [this.coordinator, this.pool, this.announcer] = [coordinator, pool, announcer];
    const droppedDatagrams = kernelDrops(listeners.udpSockets);
    const ingestion = new IngestionReport(stats, pool, droppedDatagrams);
    const pushBuffers = new BufferPool(() => this.configuration.settings['remote-write.append.max-buffer-size']);
    ownMetrics.register('beforeSweep', () => [...announcer.rows(), ...ingestion.rows(), ...processRows()]);
    ownMetrics.register('beforeSweep', () => logWatch.rows());
    ownMetrics.register('beforeSweep', () => otlpRows(stats));
    ownMetrics.register('afterSweep', () => storageRows(coordinator.figures, settings));
    ownMetrics.register('afterSweep', () => limitWatch.rows());
    ownMetrics.register('afterSweep', () => coordinator.producers.rows());
    ownMetrics.register('afterSweep', () => bufferPoolRows({ journal: coordinator.pool, remote_write: pushBuffers }));
    health.register(() => storageProblems(coordinator.figures, settings));
    health.register(() => limitWatch.problems());
    health.register(() => apis.problems());
    health.register(() => logWatch.problems());
    health.register(overflowCheck(health, stats, () => limitWatch.hasAmpleRoom));
    if (disk) health.register(diskCheck(path, () => coordinator.figures.neededDiskBytes));
    health.register(workerCheck(health, pool));
    health.register(refusedLineCheck(health, stats));
    health.register(refusedRequestCheck(health, stats));
    health.register(
      lossCheck(health, stats, {
        droppedDatagrams,
        refusedProducers: () => coordinator.producers.refusedJoins,
        refusedScrapes: () => this.web.refusedScrapes,
      }),
    );
    health.register(() => [...announcer.problems(), ...certificateProblems(this.configuration)]);

    const readBufferBytes = await pool.start();
    if (settings['remote-write.url'] !== '') await this.startRemoteWrite(pushBuffers, evidence.exemplars);
    this.web.serve({
      isReady: () => pool.isReady,
      scrape: (call) => scrape(call, coordinator, evidence.exemplars, ownMetrics, () => listeners.hasBacklog()),
      routes: [
        ...lifecycleRoutes(() => this.reload(), this.quit),
        ...meterRoutes(coordinator, meters, evidence.samples),
        ...seriesRoutes(coordinator, meters, (...query) => limitWatch.cardinality(...query)),
        producersRoute(coordinator.producers),
        rejectsRoute(rejects),
        samplesRoute(coordinator, evidence),
        healthRoute(coordinator, health),
        statusRoute(coordinator, meters, health, () => ({ ...announcer.status(), ...ingestion.status() })),
      ],
    });
    announcer.logReady(readBufferBytes, log);
    announcer.notifyReady(this.notifier, pool);
    // V8 would keep the index of the journal that was read for half a minute.
    if (coordinator.series.lastRestoredId > 0) setImmediate(() => garbage.collect());
  }

  /** Reloads run one at a time, and all who ask during one share the next. If it rejects, nothing has changed. */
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
    const { pool, coordinator, remoteWriter } = this;
    this.log.info('meterd is stopping');
    // A reload ends by telling systemd that the daemon is ready, which must not come after it hears of the stop.
    await this.reloading;
    await this.notifier.stopping();
    this.listeners.beginStop();
    await Promise.all([pool.stop(() => this.listeners.closeStreams()), this.web.stop()]);
    await coordinator.sweep();
    await remoteWriter?.stop();
    if (!(await coordinator.close()))
      throw new MeterdError('journal_unavailable', 'the last counts could not be written to the journal');
    this.log.info('meterd has stopped');
  }

  private async startRemoteWrite(pool: BufferPool, exemplars: Exemplars): Promise<void> {
    const { configuration, coordinator, listeners, ownMetrics, log } = this;
    const { startRemoteWrite } = await import('../export/remote-write/start.js');
    const writer = (this.remoteWriter = startRemoteWrite({
      configuration,
      series: coordinator.series,
      takeExemplar: (ref) => exemplars.takeUnpushed(ref),
      refresh: () => coordinator.refresh(),
      pool,
      webPort: listeners.of.web?.port,
      ownRows: () => ownMetrics.read('beforeSweep', 'afterSweep'),
      hasBacklog: () => listeners.hasBacklog(),
      log,
    }));
    coordinator.removalPace.follower = writer.removals;
    ownMetrics.register('beforeSweep', () => writer.ownRows());
    this.health.register(writer.healthCheck(this.health));
  }

  private async reloadNow(): Promise<void> {
    const { log, notifier, pool, coordinator, announcer, configuration: before } = this;
    if (this.isQuitting) {
      log.info('a reload was ignored because meterd is stopping');
      throw new Problem('not_ready', 'the daemon is stopping');
    }
    let outcome: keyof Announcer['reloads'] = 'failure';
    await notifier.reloading();
    try {
      const next = (this.configuration = reloadConfiguration(this.args, before));
      log.level = next.settings['log.level'];
      if (JSON.stringify(rulesOf(next)) !== JSON.stringify(rulesOf(before))) {
        pool.setMapping({ ...rulesOf(next), version: ++this.mappingVersion });
      }
      this.web.renew(next.webSecurity);
      coordinator.schedule();
      await pool.setAccess(next.ingestAccess);
      for (const warning of next.warnings) log.warn(warning);
      outcome = 'success';
      announcer.reloadFailure = undefined;
      log.info(ruleCountsOf(next), 'reloaded the configuration');
    } catch (error) {
      announcer.reloadFailure = messageOf(error);
      log.error({ cause: messageOf(error) }, 'the reload failed and changed nothing');
      throw error;
    } finally {
      announcer.reloads[outcome]++;
      await notifier.reloaded(outcome, announcer.statusLine());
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
