import { copyFileSync, cpSync, readdirSync, readFileSync, renameSync, rmSync, truncateSync } from 'node:fs';
import t from 'tap';
import { meterd, startDaemon } from '../support/daemon.mjs';
import { join } from '../support/producer.mjs';
import { until } from '../support/until.mjs';

const SEGMENT = 'journal-000000000001.log';
const MISHAPS = {
  'the directory is removed': (data) => rmSync(data, { recursive: true }),
  'the directory is moved away': (data) => renameSync(data, `${data}.old`),
  'the segment is removed': (data) => rmSync(`${data}/${SEGMENT}`),
  'the segment is cut': (data) => truncateSync(`${data}/${SEGMENT}`, 30),
  'a backup is copied over the segment': (data) => copyFileSync(`${data}.backup/${SEGMENT}`, `${data}/${SEGMENT}`),
  'a backup takes the place of the directory': (data) => (
    renameSync(data, `${data}.old`),
    cpSync(`${data}.backup`, data, { recursive: true })
  ),
};

for (const [mishap, happen] of Object.entries(MISHAPS)) {
  t.test(`when ${mishap}, nothing is acknowledged until all is on disk again`, async (t) => {
    const daemon = await startDaemon(t, ['--workers=1', '--data.dir=data']);
    const data = daemon.path('data');
    const producer = await join(daemon, 'p');
    cpSync(data, `${data}.backup`, { recursive: true });
    t.equal((await producer.send(1)).status, 200);
    happen(data);
    t.has(await producer.send(2), { status: 503, body: { code: 'journal_unavailable' } });
    await until(async () => (await producer.send(2)).status === 200);
    t.match(daemon.log, /the journal cannot be written.*was removed or replaced/);
    t.match((await meterd(['journal', 'inspect', data])).stderr, 'another meterd is using');
    await daemon.restart('SIGKILL');
    t.strictSame(await daemon.series(), { hits: 2 });
    if (!mishap.includes('backup')) return;
    const kept = readdirSync(data).find((name) => name.startsWith(`${SEGMENT}.replaced-`));
    t.same(readFileSync(`${data}/${kept}`), readFileSync(`${data}.backup/${SEGMENT}`), 'and the backup is kept');
  });
}

t.test('a directory that another daemon has taken meanwhile is left to it', async (t) => {
  const first = await startDaemon(t, ['--workers=1', '--data.dir=data']);
  await first.post('mine:1|c');
  first.process.kill('SIGSTOP');
  rmSync(first.path('data'), { recursive: true });
  const second = await startDaemon(t, ['--workers=1', `--data.dir=${first.path('data')}`]);
  await second.post('theirs:1|c');
  first.process.kill('SIGCONT');
  await until(async () => (await first.scrape()).meterd_journal_write_failures_total >= 2);
  t.equal((await first.post('mine:1|c')).status, 503);
  await second.restart('SIGKILL');
  t.strictSame(await second.series(), { theirs: 1 });
});

t.test('a counter past 2^53 is reported, until it is deleted', async (t) => {
  const daemon = await startDaemon(t, ['--workers=1', '--web.enable-admin-api']);
  await daemon.post(`bytes:${2 ** 48}|c\n`.repeat(31));
  t.equal((await daemon.scrape()).meterd_counters_saturated, 0);
  await daemon.post(`bytes:${2 ** 48}|c`);
  t.equal((await daemon.scrape()).meterd_counters_saturated, 1);
  await until(() => /a counter has passed 2\^53.*bytes/.test(daemon.log));
  await daemon.get('/v1/series?metric=bytes', { method: 'DELETE' });
  t.equal((await daemon.scrape()).meterd_counters_saturated, 0);
});
