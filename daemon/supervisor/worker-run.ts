import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { MessageChannel } from 'node:worker_threads';
import type { Logger } from 'pino';
import type { Piscina } from 'piscina';
import type { Signal } from '../../protocol/otlp/signal.js';
import type { CommitReply, CommitRequest } from '../../workers/messages/commit.js';
import type { FromWorker, RefusedLine, ServedCounts, ToWorker } from '../../workers/messages/port.js';
import { unbundle } from '../../workers/messages/request-bundle.js';
import type { SampledEvent } from '../../workers/messages/sampled-event.js';
import type { Access, Mapping, WorkerTask } from '../../workers/messages/task.js';
import { stopNurseryGrowth } from './footprint.js';

/** The rest of the daemon, as a worker needs it. */
export interface WorkerHost {
  readonly log: Logger;
  readonly submit: (request: CommitRequest) => Promise<CommitReply>;
  readonly onRejects: (rejects: readonly RefusedLine[]) => void;
  readonly onSamples: (events: readonly SampledEvent[], missed: number) => void;
  readonly onSkipped: (format: string, line: string) => void;
  readonly onServed: (signal: Signal, counts: ServedCounts) => void;
  /** The worker's thread has ended, and its successor has not started. */
  readonly onDeath: (worker: number) => void;
}

/** How long to wait for a thread that died before it served. If it never got its port, the port never closes. */
const UNSTARTED_END_MS = 2000;
const SLOW_END_MS = 10_000;

/** One thread that runs as a worker, and the main thread's end of its messages. */
export class WorkerRun {
  /** Resolves when it serves, to the least read buffer in bytes that it got. Rejects if it ends before that. */
  readonly ready: Promise<number>;
  /** Resolves when it has stopped, or has died and may be replaced. */
  readonly ended: Promise<void>;
  isUp = false;
  /** Whether it goes by the latest credentials. */
  hasAccess = true;
  unansweredPings = 0;
  private readonly worker: number;
  private readonly messages = new MessageChannel();
  private readonly mappings = new MessageChannel();
  private readonly abort = new AbortController();
  private readonly tickets: number[] = [];
  private readonly replies: CommitReply[] = [];

  constructor(
    piscina: Piscina<WorkerTask, void>,
    task: Omit<WorkerTask, 'port' | 'mappingPort'>,
    private readonly isSuccessor: boolean,
    private readonly host: WorkerHost,
  ) {
    this.worker = task.id;
    const ports = { port: this.messages.port2, mappingPort: this.mappings.port2 };
    // piscina gives up on a task before its thread has ended. The port closes only after the thread's last step.
    const closed = once(this.messages.port1, 'close');
    const done = piscina.run({ ...task, ...ports }, { transferList: Object.values(ports), signal: this.abort.signal });
    this.ended = done.catch((error) => this.bury(error, closed));
    this.ready = new Promise((resolve, reject) => {
      done.catch(reject);
      this.messages.port1.on('message', (message: FromWorker) => this.receive(message, resolve));
    });
  }

  get isKilled(): boolean {
    return this.abort.signal.aborted;
  }

  setMapping(mapping: Mapping): void {
    this.mappings.port1.postMessage(mapping);
  }

  setAccess(access: Access): void {
    this.hasAccess = false;
    this.send({ type: 'access', access });
  }

  ping(): void {
    this.unansweredPings++;
    this.send({ type: 'ping' });
  }

  /** Tells the worker to count what has arrived, and then to end. */
  stop(): void {
    this.send({ type: 'stop' });
  }

  /** Ends the thread at once, whatever it is doing. */
  kill(): void {
    this.abort.abort();
  }

  private receive(message: FromWorker, onReady: (readBufferBytes: number) => void): void {
    const { host, worker } = this;
    switch (message.type) {
      case 'requests':
        unbundle(message.requests).forEach((request, i) => {
          void host.submit(request).then((reply) => this.answer(message.firstTicket + i, reply));
        });
        break;
      case 'rejects':
        host.onRejects(message.rejects);
        break;
      case 'samples':
        host.onSamples(message.events, message.missed);
        break;
      case 'skipped':
        host.onSkipped(message.format, message.line);
        break;
      case 'served':
        host.onServed(message.signal, message.counts);
        break;
      case 'log':
        host.log[message.level]({ worker, ...message.fields }, message.message);
        break;
      case 'access':
        this.hasAccess = true;
        break;
      case 'pong':
        this.unansweredPings = 0;
        break;
      case 'ready':
        this.isUp = true;
        stopNurseryGrowth();
        onReady(message.readBufferBytes);
    }
  }

  /** The replies of one commit share a message. */
  private answer(ticket: number, reply: CommitReply): void {
    const { tickets, replies } = this;
    if (replies.length === 0)
      queueMicrotask(() => this.send({ type: 'replies', tickets: tickets.splice(0), replies: replies.splice(0) }));
    tickets.push(ticket);
    replies.push(reply);
  }

  private send(message: ToWorker): void {
    this.messages.port1.postMessage(message);
  }

  private async bury(error: unknown, closed: Promise<unknown>): Promise<void> {
    const { host, worker, isUp: wasUp } = this;
    this.isUp = false;
    // If the first thread dies before it serves, the daemon's start fails and reports that itself.
    if (wasUp || this.isSuccessor) {
      const cause = this.isKilled ? 'it was stopped' : inspect(error);
      host.log.error({ worker, cause }, 'a worker died and is replaced');
    }
    // A lane has one writer, so no successor may start beside a thread that still runs.
    const warning = setTimeout(() => host.log.error({ worker }, 'a thread does not end: restart meterd'), SLOW_END_MS);
    await (wasUp ? closed : Promise.race([closed, sleep(UNSTARTED_END_MS)]));
    clearTimeout(warning);
    host.onDeath(worker);
  }
}
