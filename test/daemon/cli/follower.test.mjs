import fs from 'node:fs';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { sight } from '../../../daemon/cli/send/follow/sighting.ts';
import { SteppedFollower } from '../../support/stepped-follower.mjs';

/** Gives a test a follower, and the file system with paths in the follower's folder. */
function test(name, action) {
  t.test(name, async (t) => {
    const rig = new SteppedFollower();
    const disk = {
      add: (name, text) => fs.appendFileSync(rig.path(name), text),
      move: (from, to) => fs.renameSync(rig.path(from), rig.path(to)),
      copy: (from, to) => fs.copyFileSync(rig.path(from), rig.path(to)),
      zip: (from, to) => fs.writeFileSync(rig.path(to), gzipSync(fs.readFileSync(rig.path(from)))),
      date: (name, secondsAhead) => fs.utimesSync(rig.path(name), new Date(), Date.now() / 1000 + secondsAhead),
      truncate: (name) => fs.truncateSync(rig.path(name)),
      remove: (name) => fs.rmSync(rig.path(name), { recursive: true }),
      folder: (name) => fs.mkdirSync(rig.path(name)),
      link: (target, name) => fs.symlinkSync(rig.path(target), rig.path(name)),
    };
    /** Runs the follower, and checks the lines that it has sent since the last check. */
    const sends = async (text, ms) => {
      await rig.run(ms);
      t.equal(rig.counted.splice(0).join(' '), text);
    };
    await action(t, rig, disk, sends);
    rig.kill();
  });
}

test('the very first start is at the last line, and so is the first of an added argument', async (t, rig, disk, sends) => {
  disk.add('a.log', 'old\nha');
  disk.add('b.log', 'old\n');
  disk.add('a.log.1', 'older\n');
  await rig.start(['a.log']);
  disk.add('a.log', 'lf\n');
  await sends('half');
  rig.kill();
  await rig.start(['*.log']);
  disk.add('b.log', 'new\n');
  await sends('new');
});

test('--from-start reads what is matched, once', async (t, rig, disk, sends) => {
  disk.add('a.log', 'new\n');
  disk.add('a.log.1', 'old\n');
  disk.add('a.log.2.gz', gzipSync('older\n'));
  await rig.start(['a.log*'], { isFromStart: true });
  await sends('old new');
  t.same(rig.said, ['warning: a.log.2.gz is compressed and is not read; send it without --follow']);
  rig.kill();
  await rig.start(['a.log*'], { isFromStart: true });
  await sends('');
});

test('a file is found under any name and in a folder below, also after a restart', async (t, rig, disk, sends) => {
  disk.add('a.log', '');
  disk.folder('old');
  await rig.start(['a.log']);
  for (const [line, name] of Object.entries({ one: 'other', two: 'old/a.log.1' })) {
    rig.kill();
    disk.add('a.log', `${line}\n`);
    disk.move('a.log', name);
    disk.add('a.log', 'next\n');
    await rig.start(['a.log']);
    await sends(`${line} next`);
  }
  disk.add('a.log', 'three\n');
  disk.copy('a.log', 'old/a.log.bak');
  disk.truncate('a.log');
  await sends('three');
  t.same(rig.said, []);
});

test("Caddy's generations are read, also one that came and was compressed while the sender was down", async (t, rig, disk, sends) => {
  disk.add('a.log', '');
  disk.add('a-2026-01-02T09-00-00.000.log.gz', gzipSync('history\n'));
  await rig.start(['a.log']);
  disk.add('a.log', 'one\n');
  await sends('one');
  rig.kill();
  disk.remove('a.log');
  disk.add('a-2026-01-02T10-00-00.000.log.gz', gzipSync('one\ntwo\n'));
  disk.add('a-2026-01-02T11-00-00.000-size.log.gz', gzipSync('three\n'));
  disk.add('a.log', 'four\n');
  await rig.start(['a.log']);
  await sends('two three four');
  disk.add('a.log', 'five\n');
  disk.move('a.log', 'a-2026-01-02T12-00-00.000.log');
  disk.add('a.log', 'six\n');
  await sends('five six');
  disk.add('a-2026-01-02T12-00-00.000.log.gz', gzipSync('four\nfive\n'));
  await sends('');
  disk.remove('a-2026-01-02T12-00-00.000.log');
  await sends('', 120_000);
  t.same(rig.said, []);
});

