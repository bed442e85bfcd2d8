// What the memory limit holds, and what comes back. The process' resident memory is for `npm run bench -- limit`.
import t from 'tap';
import { memoryReleaser } from '../../../daemon/supervisor/footprint.ts';
import { parseMapping } from '../../../protocol/mapping/parser.ts';
import { loadLibc } from '../../../workers/net/libc.ts';
import { Stat } from '../../../workers/store/stats.ts';
import { needsThat } from '../../support/programs.mjs';
import { seededRandom } from '../../support/random.mjs';
import { race, startThread } from '../../support/threads.mjs';
import { makeCoordinator, makeMemory, makeWorker, removeAll, rowsOf, shown } from '../../support/worker.mjs';

const MIB = 2 ** 20;
const NO_SERIES_LIMIT = { maxSeries: 1_000_000, maxSeriesPerMetric: 1_000_000 };
const many = (count, line) => Array.from({ length: count }, (_, i) => line(i)).join('\n');
const random = seededRandom(7);
const logNormal = () => Math.exp(Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random()));

function setUp(limits, { mapping, ...options } = {}) {
  const memory = makeMemory({ ...NO_SERIES_LIMIT, ...limits });
  const coordinator = makeCoordinator(memory, options);
  const workers = Array.from({ length: memory.limits.workers }, (_, id) => makeWorker(memory, id, { mapping }));
  const { budget, stats, quota } = { ...workers[0].context.table, ...workers[0].context };
  /** Makes series until one overflows, and returns how many there are then. */
  const fill = async (lineOf) => {
    const overflowed = stats.total(Stat.Overflowed);
    for (let i = 0; stats.total(Stat.Overflowed) === overflowed && i < 1e6; i++) workers[0].send(lineOf(i));
    await coordinator.sweep();
    return quota.series;
  };
  return { memory, coordinator, workers, budget, stats, fill };
}

const labelled = (bytes) => (i) => `n${bytes}:1|c|#u:${String(i).padStart(bytes, 'x')}`;

t.test('the room of deleted series serves series of any size', async (t) => {
  const reused = setUp({ maxMemoryBytes: 4 * MIB });
  for (const bytes of [40, 150, 600, 3000, 40]) {
    const inFreshMemory = await setUp({ maxMemoryBytes: 4 * MIB }).fill(labelled(bytes));
    t.equal(await reused.fill(labelled(bytes)), inFreshMemory, `${inFreshMemory} with labels of ${bytes} bytes`);
    await removeAll(reused.coordinator);
  }
  t.ok(reused.coordinator.table.heapArena.top * 16 < 4.1 * MIB, 'and no further memory is touched');
});

t.test('keys move together, so the gaps between survivors serve larger ones', async (t) => {
  const { coordinator, workers, fill } = setUp({ maxMemoryBytes: 4 * MIB });
  await fill(labelled(100));
  const { refs, lastId } = coordinator.series.list();
  await coordinator.submit({ type: 'remove', refs: [...refs].filter((_, i) => i % 4 !== 0), lastId });
  const survivors = Object.keys(shown(coordinator)).filter((key) => key.includes('u='));
  await coordinator.tidy();
  await fill(labelled(1000));
  t.ok(coordinator.table.heapArena.top * 16 < 4 * MIB, 'they fit where the others were');
  workers[0].send(survivors.map((key) => `n100:1|c|#u:${key.split('"')[1]}`).join('\n'));
  await coordinator.sweep();
  const after = shown(coordinator);
  t.ok(survivors.length > 4000 && survivors.every((key) => after[key] === 2), 'and the survivors count on');
});

t.test('no count goes astray while keys move under running workers', async (t) => {
  const memory = makeMemory({ workers: 2 });
  const coordinator = makeCoordinator(memory);
  const threads = await Promise.all([0, 1].map((id) => startThread(memory, id)));
  t.teardown(() => Promise.all(threads.map(({ thread }) => thread.terminate())));
  await threads[0].send({ lines: [`gone:1|c|#u:$${'x'.repeat(2000)}`], times: 2000 });
  await threads[0].send({ lines: [many(200, (i) => `kept:0|c|#u:${i}`)] });
  await coordinator.sweep();
  const { series } = coordinator;
  const { refs, lastId } = series.list();
  await coordinator.submit({ type: 'remove', refs: [...refs].filter((ref) => series.name(ref) === 'gone'), lastId });
  const before = series.labelBytes(series.list().refs[0]).at;
  // No line is spelt twice, so each is looked up by its key.
  const racing = race(threads, () => ({ lines: [many(200, (i) => `kept:1|c|#u:${i}|x:$`)], times: 100 }));
  while (series.liveValue(series.list().refs[0]) === 0) await new Promise(setImmediate);
  await coordinator.tidy();
  await racing;
  await coordinator.sweep();
  t.ok(series.labelBytes(series.list().refs[0]).at < before);
  t.strictSame(Object.values(shown(coordinator)), Array(200).fill(200));
});

