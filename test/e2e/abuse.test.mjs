import { createCipheriv } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { Producer } from '../../protocol/client/index.ts';
import { getHead, openConnection, postHead } from '../support/connection.mjs';
import { startDaemon } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { needsThat } from '../support/programs.mjs';
import { until } from '../support/until.mjs';

const MiB = 2 ** 20;
const MEMORY_CAP_BYTES = 512 * MiB;
const MAX_SERIES = 10_000;
const IDLE_CONNECTIONS_PER_PORT = 1000;

/** The same noise in every run. */
const noise = createCipheriv('aes-128-ctr', Buffer.alloc(16), Buffer.alloc(16));
const randomBytes = (length) => noise.update(Buffer.alloc(length));
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

/** Sends on all three transports until it is stopped, and then returns how often. */
async function wellBehavedSender(t, daemon) {
  const stream = await openConnection(t, daemon.statsdPort);
  const producer = new Producer({ urls: [daemon.http] });
  let [rounds, isStopped] = [0, false];
  const sending = (async () => {
    for (; !isStopped && rounds < 10_000; rounds++) {
      producer.mark('Good', 'NONE');
      stream.write('good_tcp:1|c\n');
      await daemon.udp('good_udp:1|c');
      await sleep(20);
    }
  })();
  t.teardown(() => (isStopped = true));
  await until(async () => Object.keys(await daemon.series()).length === 3);
  return async () => {
    isStopped = true;
    await sending;
    await producer.close();
    return rounds;
  };
}

async function write(socket, data) {
  await new Promise((resolve) => socket.write(data, resolve));
}

const badInputs = {
  async 'a gigabyte of gzip'(t, daemon) {
    const body = Buffer.concat(Array(64).fill(gzipSync(Buffer.alloc(16 * MiB, 'a'))));
    const replies = await Promise.all(times(8, () => daemon.post(body, { headers: { 'content-encoding': 'gzip' } })));
    for (const { body } of replies) t.match(body.code, /^(too_large|busy)$/);
  },

  async 'a line longer than the memory cap'(t, daemon) {
    const chunk = Buffer.alloc(MiB, 'a');
    const stream = await openConnection(t, daemon.statsdPort);
    const request = await openConnection(t, daemon.httpPort, postHead(2 ** 40));
    for (let sent = 0; sent <= MEMORY_CAP_BYTES; sent += MiB) await write(stream, chunk);
    stream.end('\ngood_tcp_after_long_line:1|c\n');
    await until(async () => (await daemon.series()).good_tcp_after_long_line === 1);
    t.match(request.received, /^HTTP\/1.1 413 /);
    t.match((await daemon.post(Buffer.alloc(15 * MiB, 'a'))).body.rejects, [{ reason: 'too_large' }]);
  },

  async 'a body in chunks of one byte'(t, daemon) {
    const head = 'POST /v1/events HTTP/1.1\r\nHost: test\r\nTransfer-Encoding: chunked\r\n\r\n';
    const request = await openConnection(t, daemon.httpPort, head);
    const line = Array.from('piecemeal:1|c\n', (char) => `1\r\n${char}\r\n`).join('');
    request.end(`${line.repeat(100_000)}0\r\n\r\n`);
    t.match(await request.ended, '"accepted":100000,');
  },

  async 'deep JSON'(t, daemon) {
    const deep = (depth) => `{"api":"a","error":"b","x":${'['.repeat(depth)}${']'.repeat(depth)}}`;
    for (const body of [deep(30_000), `[${deep(4_000_000)}]`, '['.repeat(8 * MiB), '{"a":\n'.repeat(30_000)]) {
      t.equal((await daemon.post(body)).body.code, 'bad_lines');
    }
    t.equal((await daemon.post(deep(100_000), { path: '/v1/producers/deep' })).status, 400);
    await daemon.udp(deep(30_000));
  },

  async 'thousands of idle connections'(t, daemon) {
    for (const port of [daemon.statsdPort, daemon.httpPort, daemon.webPort]) {
      await Promise.all(times(IDLE_CONNECTIONS_PER_PORT, () => openConnection(t, port)));
    }
    await until(async () => total(await daemon.scrape(), 'meterd_connections') >= 2 * IDLE_CONNECTIONS_PER_PORT);
  },

  async 'ten times the series limit in new labels'(t, daemon) {
    const lines = times(10 * MAX_SERIES, (n) => `many:1|c|#id:${n},text:${'x'.repeat(n < MAX_SERIES ? 1000 : 10)}\n`);
    const half = lines.length / 2;
    await write(await openConnection(t, daemon.statsdPort), lines.slice(0, half).join(''));
    t.equal((await daemon.post(lines.slice(half).join(''))).status, 200);
    await until(async () => total(await daemon.scrape(), 'many') === lines.length, 'the sum to be whole');
    t.ok((await daemon.scrape()).meterd_series <= MAX_SERIES + 1);
  },

  async 'scrapers that never read'(t, daemon) {
    const readers = await Promise.all(
      times(64, () => openConnection(t, daemon.webPort, getHead('/metrics'), { paused: true })),
    );
    await until(() => readers.every(({ bytesRead }) => bytesRead > 0));
    await until(async () => (await daemon.get('/metrics')).status === 200, 'a scraper that reads to get in');
  },

  async 'random bytes on every port'(t, daemon) {
    for (let round = 0; round < 20; round++) {
      for (const port of [daemon.statsdPort, daemon.httpPort, daemon.webPort]) {
        await (await openConnection(t, port)).end(randomBytes(100_000)).ended;
      }
      await daemon.udp(randomBytes(3000));
      const headers = round % 2 ? { 'content-encoding': 'gzip' } : {};
      t.equal((await daemon.post(randomBytes(100_000), { headers })).status, 400);
    }
  },
};

t.test('bad input costs a good sender nothing', needsThat(process.platform === 'linux', 'Linux'), async (t) => {
  const daemon = await startDaemon(t, [`--limits.max-series=${MAX_SERIES}`, '--http.request-timeout=3m']);
  const stop = await wellBehavedSender(t, daemon);
  for (const [name, send] of Object.entries(badInputs)) {
    await send(t, daemon);
    // The kernel's own record of the most that was ever resident, so no spike is missed.
    const peakBytes = 1024 * /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${daemon.process.pid}/status`, 'utf8'))[1];
    t.ok(peakBytes < MEMORY_CAP_BYTES, `${name}: ${Math.round(peakBytes / MiB)} MiB at the peak`);
  }

  const rounds = await stop();
  const names = ['good_udp', 'good_tcp', 'api_events_total{api="Good",error="NONE"}'];
  const samples = await until(async () => {
    const samples = await daemon.scrape();
    return names.every((name) => samples[name] >= rounds) && samples;
  });
  t.same(
    names.map((name) => samples[name]),
    [rounds, rounds, rounds],
  );
  t.equal(total(samples, 'meterd_worker_restarts_total'), 0);
  t.notMatch(daemon.log, '"level":"error"');
  t.ok(daemon.log.length < MiB / 2, `${daemon.log.length} bytes of log`);
  t.equal(await daemon.stop(), 0);
});
