import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, rmSync } from 'node:fs';
import t from 'tap';
import { MAIN, startDaemon } from '../support/daemon.mjs';
import { join } from '../support/producer.mjs';
import { needsThat } from '../support/programs.mjs';
import { scratch } from '../support/scratch.mjs';
import { until } from '../support/until.mjs';

const folder = scratch();
const MOUNT = ['-Urm', 'sh', '-c', 'mount -t tmpfs -o size=2m none "$0" && echo mounted && exec cat', folder];
const SMALL_DISK = needsThat(spawnSync('unshare', MOUNT).status === 0, 'a tmpfs in a mount namespace');
/** More than is left in the last page of any file. */
const batchOf = (name) => Array.from({ length: 500 }, (_, i) => `${name}:1|c|#n:${i}`).join('\n');

t.test('on a full disk, batches get 503, scrapes go on, and nothing is lost', SMALL_DISK, async (t) => {
  // The mount lasts as long as this process, and is seen only in its namespace.
  const holder = spawn('unshare', MOUNT, { stdio: ['pipe', 'pipe', 'inherit'] });
  t.teardown(() => holder.kill());
  await once(holder.stdout, 'data');
  const filler = `/proc/${holder.pid}/root${folder}/filler`;
  const fill = () => t.throws(() => appendFileSync(filler, Buffer.alloc(3 << 20)), { code: 'ENOSPC' });
  const command = ['nsenter', '-t', holder.pid, '-U', '-m', '--preserve-credentials', process.execPath, MAIN];
  const daemon = await startDaemon(t, ['--workers=1', `--data.dir=${folder}/data`], { command });
  const isHealthy = async () => (await daemon.scrape()).meterd_journal_healthy === 1;
  const totals = async () => {
    const samples = await daemon.scrape();
    return [samples['first{n="0"}'], samples['second{n="0"}'], samples['third{n="0"}'], samples.plain];
  };
  const producer = await join(daemon, 'p');
  t.equal((await producer.send(1, batchOf('first'))).status, 200);
  t.match((await daemon.get('/v1/health')).body.problems, [{ code: 'disk_near_full' }], 'a warning comes first');
  await daemon.scrape();

  fill();
  const refusal = await producer.send(2, `${batchOf('second')}\n${batchOf('first')}`);
  t.has(refusal, { status: 503, body: { code: 'journal_unavailable' } });
  t.equal(refusal.headers.get('retry-after'), '1');
  t.has(await producer.send(1, batchOf('first')), { status: 200, body: { duplicate: true } });
  t.equal((await daemon.post('', { path: '/v1/producers/late' })).status, 503);
  await daemon.udp('plain:1|c');
  await until(async () => (await daemon.series()).plain === 1);
  t.same([await isHealthy(), await totals()], [false, [1, undefined, undefined, 1]]);
  t.match(daemon.log, /the journal cannot be written.*ENOSPC/);
  t.match((await daemon.get('/v1/health')).body.problems, [
    { code: 'journal_failing', message: 'ENOSPC' },
    { code: 'disk_near_full', message: 'has 0B free' },
  ]);

  rmSync(filler);
  await until(isHealthy);
  t.equal((await producer.send(2, batchOf('second'))).body.accepted, 500, 'it heals when room returns');
  await daemon.restart('SIGKILL');
  t.same(await totals(), [1, 1, undefined, 1]);

  fill();
  t.equal((await producer.send(3, batchOf('third'))).status, 503);
  await daemon.udp('plain:1|c');
  await until(async () => (await daemon.series()).plain === 2);
  t.equal(await daemon.stop(), 0, 'a clean stop while full');

  fill();
  await daemon.start();
  t.same(await totals(), [1, 1, undefined, 2], 'a start while full');
  t.equal((await producer.send(3, batchOf('third'))).status, 503);
  t.notOk(await isHealthy());
  t.equal(await daemon.stop(), 1, 'the reserve is spent');
  t.match(daemon.log, 'the last counts could not be written');

  await daemon.start();
  rmSync(filler);
  await until(isHealthy);
  t.equal((await producer.send(3, batchOf('third'))).body.accepted, 500);
  await daemon.restart('SIGKILL');
  t.same(await totals(), [1, 1, 1, 2]);
});
