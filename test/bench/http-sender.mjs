// Posts batches as producers do, over bare sockets: an HTTP library would take the CPU that the daemon needs.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const CONNECTIONS = 16;
const REPLY_TIMEOUT_MS = 60_000;
const bodiesOf = new WeakMap();

/** One producer on one connection, with one request in flight. */
class Connection {
  #id = randomUUID();
  #sequence = 0;
  #received = '';
  #generation;
  #socket;
  #waiting;

  async open(port) {
    this.#socket = connect({ port, host: '127.0.0.1', noDelay: true, timeout: REPLY_TIMEOUT_MS })
      .setEncoding('latin1')
      .on('data', (text) => this.#read(text))
      .on('timeout', () => this.#socket.destroy(new Error('no reply')))
      .on('error', (error) => this.#waiting?.reject(error))
      .on('close', () => this.#waiting?.reject(new Error('the connection was closed')));
    await once(this.#socket, 'connect');
    const reply = await this.#post(`/v1/producers/${this.#id}`, '', '');
    this.#generation = /"generation":(\d+)/.exec(reply)[1];
    return this;
  }

  send(body) {
    const producer = `Meterd-Producer: ${this.#id}\r\nMeterd-Generation: ${this.#generation}\r\n`;
    return this.#post('/v1/events', `${producer}Meterd-Sequence: ${++this.#sequence}\r\n`, body);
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
    if (reply.startsWith('HTTP/1.1 200')) this.#waiting.resolve(reply);
    else this.#waiting.reject(new Error(`a batch was refused: ${reply.slice(bodyAt)}`));
  }
}

async function post(peer, load, count, packetsPerSecond, maxSeconds) {
  if (!bodiesOf.has(load))
    bodiesOf.set(
      load,
      load.packets.map((text) => Buffer.from(text, 'latin1')),
    );
  const bodies = bodiesOf.get(load);
  const connections = await Promise.all(
    Array.from({ length: CONNECTIONS }, () => new Connection().open(peer.httpPort)),
  );
  const [started, latenciesMs] = [performance.now(), []];
  let sent = 0;
  const keepSending = async (connection) => {
    while (sent < count && performance.now() - started < maxSeconds * 1000) {
      const index = sent++;
      const earlyMs = started + (index / packetsPerSecond) * 1000 - performance.now();
      if (earlyMs > 0) await sleep(earlyMs);
      const sentAt = performance.now();
      await connection.send(bodies[index % bodies.length]);
      latenciesMs.push(performance.now() - sentAt);
    }
  };
  await Promise.all(connections.map(keepSending)).finally(() => connections.forEach((each) => each.close()));
  const seconds = (performance.now() - started) / 1000;
  return peer.expect({ ...load.tally(0, sent), dropped: 0, sendSeconds: seconds, seconds, latenciesMs });
}

/** Offers `eventsPerSecond`, which may be Infinity, for `seconds`. Returns what was acknowledged, and how soon. */
export function sendHttp(peer, load, eventsPerSecond, seconds) {
  const packetsPerSecond = eventsPerSecond / load.eventsPerPacket;
  return post(peer, load, packetsPerSecond * seconds, packetsPerSecond, seconds);
}

/** Sends each packet of `load` once. */
export function deliverHttp(peer, load) {
  return post(peer, load, load.packets.length, Infinity, Infinity);
}
