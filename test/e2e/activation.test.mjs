import { createSocket } from 'node:dgram';
import { rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { openConnection } from '../support/connection.mjs';
import { Daemon, MAIN } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { notifySocket } from '../support/notify-socket.mjs';
import { needs } from '../support/programs.mjs';
import { until } from '../support/until.mjs';

const programs = needs('systemd-socket-activate', 'systemd-notify', 'setpriv', 'python3');

/** Holds the sockets as systemd does, and runs the daemon on them twice. The daemon does not outlive it. */
const HOLDER = `for run in 1 2; do
  setpriv --pdeathsig KILL sh -c 'export LISTEN_PID=$$; echo "daemon pid $$" >&2; exec "$@"' sh "$@"
  echo "daemon status $?" >&2
done`;

/** While the file `stall` exists, workers run no event loop; while `slow-disk` does, no sync of a file returns. */
const FAULTS = `
const fs = require('node:fs');
if (!require('node:worker_threads').isMainThread) {
  setInterval(() => { while (fs.existsSync('stall')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10); }, 10).unref();
}
const whenDiskAnswers = async () => { while (fs.existsSync('slow-disk')) await new Promise((go) => setTimeout(go, 10)); };
fs.promises.open(__filename).then((file) => {
  const prototype = Object.getPrototypeOf(file), { datasync } = prototype;
  prototype.datasync = function () { return whenDiskAnswers().then(() => datasync.call(this)); };
  return file.close();
});
const { fdatasync } = fs;
fs.fdatasync = (fd, done) => void whenDiskAnswers().then(() => fdatasync(fd, done));
`;

/** The daemon's flags name the same ports, so it would fail to start if it bound them itself. */
async function activate(t, flags, files) {
  const notices = await notifySocket(t, { abstract: true });
  const daemon = await Daemon.create(flags, { files: { ...files, 'faults.cjs': FAULTS } });
  const listen = (...ports) => ports.map((port) => `--listen=127.0.0.1:${port}`);
  // One run makes sockets of one type only, and passes on those that it was given.
  daemon.command = [
    ...['systemd-socket-activate', '--datagram', ...listen(daemon.statsdPort)],
    ...['systemd-socket-activate', ...listen(daemon.webPort, daemon.statsdPort, daemon.httpPort)],
    ...['--fdname=udp:web:tcp:http', '-E', `NOTIFY_SOCKET=${notices.path}`, '-E', 'WATCHDOG_USEC=400000'],
    ...['sh', '-c', HOLDER, 'sh', process.execPath, '--require=./faults.cjs', MAIN],
  ];
  t.teardown(() => daemon.stop('SIGKILL'));
  const started = daemon.start();
  await until(() => daemon.log.includes('Listening on'));
  t.same(notices.fields, [], 'nothing runs before the first datagram');
  await daemon.udp('first:1|c');
  await started;
  await until(() => notices.count('READY=1') === 1);
  const signal = (name) => process.kill(Number(daemon.log.match(/(?<=daemon pid )\d+/g).at(-1)), name);
  return { daemon, notices, signal };
}

for (const [path, flags] of [
  ['tuned', []],
  ['plain', ['--no-native']],
]) {
  t.test(`on the ${path} path: ready, reload, and a restart that loses nothing`, programs, async (t) => {
    const files = { 'mapping.yml': 'mappings: []' };
    const { daemon, notices, signal } = await activate(t, [...flags, '--statsd.mapping-config=mapping.yml'], files);
    t.equal((await daemon.get('/-/ready')).status, 200);
    t.match(notices.fields[1], new RegExp(`^STATUS=\\d+ series, 2 workers on the ${path} path, journal healthy$`));
    (await openConnection(t, daemon.statsdPort)).end('stream:1|c\n');
    await daemon.post('posted:1|c');
    await daemon.afterLines(3);
    t.same(await daemon.series(), { first: 1, stream: 1, posted: 1 });
    await until(() => notices.count('WATCHDOG=1') >= 2);

    for (const [n, mapping] of ['mappings: [{match: a.b, name: renamed}]', 'mappings: {'].entries()) {
      daemon.write('mapping.yml', mapping);
      signal('SIGHUP');
      await until(() => notices.count('READY=1') === n + 2);
      t.equal(notices.count('RELOADING=1'), n + 1);
      await daemon.post('a.b:1|c');
      t.equal((await daemon.series()).renamed, n + 1);
    }
    daemon.write('mapping.yml', 'mappings: []');

    // Few enough for the smallest usual read buffer, however long the restart takes.
    const sender = createSocket('udp4').unref();
    const send = () => new Promise((resolve) => sender.send('steady:1|c', daemon.statsdPort, '127.0.0.1', resolve));
    let [sent, isBack] = [0, false];
    const sending = (async () => {
      for (; !isBack && sent < 250; sent++) await send().then(() => sleep(5));
    })();
    await until(() => sent > 10);
    signal('SIGTERM');
    await until(() => daemon.log.includes('daemon status 0'));
    const meanwhile = daemon.post('waited:1|c').catch(() => daemon.post('waited:1|c'));
    await send();
    await until(() => notices.count('READY=1') === 4);
    isBack = true;
    await sending;
    t.equal(notices.count('STOPPING=1'), 1);
    t.equal((await meanwhile).status, 200, 'a request waits for the next daemon');
    await until(async () => (await daemon.series()).steady >= sent + 1, `${sent + 1} datagrams`);
    t.same(await daemon.series(), { first: 1, stream: 1, posted: 1, renamed: 2, waited: 1, steady: sent + 1 });
  });
}

t.test('the watchdog goes hungry while workers or the disk are stuck', programs, async (t) => {
  const { daemon, notices } = await activate(t, ['--limits.worker-stall=1s']);
  const feeds = () => notices.count('WATCHDOG=1');
  /** The main thread keeps answering for six of the watchdog's turns, and feeds it in none. */
  const isHungry = async () => {
    const before = feeds();
    await sleep(600);
    return (await daemon.get('/-/healthy')).status === 200 && feeds() === before;
  };

  for (const fault of ['stall', 'slow-disk']) {
    daemon.write(fault, '');
    if (fault === 'stall') await until(async () => (await daemon.get('/-/ready')).status === 503);
    await daemon.udp('during:1|c');
    t.ok(await until(isHungry), fault);
    await rm(daemon.path(fault));
    const before = feeds();
    await until(() => feeds() > before + 1, 'the watchdog to be fed again');
  }
  t.match(daemon.log, 'a worker is stuck: see --limits.worker-stall');
  await until(async () => (await daemon.series()).during === 2);
  t.ok(total(await daemon.scrape(), 'meterd_worker_restarts_total') >= 1);
});
