import t from 'tap';
import { estimateDistinct } from '../../../protocol/model/distinct.ts';
import { MetricNames } from '../../../workers/store/metric-names.ts';
import { TurnedAway } from '../../../workers/store/turned-away.ts';
import { FaultyDisk } from '../../support/faulty-disk.mjs';
import { openJournaled } from '../../support/journaled.mjs';
import { seededRandom } from '../../support/random.mjs';
import { race, startThread } from '../../support/threads.mjs';
import { makeCoordinator, makeMemory, makeWorker, removeAll, shown } from '../../support/worker.mjs';

const range = (length, make) => Array.from({ length }, (_, i) => make(i));
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const event = (api, error, labels) => JSON.stringify({ api, error, labels });
const flood = (length) => range(length, (user) => event('Cart', null, { service: 'cart', user })).join('\n');
const overflowOf = (series) =>
  Object.fromEntries(Object.entries(series).filter(([key]) => key.includes('meterd_overflow')));
const meter = (labels) => `api_events_total{${labels}}`;

for (const [way, options] of [
  ['with the scanner', {}],
  ['with the parser', { scanner: undefined }],
]) {
  t.test(`a new error keeps its name at the limit, ${way}`, async (t) => {
    const memory = makeMemory({ maxSeriesPerMetric: 40 });
    const [worker, coordinator] = [makeWorker(memory, 0, options), makeCoordinator(memory)];
    const read = async () => (await coordinator.sweep(), overflowOf(shown(coordinator)));
    worker.send(flood(50));
    const lines = [
      ...range(3, (n) => event(`Cart${n}`, 'X', { service: 'cart', user: 1 })),
      event('Pay', 'DECLINED', { service: 'a",service="cart', zone: 'a' }),
      ...range(2, (n) => `api_events_total:1|c|#api:Old${n},error:Y,zone:a`),
      'api_events_total:1|c|#zone:a',
      event('Late', null, { service: 'late' }),
    ];
    for (let round = 0; round < 5; round++) worker.send(lines.join('\n'));
    t.strictSame(await read(), {
      [meter('api="Cart",error="NONE",meterd_overflow="true",service="cart"')]: 10,
      [meter('api="Cart0",error="X",meterd_overflow="true",service="cart"')]: 5,
      [meter('api="Pay",error="DECLINED",meterd_overflow="true",service="a\\",service=\\"cart"')]: 5,
      [meter('api="Old0",error="Y",meterd_overflow="true"')]: 5,
      [meter('error="OVERFLOW",meterd_overflow="true"')]: 20,
      [meter('error="NONE",meterd_overflow="true"')]: 5,
    });

    await removeAll(coordinator);
    await coordinator.sweep();
    t.equal(coordinator.table.quota.reserve.meters, 0, 'removal gives the reserve back');
    t.equal(new MetricNames(coordinator.table).find('api_events_total'), 0, 'and the metric with it');
  });

  t.test(`the values that found no room are tallied, ${way}`, async (t) => {
    const memory = makeMemory({ maxSeriesPerMetric: 10 });
    const worker = makeWorker(memory, 0, options);
    const { table } = worker.context;
    worker.send(range(10, (n) => `hits:1|c|#n:${n}`).join('\n'));
    const random = seededRandom(1);
    const lineOf = (n) => `hits:1|c|#user:${Math.floor(random() * 2 ** 48).toString(16)},zone:"${n % 40}`;
    worker.send(range(10_000, lineOf).join('\n'));
    const [turnedAway, metric] = [new TurnedAway(memory, table.slots), new MetricNames(table).find('hits')];
    const estimate = (label) => estimateDistinct(turnedAway.read(metric).get(label));
    // The bound is three standard errors, and the hashes have new seeds in each run, so the test allows five.
    t.ok(Math.abs(estimate('user') / 10_000 - 1) < 0.08, `${estimate('user')} users`);
    t.ok(Math.abs(estimate('zone') - 40) <= 4, `${estimate('zone')} zones`);
    const before = turnedAway.read(metric);
    turnedAway.noteLabels(metric, [['zone', '"7']]);
    t.strictSame(turnedAway.read(metric), before, 'text and scanned bytes hash alike');
    turnedAway.keepOnly(() => false);
    t.equal(turnedAway.read(metric).size, 0);
  });
}