const ON_LINUX = needsThat(process.platform === 'linux', 'Linux');

t.test('empty memory goes back to the system, and serves another kind of series', ON_LINUX, async (t) => {
  const mapping = parseMapping('defaults: {observer_type: histogram}', 'm.yml').config;
  const { coordinator, budget, fill } = setUp({}, { releaseMemory: memoryReleaser(loadLibc()), mapping });
  for (const line of [labelled(3000), (i) => `h:${i}|h|#u:${i}`, labelled(2000)]) {
    const series = await fill(line);
    t.ok(budget.residentBytes > 16 * MIB && budget.usedBytes >= 16 * MIB, `${series} series reach the limit`);
    t.ok(
      rowsOf(coordinator).every(({ value, observed }) => (observed?.count ?? value) === 1),
      'each starts at 0',
    );
    await removeAll(coordinator);
    await coordinator.tidy();
    t.ok(budget.residentBytes < 12 * MIB, `${budget.residentBytes} bytes stay`);
  }
});

t.test('native buckets stop at the ceiling with their shown copies, and totals stay exact', async (t) => {
  const mapping = parseMapping('defaults: {observer_type: histogram}', 'm.yml').config;
  const { coordinator, workers, budget, stats } = setUp({ maxMemoryBytes: 64 * MIB }, { mapping });
  for (let round = 0; round < 2; round++) {
    workers[0].send(
      many(4000, (i) => `h${many(100, () => `:1e${Math.floor(300 * random())}`).replaceAll('\n', '')}|h|#u:${i}`),
    );
    await coordinator.sweep();
  }
  t.ok(stats.total(Stat.SketchDrops) > 0, 'what finds no room is counted');
  t.ok(budget.usedBytes < 1.25 * 64 * MIB, `${budget.usedBytes} bytes`);
  t.equal(
    rowsOf(coordinator).reduce((sum, { observed }) => sum + observed.count, 0),
    800_000,
  );
  await removeAll(coordinator);
  t.ok(budget.usedBytes < 8192, `${budget.usedBytes} bytes are left`);
});

t.test(
  'a summary that 8 workers write stays under 6 KB and within 1%, and an empty window takes nothing',
  async (t) => {
    let nowMs = 0;
    t.capture(process, 'uptime', () => nowMs / 1000);
    const { coordinator, workers, budget } = setUp({ workers: 8 });
    const SERIES = 100;
    const settle = async () => (await coordinator.sweep(), coordinator.tidy());
    let window = [];
    let mostBytes = 0;
    for (let step = 0; step < 7; step++, nowMs += 120_000) {
      const values = Array.from({ length: 640 }, logNormal);
      window = [...window, ...values].slice(-5 * 640);
      await settle();
      workers.forEach(({ send }, id) =>
        send(many(SERIES, (i) => `s:${values.slice(80 * id, 80 * id + 80).join(':')}|h|#u:${i}`)),
      );
      await settle();
      mostBytes = Math.max(mostBytes, budget.usedBytes / SERIES);
      const sorted = window.toSorted((a, b) => a - b);
      const errors = [0.5, 0.9, 0.99].map(
        (q, i) => rowsOf(coordinator)[0].observed.quantiles[i] / sorted[Math.ceil(q * sorted.length) - 1] - 1,
      );
      t.ok(
        errors.every((error) => Math.abs(error) <= 0.01),
        `step ${step}: ${errors}`,
      );
    }
    t.ok(mostBytes < 6000, `${mostBytes} bytes with 640 values in each step`);
    nowMs += 600_000;
    await settle();
    t.ok(
      budget.usedBytes / SERIES < 500,
      `${budget.usedBytes / SERIES} bytes for key, totals and the workers' spare pages`,
    );
  },
);

t.test('threads that share the pages of a summary lose no observation', async (t) => {
  const memory = makeMemory({ workers: 4 });
  const threads = await Promise.all([0, 1, 2, 3].map((id) => startThread(memory, id)));
  t.teardown(() => Promise.all(threads.map(({ thread }) => thread.terminate())));
  const coordinator = makeCoordinator(memory);
  await race(threads, () => ({ lines: [many(200, (i) => `s:${1 + i / 10}|h|#u:${i % 4}`)], times: 300 }));
  await coordinator.sweep();
  const weights = Array.from(coordinator.series.list().refs, (ref) => {
    const bins = coordinator.cells.of(ref).window(coordinator.table.slots.cellOf(ref), 0);
    return bins.reduce((sum, number, i) => sum + (i % 2) * number, 0);
  });
  t.strictSame(weights, Array(4).fill(60_000));
});
