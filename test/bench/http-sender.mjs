// Posts requests over bare sockets: an HTTP library would take the CPU that the daemon needs.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const REPLY_TIMEOUT_MS = 60_000;
/** All connections read into this buffer, which spares each reply the way through a stream. */
const readBuffer = Buffer.alloc(65_536);
const bodiesOf = new WeakMap();

/** One connection, with one request in flight. */
class Connection {
  #received = '';
  #socket;
  #waiting;
  #producer;

  async open(port) {
    const onread = { buffer: readBuffer, callback: (length) => this.#read(readBuffer.toString('latin1', 0, length)) };
    this.#socket = connect({ port, host: '127.0.0.1', noDelay: true, timeout: REPLY_TIMEOUT_MS, onread })
      .on('timeout', () => this.#socket.destroy(new Error('no reply')))
      .on('error', (error) => this.#waiting?.reject(error))
      .on('close', () => this.#waiting?.reject(new Error('the connection was closed')));
    await once(this.#socket, 'connect');
    return this;
  }

  /** From here on, it numbers its batches as a producer does. */
  async join() {
    const id = randomUUID();
    const [, generation] = /"generation":(\d+)/.exec(await this.#post(`/v1/producers/${id}`, '', ''));
    this.#producer = { headers: `Meterd-Producer: ${id}\r\nMeterd-Generation: ${generation}\r\n`, sequence: 0 };
  }

  send(path, body) {
    const producer = this.#producer;
    return this.#post(path, producer ? `${producer.headers}Meterd-Sequence: ${++producer.sequence}\r\n` : '', body);
  }

  get(path) {
    this.#socket.write(`GET ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n`);
    return new Promise((resolve, reject) => (this.#waiting = { resolve, reject, takesAnyStatus: true }));
  }

  close() {
    this.#socket.destroy();
  }

  #post(path, headers, body) {
    this.#socket.cork();
    this.#socket.write(`POST ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\n${headers}Content-Length: ${body.length}\r\n\r\n`);
    this.#socket.write(body);
    this.#socket.uncork();
    return new Promise((resolve, reject) => (this.#waiting = { resolve, reject }));
  }

  #read(text) {
    const reply = (this.#received += text);
    const bodyAt = reply.indexOf('\r\n\r\n') + 4;
    if (bodyAt < 4) return;
    const length = /^content-length: (\d+)/im.exec(reply)?.[1];
    if (length ? reply.length < bodyAt + Number(length) : !reply.endsWith('0\r\n\r\n')) return;
    this.#received = '';
    if (this.#waiting.takesAnyStatus || reply.startsWith('HTTP/1.1 200')) this.#waiting.resolve(reply);
    else this.#waiting.reject(new Error(`a batch was refused: ${reply.slice(bodyAt)}`));
  }
}

async function post(peer, load, count, packetsPerSecond, maxSeconds, senders = {}) {
  const { connections: size = 16, areProducers = true, path = '/v1/events' } = senders;
  if (!bodiesOf.has(load))
    bodiesOf.set(
      load,
      load.packets.map((text) => Buffer.from(text, 'latin1')),
    );
  const bodies = bodiesOf.get(load);
  const connections = await Promise.all(Array.from({ length: size }, () => new Connection().open(peer.httpPort)));
  if (areProducers) await Promise.all(connections.map((each) => each.join()));
  const [started, latenciesMs] = [performance.now(), []];
  let sent = 0;
  const keepSending = async (connection) => {
    while (sent < count && performance.now() - started < maxSeconds * 1000) {
      const index = sent++;
      const earlyMs = started + (index / packetsPerSecond) * 1000 - performance.now();
      if (earlyMs > 0) await sleep(earlyMs);
      const sentAt = performance.now();
      await connection.send(path, bodies[index % bodies.length]);
      latenciesMs.push(performance.now() - sentAt);
    }
  };
  await Promise.all(connections.map(keepSending)).finally(() => connections.forEach((each) => each.close()));
  const seconds = (performance.now() - started) / 1000;
  return peer.expect({ ...load.tally(0, sent), dropped: 0, sendSeconds: seconds, seconds, latenciesMs });
}

/**
 * Offers `eventsPerSecond`, which may be Infinity, for `seconds`. Returns what was acknowledged, and how soon.
 * `senders` may set the number of `connections`, whether they `areProducers`, and the `path` that they post to.
 */
export function sendHttp(peer, load, eventsPerSecond, seconds, senders) {
  const packetsPerSecond = eventsPerSecond / load.eventsPerPacket;
  return post(peer, load, packetsPerSecond * seconds, packetsPerSecond, seconds, senders);
}

/** Sends each packet of `load` once. */
export function deliverHttp(peer, load) {
  return post(peer, load, load.packets.length, Infinity, Infinity);
}

/** Gets `pathOf(index)` over 64 connections, `perSecond` times a second or flat out. Returns how many were answered. */
export async function getAll(port, pathOf, perSecond, seconds) {
  const connections = await Promise.all(Array.from({ length: 64 }, () => new Connection().open(port)));
  const started = performance.now();
  let sent = 0;
  const keepGetting = async (connection) => {
    while (performance.now() - started < seconds * 1000) {
      const index = sent++;
      const earlyMs = started + (index / perSecond) * 1000 - performance.now();
      if (earlyMs > 0) await sleep(earlyMs);
      await connection.get(pathOf(index));
    }
  };
  await Promise.all(connections.map(keepGetting)).finally(() => connections.forEach((each) => each.close()));
  return sent;
}
