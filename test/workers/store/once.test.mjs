import t from 'tap';
import { systemClock } from '../../../protocol/model/clock.ts';
import { effort } from '../../support/effort.mjs';
import { race, startThread } from '../../support/threads.mjs';
import { makeCoordinator, makeMemory, removeAll, rowsOf, shown } from '../../support/worker.mjs';

const THREADS = effort(8, 32);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const range = (length, make) => Array.from({ length }, (_, i) => make(i));

async function setUp(t, workers, limits, change = {}, options = {}) {
  const memory = { ...makeMemory({ workers, ...limits }), ...change };
  const threads = await Promise.all(range(workers, (id) => startThread(memory, id)));
  t.teardown(() => Promise.all(threads.map(({ thread }) => thread.terminate())));
  const coordinator = makeCoordinator(memory, options);
  const read = async () => (await coordinator.sweep(), shown(coordinator));
  return { threads, coordinator, read, table: coordinator.table };
}

t.test(`${THREADS} threads, with only 8 different hashes`, async (t) => {
  const { threads, table, read, coordinator } = await setUp(t, THREADS, { maxSeriesPerMetric: 1000 }, { hashMask: 7 });
  const added = async (jobOf, prefix) => {
    const before = table.quota.series;
    const reasons = await race(threads, jobOf);
    const values = Object.entries(await read()).flatMap(([key, value]) => (key.startsWith(prefix) ? [value] : []));
    return { slots: table.quota.series - before, values, reasons };
  };

  const pair = await added(() => ({ lines: ['{"api":"Fetch","error":"NEW"}'], times: 1000 }), 'api');
  t.strictSame(pair, { slots: 1, values: [1000 * THREADS], reasons: [] }, 'one new pair is one slot');

  const pairs = range(600, (i) => `{"api":"A${i % 20}","error":"E${Math.floor(i / 20)}"}`);
  const many = await added(
    (id) => ({ lines: id % 2 ? pairs : pairs.toReversed(), times: 2 }),
    'api_events_total{api="A',
  );
  t.strictSame(many, { slots: 600, values: Array(600).fill(2 * THREADS), reasons: [] }, 'so is each of many');

  const exact = await added(() => ({ lines: ['exact:1|c|#n:$'], times: 1000 }), 'exact');
  t.strictSame(
    exact,
    { slots: 1000, values: Array(1000).fill(THREADS), reasons: [] },
    'racing for the last room overflows nothing',
  );

  const over = await added((id) => ({ lines: [`over:1|c|#n:${id}_$`], times: 200 }), 'over');
  t.strictSame([over.slots, sum(over.values)], [1000, 200 * THREADS], 'the limit is exact, and so is the sum');

  const gauge = await added(() => ({ lines: ['level:+3|g', 'level:-1|g'], times: 1000 }), 'level');
  t.strictSame(gauge.values, [2000 * THREADS], 'no change to a gauge is lost');

  // `shown` throws if a timer's sample and another metric have one name.
  await race(threads, (id) => ({ lines: [['t$:1|h', 't$_count:1|c', 't$_sum:1|g', 't$:1|c'][id % 4]], times: 50 }));
  await read();
  const kinds = new Map(rowsOf(coordinator).map((row) => [row.name, row.shape.kind]));
  const others = range(50, (i) => [kinds.has(`t${i}_count`), kinds.has(`t${i}_sum`)]);
  t.strictSame(
    others,
    range(50, (i) => Array(2).fill(kinds.get(`t${i}`) === 'counter')),
    'a name goes to one metric',
  );
});

t.test('no count is lost or lands on another series while slots expire and are reused', async (t) => {
  let nowMs = 0;
  const { threads, coordinator, read, table } = await setUp(
    t,
    THREADS,
    {},
    { hashMask: 0x7ff },
    { statsdTtlMs: 1, clock: { ...systemClock, nowMs: () => nowMs } },
  );
  const { series } = coordinator;
  const expired = new Map();
  series.watch({
    removed(ref) {
      const key = series.labels(ref)[0][1];
      expired.set(key, (expired.get(key) ?? 0) + series.value(ref));
    },
  });

  let isDone = false;
  const sweeping = (async () => {
    for (; !isDone; nowMs += 10) await coordinator.sweep();
  })();
  // Each series has a step of its own, so a count in the wrong place shows in two totals.
  const lines = range(400, (i) => `m${i % 7}:${i + 1}|c|#n:${i}`);
  const ROUNDS = 12;
  for (let round = 0; round < ROUNDS; round++) {
    await race(threads, (id) => ({ lines: [...lines.slice(id * 12), ...lines.slice(0, id * 12)] }));
  }
  isDone = true;
  await sweeping;
  while (Object.keys(await read()).length > 0) nowMs += 10;

  t.strictSame(
    range(400, (i) => expired.get(String(i))),
    range(400, (i) => (i + 1) * THREADS * ROUNDS),
  );
  t.ok(coordinator.figures.removed.expired > 1000, `${coordinator.figures.removed.expired} series expired`);
  t.ok(table.top < coordinator.figures.removed.expired, 'slots were reused');
  t.equal(table.quota.series, 0);
});

t.test('a thread that is killed at any point blocks no other, and keeps no claim', async (t) => {
  const memory = makeMemory({ workers: 2, maxSeries: 300_000, maxSeriesPerMetric: 300_000, maxMemoryBytes: 256 << 20 });
  const coordinator = makeCoordinator(memory);
  const { table } = coordinator;
  const survivor = await startThread(memory, 0);
  t.teardown(() => survivor.thread.terminate());
  for (let round = 0; round < effort(6, 15); round++) {
    const victim = await startThread(memory, 1);
    const lines = [`c${round}:1|c|#n:$`, `t${round}_$:1|ms`];
    const { series } = table.quota;
    victim.thread.postMessage({ lines, times: 5000 });
    while (table.quota.series < series + 1 + 37 * round);
    await victim.thread.terminate();
    coordinator.buryWorker(1);
    t.strictSame(await survivor.send({ lines, times: 1000 }), [], `round ${round}`);
    await coordinator.sweep();
    const samples = shown(coordinator);
    t.ok(range(1000, (n) => samples[`c${round}{n="${n}"}`]).every((value) => value === 1 || value === 2));
    await removeAll(coordinator);
  }
  // What a victim resolved and never wrote is given back after a while.
  for (let slot = 1; slot < table.top; slot++) if (table.slots.metricOf(slot) > 0) coordinator.ledger.abandon(slot);
  t.equal(table.quota.series, 0);
});