test('a match that was compressed before it was seen is named', async (t, rig, disk, sends) => {
  disk.add('mon.log.gz', gzipSync('history\n'));
  disk.add('tue.log', '');
  await rig.start(['*.log']);
  disk.add('tue.log', 'one\n');
  await sends('one');
  rig.kill();
  disk.remove('tue.log');
  disk.add('tue.log.gz', gzipSync('one\ntwo\n'));
  disk.add('wed.log.gz', gzipSync('unseen\n'));
  disk.add('thu.log', 'three\n');
  await rig.start(['*.log']);
  await sends('three two');
  t.same(rig.said, ['warning: wed.log.gz is compressed, and belongs to no log that is followed; it is not read']);
});

test('a copy that the glob matches counts nothing twice', async (t, rig, disk, sends) => {
  disk.add('a.log', '');
  await rig.start(['*']);
  disk.add('a.log', 'one\n');
  await sends('one');
  disk.copy('a.log', 'a.log.backup');
  await sends('', 120_000);
  disk.remove('a.log.backup');
  disk.add('a.log', 'two\n');
  disk.copy('a.log', 'a.1.log');
  await sends('two', 30_000);
  disk.truncate('a.log');
  disk.add('a.log', 'three\n');
  await sends('three', 120_000);
});

const ROTATIONS = {
  rename: (disk) => disk.move('a.log', 'a.log.1'),
  copytruncate: (disk) => (disk.copy('a.log', 'a.log.1'), disk.truncate('a.log')),
  gzip: (disk) => (disk.zip('a.log', 'a.log.1.gz'), disk.remove('a.log')),
};
for (const [how, rotate] of Object.entries(ROTATIONS)) {
  for (const [isDown, later] of [false, true].flatMap((isDown) => ['', 'two'].map((later) => [isDown, later]))) {
    const name = `a backup stays unread through ${how}, the sender ${isDown ? 'down' : 'up'}, the log ${later ? 'busy' : 'idle'}`;
    test(name, async (t, rig, disk, sends) => {
      disk.add('a.log', '');
      await rig.start(['a.log']);
      disk.add('a.log', 'one\n');
      await sends('one');
      disk.copy('a.log', 'a.log.20260102');
      disk.date('a.log.20260102', -0.5);
      await sends('', 2000);
      if (isDown) rig.kill();
      if (later) disk.add('a.log', `${later}\n`);
      rotate(disk);
      disk.add('a.log', 'three\n');
      if (isDown) await rig.start(['a.log']);
      await sends(`${later} three`.trim(), 120_000);
      t.same(rig.said, ['warning: a.log.20260102 only repeats a.log, and is left unread']);
    });
  }
}

test('a backup that is older than the end of its log stays unread, though it was never seen', async (t, rig, disk, sends) => {
  await rig.start(['a.log']);
  disk.add('a.log', 'one\n');
  await sends('one');
  rig.kill();
  disk.copy('a.log', 'a.log.20260102');
  disk.add('a.log', 'two\n');
  disk.date('a.log', 1);
  disk.move('a.log', 'a.log.1');
  disk.add('a.log', 'three\n');
  await rig.start(['a.log']);
  await sends('two three', 120_000);
});

test('old generations may be copied, packed and unpacked', async (t, rig, disk, sends) => {
  disk.add('a.log.5.gz', gzipSync('history\n'));
  await rig.start(['a.log']);
  disk.add('a.log', 'one\n');
  await sends('one');
  disk.move('a.log', 'a.log.1');
  disk.add('a.log', 'two\n');
  await sends('two');
  disk.zip('a.log.1', 'a.log.2.gz');
  disk.copy('a.log.1', 'a.log.3');
  disk.add('a.log.5', 'history\n');
  await sends('');
  rig.kill();
  disk.move('a.log.5.gz', 'a.log.6.gz');
  disk.remove('a.log.1');
  disk.move('a.log', 'a.log.1');
  disk.add('a.log', 'three\n');
  await rig.start(['a.log']);
  await sends('three', 120_000);
  t.equal(rig.said.filter((text) => text.endsWith('is left unread')).length, 3);
});

