import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { uncompressSync } from 'snappy';
import { freePort } from './ports.mjs';
import { parseWriteRequest } from './protobuf.mjs';

/**
 * A remote write receiver on loopback, closed when the test `t` ends. `tls` is the options of an HTTPS server.
 * Set its `answer` to a function of the request that gives `[status, headers?, text?]`, or a promise of that.
 */
export async function startReceiver(t, { tls } = {}) {
  const port = await freePort();
  const server = tls ? https.createServer(tls) : http.createServer();
  const receiver = {
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${port}/write`,
    /** Each is `{ path, headers, client, body, samples, status, atMs }`. */
    requests: [],
    answer: () => [204],
    /** The samples of accepted requests whose key starts with `prefix`, in the order they came. */
    samples(prefix = '') {
      const accepted = this.requests.filter(({ status }) => status < 300);
      return accepted.flatMap(({ samples }) => samples.filter(({ key }) => key.startsWith(prefix)));
    },
    /** Their values, with repeats left out. */
    values(prefix) {
      const values = this.samples(prefix).map(({ value }) => value);
      return values.filter((value, i) => value !== values[i - 1]);
    },
    /** The accepted samples that are no later than the one before them in their series. */
    outOfOrder() {
      const latest = new Map();
      return this.samples().filter(({ key, timeMs }) => {
        const isLate = timeMs <= latest.get(key);
        latest.set(key, timeMs);
        return isLate;
      });
    },
    async start() {
      await once(server.listen(port, '127.0.0.1'), 'listening');
      return this;
    },
    async stop() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };

  server.on('request', async (incoming, reply) => {
    const client = incoming.socket.getPeerCertificate?.().subject?.CN;
    const compressed = await buffer(incoming).catch(() => undefined);
    if (!compressed) return;
    const body = uncompressSync(compressed);
    let samples;
    const request = {
      path: incoming.url,
      headers: incoming.headers,
      client,
      body,
      atMs: performance.now(),
      get samples() {
        return (samples ??= parseWriteRequest(body));
      },
    };
    receiver.requests.push(request);
    const [status, headers, text] = await receiver.answer(request);
    request.status = status;
    reply.writeHead(status, headers).end(text);
  });
  t.teardown(() => receiver.stop());
  return receiver.start();
}
