import t from 'tap';
import { storageProblems } from '../../../../daemon/commit/report.ts';
import { StreamDaemon } from '../../../support/stream-daemon.mjs';

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];

/** A daemon whose resource is no longer new, and a function that posts a point a second later and returns its series. */
async function started(t, fields = {}, options = {}) {
  const daemon = await StreamDaemon.start(t, options);
  await daemon.post({ name: 'first', isDelta: true });
  daemon.wait(2 * MINUTE);
  const start = daemon.now;
  const send = async (value, more) => {
    daemon.wait(1);
    await daemon.post({ name: 'x', start, value, ...fields, ...more });
    return (await daemon.shown()).x;
  };
  return { daemon, send, start };
}

t.test('processes add up, and a late or repeated point adds nothing', async (t) => {
  const { daemon, send, start } = await started(t);
  t.same([await send(5), await send(7), await send(3, { start: start - 1 }), await send(8)], [5, 7, 10, 11]);
  t.same([await send(20, { time: daemon.now }), await send(20, { time: start + 1 })], [11, 11]);
  t.has(daemon.figures, { streams: 2, points: { counted: 4, not_newer: 2 } });
});

t.test('a stream without a start is reset by a lower value, and continued from its first time', async (t) => {
  const { daemon, send } = await started(t, { start: 0 });
  t.same([await send(5), await send(7), await send(2)], [5, 7, 9]);
  const first = daemon.now;
  t.equal(await send(3, { start: first }), 10);
  const again = daemon.now + 1;
  t.equal(await send(4, { start: again }), 11, 'a sender that forgets the start, as a restarted Collector does');
  t.equal(await send(6, { start: again }), 13);
});

t.test('two processes that each begin with a point that starts at its time stay apart', async (t) => {
  for (const kind of ['Counter', 'Level']) {
    const { daemon, send } = await started(t, { kind });
    const [a, b] = [daemon.now + 1, daemon.now + 3];
    const totals = [];
    for (const [value, start] of [
      [5, a],
      [8, a],
      [3, b],
      [9, a],
      [4, b],
    ])
      totals.push(await send(value, { start }));
    t.same(totals, [5, 8, 11, 12, 13], kind);
  }
});

t.test('a lower value under a known start is two writers, and a reset only after 5 minutes', async (t) => {
  const { daemon, send } = await started(t);
  const problems = () =>
    storageProblems(daemon.process.coordinator.figures, {}).filter(({ code }) => /^over/.test(code));
  t.same([await send(10), problems()], [10, []]);
  t.same([await send(3), await send(12), await send(4)], [10, 12, 12]);
  t.match(problems(), [{ code: 'overlapping_writers', message: /a stream of x,/ }]);
  await daemon.restart({ downSeconds: HOUR, crashes: true });
  daemon.wait(5 * MINUTE - 3);
  t.same([await send(5), await send(6), await send(7)], [12, 18, 19]);
  daemon.wait(5 * MINUTE);
  t.same(problems(), []);
});

t.test("a new resource's old counts are no increase, but a known resource's new stream is", async (t) => {
  const daemon = await StreamDaemon.start(t);
  const post = (name, start, value = 5) => daemon.post({ name, start, value });
  await Promise.all([post('old', daemon.now - 301), post('unknown', 0), post('young', daemon.now - 300)]);
  daemon.wait(2 * MINUTE - 1);
  await Promise.all([post('old', daemon.now - 420, 7), post('early', 1)]);
  daemon.wait(1);
  await post('late', 1);
  t.same(await daemon.shown(), { old: 2, unknown: 0, young: 5, early: 0, late: 5 });
});

t.test('a process that began while the daemon was down counts in full', async (t) => {
  const { daemon, send } = await started(t);
  await send(1);
  await daemon.restart({ downSeconds: DAY });
  t.equal(await send(5, { resource: 'new', start: daemon.now - HOUR }), 6);
  t.equal(await send(5, { resource: 'old', start: daemon.now - DAY - HOUR }), 6);
  t.equal(await send(3), 8, 'nor has the downtime made a stream silent');
});

t.test('a silent stream leaves a hash for 7 days', async (t) => {
  const { daemon, send } = await started(t);
  const wait = async (seconds) => {
    daemon.wait(seconds);
    await daemon.post({ name: 'first', isDelta: true });
    await daemon.shown();
    await daemon.restart();
  };
  await send(5);
  await wait(HOUR - 3);
  t.equal(await send(6), 6);
  await wait(HOUR + MINUTE);
  t.has(daemon.figures, { streams: 0, forgotten: 1 });
  await wait(6 * DAY);
  t.same([await send(10), await send(11)], [6, 7]);
  for (const days of [4, 4]) await wait(days * DAY);
  t.has(daemon.figures, { streams: 0, forgotten: 0 });
  t.equal(await send(11), 18);
});

