import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import t from 'tap';
import { getHead, openConnection, postHead } from '../support/connection.mjs';
import { startDaemon } from '../support/daemon.mjs';
import { lineGenerator } from '../support/line-generator.mjs';
import { needs } from '../support/programs.mjs';
import { until } from '../support/until.mjs';

t.test('promtool parses the scrape after any lines', needs('promtool'), async (t) => {
  const daemon = await startDaemon(t);
  for (let seed = 1; seed <= 100; seed++) {
    const generator = lineGenerator(seed);
    const datagrams = Array.from({ length: 40 }, (_, i) => (i % 4 ? generator.datagram() : generator.noise()));
    await daemon.udp(datagrams.pop());
    await daemon.post(Buffer.concat([Buffer.from('first:1|c\n'), ...datagrams]), { path: '/v1/events?partial=true' });
  }
  t.ok((await daemon.scrape()).meterd_series > 100);
  const { status, stderr } = spawnSync('promtool', ['check', 'metrics'], {
    input: (await daemon.get('/metrics')).text,
    encoding: 'utf8',
  });
  // 3 means that it parsed, and dislikes names that clients chose.
  t.ok(status === 0 || status === 3, stderr.slice(0, 200));
  t.notMatch(stderr, /^(meterd|process)_|error/m);
});

t.test('the web port', async (t) => {
  const daemon = await startDaemon(t, [
    '--web.enable-admin-api',
    '--events.api-label=request',
    '--events.metric=errors_total',
  ]);

  await t.test('health, compression and the list of own metrics', async (t) => {
    for (const path of ['/-/healthy', '/-/ready']) t.equal((await daemon.get(path)).status, 200);
    for (const [accepted, encoding] of [
      ['gzip', 'gzip'],
      ['identity', null],
    ]) {
      const { headers, text } = await daemon.get('/metrics', { headers: { 'Accept-Encoding': accepted } });
      t.equal(headers.get('content-encoding'), encoding);
      t.match(headers.get('content-type'), 'text/plain; version=0.0.4');
      const page = readFileSync(new URL('../../docs/metrics.md', import.meta.url), 'utf8');
      t.strictSame(
        text.match(/(?<=^# TYPE )\w+/gm).filter((name) => !page.includes(`\`${name}`)),
        [],
        'each is documented',
      );
    }
  });

  await t.test('removal', async (t) => {
    const remove = async (path) => (await daemon.get(path, { method: 'DELETE' })).body;
    const events = ['A', 'B'].flatMap((api) => ['X', 'Y', 'Z'].map((error) => JSON.stringify({ api, error })));
    await daemon.post([...events, 'n:1|c|#u:1', 'n:1|c|#u:2', 'm:1|c'].join('\n'));
    for (const path of [
      '/v1/meters',
      '/v1/meters?api=',
      '/v1/meters?api=A&eror=X',
      '/v1/series',
      '/v1/series?all=false',
    ]) {
      t.has(await remove(path), { code: 'bad_request' }, path);
    }
    t.strictSame(await remove('/v1/meters?api=A&error=X'), { removed: 1 });
    t.strictSame(await remove('/v1/meters?api=&error=Y'), { removed: 2 });
    t.strictSame(await remove('/v1/series?metric=n'), { removed: 2 });
    t.strictSame(await remove('/v1/meters?all=true'), { removed: 3 });
    await daemon.post(`${events[0]}\nn:5|g`);
    t.strictSame(await daemon.series(), { m: 1, n: 5, 'errors_total{error="X",request="A"}': 1 });
    t.strictSame(await remove('/v1/series?all=true'), { removed: 3 });
  });

  await t.test('the latest 100 rejects, newest first', async (t) => {
    for (let i = 0; i < 150; i++) await daemon.udp(`bad${i}`);
    const rejects = await until(async () => {
      const { body } = await daemon.get('/v1/rejects');
      return body.rejects[0]?.line === 'bad149' && body.rejects;
    });
    t.strictSame([rejects.length, rejects[99].line], [100, 'bad50']);
    t.strictSame(Object.keys(rejects[0]), ['time', 'transport', 'sender', 'reason', 'message', 'line']);
  });

  await t.test('a flood leaves the lines of other senders, each with its fault', async (t) => {
    const line = `late:1|c|#note:${'é'.repeat(900)}|@7`;
    await daemon.post(line);
    for (let i = 0; i < 9; i++) await daemon.udp('flood:1|c|@9\n'.repeat(300));
    await daemon.udp('last:1|q');
    const rejects = await until(async () => {
      const { body } = await daemon.get('/v1/rejects');
      return body.rejects[0].line === 'last:1|q' && body.rejects;
    });
    t.equal(rejects.length, 100);
    t.ok(rejects.some((each) => each.line === 'bad149'));
    const late = rejects.find(({ transport, reason }) => transport === 'http' && reason === 'bad_rate');
    t.has(late, { line: `…${line.slice(-65)}`, fault: { start: 65, end: 66 }, cutBefore: true });
  });

  await t.test(
    'pipelined requests apply in order, and those whose connection breaks leave nothing behind',
    async (t) => {
      const bodies = ['level:1|g\n'.repeat(20_000), 'level:2|g'];
      const sender = await openConnection(t, daemon.httpPort);
      sender.end(bodies.map((body) => postHead(body.length) + body).join(''));
      t.equal((await sender.ended).match(/ 200 OK/g).length, 2);
      t.has(await daemon.series(), { level: 2 });
      await daemon.get('/v1/series?metric=level', { method: 'DELETE' });

      const reader = await openConnection(t, daemon.webPort);
      reader.write(getHead('/v1/meters') + getHead('/metrics').repeat(600), () => reader.destroy());
      await reader.ended;
      await daemon.get('/v1/meters');
      await until(async () => (await daemon.get('/metrics')).status === 200, 'room for a scrape');
      const other = await openConnection(t, daemon.webPort);
      other.end(getHead('/-/healthy').repeat(500));
      t.equal((await other.ended).match(/ 200 OK/g).length, 500);
    },
  );

  await t.test('a reader that never reads holds up neither ingestion nor other readers', async (t) => {
    const padding = 'x'.repeat(1000);
    await daemon.post(Array.from({ length: 15_000 }, (_, i) => `wide:1|c|#u:${i}${padding}`).join('\n'));
    const reader = connect(daemon.webPort, '127.0.0.1');
    t.teardown(() => reader.destroy());
    reader.write('GET /metrics HTTP/1.1\r\nHost: meterd\r\n\r\n');
    await once(reader, 'readable');
    t.equal((await daemon.post('after:1|c')).status, 200);
    t.has(await daemon.scrape(), { after: 1, meterd_series: 15_001 });
  });
});
