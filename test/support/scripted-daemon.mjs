import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';

/** The producers' protocol on loopback, with answers that a test can hold back or replace. */
export class ScriptedDaemon {
  /** Every request, as `{ method, url, headers, text }`. */
  requests = [];
  /** The text of each batch that was counted. */
  counted = [];
  producers = new Map();
  /** Each answers one batch: `(request, count) => [status, body, headers]`, or nothing to hang up. */
  script = [];
  /** The same for joins. */
  joinScript = [];
  #generation = 0;
  #gate;

  static async start(t) {
    const daemon = new ScriptedDaemon();
    const server = createServer((request, reply) => daemon.#serve(request, reply).catch(() => reply.destroy()));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.teardown(() => server.close().closeAllConnections());
    return Object.assign(daemon, { url: `http://127.0.0.1:${server.address().port}` });
  }

  get batches() {
    return this.requests.filter(({ url }) => url.startsWith('/v1/events'));
  }

  get events() {
    const lines = this.counted.join('').split('\n').filter(Boolean);
    return lines.reduce((sum, line) => sum + JSON.parse(line).count, 0);
  }

  /** Answers no batch until the result is called. */
  hold() {
    let release;
    this.#gate = new Promise((resolve) => (release = resolve));
    return release;
  }

  async #serve(incoming, reply) {
    const { method, url, headers } = incoming;
    const body = await buffer(incoming);
    const text = String(headers['content-encoding'] === 'gzip' ? gunzipSync(body) : body);
    const request = { method, url, headers, text };
    this.requests.push(request);
    const isBatch = url.startsWith('/v1/events');
    if (isBatch) await this.#gate;
    const usual = () => (isBatch ? this.#count(request) : this.#manage(request));
    const step = isBatch ? this.script.shift() : method === 'POST' ? this.joinScript.shift() : undefined;
    const answer = step ? step(request, usual) : usual();
    if (!answer) return reply.destroy();
    reply.writeHead(answer[0], answer[2]).end(JSON.stringify(answer[1]));
  }

  #manage({ method, url }) {
    const id = url.split('/')[3];
    if (method === 'DELETE') this.producers.delete(id);
    if (method !== 'POST') return [200, {}];
    this.producers.set(id, { generation: ++this.#generation, sequence: 0 });
    return [200, { generation: this.#generation }];
  }

  #count({ headers, text }) {
    const producer = this.producers.get(headers['meterd-producer']);
    const sequence = Number(headers['meterd-sequence']);
    if (!producer) return [404, { code: 'unknown_producer' }];
    if (producer.generation !== Number(headers['meterd-generation'])) return [409, { code: 'fenced' }];
    if (sequence <= producer.sequence) return [200, { accepted: 0, rejected: 0, duplicate: true }];
    if (sequence > producer.sequence + 1) return [409, { code: 'sequence_gap', expected: producer.sequence + 1 }];
    producer.sequence = sequence;
    this.counted.push(text);
    return [200, { accepted: text.split('\n').length - 1, rejected: 0 }];
  }
}

export const dropRequest = () => undefined;
export const dropReply = (_, count) => void count();
export const problem = (status, code, headers) => () => [status, { code, detail: `scripted ${code}` }, headers];