t.test('the first event ever keeps its name when StatsD has taken all series', async (t) => {
  const memory = makeMemory({ maxSeries: 20 });
  const [worker, coordinator] = [makeWorker(memory), makeCoordinator(memory)];
  worker.send(range(20, (n) => `junk${n}:1|c`).join('\n'));
  worker.send(event('Pay', 'X', { zone: 'a' }));
  await coordinator.sweep();
  t.strictSame(overflowOf(shown(coordinator)), { [meter('api="Pay",error="X",meterd_overflow="true"')]: 1 });
});

t.test('a restart knows what each service has of the reserve', async (t) => {
  const disk = new FaultyDisk(seededRandom(1));
  const limits = { maxSeriesPerMetric: 40 };
  const before = await openJournaled(disk.mount(), { limits });
  await before.post(`${flood(41)}\n${event('A', 'X', { service: 'cart' })}`);
  await before.coordinator.close();
  const after = await openJournaled(disk.mount(), { limits });
  await after.post(
    [event('A', 'X', { service: 'cart' }), event('B', 'X', { service: 'cart' }), event('B', 'X')].join('\n'),
  );
  t.strictSame(overflowOf(after.shown()), {
    [meter('api="Cart",error="NONE",meterd_overflow="true",service="cart"')]: 1,
    [meter('api="A",error="X",meterd_overflow="true",service="cart"')]: 2,
    [meter('api="B",error="X",meterd_overflow="true"')]: 1,
    [meter('error="OVERFLOW",meterd_overflow="true"')]: 1,
  });
  t.equal(after.coordinator.table.quota.series, 40);
});

t.test('workers that race for the reserve fill it exactly, and lose no count', async (t) => {
  const workers = 4;
  const memory = makeMemory({ workers, maxSeriesPerMetric: 1000 });
  const threads = await Promise.all(range(workers, (id) => startThread(memory, id)));
  t.teardown(() => Promise.all(threads.map(({ thread }) => thread.terminate())));
  const coordinator = makeCoordinator(memory);
  const totalsOf = async (service) => {
    await coordinator.sweep();
    return Object.entries(overflowOf(shown(coordinator))).flatMap(([key, total]) =>
      key.includes(service) ? [total] : [],
    );
  };
  await threads[0].send({ lines: [flood(1000)] });
  await race(threads, () => ({ lines: [event('A$', 'X', { service: 'one' })], times: 50 }));
  t.strictSame(await totalsOf('"one"'), Array(50).fill(workers), 'the last room of a half goes to one meter');
  await race(threads, (id) => ({
    lines: [event(`B${id}_$`, 'X', { service: ['one', 'two', 'three'][id % 3] })],
    times: 100,
  }));
  t.equal((await totalsOf('"one"')).length, 50);
  t.equal((await totalsOf('service')).length, 100);
  t.equal(sum(await totalsOf('meterd_overflow')), workers * 150);
});

t.test('timers that take all the memory they may leave room for a first error', async (t) => {
  const memory = makeMemory({ maxMemoryBytes: 1 << 20 });
  const [worker, coordinator] = [makeWorker(memory), makeCoordinator(memory)];
  for (const values of ['1', '0.001:50:3000:900000'])
    worker.send(range(12_000, (n) => `t:${values}|ms|#u:${n}`).join('\n'));
  worker.send(event('Pay', 'X', { service: 'pay', user: 1 }));
  await coordinator.sweep();
  t.equal(shown(coordinator)[meter('api="Pay",error="X",meterd_overflow="true",service="pay"')], 1);
});

for (const [way, options] of [
  ['with the scanner', {}],
  ['with the parser', { scanner: undefined }],
]) {
  t.test(`one service cannot take all the memory of the reserve, ${way}`, async (t) => {
    const memory = makeMemory({ maxMemoryBytes: 1 << 20 });
    const [worker, coordinator] = [makeWorker(memory, 0, options), makeCoordinator(memory)];
    const { reserve } = coordinator.table.quota;
    worker.send(flood(12_000));
    t.notOk(reserve.isLow);
    worker.send(range(4000, (n) => event(`GET /users/${n}/orders`, '404', { service: 'cart' })).join('\n'));
    t.ok(reserve.isLow && reserve.meters < reserve.size / 2, `${reserve.meters} meters`);
    worker.send(range(100, (n) => event('Pay', `X${n}`, { service: 'pay' })).join('\n'));
    await coordinator.sweep();
    t.equal(Object.keys(shown(coordinator)).filter((key) => key.includes('service="pay"')).length, 100);
  });
}
