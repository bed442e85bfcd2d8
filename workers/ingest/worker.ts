import { setTimeout as sleep } from 'node:timers/promises';
import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import { messageOf } from '../../protocol/model/error.js';
import { TRANSPORTS } from '../../protocol/model/transports.js';
import type { FromWorker, ToWorker } from '../messages/port.js';
import type { Access, Mapping, WorkerTask } from '../messages/task.js';
import { type Bound, duplicateHandles } from '../net/handles.js';
import { duplicate, loadLibc } from '../net/libc.js';
import { Context } from './context.js';
import { CoordinatorLink } from './coordinator-link.js';
import { LogInput } from './log-input.js';
import type { OtlpIntake } from './otlp/intake.js';
import { Scanner } from './scan/scanner.js';
import { createServer } from './transports/index.js';
import { Relay } from './transports/relay.js';
import type { TransportServer } from './transports/server.js';

/** At a stop, connections are read until they have been quiet for one step, or for the longest wait. */
const DRAIN_STEP_MS = 20;
const MAX_DRAIN_MS = 5000;

/** The task that piscina runs: serves the sockets until it is told to stop, and then what is left in them. */
export async function serve(task: WorkerTask): Promise<void> {
  const worker = new IngestWorker(task);
  const stopped = new Promise<void>((resolve) => {
    task.port.on('message', (message: ToWorker) => (message.type === 'stop' ? resolve() : worker.receive(message)));
  });
  try {
    await worker.start();
    await stopped;
    await worker.stop();
  } catch (error) {
    // piscina would keep a thread whose task merely rejects, and with it the sockets that it has opened.
    await new Promise(() =>
      process.nextTick(() => {
        throw error;
      }),
    );
  }
}

class IngestWorker {
  private readonly context: Context;
  private readonly link: CoordinatorLink;
  private readonly relay: Relay | undefined;
  private readonly servers: TransportServer[] = [];
  private access: Access;

  constructor(private readonly task: WorkerTask) {
    const { settings, mapping, mappingPort } = task;
    const options = {
      lines: settings.lines,
      keepsSamples: settings.keepsSamples,
      scanner: this.loadScanner(),
      mapping,
      takeMapping: () => latestOn(mappingPort),
      isSettled: () => process.uptime() >= settings.settledAtSeconds,
    };
    this.context = new Context(task.memory, task.id, options, (message) => this.post(message));
    this.link = new CoordinatorLink(task.port);
    this.relay = settings.relay && new Relay(this.context, settings.relay);
    this.access = task.access;
  }

  async start(): Promise<void> {
    const { context, link, relay, servers } = this;
    const { sockets, settings } = this.task;
    const libc = settings.isNative ? loadLibc() : undefined;
    const own: Bound[] = libc
      ? sockets.map(({ transport, fd }) => ({ fd: transport.kind === 'stream' ? duplicate(libc, fd) : fd }))
      : await duplicateHandles(sockets.map(({ transport, fd }) => ({ kind: transport.kind, fd })));
    let intake: Promise<OtlpIntake> | undefined;
    const otlp = (): Promise<OtlpIntake> =>
      (intake ??= import('./otlp/intake.js').then(({ OtlpIntake }) => new OtlpIntake(context, link)));
    for (const transport of TRANSPORTS) {
      const isOfTransport = (socket: WorkerTask['sockets'][number]): boolean =>
        socket.transport.name === transport.name;
      for (const format of new Set(sockets.filter(isOfTransport).map((socket) => socket.format))) {
        const served = own.filter((_, i) => isOfTransport(sockets[i]) && sockets[i].format === format);
        const options = { transport, context, settings, access: this.access, link, otlp, relay, libc };
        const server = createServer(
          format === undefined ? options : { ...options, relay: undefined, log: new LogInput(format) },
        );
        servers.push(server);
        for (const socket of served) await server.listen(socket);
      }
    }
    const readBufferBytes = Math.min(...servers.map((server) => server.readBufferBytes ?? Infinity));
    this.post({ type: 'ready', readBufferBytes });
  }

  receive(message: Exclude<ToWorker, { type: 'stop' }>): void {
    if (message.type === 'replies') {
      message.tickets.forEach((ticket, i) => this.link.settle(ticket, message.replies[i]));
    } else if (message.type === 'access') {
      this.access = message.access;
      for (const server of this.servers) server.renew?.(message.access);
      this.post({ type: 'access' });
    } else {
      // An idle worker starts no batch, so it takes new mappings at each ping, or they would pile up in its port.
      this.context.pipeline.updateMapping();
      this.post({ type: 'pong' });
    }
  }

  async stop(): Promise<void> {
    const { servers, relay } = this;
    const deadlineMs = performance.now() + MAX_DRAIN_MS;
    const waitUntil = async (isDone: () => boolean, untilMs = deadlineMs): Promise<void> => {
      do await sleep(DRAIN_STEP_MS);
      while (!isDone() && performance.now() < untilMs);
    };
    let seen = -1;
    const isQuiet = (): boolean => seen === (seen = servers.reduce((sum, { activity = 0 }) => sum + activity, 0));

    // Connections that wait in the kernel's queue may hold lines, so accepting goes on for a moment.
    await waitUntil(isQuiet, performance.now() + MAX_DRAIN_MS / 10);
    for (const server of servers) server.stopAccepting?.();
    await waitUntil(() => isQuiet() && !servers.some(({ isBusy }) => isBusy));
    await Promise.all(servers.map(async (server) => server.close()));
    relay?.flush();
    await waitUntil(() => relay?.isIdle ?? true);
    relay?.close();
    this.context.rejects.flush();
    this.context.witness.flush();
  }

  private loadScanner(): Scanner | undefined {
    try {
      return new Scanner();
    } catch (error) {
      const message = 'the WebAssembly scanner cannot load, so each line costs many times the CPU; check ulimit -v';
      this.post({ type: 'log', level: 'warn', message, fields: { cause: messageOf(error) } });
      return undefined;
    }
  }

  private post(message: FromWorker): void {
    this.task.port.postMessage(message);
  }
}

function latestOn(port: MessagePort): Mapping | undefined {
  let latest: Mapping | undefined;
  for (let received; (received = receiveMessageOnPort(port));) latest = received.message as Mapping;
  return latest;
}
