import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { MessageChannel, type MessagePort } from 'node:worker_threads';
import type { Logger } from 'pino';
import { Piscina } from 'piscina';
import { messageOf, MeterdError } from '../../protocol/error.js';
import type {
  Access,
  FromWorker,
  Mapping,
  RejectedLine,
  Request,
  ToWorker,
  Verdict,
  WorkerSettings,
  WorkerTask,
} from '../../workers/ingest/messages.js';
import { Epochs } from '../../workers/shared/epochs.js';
import type { Memory } from '../../workers/shared/layout.js';
import { waitFor } from '../wait.js';
import { stopNurseryGrowth } from './footprint.js';

export interface PoolOptions {
  readonly memory: Memory;
  readonly settings: WorkerSettings;
  readonly mapping: Mapping;
  readonly access: Access;
  readonly stallMs: number;
  readonly log: Logger;
  readonly socketsOf: (worker: number) => WorkerTask['sockets'];
  readonly submit: (request: Request) => Promise<Verdict>;
  readonly onRejects: (rejects: readonly RejectedLine[]) => void;
  /** The worker's thread has ended, and its successor has not started. */
  readonly onDeath: (worker: number) => void;
}

/** One thread's life as a worker. */
interface Run {
  readonly port: MessagePort;
  readonly mappingPort: MessagePort;
  readonly abort: AbortController;
  /** Resolves when it serves, and rejects if it ends before that. */
  readonly ready: Promise<number | undefined>;
  readonly ended: Promise<void>;
  isUp: boolean;
  wasUp: boolean;
  /** Whether it goes by the latest credentials. */
  hasAccess: boolean;
  unansweredPings: number;
}

const MAX_PING_MS = 1000;
/** A worker that dies sooner than this after its start makes the next one wait, longer each time. */
const SHORT_LIFE_MS = 2000;
const MAX_RESTART_PAUSE_MS = 2000;
const STOP_PATIENCE_MS = 10_000;
/** Known lines make no garbage, and what the others make dies young. A larger nursery would only take memory. */
const YOUNG_GENERATION_MB = 3;

/** Keeps a thread running for each worker, and replaces one that dies or is stuck. */
export class Pool {
  readonly restarts: number[];
  private readonly piscina: Piscina<WorkerTask, void>;
  private readonly runs: Run[] = [];
  private readonly epochs: Epochs;
  private readonly pingMs: number;
  private mapping: Mapping;
  private access: Access;
  private isStopping = false;

