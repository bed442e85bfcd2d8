import { setImmediate as turn } from 'node:timers/promises';
import t from 'tap';
import { recoverSegment } from '../../../daemon/journal/segments.ts';
import { parseMapping } from '../../../protocol/mapping/parser.ts';
import { FaultyDisk, systemError } from '../../support/faulty-disk.mjs';
import { openJournaled } from '../../support/journaled.mjs';
import { seededRandom } from '../../support/random.mjs';
import { until } from '../../support/until.mjs';
import { rowsOf } from '../../support/worker.mjs';

const DAY_MS = 24 * 3600 * 1000;
const many = (count, line) => Array.from({ length: count }, (_, i) => line(i)).join('\n');

/** A daemon whose next call of a kind can be held: `hold` resolves, once the call is made, to what ends it. */
async function holdable(options, random) {
  const disk = new FaultyDisk(random);
  const holds = new Map();
  const mounted = disk.mount((what, name) => {
    const onCall = name.startsWith('journal') && holds.get(what);
    if (onCall) holds.delete(what);
    return onCall && new Promise((resolve, reject) => onCall({ resolve, reject }));
  });
  const hold = (what) => new Promise((onCall) => holds.set(what, onCall));
  return { disk, hold, ...(await openJournaled(mounted, options)) };
}

/** A commit goes on for a moment after its answers, so this waits for the one before, and for its own. */
async function sweepAfter({ clock, coordinator }, ms) {
  await turn();
  clock.advance(ms);
  await coordinator.sweep();
  await turn();
}

t.test('nothing is shown or answered before its sync, and what arrives meanwhile shares the next', async (t) => {
  const { coordinator, journal, hold, post, send, shown, join, remove } = await holdable();
  const origin = { id: 'p', generation: await join('p'), sequence: 1 };
  await post('doomed:1|c');
  const [syncs, held, answers] = [journal.syncs, hold('sync'), []];
  const note = (answer) => answer.then((verdict) => answers.push(verdict?.outcome));
  send('plain:1|c');
  const first = [coordinator.sweep(), post('acked:1|c\nlevel:5|g', origin), remove('doomed')].map(note);
  const sync = await held;
  const later = [post('acked:1|c', origin), post('acked:1|c'), post('acked:1|c')].map(note);
  await turn();
  t.same([answers, shown()], [[], { doomed: 1 }]);
  sync.resolve();
  await Promise.all([...first, ...later]);
  t.same(answers.slice(3), ['duplicate', 'done', 'done']);
  t.same([journal.syncs - syncs, shown()], [2, { plain: 1, acked: 3, level: 5 }]);
});

t.test('a reader waits a second for its sweep, and after five gets live values', async (t) => {
  const { coordinator, clock, hold, send, shown, post } = await holdable();
  const held = hold('sync');
  send('hits:1|c');
  const refreshed = coordinator.refresh();
  const sync = await held;
  clock.advance(1000);
  await refreshed;
  t.same([coordinator.isHealthy, shown()], [true, {}]);
  clock.advance(4000);
  send('hits:1|c');
  await coordinator.refresh();
  t.same([coordinator.isHealthy, shown()], [false, { hits: 2 }]);
  t.match(await post('hits:1|c'), { outcome: 'journal_unavailable' });
  sync.resolve();
  await sweepAfter({ clock, coordinator }, 0);
  t.same([coordinator.isHealthy, shown()], [true, { hits: 2 }]);
});

t.test('live values leave out a batch whose slow write may yet fail', async (t) => {
  for (const [outcome, count] of Object.entries({ done: 2, journal_unavailable: 1 })) {
    const { clock, hold, shown, post } = await holdable();
    const lines = 'hits:1|c\nlatency:1|h';
    await post(lines);
    const [held, answer] = [hold('write'), post(lines)];
    const write = await held;
    clock.advance(5000);
    t.same(shown(), { hits: 1, latency_sum: 1, latency_count: 1 });
    if (outcome === 'done') write.resolve();
    else write.reject(systemError('EIO', 'write'));
    t.match(await answer, { outcome });
    t.same(shown(), { hits: count, latency_sum: count, latency_count: count });
  }
});

t.test('a series neither expires nor is given back while its batch waits for a slow disk', async (t) => {
  const daemon = await holdable();
  const { coordinator, clock, hold, shown, post } = daemon;
  await post('brief:1|c');
  const [held, answer] = [hold('sync'), post('brief:1|c\nfresh:1|c\nlevel:3|g')];
  const sync = await held;
  for (let i = 0; i < 4; i++) await (clock.advance(5000), coordinator.sweep());
  t.same(shown(), { brief: 1 });
  sync.resolve();
  t.match(await answer, { outcome: 'done' });
  await sweepAfter(daemon, 1000);
  t.same([coordinator.isHealthy, shown()], [true, { brief: 2, fresh: 1, level: 3 }]);
  t.same((await openJournaled(daemon.disk.mount())).shown(), shown());
});

