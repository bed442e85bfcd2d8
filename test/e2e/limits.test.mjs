import t from 'tap';
import { getHead, openConnection, postHead } from '../support/connection.mjs';
import { startDaemon } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { until } from '../support/until.mjs';

const busy = (flag) => new RegExp(`^HTTP/1.1 429 [^]*Retry-After: 1[^]*"busy".*${flag}`);

t.test('--limits.max-connections refuses on each listener, until one closes', async (t) => {
  const daemon = await startDaemon(t, ['--limits.max-connections=2']);
  const hold = async (port, data, isServed) => {
    const held = [await openConnection(t, port, data), await openConnection(t, port, data)];
    await until(() => isServed(held));
    return held;
  };
  const answered = (held) => held.every(({ received }) => received.startsWith('HTTP/1.1 200'));

  const web = await hold(daemon.webPort, getHead('/-/ready'), answered);
  t.match(await (await openConnection(t, daemon.webPort, getHead('/'))).ended, busy('--limits.max-connections'));
  for (const socket of web) socket.destroy();
  await until(async () => (await daemon.get('/-/ready')).status === 200);

  const http = await hold(daemon.httpPort, `${postHead(5)}h:1|c`, answered);
  const extra = await openConnection(t, daemon.httpPort, `${postHead(5)}x:1|c`);
  t.match(await extra.ended, busy('--limits.max-connections'));
  http[0].destroy();
  await until(async () => (await daemon.post('h:1|c')).status === 200);

  await hold(daemon.statsdPort, 't:1|c\n', async () => (await daemon.series()).t === 2);
  await (
    await openConnection(t, daemon.statsdPort, 'x:1|c\n')
  ).ended;
  t.same(await daemon.series(), { h: 3, t: 2 });
  t.equal((await daemon.scrape())['meterd_connections_refused_total{transport="tcp"}'], 1);
});

t.test('connections that send nothing give way to one that does', async (t) => {
  const daemon = await startDaemon(t, ['--limits.max-connections=2', '--workers=1']);
  const idle = [await openConnection(t, daemon.httpPort), await openConnection(t, daemon.httpPort)];
  await until(async () => (await daemon.post('a:1|c')).status === 200);
  t.equal(await Promise.race(idle.map(({ ended }) => ended)), '');
});

t.test('slow and idle connections are closed', async (t) => {
  const daemon = await startDaemon(t, ['--http.request-timeout=500ms', '--statsd.tcp-idle-timeout=500ms']);
  const slow = [
    [daemon.httpPort, ''],
    [daemon.httpPort, 'POST /v1/eve'],
    [daemon.httpPort, `${postHead(100)}never:1|c\n`],
    [daemon.webPort, 'GET /metrics HTTP/1.1\r\n'],
  ];
  const sockets = await Promise.all(slow.map(([port, data]) => openConnection(t, port, data)));
  const lines = await openConnection(t, daemon.statsdPort, 'whole:1|c\nhalf:1|c');
  for (const { ended } of sockets) t.match(await ended, /^HTTP\/1.1 408 /);
  await lines.ended;
  await daemon.afterLines(2);
  t.same(await daemon.series(), { whole: 1 });
});

t.test('--limits.max-bytes-in-flight refuses a large body, and still takes a small one', async (t) => {
  const daemon = await startDaemon(t, ['--limits.max-bytes-in-flight=1MiB', '--http.max-request-size=1MiB']);
  const blanks = '\n'.repeat(1_000_000);
  const isBusy = async () => {
    const reply = await daemon.post(blanks);
    return reply.status === 429 && reply;
  };
  let holder, refusal;
  // A probe that overtakes the holder gets the holder refused instead.
  await until(async () => {
    if (holder?.received !== '')
      holder = await openConnection(t, daemon.httpPort, postHead(blanks.length + 1) + blanks);
    return (refusal = await isBusy()) && (await isBusy()) && holder.received === '';
  });
  t.match(refusal.body, { code: 'busy', detail: '--limits.max-bytes-in-flight' });
  t.equal(refusal.headers.get('retry-after'), '1');
  t.equal((await daemon.post('small:1|c')).status, 200);
  holder.destroy();
  await until(async () => !(await isBusy()));
  t.match(await daemon.post(blanks + blanks), { status: 413, body: { detail: '--http.max-request-size' } });
});

t.test('--limits.max-producers refuses a new producer, and keeps the known ones', async (t) => {
  const daemon = await startDaemon(t, ['--limits.max-producers=2']);
  const join = (id) => daemon.post('', { path: `/v1/producers/${id}` });
  for (const id of ['a', 'b']) await join(id);
  t.match(await join('c'), { status: 429, body: { code: 'too_many_producers', detail: '--limits.max-producers' } });
  const headers = { 'meterd-generation': (await join('a')).body.generation };
  await daemon.post('', { path: '/v1/producers/a', method: 'DELETE', headers });
  t.equal((await join('c')).status, 200);
});

t.test('--limits.max-scrapes refuses a further scrape, until a stalled one has given way', async (t) => {
  const daemon = await startDaemon(t, ['--limits.max-scrapes=1']);
  // More than the kernel's buffers take.
  const lines = Array.from({ length: 4000 }, (_, n) => `big:1|c|#n:${n},text:${'x'.repeat(3500)}`);
  t.equal((await daemon.post(lines.join('\n'))).status, 200);
  const stalled = await openConnection(t, daemon.webPort, getHead('/metrics'), { paused: true });
  await until(() => stalled.bytesRead > 0);
  t.match(await daemon.get('/metrics'), { status: 429, body: { code: 'busy', detail: '--limits.max-scrapes' } });
  t.match((await daemon.get('/v1/health')).body.problems, [{ code: 'scrapes_refused', message: '1 scrape,' }]);
  t.equal((await daemon.get('/-/ready')).status, 200);
  await until(async () => (await daemon.get('/metrics')).status === 200);
  t.notMatch((await stalled.resume().ended).slice(-5), '0\r\n\r\n', 'its reply is cut short');
});

t.test('a backlog of bad lines does not keep another sender waiting', async (t) => {
  const daemon = await startDaemon(t, ['--workers=1']);
  const streams = await Promise.all(Array.from({ length: 9 }, () => openConnection(t, daemon.statsdPort)));
  await until(async () => total(await daemon.scrape(), 'meterd_connections') === streams.length);
  const good = streams.pop();
  const linesEach = 300_000;
  // A line with two types is of the slowest kind, which only the parser reads.
  for (const stream of streams) stream.write('a:1|c:x|g\n'.repeat(linesEach));
  for (let sent = 1; sent <= 4; sent++) {
    good.write('good:1|c\n');
    await until(async () => (await daemon.series()).good === sent);
  }
  const refused = total(await daemon.scrape(), 'meterd_lines_rejected_total');
  t.ok(refused > 0 && refused < linesEach, `${refused} bad lines came first`);
});