  constructor(private readonly options: PoolOptions) {
    const { workers } = options.memory.limits;
    this.restarts = new Array<number>(workers).fill(0);
    this.epochs = new Epochs(options.memory);
    this.pingMs = Math.min(MAX_PING_MS, options.stallMs / 4);
    [this.mapping, this.access] = [options.mapping, options.access];
    this.piscina = new Piscina({
      filename: require.resolve('../../workers/ingest/worker.js'),
      name: 'serve',
      minThreads: workers,
      maxThreads: workers,
      // Waiting for tasks with Atomics would block the event loop that serves the sockets.
      atomics: 'disabled',
      recordTiming: false,
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_GENERATION_MB },
    });
    this.piscina.on('error', (error) => options.log.error({ cause: inspect(error) }, 'a thread of the pool failed'));
  }

  get isReady(): boolean {
    return !this.isStopping && this.runs.length > 0 && this.runs.every((run) => run.isUp);
  }

  isUp(worker: number): boolean {
    return this.runs[worker]?.isUp ?? false;
  }

  /** Whether every worker serves and has answered lately. */
  get isResponsive(): boolean {
    return this.runs.every((run) => run.isUp && run.unansweredPings <= 2);
  }

  /** Returns the least read buffer that a datagram socket got. */
  async start(): Promise<number> {
    for (let worker = 0; worker < this.restarts.length; worker++) this.runs[worker] = this.launch(worker);
    const granted = await Promise.all(this.runs.map((run) => run.ready)).catch((cause) => {
      throw new MeterdError('worker_failed', `a worker could not start: ${messageOf(cause)}`, { cause });
    });
    this.runs.forEach((_, worker) => void this.keepRunning(worker));
    setInterval(() => this.ping(), this.pingMs).unref();
    return Math.min(...granted.map((bytes) => bytes ?? Infinity));
  }

  /** Every batch that starts after this call goes by the new mapping. */
  setMapping(mapping: Mapping): void {
    this.mapping = mapping;
    for (const run of this.runs) run.mappingPort.postMessage(mapping);
    this.epochs.mappingVersion = mapping.version;
  }

  /** Resolves when every worker has it, or has had a moment to. */
  async setAccess(access: Access): Promise<void> {
    this.access = access;
    for (const run of this.runs) send(run, { type: 'access', access });
    for (const run of this.runs) run.hasAccess = false;
    await waitFor(() => this.runs.every((run) => run.hasAccess), MAX_PING_MS);
  }

  /** Ends a worker's thread wherever it is. It is replaced. */
  kill(worker: number): void {
    this.runs[worker].abort.abort();
  }

  /** Lets the workers count what has arrived. `onceAllServe` is called when none needs the main thread's streams. */
  async stop(onceAllServe: () => void): Promise<void> {
    const patience = setTimeout(() => this.runs.forEach((run) => run.abort.abort()), STOP_PATIENCE_MS);
    // A worker that has just died has a queue that only its successor can drain.
    await waitFor(() => this.isReady, STOP_PATIENCE_MS / 2);
    this.isStopping = true;
    if (this.runs.every((run) => run.isUp)) onceAllServe();
    for (const run of this.runs) send(run, { type: 'stop' });
    await Promise.all(this.runs.map((run) => run.ended));
    clearTimeout(patience);
    await this.piscina.destroy();
  }

  private async keepRunning(worker: number): Promise<void> {
    for (let pauseMs = 0; ;) {
      const startedMs = performance.now();
      await this.runs[worker].ended;
      pauseMs = performance.now() - startedMs < SHORT_LIFE_MS ? Math.min(2 * pauseMs + 10, MAX_RESTART_PAUSE_MS) : 0;
      if (!this.isStopping) await sleep(pauseMs);
      if (this.isStopping) return;
      this.restarts[worker]++;
      this.runs[worker] = this.launch(worker);
      this.runs[worker].ready.catch(() => undefined);
    }
  }

  private launch(id: number): Run {
    const { memory, settings, log, socketsOf, onDeath } = this.options;
    const [messages, mappings, abort] = [new MessageChannel(), new MessageChannel(), new AbortController()];
    const ports = { port: messages.port2, mappingPort: mappings.port2 };
    const task = { id, ...ports, memory, settings, mapping: this.mapping, access: this.access, sockets: socketsOf(id) };
    // piscina gives up on a task before its thread has ended. The port closes only after the thread's last step.
    const closed = once(messages.port1, 'close');
    const done = this.piscina.run(task, { transferList: Object.values(ports), signal: abort.signal });
    const ended = done.catch(async (error) => {
      run.isUp = false;
      if (run.wasUp || this.restarts[id] > 0) {
        log.error(
          { worker: id, cause: abort.signal.aborted ? 'it was stopped' : inspect(error) },
          'a worker died and is replaced',
        );
      }
      // A lane has one writer, so no successor may start beside a thread that still runs.
      const warning = setTimeout(
        () => log.error({ worker: id }, 'a thread does not end: restart meterd'),
        STOP_PATIENCE_MS,
      );
      await (run.wasUp ? closed : Promise.race([closed, sleep(SHORT_LIFE_MS)]));
      clearTimeout(warning);
      onDeath(id);
    });
    const ready = new Promise<number | undefined>((resolve, reject) => {
      done.catch(reject);
      messages.port1.on('message', this.receiver(id, messages.port1, resolve));
    });
    const run: Run = {
      port: messages.port1,
      mappingPort: mappings.port1,
      abort,
      ready,
      ended,
      isUp: false,
      wasUp: false,
      hasAccess: true,
      unansweredPings: 0,
    };
    return run;
  }

  private receiver(
    worker: number,
    port: MessagePort,
    onReady: (readBufferBytes?: number) => void,
  ): (message: FromWorker) => void {
    const { log, submit, onRejects } = this.options;
    const verdicts: [number, Verdict][] = [];
    const flush = (): void => port.postMessage({ type: 'verdicts', verdicts: verdicts.splice(0) } satisfies ToWorker);
    return (message) => {
      const run = this.runs[worker];
      switch (message.type) {
        case 'request':
          return void submit(message.request).then((verdict) => {
            if (verdicts.push([message.ticket, verdict]) === 1) queueMicrotask(flush);
          });
        case 'rejects':
          return onRejects(message.rejects);
        case 'log':
          return log[message.level]({ worker, ...message.fields }, message.message);
        case 'access':
          return void (run.hasAccess = true);
        case 'pong':
          return void (run.unansweredPings = 0);
        case 'ready':
          run.isUp = run.wasUp = true;
          stopNurseryGrowth();
          return onReady(message.readBufferBytes);
      }
    };
  }

  /** Pings are counted, not timed, so that a pause of the whole process makes no worker look stuck. */
  private ping(): void {
    const { log, stallMs } = this.options;
    this.runs.forEach((run, worker) => {
      if (this.isStopping || run.abort.signal.aborted) return;
      const patienceMs = run.isUp ? stallMs : Math.max(stallMs, STOP_PATIENCE_MS);
      if (run.unansweredPings++ * this.pingMs < patienceMs) return send(run, { type: 'ping' });
      log.error({ worker }, 'a worker is stuck: see --limits.worker-stall');
      this.kill(worker);
    });
  }
}

function send(run: Run, message: ToWorker): void {
  run.port.postMessage(message);
}
