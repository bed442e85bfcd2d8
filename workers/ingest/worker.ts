import { setTimeout as sleep } from 'node:timers/promises';
import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import { duplicateHandles, type Handle } from '../net/handles.js';
import { duplicate, loadLibc } from '../net/libc.js';
import { Transport } from '../store/stats.js';
import { Context } from './context.js';
import { CoordinatorLink } from './coordinator-link.js';
import { HttpIngest } from './transports/http/port.js';
import type { FromWorker, Mapping, ToWorker, WorkerTask } from '../messages/messages.js';
import { PlainDatagrams } from './transports/datagrams/plain.js';
import { Relay } from './transports/relay.js';
import { TcpLines } from './transports/tcp.js';
import { TunedDatagrams } from './transports/datagrams/tuned.js';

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
  private readonly tcp: TcpLines;
  private readonly http: HttpIngest;
  private readonly datagrams: PlainDatagrams[] = [];

  constructor(private readonly task: WorkerTask) {
    const { settings, mapping, mappingPort } = task;
    const options = {
      lines: settings.lines,
      mapping,
      takeMapping: () => latestOn(mappingPort),
      isSettled: () => process.uptime() >= settings.settledAtSeconds,
    };
    this.context = new Context(task.memory, task.id, options, (message) => this.post(message));
    this.link = new CoordinatorLink(task.port);
    this.relay = settings.relay && new Relay(this.context, settings.relay);
    this.tcp = new TcpLines(this.context, settings, this.relay);
    this.http = new HttpIngest(this.context, settings, this.link, task.access);
  }

  async start(): Promise<void> {
    const { context, relay } = this;
    const { sockets, settings } = this.task;
    const libc = settings.isNative ? loadLibc() : undefined;
    const kinds = sockets.map(
      ({ transport, fd }) => ({ fd, kind: transport === 'udp' ? 'datagram' : 'stream' }) as const,
    );
    const handles: Handle[] = libc ? [] : await duplicateHandles(kinds);
    let readBufferBytes: number | undefined;
    for (const [index, { transport, fd }] of sockets.entries()) {
      if (transport === 'tcp' || transport === 'http') {
        const bound = libc ? { fd: duplicate(libc, fd) } : handles[index];
        await (transport === 'tcp' ? this.tcp : this.http.port).listen(bound);
        continue;
      }
      const kind = transport === 'udp' ? Transport.Udp : Transport.Unixgram;
      const reader = libc
        ? new TunedDatagrams(context, kind, relay, libc, fd)
        : new PlainDatagrams(context, kind, relay);
      if (!libc) reader.open(handles[index]);
      readBufferBytes = Math.min(reader.growBuffer(settings.readBufferBytes), readBufferBytes ?? Infinity);
      this.datagrams.push(reader);
    }
    this.post({ type: 'ready', readBufferBytes });
  }

  receive(message: Exclude<ToWorker, { type: 'stop' }>): void {
    if (message.type === 'verdicts') {
      for (const [ticket, verdict] of message.verdicts) this.link.settle(ticket, verdict);
    } else if (message.type === 'access') {
      this.http.port.renew(message.access.security, message.access.token);
      this.post({ type: 'access' });
    } else {
      // An idle worker too must empty its port of mappings.
      this.context.pipeline.updateMapping();
      this.post({ type: 'pong' });
    }
  }

  async stop(): Promise<void> {
    const { tcp, http, relay } = this;
    const deadlineMs = performance.now() + MAX_DRAIN_MS;
    const waitUntil = async (isDone: () => boolean, untilMs = deadlineMs): Promise<void> => {
      do await sleep(DRAIN_STEP_MS);
      while (!isDone() && performance.now() < untilMs);
    };
    let seen = -1;
    const isQuiet = (): boolean => seen === (seen = tcp.activity + http.connections.bytesRead);

    // Connections that wait in the kernel's queue may hold lines, so accepting goes on for a moment.
    await waitUntil(isQuiet, performance.now() + MAX_DRAIN_MS / 10);
    tcp.stopAccepting();
    http.port.stopAccepting();
    await waitUntil(() => isQuiet() && http.port.pending === 0);
    tcp.connections.destroyAll();
    http.connections.destroyAll();
    await Promise.all(this.datagrams.map((reader) => reader.stop()));
    relay?.flush();
    await waitUntil(() => relay?.isIdle ?? true);
    relay?.close();
    this.context.rejects.flush();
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