test('a generation that is compressed from a temporary name counts once', async (t, rig, disk, sends) => {
  await rig.start(['a.log']);
  disk.add('a.log', 'one\n');
  await sends('one');
  disk.add('a.log', 'two\n');
  disk.move('a.log', 'a.2026-01-02.0.log8812345.tmp');
  disk.add('a.log', 'three\n');
  disk.zip('a.2026-01-02.0.log8812345.tmp', 'a.2026-01-02.0.log.gz');
  await sends('two three');
  disk.remove('a.2026-01-02.0.log8812345.tmp');
  await sends('', 120_000);
  t.same(rig.said.slice(1), []);
});

test('a compressed generation with the lines of the current file is no copy of it', async (t, rig, disk, sends) => {
  await rig.start(['a.log']);
  rig.kill();
  disk.add('a.log', 'x\nx\n');
  const { bornMs } = sight(rig.path('a.log'));
  if (bornMs === 0) return t.pass('it needs a file system that keeps times of birth', { skip: true });
  disk.add('a.log.1.gz', gzipSync('x\n'));
  fs.utimesSync(rig.path('a.log.1.gz'), new Date(), (bornMs - 10) / 1000);
  await rig.start(['a.log']);
  await sends('x x x');
});

test('a log that was compressed under its own name is read to its end, beside its successor', async (t, rig, disk, sends) => {
  await rig.start(['a.log']);
  disk.add('a.log', 'one\n');
  await sends('one');
  rig.kill();
  disk.add('a.log', 'two\n');
  disk.zip('a.log', 'a.log.gz');
  disk.remove('a.log');
  disk.add('a.log', '');
  await rig.start(['a.log']);
  disk.add('a.log', 'three\n');
  await sends('two three');
  t.same(rig.said.slice(1), []);
});

test('a log whose name ends in a port or an instance is no generation of another', async (t, rig, disk, sends) => {
  const others = ['log_8081', 'log.8082', 'log-2', 'log_10.0.0.1'];
  for (const name of ['log', ...others]) disk.add(name, '');
  await rig.start(['log']);
  for (const name of ['log', ...others]) disk.add(name, `${name}\n`);
  await sends('log');
});

for (const names of [
  ['a.log.2', 'a.log.1'],
  ['a.log-20260102', 'a.log-20260103'],
  ['a.log.2026-01-02_23', 'a.log.2026-01-03_00'],
  ['a.log.31-01-2026', 'a.log.01-02-2026'],
  ['a.log.26-01-02', 'a.log.26-01-03'],
  ['a.log.0001', 'a.log.0002'],
  ['a.log.1767312000', 'a.log.1767398400'],
  ['a.2026-01-02.log', 'a.2026-01-03.log'],
  ['a-2026-01-02-9.log', 'a-2026-01-02-10.log'],
  ['a-20260102.log', 'a-20260103.log'],
]) {
  test(`generations such as ${names[0]} are read in order, though they were never seen`, async (t, rig, disk, sends) => {
    await rig.start(['a.log']);
    rig.kill();
    disk.add('a.log', 'three\n');
    disk.add(names[1], 'two\n');
    disk.add(names[0], 'one\n');
    disk.date(names[1], 1);
    await rig.start(['a.log']);
    await sends('one two three');
  });
}

test('the pieces of a line are joined although the older file was compressed later', async (t, rig, disk, sends) => {
  const options = { wrapper: 'cri' };
  await rig.start(['0.log'], options);
  rig.kill();
  disk.add('0.log.20260102-000002', '2026-01-02T00:00:02Z stdout F ne\n');
  disk.add('0.log.20260102-000001.gz', gzipSync('2026-01-02T00:00:01Z stdout P o\n'));
  disk.date('0.log.20260102-000001.gz', 1);
  disk.add('0.log', '2026-01-02T00:00:03Z stdout F two\n');
  await rig.start(['0.log'], options);
  await sends('one two');
});

test('a link that has moved while the sender was down is named', async (t, rig, disk, sends) => {
  disk.add('first', '');
  disk.link('first', 'current');
  await rig.start(['current']);
  rig.kill();
  disk.add('third', 'three\n');
  disk.remove('current');
  disk.link('third', 'current');
  await rig.start(['current']);
  await sends('three');
  t.match(rig.said, [/^warning: current leads to another file than at the last stop/]);
});