t.test('native buckets miss nothing that a worker counts while a batch for them is staged', async (t) => {
  const { coordinator, disk, send, post } = await holdable();
  const { lanes } = coordinator.ledger;
  // As another thread would, the worker counts just before the coordinator reads the lanes.
  const totalWith = lanes.totalWith.bind(lanes);
  lanes.totalWith = (...args) => ((lanes.totalWith = totalWith), send('latency:7|h'), totalWith(...args));
  await post('latency:1|h');
  await coordinator.close();
  const [{ observed }] = rowsOf((await openJournaled(disk.mount())).coordinator);
  t.strictSame([observed.count, observed.native.count], [2, 2]);
});

t.test('a disk that hangs while a failed write is cut off blinds nobody', async (t) => {
  const { disk, clock, hold, shown, send, post } = await holdable();
  const held = hold('truncate');
  disk.capacityBytes = 0;
  void post('acked:1|c');
  await held;
  send('plain:1|c');
  clock.advance(5000);
  t.match(shown(), { plain: 1 });
});

t.test('an error that Node has no name for, as for a quota, is a failed write like any other', async (t) => {
  const daemon = await holdable();
  void daemon.hold('write').then(({ reject }) => reject(systemError('Unknown system error -122', 'write')));
  t.match(await daemon.post('hits:1|c'), { outcome: 'journal_unavailable' });
  await sweepAfter(daemon, 1000);
  t.same([daemon.coordinator.isHealthy, daemon.shown()], [true, {}]);
});

t.test('a failed sync is fatal, and nobody is answered', async (t) => {
  let [fatal, verdict] = [];
  const { hold, post } = await holdable({ onFatal: (error) => (fatal = error) });
  void hold('sync').then(({ reject }) => reject(systemError('EIO', 'fdatasync')));
  void post('hits:1|c').then((answer) => (verdict = answer));
  await until(() => fatal);
  t.match(fatal.message, /^syncing the journal in memory failed: EIO/);
  t.equal(verdict, undefined);
});

t.test('a commit lingers for more batches, but not past a sweep', async (t) => {
  const { coordinator, journal, clock, post, shown } = await holdable({ lingerMs: () => 50 });
  const { syncs } = journal;
  const first = post('hits:1|c');
  clock.advance(49);
  for (let i = 0; i < 5; i++) await turn();
  t.equal(journal.syncs, syncs);
  const second = post('hits:1|c');
  clock.advance(1);
  await Promise.all([first, second, turn()]);
  t.equal(journal.syncs, syncs + 1);
  await Promise.all([post('hits:1|c'), coordinator.sweep()]);
  t.same(shown(), { hits: 3 });
});

t.test('a reserve that found no room is filled when there is some', async (t) => {
  const disk = new FaultyDisk();
  disk.capacityBytes = 1000;
  const daemon = await openJournaled(disk.mount());
  await sweepAfter(daemon, 0);
  t.ok(disk.files.reserve.length < 1000);
  disk.capacityBytes = Infinity;
  await sweepAfter(daemon, 1000);
  t.equal(disk.files.reserve.length, 256 * 1024);
});

t.test('the reserve lets a clean stop save timers with many buckets on a full disk', async (t) => {
  const disk = new FaultyDisk();
  const buckets = Array.from({ length: 300 }, (_, i) => i + 1);
  const file = `defaults: {observer_type: histogram, histogram_options: {buckets: [${buckets}]}}`;
  const options = { mapping: parseMapping(file, 'mapping.yml').config, limits: { maxMemoryBytes: 64 << 20 } };
  const daemon = await openJournaled(disk.mount(), options);
  const lines = many(2000, (i) => `wide:1|h|#n:${i}`);
  daemon.send(lines);
  await sweepAfter(daemon, 0);
  disk.capacityBytes = disk.usedBytes;
  daemon.send(lines);
  t.ok(await daemon.coordinator.close());
  t.equal((await openJournaled(disk.mount(), options)).shown()['wide_count{n="1999"}'], 2);
});

t.test('a disk that a long segment fills heals by itself, also after a start', async (t) => {
  for (const restarts of [false, true]) {
    const disk = new FaultyDisk();
    let daemon = await openJournaled(disk.mount());
    const lines = many(1000, (i) => `hits:1|c|#n:${i}`);
    let batches = 0;
    disk.capacityBytes = 1 << 20;
    while ((await daemon.post(lines)).outcome === 'done') batches++;
    if (restarts) daemon = await openJournaled(disk.mount());
    t.match(await daemon.post(lines), { outcome: 'journal_unavailable' });
    t.notOk(daemon.coordinator.isHealthy);
    await sweepAfter(daemon, 1000);
    t.match(await daemon.post(lines), { outcome: 'done' });
    t.equal(daemon.shown()['hits{n="0"}'], batches + 1);
    t.equal(disk.files.reserve.length, 256 * 1024);
  }
});

