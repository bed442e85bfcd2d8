import { setImmediate as turn } from 'node:timers/promises';
import t from 'tap';
import { removeSeries } from '../../../daemon/web/removal.ts';
import { systemClock } from '../../../protocol/model/clock.ts';
import { parseMapping } from '../../../protocol/mapping/parser.ts';
import { EventsRoute } from '../../../workers/ingest/transports/http/events.ts';
import { Epochs } from '../../../workers/store/epochs.ts';
import { FaultyDisk, systemError } from '../../support/faulty-disk.mjs';
import { openJournaled } from '../../support/journaled.mjs';
import { makeCoordinator, makeMemory, makeWorker, shown } from '../../support/worker.mjs';

const many = (count, line) => Array.from({ length: count }, (_, i) => line(i)).join('\n');

/** The most by which `read` changes between two turns of the event loop, while `work` is under way. */
async function largestStep(read, work) {
  let [isDone, largest, last] = [false, 0, read()];
  const done = work().finally(() => (isDone = true));
  while (!isDone) {
    await turn();
    largest = Math.max(largest, Math.abs(last - (last = read())));
  }
  await done;
  return largest;
}

t.test('lines that come while a removal waits for the disk all count, known to the scanner or not', async (t) => {
  let duringSync;
  const daemon = await openJournaled(new FaultyDisk().mount((what) => void (what === 'sync' && duringSync?.())));
  daemon.send('n:100|c');
  await daemon.coordinator.sweep();
  duringSync = () => (duringSync = void daemon.send('n:1|m\nn:2|c'));
  await daemon.remove('n');
  await daemon.coordinator.sweep();
  t.strictSame(daemon.shown(), { n: 3 });
});

t.test('a removal whose write fails says that it may hold, and is on disk once the journal heals', async (t) => {
  const disk = new FaultyDisk();
  let isFull = false;
  const daemon = await openJournaled(
    disk.mount((what) => {
      if (isFull && what === 'write') throw systemError('ENOSPC', what);
    }),
  );
  const remove = (metric) =>
    removeSeries(daemon.coordinator, new URLSearchParams({ metric })).then(({ removed }) => removed);
  const afterCrash = async () => (await openJournaled(new FaultyDisk(undefined, disk.files).mount())).shown();
  await daemon.post('first:1|c\nsecond:1|c');

  isFull = true;
  const problem = { code: 'journal_unavailable', message: /may be gone already, and a crash could bring them back/ };
  await t.rejects(remove('first'), problem);
  await t.rejects(remove('second'), problem);
  t.strictSame(daemon.shown(), { second: 1 }, 'only the one that met the failing write shows');

  isFull = false;
  daemon.clock.advance(1000);
  t.equal(await remove('first'), 0);
  t.strictSame(await afterCrash(), { second: 1 });
});

t.test('many series are deleted, and expire, a slice at a time', async (t) => {
  const memory = makeMemory();
  let nowMs = 0;
  const coordinator = makeCoordinator(memory, { clock: { ...systemClock, nowMs: () => nowMs }, statsdTtlMs: 1000 });
  const removals = {
    deleted: async () =>
      t.strictSame(await removeSeries(coordinator, new URLSearchParams('metric=n')), { removed: 20_000 }),
    expired: () => ((nowMs += 1000), coordinator.sweep()),
  };
  for (const [cause, remove] of Object.entries(removals)) {
    makeWorker(memory).send(many(20_000, (i) => `n:1|c|#u:${i}`));
    await coordinator.sweep();
    t.ok((await largestStep(() => coordinator.figures.removed[cause], remove)) < 10_000, cause);
    t.strictSame([coordinator.figures.removed[cause], shown(coordinator)], [20_000, {}]);
  }
});

t.test('metrics that give way all through a sweep are never shown twice, and cost no search each', async (t) => {
  const memory = makeMemory();
  const coordinator = makeCoordinator(memory);
  const { series, table } = coordinator;
  const { config } = parseMapping('defaults: {observer_type: histogram}', 'mapping.yml');
  const worker = makeWorker(memory, 0, { takeMapping: () => ({ config, version: 2 }) });
  worker.send(many(200, (i) => `t${i}:1|h`));
  await coordinator.sweep();
  new Epochs(memory).mappingVersion = 2;
  worker.send(many(100, (i) => `t${i}:5|h`));

  // As another thread would, the worker replaces one more metric whenever the sweep takes in a new series.
  let [next, looks] = [100, 0];
  const [adopt, state] = [series.adopt.bind(series), table.slots.state.bind(table.slots)];
  series.adopt = (...args) => (adopt(...args), next < 200 && worker.send(`t${next++}:5|h`));
  table.slots.state = (slot) => (looks++, state(slot));
  await coordinator.sweep();
  t.ok(looks < 20 * table.top, `${looks} looks at ${table.top} slots`);
  t.notOk(Object.entries(shown(coordinator)).some(([key, value]) => key.endsWith('_sum') && value !== 5));
  await coordinator.sweep();
  t.equal(Object.values(shown(coordinator)).filter((value) => value === 5).length, 200);
});

