import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import t from 'tap';
import { Daemon, meterd, startDaemon } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { until } from '../support/until.mjs';

const KiB = 1024;
const POOL = '{coordinator="journal"}';

async function reload(daemon, config) {
  daemon.write('meterd.yml', config);
  return (await daemon.get('/-/reload', { method: 'POST' })).status;
}

/** Its settings can be changed with `reload`. */
function startReloadable(t, config, ...flags) {
  const fixed = ['--workers=1', '--config.file=meterd.yml', '--web.enable-lifecycle'];
  return startDaemon(t, [...fixed, ...flags], { files: { 'meterd.yml': config } });
}

t.test('a removal lasts, and a series of the same name starts anew', async (t) => {
  const daemon = await startDaemon(t, ['--workers=1', '--web.enable-admin-api']);
  const remove = async (path) => (await daemon.get(path, { method: 'DELETE' })).body;
  await daemon.post('{"api":"A","error":"E"}\n{"api":"B","error":"E"}\ngone:5|ms\nagain:5|c\nretyped:1|c');
  for (const query of ['meters?api=A', 'series?metric=gone', 'series?metric=again', 'series?metric=retyped']) {
    t.same(await remove(`/v1/${query}`), { removed: 1 });
  }
  await daemon.post('again:2|c\nretyped:-3|g');
  for (const signal of ['SIGKILL', 'SIGTERM']) {
    await daemon.restart(signal);
    t.same(await daemon.series(), { 'api_events_total{api="B",error="E"}': 1, again: 2, retyped: -3 });
  }
});

t.test('a second daemon is refused on either path, and a crash leaves no lock', async (t) => {
  const first = await startDaemon(t, ['--workers=1', '--native']);
  const folder = first.path('meterd-data');
  await first.post('hits:1|c');
  for (const isLast of [false, true]) {
    for (const path of ['--native', '--no-native']) {
      const { status, stderr } = await meterd((await Daemon.create([path, `--data.dir=${folder}`])).args);
      t.equal(status, 1);
      t.match(stderr, `meterd: another meterd is using ${folder}: stop it`);
    }
    if (isLast) break;
    first.flags.push('--no-native');
    await first.restart('SIGKILL');
    t.match(first.log, '"path":"plain"');
  }
  await first.restart('SIGKILL');
  t.same(await first.series(), { hits: 1 });
});

t.test('the pool keeps what its own limit allows, whatever the size of a request', async (t) => {
  const daemon = await startReloadable(t, '', '--http.max-request-size=64MiB');
  let batches = 0;
  // Each label is new, so the journal takes about as many bytes as the request.
  const post = async (sizeKiB) => {
    const prefix = `big:1|c|#n:${batches++}-`;
    const lines = Array.from({ length: sizeKiB }, (_, i) => `${prefix}${i}`.padEnd(KiB, 'x'));
    t.equal((await daemon.post(lines.join('\n'))).body.accepted, sizeKiB);
  };
  const pool = async () => {
    const samples = await daemon.scrape();
    const [size, skips] = ['size_bytes', 'skip_cache_total'].map((name) => {
      return samples[`meterd_coordinator_append_buffer_${name}${POOL}`];
    });
    return [size / KiB, skips];
  };
  t.same(await pool(), [512, 0]);
  await post(700);
  t.same(await pool(), [1024, 0], 'grown, and within the limit');
  await post(3000);
  t.same(await pool(), [1024, 1], 'above the limit');
  t.equal(await reload(daemon, 'journal.append.max-buffer-size: 8MiB'), 200);
  await post(3000);
  t.same(await pool(), [4096, 1], 'a raised limit');
  t.equal(await reload(daemon, 'journal.append.max-buffer-size: 524288'), 500);
  t.same(await pool(), [4096, 1], 'a refused limit');
  t.equal(await reload(daemon, 'journal.append.max-buffer-size: 524289'), 200);
  await post(1);
  t.same(await pool(), [512, 2], 'a lowered limit');
  await daemon.restart('SIGKILL');
  t.equal(total(await daemon.scrape(), 'big'), 6701, 'every batch was written in full');
  t.has(await meterd(['--check-config', '--journal.append.max-buffer-size=524288']), { status: 2 });
});

t.test('batches share a sync while it lingers, and get 429 past the bound of their queue', async (t) => {
  const daemon = await startReloadable(t, 'journal.linger: 1m\njournal.interval: 1h');
  const agent = new Agent();
  t.teardown(() => agent.destroy());
  const post = () =>
    new Promise((resolve, reject) => {
      const options = { method: 'POST', agent };
      request(`${daemon.http}/v1/events`, options, (reply) => resolve(reply.resume()))
        .on('error', reject)
        .end('hits:1|c');
    });
  // A series that is resolved but not written would bring on a sweep, which ends the linger.
  await daemon.udp('hits:0|c');
  const before = await daemon.afterLines(1);
  const replies = [];
  const posts = Array.from({ length: 520 }, () => post().then((reply) => replies.push(reply)));
  await until(() => replies.length === 8);
  for (const reply of replies) t.same([reply.statusCode, reply.headers['retry-after']], [429, '1']);

  const after = await daemon.scrape();
  await Promise.all(posts);
  t.equal(replies.filter(({ statusCode }) => statusCode === 200).length, 512);
  t.same([after.hits, after.meterd_journal_syncs_total - before.meterd_journal_syncs_total], [512, 1]);
  t.equal(await reload(daemon, 'journal.linger: 0ms\njournal.interval: 1h'), 200);
  t.equal((await post()).statusCode, 200);
});

t.test('an event with no acknowledgement reaches the disk with no scrape', async (t) => {
  const daemon = await startDaemon(t, ['--workers=1', '--journal.interval=20ms']);
  await daemon.udp('unscraped:4|c');
  await until(() => readFileSync(daemon.path('meterd-data/journal-000000000001.log')).includes('unscraped'));
  await daemon.restart('SIGKILL');
  t.same(await daemon.series(), { unscraped: 4 });
});
