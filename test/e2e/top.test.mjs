import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { hashSync } from 'bcryptjs';
import t from 'tap';
import { MAIN, meterd, startDaemon } from '../support/daemon.mjs';
import { freePort } from '../support/ports.mjs';
import { needs } from '../support/programs.mjs';
import { scratch } from '../support/scratch.mjs';
import { until } from '../support/until.mjs';

const EVENTS = JSON.stringify([
  { api: 'Fetch', error: 'NONE', count: 30 },
  { api: 'Produce', error: 'TIMEOUT', count: 20, labels: { broker: 2 } },
  { api: 'a\x1b]0;title\x07b', error: 'c\r\n\x9b31md', count: 10, labels: { note: 'e\u202ef' } },
]);

t.jobs = 2;

t.test('top --once prints a table in which control characters are text', async (t) => {
  const daemon = await startDaemon(t);
  const top = (...flags) => meterd(['top', '--once', `--url=${daemon.web}`, ...flags]);
  t.match(await top(), { status: 0, stdout: /^API +ERROR.*\n$/, stderr: 'No meters.' });
  await daemon.post(EVENTS);

  const { status, stdout } = await top();
  t.equal(status, 0);
  t.notMatch(stdout.replaceAll('\n', ''), /[\p{Cc}\u202e]/u);
  const rows = stdout
    .trimEnd()
    .split('\n')
    .map((line) => line.split(/ +/));
  t.same(
    rows.slice(1).map(([api, error, ...rest]) => [api, error, rest[4], ...rest.slice(10)]),
    [
      ['Fetch', 'NONE', '30'],
      ['Produce', 'TIMEOUT', '20', 'broker=2'],
      ['a\\u001b]0;title\\u0007b', 'c\\r\\n\\u009b31md', '10', 'note=e\\u202ef'],
    ],
  );
  t.match(await top('--errors-only', '--limit=1'), { stdout: /^API.*\nProduce.*\n$/, stderr: '1 of 2 meters' });
  t.match(await meterd(['top', `--url=${daemon.http}`]), { status: 1, stderr: /web port/ });
});

t.test('top gives true counts and ratios, what is new, and the problems', async (t) => {
  const daemon = await startDaemon(t, ['--workers=1', '--limits.max-series=2']);
  await daemon.post('{"api":"Pay","error":null,"count":860}');
  await daemon.post('{"api":"Pay","error":"DECLINED\\u001b","count":140}');
  const { status, stdout, stderr } = await meterd(['top', '--errors-only', `--url=${daemon.web}`]);
  t.equal(status, 0);
  t.match(stdout, /COUNT +IN_1M +IN_5M +IN_1H +API_ERR% +AGE\nPay .* 140 +140 +140 +140 +14.0 +\d+s\n$/);
  t.match(stderr, /^Last 5m: 140 of 1000 events failed \(14.0%\). Recent counts began \d+s ago.\n/);
  t.match(stderr, /\nNew: Pay DECLINED\\u001b \(\d+s ago\)\nPROBLEM series_near_limit: /);
});

t.test('top names new errors, however many new meters an older one has', async (t) => {
  const daemon = await startDaemon(t, ['--workers=1']);
  const send = (count, eventOf) => daemon.post(JSON.stringify(Array.from({ length: count }, (_, i) => eventOf(i))));
  await send(1, () => ({ api: 'Pay', error: 'OLDER' }));
  await send(6, (i) => ({ api: 'Pay', error: `E${i}` }));
  await send(9, (pod) => ({ api: 'Pay', error: 'OLDER', labels: { pod } }));
  await send(1, () => ({ api: 'Pay', error: 'ANNOUNCED', count: 0 }));
  const { stderr } = await meterd(['top', `--url=${daemon.web}`]);
  t.match(stderr, /\nNew: (Pay E\d \(\d+s ago\), ){5}and 2 more\n/);
});

t.test('top says what is wrong with its flags, the address or the login', async (t) => {
  t.match(await meterd(['top', '--sort=speed']), { status: 2, stderr: /sort must be one of m1Rate/ });
  const nowhere = `http://127.0.0.1:${await freePort()}`;
  t.match(await meterd(['top', `--url=${nowhere}`]), { status: 1, stderr: /cannot read .*ECONNREFUSED/ });

  const files = { 'web.yml': `basic_auth_users: { ops: "${hashSync('secret', 4)}" }`, password: 'secret\n' };
  const daemon = await startDaemon(t, ['--web.config.file=web.yml'], { files });
  const top = ['top', `--url=${daemon.web}`];
  t.match(await meterd(top), { status: 1, stderr: /--user/ });
  t.match(await meterd([...top, '--user=ops', `--password-file=${daemon.path('password')}`]), { status: 0 });
});

t.test('on a terminal top is live, outlasts a restart and cleans up', needs('script'), async (t) => {
  const daemon = await startDaemon(t);
  await daemon.post(EVENTS);
  const command = `stty cols 120 rows 20; exec "${process.execPath}" "${MAIN}" top --url=${daemon.web}`;
  const env = { ...process.env, TERM: 'xterm', SHELL: '/bin/sh' };
  const terminal = spawn('script', ['-qefc', command, '/dev/null'], { cwd: scratch(), env });
  const closed = once(terminal, 'close');
  t.teardown(() => terminal.kill('SIGKILL'));
  let output = '';
  terminal.stdout.setEncoding('utf8').on('data', (text) => (output += text));
  const shows = (text) => until(() => output.split('\x1b[H').at(-1).includes(text), text);

  await shows('a\\u001b]0;title');
  terminal.stdin.write('e');
  await shows('2 of 2 error meters');
  await shows('healthy');
  daemon.process.kill('SIGSTOP');
  await shows('STALE: the daemon does not answer');
  t.notMatch(output.split('\x1b[H').at(-1), 'healthy');
  daemon.process.kill('SIGCONT');
  await daemon.stop();
  terminal.stdin.write('s');
  await shows('STALE: cannot read');
  await daemon.start();
  await daemon.post('{"api":"Metadata","error":"TIMEOUT"}');
  await shows('Metadata');
  t.match(output, 'by m5Rate');
  terminal.stdin.write('n');
  await shows('by firstSeen');

  terminal.stdin.write('q');
  t.same(await closed, [0, null]);
  t.ok(output.trimEnd().endsWith('\x1b[?25h\x1b[?1049l'), 'the cursor and the screen are back');
  for (const sent of ['\x1b]', '\x07', '\x9b', '\u202e']) t.notOk(output.includes(sent), JSON.stringify(sent));
});