test('after a truncation that equal lines have hidden, the count catches up at the next', async (t, rig, disk, sends) => {
  await rig.start(['a.log']);
  disk.add('a.log', 'x\nx\n');
  await sends('x x');
  for (const [copy, lines, sent] of [
    ['a.log-20260101', 'x\nx\nx\n', 'x'],
    ['a.log-20260102', 'x\n', 'x x x'],
  ]) {
    disk.copy('a.log', copy);
    disk.truncate('a.log');
    disk.add('a.log', lines);
    await sends(sent, 5000);
  }
});

test('files of equal lines each count', async (t, rig, disk, sends) => {
  await rig.start(['*.log']);
  disk.add('a.log', 'x\n');
  disk.add('b.log', 'x\n');
  await sends('x x', 3000);
  disk.move('a.log', 'a.log.1');
  disk.add('a.log', 'x\n');
  await sends('x', 3000);
  rig.kill();
  disk.remove('a.log.1');
  disk.move('a.log', 'a.log.2');
  disk.add('a.log.1', 'x\n');
  disk.add('a.log', 'x\nx\n');
  await rig.start(['*.log']);
  await sends('x x x', 3000);
});

test('a truncation is noticed although the first line stays the same', async (t, rig, disk, sends) => {
  rig.fault = () => 'away';
  await rig.start(['a.log']);
  disk.add('a.log', 'header\n');
  await rig.run();
  disk.add('a.log', 'one\n');
  await rig.run();
  disk.copy('a.log', 'a.log.1');
  disk.truncate('a.log');
  disk.add('a.log', 'header\ntwo\nthree\n');
  rig.fault = () => 'pass';
  await sends('header one header two three', 5000);
});

test("logs that start alike do not take each other's copies", async (t, rig, disk, sends) => {
  for (const name of ['a', 'b']) disk.folder(name);
  for (const name of ['a', 'b']) disk.add(`${name}/log`, 'header\n');
  await rig.start(['*/log']);
  disk.add('b/log', 'b\n');
  disk.add('b/log.1.gz', gzipSync('header\nb\n'));
  disk.remove('b/log');
  fs.utimesSync(rig.path('b/log.1.gz'), new Date(), new Date(Date.now() - 500));
  disk.add('a/log', 'a\n');
  disk.copy('a/log', 'a/log.1');
  disk.truncate('a/log');
  await sends('a b');
});

test('links lead to their file, which is read once', async (t, rig, disk, sends) => {
  disk.folder('pods');
  disk.add('pods/0.log', '');
  disk.link('pods/0.log', 'a.log');
  disk.link('pods', 'linked');
  await rig.start(['*.log', 'linked/0.log']);
  disk.add('pods/0.log', 'one\n');
  disk.move('pods/0.log', 'pods/0.log.20260102-100000');
  disk.add('pods/0.log', 'two\n');
  await sends('one two');
  disk.add('pods/1.log', 'three\n');
  disk.remove('a.log');
  disk.link('pods/1.log', 'a.log');
  await sends('three');
});

test('a folder that goes and returns is not read again', async (t, rig, disk, sends) => {
  disk.folder('logs');
  await rig.start(['logs/*']);
  disk.add('logs/a.log', 'one\n');
  await sends('one');
  rig.kill();
  disk.move('logs', 'elsewhere');
  await rig.start(['logs/*']);
  await sends('', 120_000);
  disk.add('elsewhere/a.log', 'two\n');
  disk.move('elsewhere', 'logs');
  await sends('two');
});

test('the half line of a rotated file is sent once its writer has left', async (t, rig, disk, sends) => {
  await rig.start(['a.log']);
  disk.add('a.log', 'one\ntwo');
  disk.move('a.log', 'a.log.1');
  await sends('one', 60_000);
  disk.add('a.log', 'three\n');
  await sends('two three', 6000);
});

test('a huge line and long runs of NULs cost no other line', async (t, rig, disk, sends) => {
  await rig.start(['a.log']);
  disk.add('a.log', `${'\0'.repeat(3e6)}one\n${'\0'.repeat(3e6)}two\n${'x'.repeat(3e6)}\nthree\n${'\0'.repeat(3e6)}`);
  await rig.run();
  t.equal(rig.counted.splice(2, 1)[0].length < 2 ** 21, true);
  await sends('one two three');
  const fd = fs.openSync(rig.path('a.log'), 'r+');
  fs.writeSync(fd, 'four\n', fs.fstatSync(fd).size - 3e6);
  fs.futimesSync(fd, 1, 1);
  fs.closeSync(fd);
  await sends('four');
});