t.test('checkpoints bound the use of the disk under steady load', async (t) => {
  const disk = new FaultyDisk();
  const { journal, post } = await openJournaled(disk.mount(), { minSegmentBytes: 10_000 });
  let mostBytes = 0;
  for (let i = 0; i < 1000; i++) {
    await post('hits:1|c');
    mostBytes = Math.max(mostBytes, disk.usedBytes - (disk.files.reserve?.length ?? 0));
  }
  t.ok(journal.checkpoints > 3 && mostBytes < 11_000, `${mostBytes} bytes, ${journal.checkpoints} checkpoints`);
});

t.test('an idle daemon writes nothing', async (t) => {
  const daemon = await holdable();
  await daemon.post('hits:1|c');
  const { syncs, sizeBytes } = daemon.journal;
  for (let i = 0; i < 3; i++) await sweepAfter(daemon, 1000);
  t.match(daemon.journal, { syncs, sizeBytes });
});

t.test("a series' silence adds up over restarts, and downtime is no part of it", async (t) => {
  const disk = new FaultyDisk();
  const options = { statsdTtlMs: 100_000 };
  let daemon = await openJournaled(disk.mount(), options);
  await daemon.post('quiet:1|c');
  for (const expected of [{ quiet: 1 }, { quiet: 1 }, {}]) {
    await sweepAfter(daemon, 40_000);
    await daemon.coordinator.close();
    daemon.clock.advance(DAY_MS);
    daemon = await openJournaled(disk.mount(), { ...options, clock: daemon.clock });
    t.same(daemon.shown(), expected);
  }
});

t.test('a producer is forgotten after 7 silent days, however often the daemon restarts', async (t) => {
  const disk = new FaultyDisk();
  let daemon = await openJournaled(disk.mount());
  await daemon.join('silent');
  const generation = await daemon.join('busy');
  for (const [sequence, expected] of [
    [1, 'silent,busy'],
    [2, 'silent,busy'],
    [3, 'busy'],
  ]) {
    await sweepAfter(daemon, 3 * DAY_MS);
    await daemon.post('hits:1|c', { id: 'busy', generation, sequence });
    daemon = await openJournaled(disk.mount());
    t.equal(String(daemon.coordinator.producers.list().map(({ id }) => id)), expected);
  }
});

t.test('everything comes back under the lowest limits, even with many shapes', async (t) => {
  const rule = (i) => `  - {match: m${i}, name: m${i}, help: ${'h'.repeat(2000)}${i}}`;
  const mapping = parseMapping(`mappings:\n${many(1000, rule)}`, 'mapping.yml').config;
  const disk = new FaultyDisk();
  const daemon = await openJournaled(disk.mount(), { mapping });
  await daemon.post(many(15_000, (i) => `m${i % 1000}:${i}|${i % 2 ? 'c' : 'ms'}|#n:${i}`));
  const limits = { maxSeries: 1, maxSeriesPerMetric: 1, maxMemoryBytes: 1 << 20 };
  const [before, after] = [daemon, await openJournaled(disk.mount(), { limits })].map(({ shown }) => shown());
  t.equal(Object.keys(after).length, 22_500);
  t.ok(Object.keys(before).every((key) => before[key] === after[key]));
});

t.test('while the disk is slow, a copy of the batch that is being written waits for its outcome', async (t) => {
  const { clock, hold, post, join } = await holdable();
  const origin = { id: 'p', generation: await join('p'), sequence: 1 };
  const [held, original] = [hold('write'), post('hits:1|c', origin)];
  const write = await held;
  clock.advance(5000);
  const copy = post('hits:1|c', origin);
  write.reject(systemError('EIO', 'write'));
  t.match(await Promise.all([original, copy]), Array(2).fill({ outcome: 'journal_unavailable' }));
});

t.test('a 503 waits until the failed write is cut off for good', async (t) => {
  const { disk, hold, post } = await holdable();
  const held = hold('sync');
  let verdict;
  disk.capacityBytes = disk.usedBytes + 10;
  const answer = post('hits:1|c').then((answer) => (verdict = answer));
  const sync = await Promise.race([held, answer]);
  t.equal(verdict, undefined);
  sync.resolve();
  t.match(await answer, { outcome: 'journal_unavailable' });
});

t.test('no power cut takes back what a start has read', async (t) => {
  for (let seed = 1; seed <= 4; seed++) {
    const killed = await holdable({}, seededRandom(seed));
    void killed.post('hits:1|c');
    await killed.hold('sync');
    const { frames } = (await openJournaled(killed.disk.mount())).segment;
    killed.disk.cutPower();
    t.match(await recoverSegment(killed.disk.mount()), { frames, tornBytes: 0 });
  }
});