t.test('a batch keeps the slots that it made, however long it takes to read', async (t) => {
  const memory = makeMemory();
  let nowMs = 0;
  t.capture(process, 'uptime', () => nowMs / 1000);
  const coordinator = makeCoordinator(memory, { clock: { ...systemClock, nowMs: () => nowMs } });
  const { context, batch } = makeWorker(memory);
  context.fairQueue.next = () => ((nowMs += 4000), coordinator.sweep());
  const route = new EventsRoute(context, { requireRoom() {}, ask: (request) => coordinator.submit(request) }, false);
  const body = Array.from({ length: 5 }, (_, i) => Buffer.from(`n:1|c|#u:${i}${'\n'.repeat(65_000)}`));
  t.match(await route.post({}, body, false), { accepted: 5 });

  batch('lost:1|c');
  for (let i = 0; i < 3; i++) await context.fairQueue.next();
  t.equal(coordinator.table.quota.series, 5, 'and once it is answered, it holds up no other slot');
});

t.test('neither refused batches nor expiry can keep taking series from under a batch', async (t) => {
  for (const rival of ['refusal', 'expiry']) {
    const memory = makeMemory();
    let nowMs = 0;
    const coordinator = makeCoordinator(memory, { clock: { ...systemClock, nowMs: () => nowMs }, statsdTtlMs: 20_000 });
    const { context, batch, send } = makeWorker(memory);
    const line = (i) => `n:1|c|#u:${i}`;
    const tick = () => ((nowMs += 1000), coordinator.sweep());
    for (let i = 0; rival === 'expiry' && i < 20; i++) await (send(line(i)), tick());
    const refuse = () => coordinator.submit({ type: 'batch', changes: batch(line(0)).changes, isRefused: true });
    const ask = (request) => (rival === 'expiry' ? tick() : refuse()).then(() => coordinator.submit(request));
    const route = new EventsRoute(context, { requireRoom() {}, ask }, false);
    t.match(await route.post({}, [Buffer.from(many(20, line))], false), { accepted: 20 }, rival);
    nowMs += 20_000;
    await coordinator.sweep();
    t.strictSame(shown(coordinator), {}, 'and expiry goes on afterwards');
  }
});

t.test('series come and go at every step of a rebuild of the index', async (t) => {
  const memory = makeMemory();
  const coordinator = makeCoordinator(memory);
  const { ledger } = coordinator;
  const { index, slots } = coordinator.table;
  const worker = makeWorker(memory);
  const expected = {};
  // No two lines are spelt alike, so each goes through the index.
  let spellings = 0;
  const mark = (i) => {
    worker.send(`n:1|c|#u:${i}|x:${spellings++}`);
    expected[`n{u="${i}"}`] = (expected[`n{u="${i}"}`] ?? 0) + 1;
  };
  let made = 0;
  while (made < 3000) mark(made++);
  for (const steps = index.rebuild(32); !steps.next().done;) {
    mark(made++);
    mark((made * 7) % 3000);
    await coordinator.sweep();
    const listed = coordinator.series.list().refs;
    const slot = listed[(made * 13) % listed.length];
    const wasThere = listed.every((each) => index.has(each));
    delete expected[`n{${slots.keyText(slot)}}`];
    ledger.remove(slot, 'deleted');
    if (!wasThere || index.has(slot)) return t.fail(`the index is wrong at ${made} series`);
    ledger.publish();
  }
  t.ok(made > 3050, `${made - 3000} steps`);
  for (let i = 0; i < made; i++) mark(i);
  await coordinator.sweep();
  t.strictSame(shown(coordinator), expected);
});

t.test('a line that overflowed for lack of memory gets its own series once a removal has freed some', async (t) => {
  const memory = makeMemory({ maxMemoryBytes: 1 << 16 });
  const coordinator = makeCoordinator(memory);
  const { context, send } = makeWorker(memory);
  send(`n:1|c\n${many(1000, (i) => `filler:1|c|#u:${i}`)}`);
  // The memory is freed only after this batch.
  context.pipeline.enter();
  await removeSeries(coordinator, new URLSearchParams('metric=filler'));
  context.pipeline.leave();
  send(many(3, () => 'n:1|c|#u:late'));
  await coordinator.sweep();
  send('n:1|c|#u:late');
  await coordinator.sweep();
  t.strictSame(shown(coordinator), { n: 1, 'n{meterd_overflow="true"}': 3, 'n{u="late"}': 1 });
});