test('while the daemon is away it holds one batch, and the files that are deleted meanwhile', async (t, rig, disk) => {
  const line = `${'x'.repeat(999)}\n`;
  let largestBytes = 0;
  rig.fault = () => 'away';
  await rig.start(['a.log']);
  for (let generation = 0; generation < 4; generation++) {
    disk.add('a.log', `${generation}\n${line.repeat(1999)}`);
    await rig.run(70_000);
    disk.remove('a.log');
  }
  t.ok(JSON.parse(fs.readFileSync(rig.path('state'))).state.pending.bodyBytes < 1.2 * 2 ** 20);
  rig.fault = ({ body }) => ((largestBytes = Math.max(largestBytes, body.length)), 'pass');
  await rig.run(5000);
  t.equal(rig.counted.length, 8000);
  t.ok(largestBytes < 1.2 * 2 ** 20);
  t.same(rig.said.slice(1), ['URL: away; trying again', 'sending again']);
  await rig.run(70_000);
  const openFiles = fs.readdirSync('/dev/fd').filter((fd) => fs.existsSync(`/dev/fd/${fd}`));
  t.notOk(openFiles.some((fd) => fs.statSync(`/dev/fd/${fd}`).size === 2 + 1999 * line.length));
});

test('what is lost for good is said', async (t, rig, disk, sends) => {
  rig.fault = () => 'away';
  for (const name of ['a.log', 'b.log', 'c.log']) disk.add(name, `${name}\n`);
  await rig.start(['*.log'], { isFromStart: true });
  disk.add('a.log', 'unread\n');
  await rig.run();
  disk.add('b.log', 'unread\n');
  await rig.run();
  disk.truncate('b.log');
  await rig.run();
  rig.kill();
  disk.remove('a.log');
  rig.fault = () => 'pass';
  await rig.start(['*.log']);
  await sends('c.log');
  t.same(
    rig.said.filter((text) => text.includes('lost')),
    [
      'lost: b.log was truncated, and no copy was found: at least 7 bytes of it were never read',
      'warning: a.log is gone, and no copy was found: any lines after its first 13 bytes are lost',
      'lost: 13 bytes of a.log were gone before they could be sent',
      'lost: 6 bytes of b.log were gone before they could be sent',
    ],
  );
});

test('a daemon that has forgotten the sender leaves only an unanswered batch in doubt', async (t, rig, disk, sends) => {
  disk.add('a.log', '');
  await rig.start(['a.log']);
  await rig.run();
  rig.producers.clear();
  disk.add('a.log', 'one\n');
  await sends('one');
  rig.fault = () => ((rig.fault = () => (rig.producers.clear(), (rig.fault = () => 'pass'), 'pass')), 'lostReply');
  disk.add('a.log', 'two\n');
  await sends('two');
  disk.add('a.log', 'three\n');
  await sends('three');
  t.match(rig.said.join('\n'), /^in doubt: .*a.log \(bytes 4 to 8\)$/m);
});

test('a line that is too large for a request is refused alone', async (t, rig, disk, sends) => {
  rig.maxRequestBytes = 20;
  await rig.start(['a.log']);
  disk.add('a.log', `one\n${'x'.repeat(30)}\ntwo\n`);
  await sends('one two');
  t.match(rig.said.at(-1), /^a.log: too_large/);
});

test('nothing is sent while the state cannot be written', async (t, rig, disk, sends) => {
  await rig.start(['a.log']);
  disk.folder('state.new');
  disk.add('a.log', 'one\n');
  await sends('');
  t.match(rig.said.at(-1), /^cannot write .*; trying again$/);
  disk.remove('state.new');
  await sends('one', 3000);
});

test('a state of format 1 opens', async (t, rig, disk, sends) => {
  fs.copyFileSync(new URL('../../fixtures/follow-state-1.json', import.meta.url), rig.path('state'));
  await rig.start(['a.log']);
  await sends('');
  t.match(rig.said.join('\n'), /^in doubt: .*\/var\/log\/shop.log \(bytes 0 to 4\)$/m);
});
