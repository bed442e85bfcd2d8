// Each problem on a real daemon. Those that take minutes to come or go are in test/daemon/supervisor/checks.test.mjs.
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { openConnection } from '../support/connection.mjs';
import { meterd, startDaemon } from '../support/daemon.mjs';
import { freePort } from '../support/ports.mjs';
import { needsThat } from '../support/programs.mjs';
import { startReceiver } from '../support/receiver.mjs';
import { until } from '../support/until.mjs';

const SABOTEUR = fileURLToPath(new URL('../support/saboteur.cjs', import.meta.url));

const problemsOf = async (daemon) => (await daemon.get('/v1/health')).body.problems;
/** Waits for a problem, and returns its message. */
const reported = (daemon, code, pattern = /./) =>
  until(
    async () => (await problemsOf(daemon)).find((each) => each.code === code && pattern.test(each.message))?.message,
    `${code} ${pattern}`,
  );
const cleared = (daemon, code) =>
  until(async () => !(await problemsOf(daemon)).some((each) => each.code === code), `the end of ${code}`);
const lines = (count, lineOf) => Array.from({ length: count }, (_, i) => lineOf(i)).join('\n');

t.jobs = 2;

t.test('meterd status tells a healthy daemon from one with problems, a frozen one and none', async (t) => {
  const flags = ['--workers=1', '--statsd.mapping-config=mapping.yml', '--web.enable-lifecycle'];
  const daemon = await startDaemon(t, flags, { files: { 'mapping.yml': 'mappings: []' } });
  const status = (...more) => meterd(['status', `--url=${daemon.web}`, ...more]);
  await daemon.udp('a stray line');
  await daemon.post('', { headers: { 'content-encoding': 'br' } });
  await daemon.afterLines(1);
  t.same(await status(), { status: 0, stdout: `meterd at ${daemon.web} is healthy.\n`, stderr: '' });

  daemon.write('mapping.yml', 'mappings: [{ match: "a.*", name: a, action: "\\e[31m" }]');
  await daemon.get('/-/reload', { method: 'POST' });
  const failed = await status();
  t.match(failed, { status: 1, stdout: /has 1 problem.\n\nreload_failed: .* Cause: .*mapping.yml:1: .*\n$/ });
  t.notMatch(failed.stdout, '\x1b');
  t.same((await daemon.get('/v1/status')).body.problems, await problemsOf(daemon));
  daemon.write('mapping.yml', 'mappings: []');
  await daemon.get('/-/reload', { method: 'POST' });
  t.same(await problemsOf(daemon), []);

  daemon.process.kill('SIGSTOP');
  t.match(await status('--timeout=1s'), { status: 1, stdout: /^$/, stderr: /no answer in 1s.* frozen/ });
  await daemon.stop('SIGKILL');
  t.match(await status(), { status: 1, stderr: /ECONNREFUSED.* Is meterd running/ });
});

t.test('what a limit or a bad sender costs is reported', async (t) => {
  const daemon = await startDaemon(t, [
    '--workers=1',
    '--limits.max-series-per-metric=20',
    '--limits.max-producers=1',
    '--limits.max-connections=8',
    '--statsd.read-buffer=0',
    `--statsd.relay.address=127.0.0.1:${await freePort()}`,
    '--statsd.relay.packet-length=100',
    '--web.enable-admin-api',
  ]);

  await daemon.udp(lines(30, (i) => `a:${i}|q`));
  t.match(await reported(daemon, 'lines_refused'), 'refused 30 of 30 lines, as unsupported_type');
  await daemon.post(lines(30, () => 'a:1|c'));
  await cleared(daemon, 'lines_refused');

  await daemon.post(`${lines(25, (i) => `b:1|c|#id:${i}`)}\n${lines(22, (i) => `g:1|g|#id:${i}`)}`, {
    path: '/v1/events?partial=true',
  });
  t.match(await reported(daemon, 'series_overflowing'), /5 lines went to overflow series.* refused 2 lines/);
  await daemon.get('/v1/series?all=true', { method: 'DELETE' });
  t.same(await problemsOf(daemon), []);

  await daemon.post(lines(40, () => `huge:${2 ** 48}|c`));
  t.match(await reported(daemon, 'counters_saturated'), '1 counter past');
  await daemon.get('/v1/series?metric=huge', { method: 'DELETE' });
  t.same(await problemsOf(daemon), []);

  for (let i = 0; i < 10; i++) await daemon.post('a:1|c', { headers: { 'content-encoding': 'br' } });
  t.match(await reported(daemon, 'requests_refused'), /10 requests as unsupported_encoding.* gzip/);

  for (const id of ['first', 'second']) await daemon.post('', { path: `/v1/producers/${id}` });
  t.match(await reported(daemon, 'producers_refused'), /1 join .*--limits.max-producers/);

  await daemon.udp(`${'long'.repeat(30)}:1|c`);
  t.match(await reported(daemon, 'relay_dropping'), /1 line.*packet-length/);

  for (let i = 0; i < 9; i++) await openConnection(t, daemon.statsdPort);
  t.match(await reported(daemon, 'connections_refused'), /tcp .* 1 connection .*--limits.max-connections/);

  await t.test('dropped datagrams', needsThat(process.platform === 'linux', 'Linux'), async (t) => {
    daemon.process.kill('SIGSTOP');
    for (let i = 0; i < 300; i++) await daemon.udp(`a:1|c${' '.repeat(60_000)}`);
    daemon.process.kill('SIGCONT');
    t.match(await reported(daemon, 'datagrams_dropped'), /dropped \d+ UDP datagrams.*--statsd.read-buffer/);
  });
});

t.test('observations that find no memory are reported', async (t) => {
  const daemon = await startDaemon(t, ['--workers=1', '--limits.max-memory=1MiB']);
  const values = Array.from({ length: 40 }, (_, i) => (1.6 ** i).toFixed(1)).join(':');
  await daemon.post(lines(3000, (i) => `t:${values}|ms|#id:${i}`));
  t.match(await reported(daemon, 'observations_dropped'), /no memory for \d+ observations.*--limits.max-memory/);
});

t.test('a worker that hangs is reported, and then its replacement', async (t) => {
  const env = { NODE_OPTIONS: `--require ${SABOTEUR}` };
  const daemon = await startDaemon(t, ['--workers=1', '--limits.worker-stall=5s'], { env });
  await daemon.udp('sabotage.hang:1|c');
  t.match(await reported(daemon, 'worker_down'), 'Worker 0 does not answer');
  t.match(await reported(daemon, 'worker_restarted'), 'replaced 1 worker ');
  await cleared(daemon, 'worker_down');
});

t.test('remote write is reported while it is refused or cannot connect', async (t) => {
  const receiver = await startReceiver(t);
  receiver.answer = () => [401, {}, 'no such token: hunter2'];
  const url = receiver.url.replace('//', '//user:hunter2@');
  const daemon = await startDaemon(t, ['--workers=1', `--remote-write.url=${url}`, '--remote-write.interval=300ms']);
  const refused = await reported(daemon, 'remote_write_failing');
  t.match(refused, /HTTP 401 .* Check the credentials/);
  t.notMatch(refused, 'hunter2');
  receiver.answer = () => [204];
  await cleared(daemon, 'remote_write_failing');

  await receiver.stop();
  t.match(await reported(daemon, 'remote_write_failing'), /cannot reach .* Cause: .*ECONNREFUSED/);
  await receiver.start();
  await cleared(daemon, 'remote_write_failing');
});
