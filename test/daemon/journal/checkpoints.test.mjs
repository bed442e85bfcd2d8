import { setImmediate as turn } from 'node:timers/promises';
import t from 'tap';
import { storageProblems } from '../../../daemon/commit/report.ts';
import { FaultyDisk, systemError } from '../../support/faulty-disk.mjs';
import { openJournaled } from '../../support/journaled.mjs';
import { seededRandom } from '../../support/random.mjs';
import { until } from '../../support/until.mjs';
import { rowsOf } from '../../support/worker.mjs';

const many = (count, line) => Array.from({ length: count }, (_, i) => line(i)).join('\n');
const reopened = async (disk) => (await openJournaled(new FaultyDisk(undefined, disk.files).mount())).shown();

/** A daemon with 15,000 series, whose next commit begins a checkpoint. `onCall` sees that file's writes. */
async function aboutToCheckpoint(onCall) {
  const disk = new FaultyDisk();
  let isArmed = false;
  const mounted = disk.mount((what, name) => isArmed && what === 'write' && name === 'checkpoint.tmp' && onCall());
  const daemon = await openJournaled(mounted, { minSegmentBytes: 1000 });
  await daemon.post(many(15_000, (i) => `n:1|c|#u:${i}`));
  isArmed = true;
  return { disk, ...daemon };
}

t.test('batches, new series and removals go on during a checkpoint, and are all in it', async (t) => {
  const held = [];
  const { disk, journal, post, send, remove, join, shown, coordinator } = await aboutToCheckpoint(
    () => new Promise((go) => held.push(go)),
  );
  await post('gone:1|c');
  const origin = { id: 'p', generation: await join('p'), sequence: 0 };
  while (journal.checkpoints < 2) {
    await until(() => held.length > 0 || journal.checkpoints === 2);
    const sequence = ++origin.sequence;
    const answer = post(`n:1|c|#u:0\nn:1|c|#u:14999\nlatency:${sequence}|h\nnew${sequence}:1|g`, { ...origin });
    // The last write is that of the commit that ends the checkpoint.
    if (sequence > 2)
      for (let isDone = false; !isDone; await turn()) isDone = await Promise.race([answer, held.shift()?.() ?? turn()]);
    t.match(await answer, { outcome: 'done' });
    if (sequence === 1) await Promise.all([remove('gone'), send('n:5|c|#u:1'), coordinator.sweep()]);
    held.shift()?.();
  }
  await journal.settle();
  t.strictSame(Object.keys(disk.files).sort(), ['journal-000000000002.log', 'reserve']);
  t.has(shown(), { 'n{u="0"}': origin.sequence + 1, 'n{u="1"}': 6, gone: undefined });
  t.strictSame(await reopened(disk), shown());
  t.match(await (await openJournaled(disk.mount())).post('n:1|c', origin), { outcome: 'duplicate' });
});

t.test('a checkpoint has the native buckets that go with its totals', async (t) => {
  const disk = new FaultyDisk();
  const { journal, post, send } = await openJournaled(disk.mount(), { minSegmentBytes: 1000 });
  await post('latency:5|h');
  send('latency:7|h');
  await until(() => post('hits:1|c').then(() => journal.checkpoints === 2));
  const { observed } = rowsOf((await openJournaled(disk.mount())).coordinator).find(({ name }) => name === 'latency');
  t.strictSame([observed.count, observed.native.count], [1, 1]);
});

t.test('what is restored takes no more room than it did, so a full heap opens', async (t) => {
  const disk = new FaultyDisk();
  const first = await openJournaled(disk.mount());
  await first.post(
    many(2000, (i) => `m${Math.floor(i / 20)}:1|c|#u:${String(i).padStart(3900, 'x')}\nlatency:${i}|h|#u:${i}`),
  );
  const [before, after] = [first, await openJournaled(disk.mount())].map(
    ({ coordinator }) => coordinator.table.heapArena,
  );
  t.equal(after.top, after.takenUnits + 1, 'there is no gap');
  t.ok(after.top <= before.top);
});

t.test('a checkpoint that fails costs no batch, and is tried again later', async (t) => {
  let isFailing = true;
  const { disk, journal, clock, post, shown, coordinator } = await aboutToCheckpoint(
    () => isFailing && Promise.reject(systemError('EIO', 'write')),
  );
  await post('hits:1|c');
  await until(() => coordinator.figures.writeFailures === 1);
  t.match(await post('hits:1|c'), { outcome: 'done' });
  t.strictSame([coordinator.isHealthy, journal.checkpoints, 'checkpoint.tmp' in disk.files], [true, 1, false]);
  const problems = () => storageProblems(coordinator.figures, { 'limits.max-series': 1e9, 'limits.max-memory': 1e9 });
  t.match(problems(), [{ code: 'checkpoint_failing', detail: 'EIO' }]);
  isFailing = false;
  clock.advance(10_000);
  await post('hits:1|c');
  await until(() => journal.checkpoints === 2);
  t.same(problems(), []);
  t.strictSame(await reopened(disk), shown());
});

t.test('a batch does not wait for the end of a long sweep', async (t) => {
  const { coordinator, send, post } = await openJournaled(new FaultyDisk().mount(), {
    limits: { maxSeries: 60_000, maxSeriesPerMetric: 60_000 },
  });
  send(many(60_000, (i) => `n:1|c|#u:${i}`));
  const order = [];
  await Promise.all([
    coordinator.sweep().then(() => order.push('sweep')),
    post('n:1|c|#u:0').then(() => order.push('batch')),
  ]);
  t.strictSame([order, coordinator.series.count], [['batch', 'sweep'], 60_000]);
});

t.test('a start goes on in the segment that it finds, with no checkpoint', async (t) => {
  const disk = new FaultyDisk();
  for (let start = 1; start <= 4; start++) {
    const { post, remove, coordinator } = await openJournaled(disk.mount());
    await post(`hits:1|c\nlatency:${start}|h\nnew${start}:1|c`);
    await remove(`new${start - 1}`);
    if (start % 2 === 0) await coordinator.close();
  }
  t.strictSame(await reopened(disk), { hits: 4, latency_sum: 10, latency_count: 4, new4: 1 });
  t.strictSame(Object.keys(disk.files).sort(), ['journal-000000000001.log', 'reserve']);
});

t.test(
  'after a failed sync and a start on a full disk, no power cut loses what was answered as a duplicate',
  async (t) => {
    const outcomes = new Set();
    for (let seed = 1; seed <= 40; seed++) {
      const disk = new FaultyDisk(seededRandom(seed));
      disk.copiesOnWrite = seed % 2 === 0;
      let [isFailing, fatal] = [false];
      const mounted = disk.mount(
        (what) => isFailing && what === 'sync' && Promise.reject(systemError('EIO', 'fdatasync')),
      );
      const first = await openJournaled(mounted, { onFatal: (error) => (fatal = error) });
      const origin = { id: 'p', generation: await first.join('p'), sequence: 1 };
      isFailing = true;
      void first.post('hits:1|c', origin);
      await until(() => fatal);
      disk.capacityBytes = disk.usedBytes;
      const { outcome } = await (await openJournaled(disk.mount())).post('hits:1|c', origin);
      outcomes.add(outcome);
      disk.cutPower();
      if (outcome === 'duplicate') t.strictSame(await reopened(disk), { hits: 1 }, `seed ${seed}`);
    }
    t.ok(outcomes.has('duplicate') && outcomes.has('journal_in_doubt'), String([...outcomes]));
  },
);