t.test('a stream outlives its series, whether that is deleted, expires or is dropped by a rule', async (t) => {
  const { daemon, send } = await started(t, {}, { statsdTtlMs: 60_000 });
  await send(5);
  await daemon.process.remove('x');
  t.equal(await send(7), 2);
  daemon.wait(59);
  t.equal(await send(7), 2, 'a point without growth keeps its series');
  daemon.wait(61);
  t.equal((await daemon.shown()).x, undefined);
  t.same([await send(8), await send(20, { isDropped: true }), await send(21)], [1, 1, 2]);
});

t.test('a histogram keeps its first bounds and its first description, also after a restart', async (t) => {
  const { daemon, send } = await started(t, { kind: 'Histogram' });
  await send(3, { bounds: [1, 5], counts: [1, 1, 0], help: 'First.' });
  await daemon.restart();
  const other = { resource: 'other', start: daemon.now, bounds: [0.5, 2, 9], counts: [1, 2, 4, 8], help: 'Second.' };
  await send(100, other);
  await send(100, { ...other, labels: { a: 'b' } });
  t.has(daemon.row('x'), { value: 103, observed: { buckets: [2, 5], count: 17 } });
  await daemon.process.remove('first');
  const { series } = daemon.process.coordinator;
  t.match(
    [...series.list().refs].map((ref) => series.shape(ref)),
    Array(2).fill({ help: 'First.', buckets: [1, 5] }),
  );
});

t.test('a sum that falls without a negative observation is a lower value', async (t) => {
  const { daemon, send } = await started(t, { kind: 'Histogram', start: 0, bounds: [0, 10] });
  await send(9, { counts: [0, 1, 0] });
  await send(4, { counts: [0, 2, 0] });
  t.has(await daemon.shown(), { x_sum: 13, x_count: 3 });
  await send(1, { counts: [1, 2, 0] });
  t.has(await daemon.shown(), { x_sum: 10, x_count: 4 });
});

t.test('exponential scales merge down, and stay so after a restart', async (t) => {
  const { daemon, send } = await started(t, { kind: 'Exponential' });
  await send(1, { scale: 12, positive: { 15: 1, 16: 2 }, zeroCount: 1 });
  t.has(daemon.row('x').observed.native, {
    schema: 8,
    zeroCount: 1,
    positive: [
      [1, 1],
      [2, 2],
    ],
  });
  await send(2, { scale: 1, positive: { 0: 3, 1: 5 }, negative: { '-2': 1 }, zeroCount: 1 });
  await send(1, { isDelta: true, scale: 3, positive: { 8: 1 } });
  await daemon.restart({ crashes: true });
  const { count, native } = daemon.row('x').observed;
  t.same(
    [count, native.schema, native.positive, native.negative],
    [
      11,
      1,
      [
        [1, 3],
        [2, 5],
        [3, 1],
      ],
      [[-1, 1]],
    ],
  );
});

t.test('the scale of a point with only zeros, or with nothing, costs no resolution', async (t) => {
  for (const isDelta of [false, true]) {
    const { daemon, send } = await started(t, { kind: 'Exponential', isDelta });
    await send(0, { scale: 0 });
    await send(0, { scale: 0, zeroCount: 1 });
    await send(2, { scale: 6, zeroCount: isDelta ? 0 : 1, positive: { 63: 1 } });
    t.has(daemon.row('x').observed.native, { schema: 6, zeroCount: 1, positive: [[64, 1]] });
  }
});

t.test('points and StatsD lines share a histogram', async (t) => {
  const { daemon, send } = await started(t, { name: 'latency' });
  await daemon.process.post('latency:0.05|h');
  await send(4, { kind: 'Histogram', bounds: [0.5], counts: [1, 1] });
  await send(2, { kind: 'Exponential', positive: { '-1': 2 } });
  await daemon.restart({ crashes: true });
  t.has(daemon.row('latency'), { value: 6.05, observed: { count: 5, buckets: [1, 4], native: { count: 5 } } });
});

t.test('a meter and a tally get the growth of a count', async (t) => {
  const { daemon, send, start } = await started(t, { kind: 'Summary', meter: 'requests', count: 3 });
  await send(1);
  const point = { name: 'x', kind: 'Summary', meter: 'requests', tally: 1, start, time: daemon.now + 1 };
  t.has(await daemon.post({ ...point, value: 2, count: 7 }), { tallies: { 1: 4 } });
  t.has(await daemon.shown(), { x_sum: 2, x_count: 7, requests: 7 });
});

