import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { Notifier } from '../../../daemon/supervisor/notify.ts';
import { notifySocket } from '../../support/notify-socket.mjs';
import { needs } from '../../support/programs.mjs';
import { scratch } from '../../support/scratch.mjs';
import { until } from '../../support/until.mjs';

function recorded(env) {
  const [messages, warnings] = [[], []];
  const log = { warn: (text) => warnings.push(text) };
  return { messages, warnings, log, notifier: new Notifier(log, (_path, text) => messages.push(text), env) };
}

t.test('without a service manager nothing is sent', async (t) => {
  const { notifier, messages } = recorded({ WATCHDOG_USEC: '1000' });
  notifier.watch(() => t.fail('asked'));
  await Promise.all([notifier.ready('x'), notifier.reloading(), notifier.status('x'), notifier.stopping()]);
  t.same(messages, []);
});

t.test('a status cannot carry another field', async (t) => {
  const { notifier, messages } = recorded({ NOTIFY_SOCKET: '@x' });
  await notifier.status('a\nMAINPID=1\0');
  t.same(messages, ['STATUS=a MAINPID=1 ']);
});

t.test("a reload's outcome is left for the unit's reload command", async (t) => {
  const folder = scratch();
  const { notifier, messages } = recorded({ NOTIFY_SOCKET: '@x', RUNTIME_DIRECTORY: `${folder}:/other` });
  for (const outcome of ['failure', 'success']) {
    await notifier.reloaded(outcome, 'Serving');
    t.equal(readFileSync(join(folder, 'reload'), 'utf8'), `${outcome}\n`);
  }
  t.same(messages, Array(2).fill('READY=1\nSTATUS=Serving'));
});

t.test('a failure is logged once, and never rejects', async (t) => {
  const { log, warnings } = recorded();
  const notifier = new Notifier(log, undefined, { NOTIFY_SOCKET: '@x', PATH: scratch() });
  await Promise.all([notifier.ready('x'), notifier.stopping()]);
  t.equal(warnings.length, 1);
  t.match(warnings[0], /cannot notify the service manager at @x: .*systemd-notify ENOENT/);
});

t.test('the watchdog is fed only while the daemon is alive, and only if it is ours', async (t) => {
  const ticks = [];
  const timer = t.capture(globalThis, 'setInterval', (tick, ms) => (ticks.push({ tick, ms }), { unref() {} }));
  const env = { NOTIFY_SOCKET: '@x', WATCHDOG_USEC: '60000000' };
  const { notifier, messages } = recorded({ ...env, WATCHDOG_PID: `${process.pid}` });
  let isAlive;
  notifier.watch(() => isAlive);
  recorded({ ...env, WATCHDOG_PID: `${process.pid + 1}` }).notifier.watch(() => true);
  recorded({ NOTIFY_SOCKET: '@x' }).notifier.watch(() => true);
  timer.restore();

  t.same(
    ticks.map(({ ms }) => ms),
    [15_000],
  );
  for (isAlive of [true, false, false, true]) ticks[0].tick();
  await notifier.status('end');
  t.same(messages, ['WATCHDOG=1', 'WATCHDOG=1', 'STATUS=end']);
});

t.test(
  'without native calls, messages go through systemd-notify in order',
  needs('systemd-notify', 'python3'),
  async (t) => {
    const socket = await notifySocket(t);
    const { log, warnings } = recorded();
    const notifier = new Notifier(log, undefined, { ...process.env, NOTIFY_SOCKET: socket.path });
    await Promise.all([
      notifier.ready('Serving'),
      notifier.reloading(),
      notifier.ready('--again'),
      notifier.stopping(),
    ]);
    await until(() => socket.fields.includes('STOPPING=1'));
    t.match(
      socket.fields.join(' '),
      /^READY=1 STATUS=Serving RELOADING=1 MONOTONIC_USEC=\d+ READY=1 STATUS=--again STOPPING=1 STATUS=Stopping$/,
    );
    t.same(warnings, []);
  },
);
