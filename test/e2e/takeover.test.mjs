import { execFile, spawnSync } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { promisify } from 'node:util';
import StatsD from 'hot-shots';
import t from 'tap';
import { Daemon, meterd, startDaemon } from '../support/daemon.mjs';
import { clientSamples, total } from '../support/exposition.mjs';
import { findProgram, needs, needsThat } from '../support/programs.mjs';
import { until } from '../support/until.mjs';

const run = promisify(execFile);
const pythonWithStatsd = ['/usr/bin/python3', findProgram('python3')].find(
  (python) => python && spawnSync(python, ['-c', 'import statsd']).status === 0,
);
const withoutQuantiles = (samples) =>
  Object.fromEntries(Object.entries(clientSamples(samples)).filter(([key]) => !key.includes('quantile=')));

for (const protocol of ['udp', 'tcp']) {
  t.test(`hot-shots sends gauges and timers over ${protocol}`, async (t) => {
    const daemon = await startDaemon(t);
    const client = new StatsD({
      host: '127.0.0.1',
      port: daemon.statsdPort,
      protocol,
      prefix: 'web.',
      maxBufferSize: 80,
    });
    client.gauge('open', 10, { pool: 'db' });
    client.gaugeDelta('open', -3, { pool: 'db' });
    client.gaugeDelta('open', 1, { pool: 'db' });
    client.timing('reply', 250);
    client.timing('reply', 500);
    client.histogram('rows', 12);
    client.distribution('bytes', 2048);
    client.set('visitors', 'someone');
    await promisify(client.close).call(client);
    const samples = await daemon.afterLines(8);
    t.same(withoutQuantiles(samples), {
      'web_open{pool="db"}': 8,
      web_reply_sum: 0.75,
      web_reply_count: 2,
      web_rows_sum: 12,
      web_rows_count: 1,
      web_bytes_sum: 2048,
      web_bytes_count: 1,
      web_visitors: 1,
    });
  });
}

t.test("Python's statsd sends gauges and timers", needsThat(pythonWithStatsd, 'python3-statsd'), async (t) => {
  const daemon = await startDaemon(t);
  const script = `
import datetime, statsd, sys
for name, Client in (('udp', statsd.StatsClient), ('tcp', statsd.TCPStatsClient)):
    client = Client('127.0.0.1', int(sys.argv[1]), prefix=name)
    client.gauge('celsius', 9)
    client.gauge('celsius', -4)
    client.gauge('celsius', 1.5, delta=True)
    with client.pipeline() as batch:
        batch.timing('query', 125)
        batch.timing('query', datetime.timedelta(seconds=2))
`;
  await run(pythonWithStatsd, ['-c', script, String(daemon.statsdPort)]);
  const expected = ['udp', 'tcp'].flatMap((name) => [
    [`${name}_celsius`, -2.5],
    [`${name}_query_sum`, 2.125],
    [`${name}_query_count`, 2],
  ]);
  // A negative gauge takes two lines: one sets it to 0.
  t.same(withoutQuantiles(await daemon.afterLines(12)), Object.fromEntries(expected));
});

t.test('a Unix datagram socket', needs('python3'), async (t) => {
  const flags = ['--statsd.listen-unixgram=statsd.sock', '--statsd.unixsocket-mode=620'];
  const daemon = await startDaemon(t, flags);
  const path = daemon.path('statsd.sock');
  const script = `import socket, sys
socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(sys.argv[2].encode(), sys.argv[1])`;
  const send = (text) => run('python3', ['-c', script, path, text]);

  t.equal(statSync(path).mode & 0o777, 0o620);
  await send(`${'local:1|c\n'.repeat(6000)}depth:3|g`);
  const samples = await daemon.afterLines(6001);
  t.same(clientSamples(samples), { local: 6000, depth: 3 });
  t.equal(total(samples, 'meterd_unixgram_datagrams_total'), 1);

  const rival = async (file) => meterd((await Daemon.create([`--statsd.listen-unixgram=${file}`])).args);
  t.match(await rival(path), { status: 1, stderr: /statsd.sock/ }, 'a live socket is not taken');
  daemon.write('notes.txt', 'keep me');
  t.match(await rival(daemon.path('notes.txt')), { status: 1, stderr: /notes.txt/ });
  t.equal(readFileSync(daemon.path('notes.txt'), 'utf8'), 'keep me');
  await send('local:1|c');
  await daemon.afterLines(6002);

  await daemon.stop('SIGKILL');
  t.ok(existsSync(path), 'a kill leaves a stale file');
  await daemon.start();
  await send('local:1|c');
  t.equal((await daemon.afterLines(1)).local, 6002);
  await daemon.stop();
  t.notOk(existsSync(path), 'a stop removes it');
});

