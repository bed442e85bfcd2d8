// Recent counts on the real store, with a clock that the tests move.
import t from 'tap';
import { errorRatios, listMeters } from '../../../daemon/meters/meter-list.ts';
import { Meters } from '../../../daemon/meters/meters.ts';
import { hourStart, PAGE_REFS, RecentCounts } from '../../../daemon/meters/recent-counts.ts';
import { RecentView } from '../../../daemon/meters/recent-view.ts';
import { listApis, readHistory, splitByLabels } from '../../../daemon/meters/recent-reports.ts';
import { seededRandom } from '../../support/random.mjs';
import { makeCoordinator, makeMemory, makeWorker, removeAll } from '../../support/worker.mjs';

/** It starts one second into a minute. */
let nowMs = 61_000 - (performance.timeOrigin % 60_000);
performance.now = () => nowMs;
Date.now = () => Math.round(performance.timeOrigin + nowMs);

function setUp(forCounts = Infinity) {
  const [memory, warnings] = [makeMemory(), []];
  const coordinator = makeCoordinator(memory);
  const meters = new Meters(coordinator, 'api', { forCounts }, { warn: (_, message) => warnings.push(message) });
  meters.start();
  const worker = makeWorker(memory);
  return {
    coordinator,
    meters,
    warnings,
    async send(api, error, count, labels) {
      worker.send(JSON.stringify({ api, error, count, labels }));
      await coordinator.sweep();
    },
    pass(seconds) {
      for (let left = seconds; left > 0; left--) {
        nowMs += 1000;
        if (Math.round(Date.now() / 1000) % 5 === 0) Array.from(meters.tick());
      }
    },
    ask: (read, query = '') => read(meters, new URLSearchParams(query)),
  };
}

t.test('860 successes and then 140 errors are 14%, and a silent API has no ratio', async (t) => {
  const { meters, send, pass, ask } = setUp();
  await send('Pay', 'NONE', 860);
  pass(30);
  await send('Pay', 'DECLINED', 140);
  const pay = { api: 'Pay', events: 1000, errors: 140, ratio: 0.14 };
  t.has(await ask(listApis, 'window=1m'), { apis: [pay], total: 1, events: 1000, errors: 140 });
  t.equal((await errorRatios(meters, 1))[0].errorRatio, 0.14);
  pass(60);
  t.strictSame((await ask(listApis, 'window=1m')).apis, []);
  t.equal((await errorRatios(meters, 1))[0].errorRatio, null);
  t.strictSame((await ask(listApis)).apis, [pay]);
  pass(240);
  t.strictSame((await ask(listMeters, 'error=DECLINED')).meters[0].recent, { '1m': 0, '5m': 0, '1h': 140 });
  pass(3300);
  t.strictSame((await ask(listApis, 'window=1h')).apis, []);
  await t.rejects(ask(listApis, 'window=2m'), { message: 'window must be one of 5m, 1m, 1h' });
});

t.test('history sums over other labels, and the split tells them apart', async (t) => {
  const { coordinator, send, pass, ask } = setUp();
  await send('Small', 'NONE', 1);
  await send('Pay', 'NONE', 50, { service: 'shop', zone: 'a' });
  await send('Pay', 'SLOW', 2, { service: 'shop', zone: 'a' });
  pass(600);
  await send('Pay', 'SLOW', 3, { service: 'shop', zone: 'a' });
  await send('Pay', 'SLOW', 4, { service: 'till' });
  const minutes = (tenAgo, now) => Array(60).fill(0).with(49, tenAgo).with(59, now);
  const history = await ask(readHistory, 'api=Pay&error=SLOW');
  t.strictSame(history.series, [{ api: 'Pay', error: 'SLOW', counts: minutes(2, 7) }]);
  t.equal(Date.parse(history.end), Math.ceil(Date.now() / 60_000) * 60_000);
  t.has(await ask(readHistory, 'limit=1'), {
    stepSeconds: 60,
    series: [{ api: 'Pay', error: 'NONE', counts: minutes(50, 0) }],
    total: 3,
    events: minutes(53, 7),
    errors: minutes(2, 7),
  });
  t.has(await ask(readHistory, 'limit=1&window=5m'), { series: [{ error: 'SLOW', counts: minutes(2, 7) }] });
  const values = (first, second) => [
    { value: first, events: 55, errors: 5 },
    { value: second, events: 4, errors: 4 },
  ];
  t.strictSame((await ask(splitByLabels, 'api=Pay&window=1h')).labels, [
    { name: 'service', total: 2, values: values('shop', 'till') },
    { name: 'zone', total: 2, values: values('a', '') },
  ]);
  await removeAll(coordinator);
  t.strictSame((await ask(readHistory)).series, []);
});

