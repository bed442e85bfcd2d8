import { execFileSync, spawn } from 'node:child_process';
import { closeSync, existsSync, openSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { Daemon, MAIN } from '../support/daemon.mjs';
import { findProgram, needsThat } from '../support/programs.mjs';
import { scratch } from '../support/scratch.mjs';
import { until } from '../support/until.mjs';

const NEEDS = needsThat(process.platform === 'linux' && findProgram('cc'), 'Linux and the C compiler cc');
const SHIM = join(scratch(), 'bad-disk.so');
if (!NEEDS.skip) {
  const source = fileURLToPath(new URL('../support/bad-disk.c', import.meta.url));
  execFileSync('cc', ['-shared', '-fPIC', '-o', SHIM, source, '-ldl']);
}

/** Starts a daemon whose stdout and stderr are a file. support/bad-disk.c names the faults that it can be given. */
async function start(t, flags = [], nodeFlags = []) {
  const daemon = await Daemon.create(['--workers=1', '--web.enable-lifecycle', ...flags]);
  const output = openSync(daemon.path('log'), 'a');
  // With io_uring, Node would reach the disk without the C library.
  const env = { ...process.env, LD_PRELOAD: SHIM, UV_USE_IO_URING: '0' };
  const options = { cwd: daemon.folder, env, stdio: ['ignore', output, output] };
  const child = spawn(process.execPath, [...nodeFlags, MAIN, ...daemon.args], options);
  closeSync(output);
  t.teardown(() => child.kill('SIGKILL'));
  const log = () => readFileSync(daemon.path('log'), 'utf8');
  await until(() => log().includes('meterd is ready'));
  const signal = () => AbortSignal.timeout(20_000);
  return {
    daemon,
    child,
    log,
    fault: (...names) => names.forEach((name) => daemon.write(name, '')),
    hit: () => until(() => existsSync(daemon.path('hit'))),
    reload: async () => (await daemon.get('/-/reload', { method: 'POST', signal: signal() })).status,
    metrics: async () => (await daemon.get('/metrics', { signal: signal() })).text,
    async ended() {
      await until(() => child.exitCode !== null || child.signalCode !== null, 'the daemon to end', 20_000);
      return child.exitCode ?? child.signalCode;
    },
  };
}

for (const fault of [undefined, 'fail-output', 'hang-output', 'hang-stat']) {
  t.test(`a failed sync ends the process with 1, with ${fault ?? 'a log that works'}`, NEEDS, async (t) => {
    const run = await start(t);
    run.fault(...(fault ? [fault] : []), 'fail-sync');
    const answer = run.daemon.post('hits:1|c').catch(() => 'none');
    t.equal(await run.ended(), 1);
    t.equal(await answer, 'none');
    if (!fault) t.match(run.log(), /meterd: syncing the journal .* failed/);
  });
}

t.test('without native calls, a thread that hangs cannot keep the process either', NEEDS, async (t) => {
  const run = await start(t, ['--no-native']);
  run.fault('hang-output', 'fail-sync');
  await run.daemon.udp('hits:1|c');
  t.equal(await run.ended(), process.execve ? 1 : 'SIGKILL');
});

t.test('a log that hangs delays no batch and no stop, and loses no line if it recovers', NEEDS, async (t) => {
  const run = await start(t);
  run.fault('hang-output');
  t.same([await run.reload(), await run.reload()], [200, 200]);
  await run.hit();
  t.has(await run.daemon.post('hits:1|c'), { status: 200, body: { durable: true } });
  rmSync(run.daemon.path('hang-output'));
  await until(() => run.log().match(/reloaded the configuration/g)?.length === 2);
  run.fault('hang-output');
  run.child.kill('SIGTERM');
  t.equal(await run.ended(), 0);
});

t.test('sweeps and scrapes go on while the journal and the log both hang', NEEDS, async (t) => {
  const run = await start(t);
  run.fault('hang-output', 'hang-journal');
  await run.daemon.udp('hits:1|c');
  await until(async () => /^meterd_journal_healthy 0$/m.test(await run.metrics()));
  await run.daemon.udp('hits:1|c');
  await t.resolves(until(async () => /^hits 2$/m.test(await run.metrics())));
});

t.test('a bug ends the process with 1 while a write to the journal hangs', NEEDS, async (t) => {
  const folder = scratch({ 'bug.cjs': "process.on('SIGUSR2', () => { throw new Error('a planted bug'); });" });
  const run = await start(t, [], ['--require', join(folder, 'bug.cjs')]);
  run.fault('hang-journal');
  await run.daemon.udp('hits:1|c');
  await run.hit();
  run.child.kill('SIGUSR2');
  t.equal(await run.ended(), 1);
  t.match(run.log(), /a planted bug\n +at /);
});

t.test('a log that failed says how many lines it lost', NEEDS, async (t) => {
  const run = await start(t);
  run.fault('fail-output');
  await run.reload();
  await run.hit();
  rmSync(run.daemon.path('fail-output'));
  run.child.kill('SIGTERM');
  t.equal(await run.ended(), 0);
  t.match(run.log(), /stderr could not be written\W+count\W+1\b/);
  t.match(run.log(), 'meterd has stopped');
});
