import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync } from 'node:fs';
import { text as readAll } from 'node:stream/consumers';
import t from 'tap';
import { LINES_PER_MESSAGE, MAX_MESSAGES, RateLimit } from '../../../daemon/telemetry/rate-limit.ts';
import { needsThat } from '../../support/programs.mjs';
import { REQUIRE_SOURCE, sourcePath } from '../../support/source.mjs';
import { until } from '../../support/until.mjs';

const LOGGER = sourcePath('daemon/telemetry/logger.ts');
const HOSTILE = 'a\n<0>level=fatal "b" \\ \x1b[2J\x9b\u202e';

/** Runs the function `use` with a logger, in a process of its own. `prepare` runs before the logger is made. */
function start(format, use, { prepare = () => {}, stderr = 'pipe' } = {}) {
  const logger = `require(${JSON.stringify(LOGGER)}).createLogger('info', '${format}')`;
  const script = `(${prepare})(); (${use})(${logger}, ${JSON.stringify(HOSTILE)})`;
  return spawn(process.execPath, [...REQUIRE_SOURCE, '-e', script], {
    stdio: ['pipe', 'pipe', stderr],
    timeout: 60_000,
  });
}

const linesOf = async (child) => (await readAll(child.stderr)).split('\n').slice(0, -1);
const recordsOf = async (child) => (await linesOf(child)).map((line) => JSON.parse(line));

t.test('JSON lines are written at once, at a level that can change', async (t) => {
  const child = start('json', (log) => {
    log.debug('hidden');
    log.child({ worker: 1 }).info({ port: 80 }, 'on %s', 'udp');
    log.level = 'debug';
    log.debug({ level: 'mine', time: 5 }, 'shown');
    log.error({ error: new Error('why') }, 'failed');
    process.kill(process.pid, 'SIGKILL');
  });
  const records = await recordsOf(child);
  t.equal(records.length, 3);
  t.match(records, [
    { time: /^\d{4}-.*Z$/, level: 'info', msg: 'on udp', worker: 1, port: 80 },
    { time: /Z$/, level: 'debug', msg: 'shown', _level: 'mine', _time: 5 },
    { level: 'error', error: { message: 'why', stack: /at / } },
  ]);
});

t.test("a sender's text stays text in each format", async (t) => {
  const use = (log, text) => log.warn({ line: text, 'a b=\n': { n: 1 }, empty: '' }, text);
  const [json, logfmt, pretty] = await Promise.all(
    ['json', 'logfmt', 'pretty'].map((format) => linesOf(start(format, use))),
  );
  for (const lines of [json, logfmt, pretty]) t.match(lines.join('\n'), /^[ -~]+$/);
  t.hasStrict(JSON.parse(json[0]), { msg: HOSTILE, line: HOSTILE });
  const quoted = String.raw`"a\n<0>level=fatal \"b\" \\ \u001b[2J\u009b\u202e"`;
  t.equal(logfmt[0].replace(/^time=\S+ /, ''), `level=warn msg=${quoted} line=${quoted} a_b__.n=1 empty=""`);
  t.match(pretty[0], /^\d\d:\d\d:\d\d WARN {2}a\\n<0>.* line="a/);
});

t.test('a field of any type is logged', async (t) => {
  const use = (log) => {
    const loop = { gone: undefined, call() {} };
    log.info({ loop: Object.assign(loop, { loop }), big: 7n, at: new Date(0), list: [NaN, 'a'], none: null }, 'x');
  };
  const [line] = await linesOf(start('logfmt', use));
  const fields = String.raw`loop.loop=[Circular] big=7 at=1970-01-01T00:00:00.000Z list="[null,\"a\"]" none=null`;
  t.equal(line.replace(/^.* msg=x /, ''), fields);
});

t.test('a line has a bounded length', async (t) => {
  const [long, wide] = await recordsOf(
    start('json', (log) => {
      log.info({ text: 'x'.repeat(1e6) }, 'long');
      log.info({ list: Array(1e5).fill('x') }, 'wide');
    }),
  );
  t.equal(long.text, `${'x'.repeat(4096)}...`);
  t.hasStrict(wide, { msg: 'wide', fieldsLeftOut: true });
});

t.test("lines carry a priority only when stderr is journald's stream", async (t) => {
  const use = (log) => ['info', 'warn', 'error', 'fatal'].forEach((level) => log[level](new Error('x')));
  const isJournal = () => {
    const { dev, ino } = process.getBuiltinModule('node:fs').fstatSync(2, { bigint: true });
    process.env.JOURNAL_STREAM = `${dev}:${ino}`;
  };
  const starts = async (...args) => (await linesOf(start(...args))).map((line) => line.slice(0, 3));
  t.strictSame(await starts('json', use, { prepare: isJournal }), ['<6>', '<4>', '<3>', '<2>']);
  const withStacks = await starts('pretty', use, { prepare: isJournal });
  t.ok(withStacks.length > 4);
  t.strictSame([...new Set(withStacks)], ['<6>', '<4>', '<3>', '<2>']);
  t.strictSame(
    await starts('json', use, { prepare: () => (process.env.JOURNAL_STREAM = '1:2') }),
    Array(4).fill('{"t'),
  );
});

t.test('a flood of one message hides no other, and is counted', async (t) => {
  const records = await recordsOf(
    start('json', (log) => {
      for (let i = 0; i < 10_000; i++) log.warn({ i }, 'flood');
      log.warn('rare');
    }),
  );
  t.equal(records.length, LINES_PER_MESSAGE + 2);
  t.hasStrict(records.slice(-2), [
    { msg: 'rare' },
    { level: 'warn', msg: 'log lines were left out', like: 'flood', count: 10_000 - LINES_PER_MESSAGE },
  ]);
});

t.test('the table of messages is bounded, and starts afresh with each window', async (t) => {
  const reports = [];
  const limit = new RateLimit((...report) => reports.push(report), 1);
  const admitted = Array.from({ length: 5000 }, (_, i) => limit.admits('info', `text ${i}`)).filter(Boolean).length;
  t.equal(admitted, MAX_MESSAGES + LINES_PER_MESSAGE);
  t.ok(limit.admits('error', 'another level'));
  await until(() => reports.length > 0);
  t.strictSame(reports, [['info', undefined, 5000 - admitted]]);
  t.ok(limit.admits('info', 'text 4999'));
});

/** Writes 2,000 lines, 8 MB in all, once its input has ended. */
function flood(log) {
  process.stdin.resume().on('end', () => {
    for (let i = 0; i < 2000; i++) log.info({ text: 'x'.repeat(4000) }, `message ${i % 100}`);
    setImmediate(() => console.log('alive'));
  });
}

t.test('a reader that has stalled blocks nothing, and is told what it missed', async (t) => {
  const child = start('json', flood);
  child.stdin.end();
  await once(child.stdout, 'data');
  const records = await recordsOf(child);
  const last = records.pop();
  t.equal(last.msg, 'log lines were left out because stderr was not read');
  t.equal(records.length + last.count, 2000);
});

async function survives(t, child) {
  child.stdin.end();
  t.strictSame(await Promise.all([readAll(child.stdout), once(child, 'exit')]), ['alive\n', [0, null]]);
}

t.test('a closed pipe is survived', async (t) => {
  const child = start('json', flood);
  await once(child.stderr.destroy(), 'close');
  await survives(t, child);
});

t.test('a full disk is survived', needsThat(existsSync('/dev/full'), '/dev/full'), async (t) => {
  const stderr = openSync('/dev/full', 'w');
  t.teardown(() => closeSync(stderr));
  await survives(t, start('json', flood, { stderr }));
});