t.test('the oldest counts give way when memory is short, and the reply and the log say so', async (t) => {
  const { send, pass, ask, warnings } = setUp(8000);
  for (let step = 0; step < 60; step++) {
    await send('Pay', 'NONE', 1);
    pass(10);
  }
  const { since, events } = await ask(listApis, 'window=1h');
  t.ok(events > 1 && events < 60, `${events} are left`);
  t.equal(events, Math.floor((Date.now() - Date.parse(since)) / 10_000));
  t.match(warnings, [/cover less than an hour/]);
  t.equal(warnings.length, 1);
});

t.test('steps that are merged or dropped give their memory back without a full collection', async (t) => {
  const [counts, events, seen] = [new RecentCounts(), new Float64Array(PAGE_REFS).fill(1), new Set()];
  for (let tick = 0; tick < 800; tick++) {
    counts.add(0, tick >> 1, events);
    for (const { bytes } of counts.pages[0].chunks) seen.add(bytes);
  }
  const heldBytes = () => [...seen].reduce((sum, { length }) => sum + length, 0);
  t.ok(heldBytes() > 0 && heldBytes() <= counts.bytes, `${heldBytes()} of ${counts.bytes}`);
  counts.shrinkTo(0);
  t.equal(heldBytes(), 0);
});

t.test('the counts are those of a list of events, through removals and shrinking', async (t) => {
  const refs = [0, 1, 200, PAGE_REFS - 1, PAGE_REFS, 2 * PAGE_REFS - 1];
  for (let seed = 1; seed <= 4; seed++) {
    const random = seededRandom(seed);
    const pick = (list) => list[Math.floor(random() * list.length)];
    const counts = new RecentCounts();
    let [model, step, faults] = [[], 1_000_000, []];
    for (let turn = 0; turn < 500; turn++) {
      step += random() < 0.01 ? 100 : pick([0, 1, 1, 2]);
      for (const page of [0, 1]) {
        const events = new Float64Array(PAGE_REFS);
        for (const ref of refs.filter((ref) => Math.floor(ref / PAGE_REFS) === page && random() < 0.4))
          model.push({ ref, step, count: (events[ref % PAGE_REFS] = pick([1, 63, 64, 2.5, 2 ** 35])) });
        counts.add(page, step, events);
      }
      if (random() < 0.02) {
        const removed = pick(refs);
        counts.remove(removed);
        model = model.filter(({ ref }) => ref !== removed);
      }
      if (random() < 0.005) counts.shrinkTo(counts.bytes * random());
      if (turn % 10 > 0) continue;
      const [view, ref] = [new RecentView(counts, step, () => 0), pick(refs)];
      const sum = (from, to = Infinity) =>
        model
          .filter((event) => event.ref === ref && event.step >= Math.max(from, counts.keptFromStep) && event.step < to)
          .reduce((total, { count }) => total + count, 0);
      const minutes = Array(60).fill(0);
      view.addMinutes(ref, minutes);
      const found = [...['1m', '5m', '1h'].map((window) => view.countOf(ref, window)), ...minutes];
      const hour = hourStart(step);
      const wanted = [
        sum(step - 5),
        sum(step - 29),
        sum(hour),
        ...minutes.map((_, i) => sum(hour + 6 * i, hour + 6 * i + 6)),
      ];
      if (String(found) !== String(wanted)) faults.push({ turn, found, wanted });
    }
    t.strictSame(faults[0], undefined, `seed ${seed}`);
    for (const page of [0, 1]) counts.add(page, step + 360, new Float64Array(PAGE_REFS));
    t.equal(counts.bytes, 0, 'a silent hour leaves nothing');
  }
});
