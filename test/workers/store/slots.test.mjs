import t from 'tap';
import { systemClock } from '../../../protocol/model/clock.ts';
import { parseMapping } from '../../../protocol/mapping/parser.ts';
import { Slot } from '../../../workers/store/layout.ts';
import { makeCoordinator, makeMemory, makeWorker, removeAll, shown } from '../../support/worker.mjs';

function setUp(limits, options) {
  const memory = makeMemory(limits);
  const clock = { ms: 0 };
  const coordinator = makeCoordinator(memory, { clock: { ...systemClock, nowMs: () => clock.ms }, ...options });
  const after = async (ms) => {
    clock.ms += ms;
    await coordinator.sweep();
    return shown(coordinator);
  };
  return { memory, coordinator, table: coordinator.table, worker: makeWorker(memory), after };
}

const submit = (coordinator, { changes }, isRefused = false) =>
  coordinator.submit({ type: 'batch', changes, isRefused });

t.test('of 126 APIs and 135 errors, 6 marked pairs take 6 slots', async (t) => {
  const { worker, table, after } = setUp();
  t.strictSame([await after(0), table.quota.series, table.budget.usedBytes], [{}, 0, 0]);
  const pairs = [
    [0, 0],
    [0, 134],
    [17, 3],
    [64, 64],
    [125, 0],
    [125, 134],
  ];
  const marks = pairs.map(([api, error]) => JSON.stringify({ api: `Api${api}`, error: `ERROR_${error}` })).join('\n');
  worker.send(marks);
  t.strictSame([Object.values(await after(0)), table.quota.series], [[1, 1, 1, 1, 1, 1], 6]);
  const { top } = table;
  worker.send(marks);
  t.strictSame([Object.values(await after(0)), table.quota.series, table.top], [[2, 2, 2, 2, 2, 2], 6, top]);
});

t.test('a refused batch shows nothing, and gives back its claims on limits and types', async (t) => {
  const { worker, coordinator, table, after } = setUp({ maxSeries: 1 });
  const batch = worker.batch('x:1|c');
  t.strictSame([await after(0), table.quota.series], [{}, 1]);
  await submit(coordinator, batch, true);
  worker.send('x:5|g');
  t.strictSame(await after(0), { x: 5 });
});

t.test('the slots of a batch that never arrives are given back', async (t) => {
  const { worker, table, after } = setUp();
  worker.batch('x:1|c');
  await after(0);
  await after(10_000);
  t.equal(table.quota.series, 0);
});

t.test('a batch notices that its slot was removed and given to another series', async (t) => {
  const { worker, coordinator, after } = setUp();
  worker.send('n:1|c|#u:old');
  await after(0);
  const batch = worker.batch('n:100|c|#u:old');
  await removeAll(coordinator);
  worker.send('n:1|c|#u:new');
  t.equal((await submit(coordinator, batch)).outcome, 'stale');
  worker.send('n:2|c|#u:old');
  t.strictSame(await after(0), { 'n{u="new"}': 1, 'n{u="old"}': 2 });
});

t.test('a line that overflowed gets its own series once there is room', async (t) => {
  const { worker, coordinator, after } = setUp({ maxSeriesPerMetric: 1 });
  worker.send('n:1|c|#u:1\nn:1|c|#u:2\nn:1|c|#u:2\nn:1|c|#u:2');
  t.strictSame(await after(0), { 'n{u="1"}': 1, 'n{meterd_overflow="true"}': 3 });
  await removeAll(coordinator);
  worker.send('n:1|c|#u:2');
  t.strictSame(await after(0), { 'n{u="2"}': 1 });
});

t.test('any write keeps a series from expiring, also one that changes nothing', async (t) => {
  const { worker, after } = setUp({}, { statsdTtlMs: 1000, eventsTtlMs: 5000 });
  const kept = 'zero:0|c\nsame:7|g\ntimer:0|h';
  worker.send(`${kept}\nonce:1|c\n{"api":"A","error":"X"}`);
  await after(0);
  worker.send(kept);
  t.has(await after(600), { once: 1 });
  t.strictSame(await after(600), {
    zero: 0,
    same: 7,
    timer_sum: 0,
    timer_count: 2,
    'api_events_total{api="A",error="X"}': 1,
  });
  t.strictSame(await after(4000), {});
  worker.send('same:+1|g\ntimer:1|c');
  t.strictSame(await after(0), { same: 1, timer: 1 }, 'and what comes back starts anew, under any type');
});

t.test('expiry keeps a count that was under way', async (t) => {
  const { worker, after } = setUp({}, { statsdTtlMs: 1000 });
  const { pipeline } = worker.context;
  worker.send('n:1|c\nn:1|c');
  await after(0);
  pipeline.enter();
  t.strictSame(await after(2000), { n: 2 }, 'it waits for the batch');
  pipeline.feed(Buffer.from('n:1|c'), worker.context.laneSink('udp'));
  pipeline.leave();
  t.strictSame(await after(0), { n: 3 });
  t.strictSame(await after(1000), {});
});

t.test('a stored metric that nobody writes gives way to a conflicting line once the daemon has settled', async (t) => {
  const { memory, table, after, worker } = setUp();
  worker.send('idle:1|c\nbusy:1|c');
  await after(0);
  // As the journal would restore them: with no line to their name.
  for (let slot = 1; slot < table.top; slot++) table.slots.store(slot, Slot.Confirmed, 0);
  let isSettled = false;
  const restarted = makeWorker(memory, 0, { isSettled: () => isSettled });
  restarted.send('idle:5|g\nbusy:1|c');
  t.strictSame(await after(0), { idle: 1, busy: 2 });
  isSettled = true;
  restarted.send('idle:5|g\nbusy:5|g');
  t.strictSame(await after(0), { idle: 5, busy: 2 });
});

t.test('a line with many values does not look its series up for each', async (t) => {
  const { memory, after } = setUp();
  const { config } = parseMapping('mappings: [{match: a, match_metric_type: gauge, name: b}]', 'mapping.yml');
  const { send, context } = makeWorker(memory, 0, { mapping: config });
  const finds = t.capture(context.table.index, 'find', context.table.index.find);
  send(`t:1e290${':1'.repeat(999)}|h\na${':1|c:+2|g'.repeat(500)}`);
  t.ok(finds().length < 100);
  t.strictSame(await after(0), { t_sum: 1e290, t_count: 1000, a: 500, b: 1000 });
});
