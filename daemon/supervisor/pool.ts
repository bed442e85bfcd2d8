import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { Piscina } from 'piscina';
import type { Logger } from 'pino';
import { waitFor } from '../../protocol/model/clock.js';
import { messageOf, MeterdError } from '../../protocol/model/error.js';
import type { Access, Mapping, WorkerSettings, WorkerTask } from '../../workers/messages/task.js';
import { Epochs } from '../../workers/store/epochs.js';
import type { SharedMemory } from '../../workers/store/memory.js';
import { type WorkerHost, WorkerRun } from './worker-run.js';

export interface PoolOptions extends WorkerHost {
  readonly memory: SharedMemory;
  readonly settings: WorkerSettings;
  readonly mapping: Mapping;
  readonly access: Access;
  readonly stallMs: number;
  readonly socketsOf: (worker: number) => WorkerTask['sockets'];
}

const MAX_PING_MS = 1000;
const MAX_UNANSWERED_PINGS = 2;
/** A worker that dies sooner than this after its start makes the next one wait, longer each time. */
const SHORT_LIFE_MS = 2000;
const MAX_RESTART_PAUSE_MS = 2000;
const START_PATIENCE_MS = 10_000;
const ACCESS_PATIENCE_MS = 1000;
const STOP_PATIENCE_MS = 10_000;
/** Cached lines make no garbage and other lines' garbage is short-lived, so more would only take memory. */
const YOUNG_GENERATION_MB = 3;
/** Address space for a worker's compiled code, which needs a few MiB. V8's default would use up `ulimit -v`. */
const CODE_RANGE_MB = 64;

/** The threads load their code, and touch nothing until a `Pool` starts. So they can do that while the journal is read. */
export function startThreads(workers: number, log: Logger): Piscina<WorkerTask, void> {
  const piscina = new Piscina<WorkerTask, void>({
    filename: require.resolve('../../workers/ingest/worker.js'),
    name: 'serve',
    minThreads: workers,
    maxThreads: workers,
    // Waiting for tasks with Atomics would block the event loop that serves the sockets.
    atomics: 'disabled',
    recordTiming: false,
    resourceLimits: { maxYoungGenerationSizeMb: YOUNG_GENERATION_MB, codeRangeSizeMb: CODE_RANGE_MB },
  });
  piscina.on('error', (error) => log.error({ cause: inspect(error) }, 'a thread of the pool failed'));
  return piscina;
}

/** Keeps a thread running for each worker, and replaces one that dies or is stuck. */
export class Pool {
  /** How often each worker was replaced. */
  readonly restarts: number[];
  private readonly runs: WorkerRun[] = [];
  private readonly epochs: Epochs;
  private readonly pingMs: number;
  private mapping: Mapping;
  private access: Access;
  private isStopping = false;

  constructor(
    private readonly piscina: Piscina<WorkerTask, void>,
    private readonly options: PoolOptions,
  ) {
    const { workers } = options.memory.limits;
    this.restarts = new Array<number>(workers).fill(0);
    this.epochs = new Epochs(options.memory);
    this.pingMs = Math.min(MAX_PING_MS, options.stallMs / 4);
    this.mapping = options.mapping;
    this.access = options.access;
  }

  get isReady(): boolean {
    return !this.isStopping && this.runs.length > 0 && this.runs.every((run) => run.isUp);
  }

  isUp(worker: number): boolean {
    return this.runs[worker]?.isUp ?? false;
  }

  /** Whether the worker serves and has answered lately. */
  isAnswering(worker: number): boolean {
    return this.isUp(worker) && this.runs[worker].unansweredPings <= MAX_UNANSWERED_PINGS;
  }

  get isResponsive(): boolean {
    return this.runs.every((_, worker) => this.isAnswering(worker));
  }

  /** Returns the least read buffer, in bytes, that a datagram socket got. */
  async start(): Promise<number> {
    for (let worker = 0; worker < this.restarts.length; worker++) this.runs[worker] = this.launch(worker);
    const granted = await Promise.all(this.runs.map((run) => run.ready)).catch((cause) => {
      throw new MeterdError('worker_failed', `a worker could not start: ${messageOf(cause)}`, { cause });
    });
    this.runs.forEach((_, worker) => void this.keepRunning(worker));
    setInterval(() => this.ping(), this.pingMs).unref();
    return Math.min(...granted);
  }

  /** Every batch that starts after this call goes by the new mapping. */
  setMapping(mapping: Mapping): void {
    this.mapping = mapping;
    for (const run of this.runs) run.setMapping(mapping);
    this.epochs.mappingVersion = mapping.version;
  }

  /** Resolves when every worker has confirmed the new credentials, or after a second. */
  async setAccess(access: Access): Promise<void> {
    this.access = access;
    for (const run of this.runs) run.setAccess(access);
    await waitFor(() => this.runs.every((run) => run.hasAccess), ACCESS_PATIENCE_MS);
  }

  /** Lets the workers count what has arrived. `onceAllServe` is called if each has its own copy of the sockets. */
  async stop(onceAllServe: () => void): Promise<void> {
    const patience = setTimeout(() => this.runs.forEach((run) => run.kill()), STOP_PATIENCE_MS);
    // A worker that has just died has a queue that only its successor can drain.
    await waitFor(() => this.isReady, STOP_PATIENCE_MS / 2);
    this.isStopping = true;
    if (this.runs.every((run) => run.isUp)) onceAllServe();
    for (const run of this.runs) run.stop();
    await Promise.all(this.runs.map((run) => run.ended));
    clearTimeout(patience);
    await this.piscina.destroy();
  }

  private async keepRunning(worker: number): Promise<void> {
    let pauseMs = 0;
    for (;;) {
      const startedMs = performance.now();
      await this.runs[worker].ended;
      pauseMs = performance.now() - startedMs < SHORT_LIFE_MS ? Math.min(2 * pauseMs + 10, MAX_RESTART_PAUSE_MS) : 0;
      if (!this.isStopping) await sleep(pauseMs);
      if (this.isStopping) return;
      this.restarts[worker]++;
      this.runs[worker] = this.launch(worker);
      // The run logs its own failure, and the next round replaces it.
      this.runs[worker].ready.catch(() => undefined);
    }
  }

  private launch(id: number): WorkerRun {
    const { memory, settings, socketsOf } = this.options;
    const task = { id, memory, settings, mapping: this.mapping, access: this.access, sockets: socketsOf(id) };
    return new WorkerRun(this.piscina, task, this.restarts[id] > 0, this.options);
  }

  /** Pings are counted, not timed, so that a pause of the whole process makes no worker look stuck. */
  private ping(): void {
    const { log, stallMs } = this.options;
    this.runs.forEach((run, worker) => {
      if (this.isStopping || run.isKilled) return;
      const patienceMs = run.isUp ? stallMs : Math.max(stallMs, START_PATIENCE_MS);
      if (run.unansweredPings * this.pingMs < patienceMs) return run.ping();
      log.error({ worker }, 'a worker is stuck: see --limits.worker-stall');
      run.kill();
    });
  }
}
