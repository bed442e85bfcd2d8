import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect } from 'node:net';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { Daemon, MAIN, meterd, startDaemon } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { freePort } from '../support/ports.mjs';
import { needs } from '../support/programs.mjs';
import { until } from '../support/until.mjs';

const line = (path, status = 200) => `192.0.2.1 - - [02/Jan/2026:10:00:00 +0000] "GET ${path} HTTP/1.1" ${status} 12`;
const meter = (service, api, error = 'NONE') => `api_events_total{api="${api}",error="${error}",service="${service}"}`;
const JOBS = 'formats:\n  jobs: {parser: logfmt, api: job, duration: {field: took, unit: ms}}\n';

const port = await freePort();
const daemon = await startDaemon(
  t,
  [`--logs.listen=combined=127.0.0.1:${port}`, '--config.file=meterd.yml', '--web.enable-lifecycle'],
  {
    files: { 'meterd.yml': 'logs.config: logs.yml\n', 'logs.yml': JOBS },
  },
);
const post = (query, body, headers) => daemon.post(body, { path: `/v1/events?${query}`, headers });
const reload = () => daemon.get('/-/reload', { method: 'POST' });
const problems = async () => (await daemon.get('/v1/health')).body.problems.map(({ code }) => code);

async function sendBoth(t, to, datagrams, stream) {
  const socket = createSocket('udp4');
  t.teardown(() => socket.close());
  for (const datagram of datagrams) await new Promise((sent) => socket.send(datagram, to, '127.0.0.1', sent));
  await once(connect(to, '127.0.0.1').end(stream).resume(), 'close');
}

t.test('UDP and TCP take bare lines and syslog', async (t) => {
  const framed = `<14>1 - web tcp - - - ${line('/a')}`;
  const datagrams = [...Array(50).fill(`<190>Jan  2 10:00:00 web udp: ${line('/a')}`), 'starting'];
  await sendBoth(t, port, datagrams, `${framed.length} ${framed}<14>tcp: ${line('/a')}\n${line('/bare', 500)}`);
  t.has(await daemon.afterLines(54), {
    [meter('udp', 'GET /a')]: 50,
    [meter('tcp', 'GET /a')]: 2,
    'api_events_total{api="GET /bare",error="500"}': 1,
    'meterd_log_lines_skipped_total{format="combined"}': 1,
  });
});

t.test("a producer's batch counts once, and a bad line costs only itself", async (t) => {
  const { generation } = (await daemon.post('', { path: '/v1/producers/p' })).body;
  const headers = { 'Meterd-Producer': 'p', 'Meterd-Generation': generation, 'Meterd-Sequence': 1 };
  const body = ['[', line('/a'), 'x'.repeat(70_000), '', line('/a', 404)].join('\r\n');
  const send = async () => (await post('format=combined&label=service=p', body, headers)).body;
  t.has(await send(), { accepted: 2, skipped: 1, rejected: 1, rejects: [{ line: 3, reason: 'too_large' }] });
  t.has(await send(), { accepted: 0, skipped: 0, duplicate: true });
  t.has(await daemon.scrape(), {
    [meter('p', 'GET /a', '404')]: 1,
    'meterd_log_lines_skipped_total{format="combined"}': 2,
  });
});

t.test('the bodies of Vector and Fluent Bit', async (t) => {
  const records = (key) => [line('/a'), line('/a'), 'starting'].map((text) => JSON.stringify({ date: 1, [key]: text }));
  for (const [body, headers] of [
    [`[${records('message')}]`],
    [JSON.stringify(JSON.parse(`[${records('log')}]`), null, 2)],
    [records('log').join('')],
    [gzipSync(`${records('log').join('\n')}\n`), { 'Content-Encoding': 'gzip' }],
    [Buffer.from(`\ufeff[${records('log')}]`, 'utf16le')],
  ])
    t.has((await post('format=combined&label=service=agent', body, headers)).body, { accepted: 2, skipped: 1 });
  t.equal((await daemon.series())[meter('agent', 'GET /a')], 10);
  t.match(await post('format=pino', 'x', { 'Content-Type': 'application/msgpack' }), {
    status: 415,
    text: /json_lines/,
  });
});