t.test('the relay forwards lines as they came, in datagrams of bounded length', async (t) => {
  const receiver = createSocket('udp4').bind(0, '127.0.0.1');
  t.teardown(() => receiver.close());
  await once(receiver, 'listening');
  const datagrams = [];
  receiver.on('message', (bytes) => datagrams.push(String(bytes)));
  const relayed = () => datagrams.flatMap((text) => text.split('\n')).filter(Boolean);
  const flags = [`--statsd.relay.address=127.0.0.1:${receiver.address().port}`, '--statsd.relay.packet-length=64'];
  const daemon = await startDaemon(t, flags);

  const lines = ['visitors:7|s', ...Array.from({ length: 30 }, (_, i) => `page.view:${i}|c|#k:v`)];
  await daemon.udp([...lines, `${'long'.repeat(20)}:1|c`].join('\n'));
  connect(daemon.statsdPort, '127.0.0.1').end('by.tcp:1|g\n');
  await until(() => relayed().length === 32);
  t.same(
    relayed().filter((line) => line !== 'by.tcp:1|g'),
    lines,
  );
  t.ok(datagrams.every((text) => text.length <= 64) && datagrams.length < 32);

  await until(async () => total(await daemon.scrape(), 'meterd_relay_datagrams_total') === datagrams.length);
  const samples = await daemon.afterLines(33);
  t.has(samples, { 'page_view{k="v"}': 435, by_tcp: 1, ['long'.repeat(20)]: 1 }, 'they are counted here too');
  t.same([total(samples, 'meterd_relay_lines_total'), total(samples, 'meterd_relay_lines_dropped_total')], [32, 1]);

  await daemon.udp('last:1|c');
  await daemon.stop();
  await until(() => relayed().includes('last:1|c'), 'a stop to flush the relay');
});

t.test('/-/quit needs its flag and a POST, and stops cleanly', async (t) => {
  const daemon = await startDaemon(t, ['--journal.interval=1h']);
  for (const path of ['/-/quit', '/-/reload']) t.ok((await daemon.get(path, { method: 'POST' })).status >= 400, path);
  daemon.flags.push('--web.enable-lifecycle');
  await daemon.restart();
  t.equal((await daemon.get('/-/quit')).status, 405);
  await daemon.udp('last:1|c');
  t.equal((await daemon.get('/-/quit', { method: 'POST' })).status, 200);
  t.equal(await daemon.exited, 0);
  await daemon.start();
  t.same(await daemon.series(), { last: 1 });
});

t.test("the migration page's flags and metrics exist", async (t) => {
  const read = (name) => readFileSync(new URL(`../../docs/${name}`, import.meta.url), 'utf8');
  const page = read('migration.md');
  const rows = read('settings.md')
    .split('## Flags that are accepted and ignored')[1]
    .match(/^\| `.*$/gm);
  const unneeded = rows.flatMap((row) => row.split('|')[1].match(/--[\w.-]+/g));
  const flags = unneeded.map((flag) => (flag === '--web.systemd-socket' ? flag : `${flag}=1`));
  const sink = createSocket('udp4').bind(0, '127.0.0.1');
  t.teardown(() => sink.close());
  await once(sink, 'listening');
  const daemon = await startDaemon(t, [...flags, `--statsd.relay.address=127.0.0.1:${sink.address().port}`]);
  for (const flag of unneeded) t.equal(daemon.log.split(`${flag} is not needed`).length, 2, flag);

  const { text } = await daemon.get('/metrics');
  const names = page.slice(page.lastIndexOf('\n## ')).match(/meterd_\w+/g);
  t.same(
    names.filter((name) => !text.includes(`# TYPE ${name} `)),
    [],
  );
});
