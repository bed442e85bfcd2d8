import t from 'tap';
import { Stat } from '../../../workers/store/stats.ts';
import { makeCoordinator, makeMemory, makeWorker, removeAll, shown } from '../../support/worker.mjs';

const linesOf = (name, from, to) => Array.from({ length: to - from }, (_, i) => `${name}:user${from + i}|s`).join('\n');

/** Two workers and a coordinator, on a clock that only `pass` moves. */
function setUp(t, limits) {
  let nowSeconds = 1000;
  t.capture(process, 'uptime', () => nowSeconds);
  const memory = makeMemory({ workers: 2, ...limits });
  const [workers, coordinator] = [[makeWorker(memory, 0), makeWorker(memory, 1)], makeCoordinator(memory)];
  return {
    workers,
    coordinator,
    budget: workers[0].context.table.budget,
    read: () => coordinator.sweep().then(() => shown(coordinator)),
    async pass(seconds) {
      nowSeconds += seconds;
      await coordinator.tidy();
    },
  };
}

t.test('a set is exact up to 100 and within 3% above, over workers, batches and steps', async (t) => {
  const { workers, coordinator, read, pass } = setUp(t);
  const sizes = [1, 7, 100, 101, 500, 3000, 40_000];
  for (const size of sizes) workers[0].send(linesOf(`s${size}`, 0, Math.ceil(size * 0.6)));
  await pass(10);
  for (const size of sizes) {
    workers[1].send(linesOf(`s${size}`, Math.floor(size * 0.3), Math.ceil(size * 0.8)));
    const { changes } = workers[0].batch(linesOf(`s${size}`, Math.floor(size * 0.7), size));
    await coordinator.submit({ type: 'batch', changes, isRefused: false });
  }
  const counts = await read();
  for (const size of sizes) {
    t.ok(Math.abs(counts[`s${size}`] - size) <= (size > 100 ? 0.03 * size : 0), `${counts[`s${size}`]} for ${size}`);
  }
});

t.test('a set that has been large is exact again once it is small', async (t) => {
  const { workers, read, pass } = setUp(t);
  workers[0].send(linesOf('users', 0, 2000));
  for (let step = 0; step < 6; step++) {
    await pass(10);
    for (const worker of workers) worker.send(linesOf('users', 0, 100));
  }
  t.same(await read(), { users: 100 });
});

t.test('members leave after a minute, and their memory is given back', async (t) => {
  const { workers, coordinator, budget, read, pass } = setUp(t);
  const emptyBytes = budget.usedBytes;
  workers[0].send(linesOf('users', 0, 2000));
  await pass(30);
  workers[1].send(linesOf('users', 0, 3));
  await pass(29);
  t.ok((await read()).users > 1900);
  await pass(1);
  t.same(await read(), { users: 3 });
  await pass(30);
  t.same(await read(), { users: 0 });
  t.ok(budget.usedBytes < emptyBytes + 512, 'by the window');
  workers[0].send(linesOf('users', 0, 2000));
  await read();
  await removeAll(coordinator);
  await read();
  t.ok(budget.usedBytes < emptyBytes + 512, 'by a removal');
});

t.test('members that find no memory are counted as dropped', async (t) => {
  const maxMemoryBytes = 65_536;
  const { workers, budget } = setUp(t, { maxMemoryBytes });
  for (let set = 0; set < 10; set++) workers[0].send(linesOf(`s${set}`, 0, 1));
  for (let set = 0; set < 10; set++) workers[0].send(linesOf(`s${set}`, 0, 600));
  t.ok(budget.usedBytes < 1.25 * maxMemoryBytes + 17_000);
  t.ok(workers[0].context.stats.total(Stat.SketchDrops) > 0);
});