t.test('a wrong query is named', async (t) => {
  for (const [query, detail] of [
    ['format=nginx', /no log format "nginx"; the formats are combined, .*, jobs/],
    ['format=pino&label=service', /NAME=VALUE/],
    ['format=pino&label=error=x', /may not be named/],
    ['label=a=b', /needs a format/],
  ])
    t.match(await post(query, line('/a')), { status: 400, body: { detail } });
});

t.test('a format that skips all of many lines is named, until it reads one', async (t) => {
  await post('format=pino', `${line('/wrong-format')}\n`.repeat(100));
  t.same(await problems(), ['log_lines_skipped']);
  await until(() => /skipped all/.test(daemon.log) && /wrong-format/.test(daemon.log), 'the warning');
  await post('format=pino', '{"req":{"url":"/a"},"res":{"statusCode":200}}');
  t.same(await problems(), []);
});

t.test("a handler's line is skipped however many aborted requests look like it", async (t) => {
  const pino = (rest) => `{"req":{"method":"GET","url":"/a"},"res":{"statusCode":null}${rest}}\n`;
  const body = (pino(',"responseTime":7') + pino('')).repeat(5);
  for (let turn = 0; turn < 3; turn++)
    t.has((await post('format=pino&label=service=handler', body)).body, { accepted: 5, skipped: 5 });
});

t.test('a reload takes formats and routes, and a broken file changes nothing', async (t) => {
  daemon.write('logs.yml', `${JOBS}  mail: {parser: jsn}\n`);
  t.match(await reload(), { status: 500 });
  await until(() => daemon.log.includes('logs.yml:3: parser must be'), 'the cause');
  t.match(await meterd(['--check-config', '--config.file=meterd.yml'], { cwd: daemon.folder }), {
    stderr: /logs.yml:3: /,
  });
  daemon.write('logs.yml', `${JOBS}  mail: {parser: json, api: kind}\n`);
  daemon.write('meterd.yml', 'logs.config: logs.yml\nevents.route: [/users/:name]\n');
  t.match(await reload(), { status: 200 });
  await post('format=mail&label=service=r', '{"kind":"Send"}');
  await post('format=jobs', 'job=Pay took=250');
  await post('format=combined&label=service=r', line('/users/ann', 404));
  t.has(await daemon.series(), {
    [meter('r', 'Send')]: 1,
    [meter('r', 'GET /users/:name', '404')]: 1,
    'api_duration_seconds_bucket{api="Pay",le="0.25"}': 1,
  });
});

t.test('the guard against scanners outlives a crash', async (t) => {
  const query = 'format=combined&label=service=wide';
  await post(query, Array.from({ length: 1005 }, (_, i) => line(`/p${i}`)).join('\n'));
  t.same(await problems(), ['too_many_apis']);
  await daemon.restart('SIGKILL');
  await post(query, [line('/p7', 404), line('/new')].join('\n'));
  t.has(await daemon.series(), { [meter('wide', 'GET /p7', '404')]: 1, [meter('wide', '(other)')]: 6 });
  t.same(await problems(), ['too_many_apis']);
});

t.test('explain', async (t) => {
  const { status, stdout } = await meterd([
    'explain',
    '--format',
    'combined',
    line('/a/1', 503),
    line('/.env', 404),
    'up',
  ]);
  t.equal(status, 0);
  t.match(
    stdout,
    /series +api_events_total\{api="GET \/a\/:id",error="503"\}[^]*\(other\) until GET \/\.env[^]*skipped/,
  );
});

t.test('sockets from systemd, on the plain path', needs('systemd-socket-activate'), async (t) => {
  const passed = await freePort();
  const activate = ['systemd-socket-activate', `--listen=127.0.0.1:${passed}`];
  const command = [...activate, '--fdname=logs-combined-tcp', process.execPath, MAIN];
  const own = await freePort();
  const other = await Daemon.create(['--no-native', `--logs.listen=traefik=127.0.0.1:${own}`], { command });
  t.teardown(() => other.stop('SIGKILL'));
  const started = other.start();
  await until(() => other.log.includes('Listening'), 'the socket');
  connect(passed, '127.0.0.1').end(line('/a'));
  await started;
  await sendBoth(t, own, [line('/a')], line('/a'));
  t.equal(total(await other.afterLines(3), 'api_events_total'), 3);
});