t.test('a level is the sum of its live streams, and goes with the last', async (t) => {
  const { daemon, send } = await started(t, { kind: 'Level' });
  const after = (seconds) => (daemon.wait(seconds), daemon.shown().then(({ x }) => x));
  t.same([await send(0.1), await send(1e17, { resource: 'b' })], [0.1, 1e17]);
  daemon.wait(9);
  await send(-1e17, { resource: 'b' });
  await daemon.restart({ downSeconds: HOUR, crashes: true });
  t.same([await after(23), await after(1)], [-1e17, 0.1], 'b is live for 2.5 of its intervals, and leaves no trace');
  t.same([await after(5 * MINUTE - 37), await after(1)], [0.1, undefined], 'a single point is live for 5 minutes');
  t.same([await send(2, { isDelta: true }), await send(-5, { isDelta: true })], [2, -3]);
});

t.test('a gauge is its newest point', async (t) => {
  const { daemon, send } = await started(t, { kind: 'Gauge' });
  t.same([await send(1), await send(2, { resource: 'b' })], [1, 2]);
  await daemon.restart({ crashes: true });
  t.same([await send(3, { resource: 'c', time: daemon.now - 5 }), await send(4)], [2, 4]);
});

t.test('a gauge stays between the bursts of processes that share a resource and send no start', async (t) => {
  const { daemon, send } = await started(t, { kind: 'Gauge', start: 0 });
  const after = (seconds) => (daemon.wait(seconds), daemon.shown().then(({ x }) => x));
  await send(0);
  daemon.wait(56);
  for (const minute of [1, 2]) {
    for (const worker of [1, 2, 3, 4]) await send(10 * minute + worker);
    t.equal(await after(56), 10 * minute + 4);
  }
  t.equal(await after(94), undefined);
});

t.test('a gauge whose start moves with each point keeps only its live streams', async (t) => {
  const { daemon, send } = await started(t, { kind: 'Gauge' });
  for (let minute = 0; minute < 20; minute++) {
    daemon.wait(59);
    await send(minute, { start: daemon.now - 59 });
  }
  t.same([(await daemon.shown()).x, daemon.figures.streams], [19, 5]);
});

t.test('at the memory limit a new stream is refused, and counts in full once there is room', async (t) => {
  const options = { limits: { maxMemoryBytes: 64 << 10 }, streamTtlMs: 60_000 };
  const { daemon, send, start } = await started(t, {}, options);
  const points = Array.from({ length: 2000 }, (_, i) => ({ name: 'x', start: start - 1 - i, value: 1 }));
  const { outcome, refusedPoints } = await daemon.post(points);
  const counted = points.length - refusedPoints.length;
  t.ok(outcome === 'done' && counted > 900 && refusedPoints[0] === counted);
  t.has(daemon.figures, { streams: counted, points: { no_room: refusedPoints.length } });
  t.ok(daemon.process.coordinator.figures.memoryUsedBytes <= (64 << 10) + 64);
  t.equal(await send(3, { start: start - 1 }), counted + 2, 'a stream that exists goes on');
  t.has(await daemon.post({ name: 'y', value: 1, isDropped: true }), { outcome: 'done', refusedPoints: undefined });

  options.limits.maxMemoryBytes /= 2;
  await daemon.restart();
  t.equal(daemon.figures.streams, counted, 'what was stored comes back under a lower limit');
  daemon.wait(2 * MINUTE);
  await daemon.shown();
  t.equal(await send(4, { start: start - 2000 }), counted + 6);
});

t.test('many points of one large stream are stored as one', async (t) => {
  const bounds = Array.from({ length: 4000 }, (_, i) => i);
  const { daemon, send, start } = await started(t, { kind: 'Histogram' });
  await send(0, { bounds, counts: [...bounds, 1] });
  const { sizeBytes } = daemon.process.journal;
  await daemon.post(Array(500).fill({ name: 'x', kind: 'Histogram', start, time: start + 1 }));
  t.ok(daemon.process.journal.sizeBytes - sizeBytes < 20_000);
});

t.test('many small points find their buckets in a large series', async (t) => {
  const bounds = Array.from({ length: 100 }, (_, i) => i);
  const { daemon, send } = await started(t, { kind: 'Histogram', isDelta: true });
  await send(0, { bounds, counts: Array(101).fill(0) });
  const small = { name: 'x', kind: 'Histogram', isDelta: true, value: 1, bounds: [1, 2.5], counts: [1, 2, 4] };
  const native = (i) => ({ ...small, name: 'y', kind: 'Exponential', scale: i % 2, positive: { [2 * (i % 2)]: 1 } });
  const natives = Array.from({ length: 10 }, (_, i) => ({ ...native(i), counts: undefined }));
  await daemon.post([...Array(10).fill(small), ...natives, { ...natives[0], name: 'x' }]);
  await daemon.restart({ crashes: true });
  const { value, observed } = daemon.row('x');
  t.same(
    [value, observed.count, observed.buckets.slice(0, 5), observed.buckets[99]],
    [11, 71, [0, 10, 11, 31, 31], 31],
  );
  const { schema, positive } = daemon.row('y').observed.native;
  t.same([schema, positive.flat()], [0, [1, 5, 2, 5]]);
});
