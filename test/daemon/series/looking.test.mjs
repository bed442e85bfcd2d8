import t from 'tap';
import { Cardinality } from '../../../daemon/series/cardinality.ts';
import { LargeMetrics } from '../../../daemon/series/large-metrics.ts';
import { listSeries } from '../../../daemon/series/series-list.ts';
import { removeSeries } from '../../../daemon/web/removal.ts';
import { matchersOf } from '../../../daemon/web/series-query.ts';
import { makeCoordinator, makeMemory, makeWorker } from '../../support/worker.mjs';

const LIMIT = 1000;
const memory = makeMemory({ maxSeriesPerMetric: LIMIT });
const coordinator = makeCoordinator(memory);
const { series } = coordinator;
const large = new LargeMetrics(series, LIMIT / 2);
const cardinality = new Cardinality(series, coordinator.turnedAway, LIMIT);
const worker = makeWorker(memory);
const sendEach = (count, lineOf) => Array.from({ length: count }, (_, i) => worker.send(lineOf(i)));
const selecting = (selector) => ({ matchers: matchersOf(new URLSearchParams({ 'match[]': selector })) });

// The values of `shard` come both in series that exist and in lines that find no room.
sendEach(5000, (i) => `full:1|c|#user:u${i},shard:s"${i % 10}${i >= LIMIT ? ',late:yes' : ''}`);
sendEach(600, (i) => `wide:1|c|#a${i}:1,b${i}:1`);
sendEach(3, (i) => `level:${i}|g|#long:${'é'.repeat(200)}${2 - i}`);
worker.send('wait:500|ms');
await coordinator.sweep();

t.test('values are counted once, whether or not they found room', async (t) => {
  const { metrics, total } = await cardinality.list(3);
  t.strictSame([metrics.map(({ metric }) => metric), total], [['full', 'wide', 'level'], 4]);
  const [full, wide, level] = metrics;
  t.hasStrict(full, { series: LIMIT, limit: LIMIT, labels: [{ name: 'user', examples: ['u0', 'u1', 'u2'] }] });
  // The hashes have random seeds, so this leaves room for six times the standard error.
  t.ok(Math.abs(full.labels[0].values / 5000 - 1) < 0.1, `${full.labels[0].values} users`);
  t.ok(full.labels[1].values === 10, `${full.labels[1].values} shards`);
  t.strictSame(full.labels.slice(2), [{ name: 'late', values: 1, examples: [] }]);
  t.strictSame([wide.labels.length, wide.hasMoreLabels], [64, true]);
  t.hasStrict(level.labels, [{ name: 'long', values: 3, examples: [`${'é'.repeat(100)}…`] }]);
  t.hasStrict(await cardinality.list(10, ['wait']), { metrics: [{ metric: 'wait', series: 1, labels: [] }], total: 1 });
});

t.test('series are listed by name and labels, with the numbers of their kind', async (t) => {
  const levels = await listSeries(series, selecting('{long=~"é+[0-9]"}'), 2);
  t.strictSame([[...levels.items].map(({ value }) => value), levels.total], [[2, 1], 3]);
  const [wait] = (await listSeries(series, selecting('wait'), 1)).items;
  t.strictSame(Object.keys(wait), ['metric', 'type', 'labels', 'sum', 'count', 'quantiles']);
  t.hasStrict(wait, { type: 'summary', count: 1, sum: 0.5 });
  t.strictSame(Object.keys(wait.quantiles), ['0.5', '0.9', '0.99']);
});

t.test('a walk ends when it costs too much, or nobody waits for it', async (t) => {
  const selection = selecting('{user=~"u.*1"}');
  await t.rejects(listSeries(series, { ...selection, maxMatchingMs: 0 }, 1), { code: 'bad_request' });
  t.equal((await listSeries(series, { ...selection, isAbandoned: () => true }, 1)).total, 0);
});

t.test('large metrics are followed as their series go', async (t) => {
  t.strictSame(large.list(), [
    { name: 'full', series: LIMIT },
    { name: 'wide', series: 600 },
  ]);
  const removal = new URLSearchParams({ 'match[]': 'full{user=~"u.*[0-5]"}' });
  t.strictSame(await removeSeries(coordinator, removal), { removed: 600 });
  t.strictSame(large.list(), [{ name: 'wide', series: 600 }]);
});
