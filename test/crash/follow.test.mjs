import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { MAIN, meterd, startDaemon } from '../support/daemon.mjs';
import { startFaultyProxy } from '../support/faulty-proxy.mjs';
import { LogHistory } from '../support/log-history.mjs';
import { seededRandom } from '../support/random.mjs';
import { scratch } from '../support/scratch.mjs';
import { until } from '../support/until.mjs';

const daemon = await startDaemon(t, ['--workers=1']);
const lineOf = (path, number) => `192.0.2.1 - - [02/Jan/2026:10:00:00 +0000] "GET /${path}?n=${number} HTTP/1.1" 503 1`;

/** Returns how many requests each path has had under this label. */
async function counts(service) {
  const own = Object.entries(await daemon.series()).filter(([key]) => key.includes(`service="${service}"`));
  return Object.fromEntries(own.map(([key, count]) => [/GET \/([^"]*)/.exec(key)?.[1] ?? key, count]));
}

/** A real `meterd send --follow`, which can be killed and started again. */
function sender(t, service, args, url = daemon.http) {
  const self = { folder: scratch(), stderr: '', stdout: '' };
  const flags = ['--follow', '--state=state', `--url=${url}`, '--format=combined', `--label=service=${service}`];
  self.args = ['send', ...flags, ...args];
  self.start = async () => {
    const from = self.stderr.length;
    self.child = spawn(process.execPath, [MAIN, ...self.args], { cwd: self.folder });
    self.closed = once(self.child, 'close');
    for (const name of ['stdout', 'stderr']) self.child[name].on('data', (text) => (self[name] += text));
    await until(() => self.stderr.includes('following', from), 'the sender to start');
  };
  self.stop = (signal = 'SIGKILL') => (self.child.kill(signal), self.closed);
  self.reaches = async (expected) => {
    const isReached = async () => {
      const now = await counts(service);
      return Object.entries(expected).every(([path, count]) => now[path] >= count);
    };
    await until(isReached).catch(() => {});
    return counts(service);
  };
  t.teardown(() => self.stop());
  return self;
}

/** One log, in a folder of its own. It knows how many lines it has been given. */
class Log {
  count = 0;

  constructor(folder, name) {
    fs.mkdirSync(join(folder, name));
    Object.assign(this, { name, path: join(folder, name, 'access.log') });
  }

  lines(count) {
    return Array.from({ length: count }, () => `${lineOf(this.name, this.count++)}\n`).join('');
  }

  write(count, suffix = '') {
    fs.appendFileSync(this.path + suffix, this.lines(count));
  }

  rename(from, to) {
    fs.renameSync(this.path + from, this.path + to);
  }

  copyAndTruncate(suffix) {
    fs.copyFileSync(this.path, this.path + suffix);
    fs.truncateSync(this.path);
  }

  compress(suffix) {
    fs.writeFileSync(`${this.path}${suffix}.gz`, gzipSync(fs.readFileSync(this.path + suffix)));
    fs.rmSync(this.path + suffix);
  }
}

/** Each takes a log that has unread lines through one kind of rotation. `mark` is a new suffix for an old file. */
const ROTATIONS = {
  renamed(log, mark) {
    log.rename('', mark);
    log.write(2, mark);
    log.write(3);
  },
  renamedTwice(log, mark) {
    ROTATIONS.renamed(log, mark);
    log.rename(mark, `${mark}0`);
    ROTATIONS.renamed(log, mark);
  },
  truncated(log, mark) {
    log.copyAndTruncate(mark);
    log.write(1);
  },
  regrown(log, mark) {
    log.copyAndTruncate(mark);
    log.write(log.count + 1);
  },
  nuls(log, mark) {
    log.copyAndTruncate(mark);
    fs.appendFileSync(log.path, Buffer.alloc(70_000));
    log.write(2);
  },
  compressed(log, mark) {
    ROTATIONS.renamed(log, mark);
    log.compress(mark);
  },
  copyCompressed(log, mark) {
    ROTATIONS.regrown(log, mark);
    log.compress(mark);
  },
};

for (const [service, pattern] of [
  ['named', '*/access.log'],
  ['matched', '*/access.log*'],
]) {
  t.test(`each line of ${pattern} counts once through each rotation, whoever is running`, async (t) => {
    const follower = sender(t, service, [pattern]);
    const logs = Object.keys(ROTATIONS).map((name) => new Log(follower.folder, name));
    const expected = () => Object.fromEntries(logs.map(({ name, count }) => [name, count]));
    const rotate = (mark) => {
      for (const log of logs) log.write(4);
      for (const log of logs) ROTATIONS[log.name](log, mark);
    };
    for (const log of logs) fs.writeFileSync(log.path, `${lineOf('before', 0)}\n`);
    await follower.start();
    rotate('.1');
    t.same(await follower.reaches(expected()), expected(), 'while both run');

    await follower.stop();
    rotate('.2');
    await follower.start();
    t.same(await follower.reaches(expected()), expected(), 'while the sender is down');

    await daemon.stop('SIGKILL');
    rotate('.3');
    await until(() => follower.stderr.includes('trying again'));
    await follower.stop();
    rotate('.4');
    await follower.start();
    await daemon.start();
    t.same(await follower.reaches(expected()), expected(), 'while the daemon is down, and then both');

    for (const log of logs) log.write(1);
    await follower.reaches(expected());
    t.same(await follower.stop('SIGTERM'), [0, null]);
    t.same(await counts(service), expected());
    t.match(follower.stdout, /^\d+ accepted, 0 refused, 0 skipped\n$/);
    t.notMatch(follower.stderr, /lost|doubt|warning/);
  });
}

t.test('late newlines, late files and deleted files', async (t) => {
  const follower = sender(t, 'late', ['--from-start', '--compression=gzip', '*/access.log']);
  const [half, deleted, vanished] = ['half', 'deleted', 'vanished'].map((name) => new Log(follower.folder, name));
  const text = half.lines(3);
  fs.writeFileSync(half.path, text.slice(0, -1));
  for (const log of [deleted, vanished]) log.write(1);
  await follower.start();
  t.same(await follower.reaches({ half: 2, deleted: 1, vanished: 1 }), { half: 2, deleted: 1, vanished: 1 });
  t.match(await meterd(follower.args, { cwd: follower.folder }), { status: 1, stderr: 'another meterd send is using' });

  deleted.write(5);
  fs.rmSync(deleted.path);
  new Log(follower.folder, 'later').write(2);
  t.has(await follower.reaches({ deleted: 6, later: 2 }), { half: 2, deleted: 6, later: 2 });
  await follower.stop();
  fs.appendFileSync(half.path, '\n');
  vanished.write(1);
  fs.rmSync(vanished.path);
  await follower.start();
  t.same(await follower.reaches({ half: 3 }), { half: 3, deleted: 6, later: 2, vanished: 1 });
  t.match(follower.stderr, /vanished\/access.log is gone.*lines after its first \d+ bytes are lost/);
});

t.test('a kill between a batch and its reply counts nothing twice, and keeps the pieces of a line', async (t) => {
  let fault = 'pass';
  const isBatch = ({ headers }) => Number(headers['content-length']) > 1 && headers['meterd-sequence'];
  const proxy = await startFaultyProxy(t, daemon.httpPort, (request) => (isBatch(request) ? fault : 'pass'));
  const follower = sender(t, 'reply', ['--wrapper=cri', '0.log'], proxy.url);
  const line = lineOf('pod', 0);
  const write = (text) => fs.appendFileSync(join(follower.folder, '0.log'), `2026-01-02T10:00:00Z ${text}\n`);
  await follower.start();
  fault = 'dropReply';
  write(`stdout P ${line.slice(0, 50)}\n2026-01-02T10:00:00Z stderr F ${line}`);
  await follower.reaches({ pod: 1 });
  await follower.stop();
  fs.renameSync(join(follower.folder, '0.log'), join(follower.folder, '0.log.20260102-100000'));
  write(`stdout F ${line.slice(50)}`);
  fault = 'dropRequest';
  await follower.start();
  await until(() => proxy.seen.dropRequest);
  await follower.stop();
  fault = 'pass';
  await follower.start();
  t.same(await follower.reaches({ pod: 2 }), { pod: 2 });
});

t.test('the total is exact after a random history of writes, rotations and kills', async (t) => {
  const random = seededRandom(Number(process.env.FOLLOW_SEED ?? 1));
  const follower = sender(t, 'random', ['*.log*']);
  const logs = ['a', 'b', 'c', 'd'].map(
    (name) =>
      new LogHistory(join(follower.folder, `${name}.log`), random, { lineOf: (number) => lineOf(name, number) }),
  );
  await follower.start();
  const timer = setInterval(() => logs[Math.floor(random() * logs.length)].step(), 15);
  const total = async () => Object.values(await counts('random')).reduce((sum, count) => sum + count, 0);
  try {
    for (const victim of ['sender', 'daemon', 'sender', 'sender', 'both', 'sender']) {
      const before = await total();
      await until(async () => (await total()) > before);
      if (victim !== 'daemon') await follower.stop();
      if (victim !== 'sender') await daemon.restart('SIGKILL');
      if (victim !== 'daemon') await follower.start();
    }
  } finally {
    clearInterval(timer);
  }
  for (const log of logs) log.finish();
  const expected = Object.fromEntries(logs.map(({ written }, index) => ['abcd'[index], written.length]));
  await follower.reaches(expected);
  await follower.stop('SIGTERM');
  t.same(await counts('random'), expected);
  t.notMatch(follower.stderr, /lost|doubt/);
});

t.test('wrong use is explained', async (t) => {
  const cwd = scratch({ state: '{"version":1}' });
  for (const [args, status, stderr] of [
    [['--follow', 'f'], 2, '--follow needs --state'],
    [['--from-start', 'f'], 2, 'need --follow'],
    [['--follow', '--state=s'], 2, 'needs files or globs'],
    [['--follow', '--state=state', 'f'], 1, 'is damaged, or is no state file'],
  ]) {
    t.match(await meterd(['send', `--url=${daemon.http}`, ...args], { cwd }), { status, stderr });
  }
  const follower = sender(t, 'wrong', ['--format=nginx', 'absent.log']);
  await follower.start();
  await until(() => follower.stderr.includes('trying again'));
  t.match(follower.stderr, /absent.log does not exist yet[^]*no log format "nginx"/);
});
