import t from 'tap';
import { nativeBin, nativeBucketsOf, quantilesOf, sketchBin } from '../../../protocol/model/bins.ts';
import { NO_MAPPING } from '../../../protocol/mapping/config.ts';
import { SummaryCells } from '../../../workers/store/kinds/summary.ts';
import { seededRandom } from '../../support/random.mjs';
import { makeCoordinator, makeMemory, makeWorker, rowsOf } from '../../support/worker.mjs';

const random = seededRandom(4);
const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
const SPREADS = {
  skewed: () => Math.exp(2 * normal()),
  'heavy-tailed': () => 1 / (1 - random()) ** 2,
  tiny: () => 1e-300 * (1 + random()),
  huge: () => 1e300 * (1 + random()),
  'mostly zero': () => (random() < 0.7 ? 0 : random()),
  negative: () => -Math.exp(normal()),
  'of both signs': () => 100 * normal(),
  'over all magnitudes': () => 10 ** (400 * random() - 200),
};

async function observed(lines) {
  const memory = makeMemory({ workers: 2 });
  const [coordinator, workers] = [makeCoordinator(memory), [0, 1].map((id) => makeWorker(memory, id))];
  const third = (part) => lines.filter((_, i) => i % 3 === part).join('\n');
  workers.forEach((worker, part) => worker.send(third(part)));
  await coordinator.submit({ type: 'batch', changes: workers[0].batch(third(2)).changes, isRefused: false });
  await coordinator.sweep();
  return rowsOf(coordinator)[0].observed;
}

function assertNear(t, found, exact, what) {
  t.ok(Math.abs(found - exact) <= 0.01 * Math.abs(exact), `${what}: ${found} is within 1% of ${exact}`);
}

t.test('quantiles over two workers and a batch are within 1% of the exact ones', async (t) => {
  for (const [name, draw] of Object.entries(SPREADS)) {
    const values = Array.from({ length: 3001 }, draw);
    const { quantiles, count } = await observed(values.map((value) => `v:${value}|h`));
    values.sort((a, b) => a - b);
    t.equal(count, values.length);
    [0.5, 0.9, 0.99].forEach((q, i) =>
      assertNear(t, quantiles[i], values[Math.ceil(q * values.length) - 1], `${name}, ${q}`),
    );
  }
});

t.test('every value is within 1% of what its bin stands for', async (t) => {
  const values = [Number.MAX_VALUE, 1e-310, ...Array.from({ length: 200_000 }, () => 10 ** (600 * random() - 300))];
  const errorOf = (value) => Math.abs(quantilesOf([sketchBin(value), 1], [0.5])[0] / value - 1);
  const worst = values.reduce((most, value) => Math.max(most, errorOf(value), errorOf(-value)), 0);
  t.ok(worst < 0.01, `the worst error is ${worst}`);
});

t.test('a rate weighs in the quantiles too', async (t) => {
  const { quantiles } = await observed([...Array(8).fill('v:1|h'), 'v:100|h|@0.1']);
  assertNear(t, quantiles[0], 100, 'the median');
});

t.test('the window slides, and gives back the room of each step', async (t) => {
  const { lanes, table } = makeWorker(makeMemory(), 0, { mapping: NO_MAPPING }).context;
  const cells = new SummaryCells(lanes, { kind: 'summary', maxAgeMs: 1000, ageBuckets: 5 });
  const weightAt = (tick) => cells.window(1, tick).reduce((sum, number, i) => sum + (i % 2) * number, 0);
  const slide = (tick) => cells.slide(1, tick).forEach((page) => lanes.pages.free(page));
  const used = [];
  for (let tick = 0; tick < 1000; tick++) {
    cells.write(1, Float64Array.of(5), 1, 1, false, tick);
    slide(tick);
    used.push(table.budget.usedBytes);
  }
  t.strictSame([999, 1000, 1004, 1007, 1008].map(weightAt), [10, 8, 4, 2, 0]);
  t.ok(Math.max(...used) <= 16 * 128 + 64, 'a stock of pages, and four packed steps');
  slide(1008);
  t.strictSame(lanes.pages.list(3), []);
  t.equal(table.budget.usedBytes % 128, 0, 'only pages of the stock are left');
});

t.test('a sketch keeps counting where 32 bits would stop', async (t) => {
  const { lanes } = makeWorker(makeMemory()).context;
  const cells = new SummaryCells(lanes, { kind: 'summary', maxAgeMs: 60_000, ageBuckets: 1 });
  cells.write(1, Float64Array.of(5), 1, 2 ** 24, false, 0);
  for (let i = 0; i < 1000; i++) cells.write(1, Float64Array.of(5), 1, 1, false, 0);
  t.equal(cells.window(1, 0)[1], 2 ** 24 + 1000);
});

t.test('native buckets hold their upper bound, and merge in pairs past their limit', async (t) => {
  const bins = [-4, -1, 0, 0.5, 1, 1.5, 4, 8].flatMap((value) => [nativeBin(value, 1), 1]);
  const common = { zeroThreshold: 2 ** -128, zeroCount: 1, count: 8 };
  t.strictSame(nativeBucketsOf(bins, 0, 7), {
    ...common,
    schema: 0,
    negative: [
      [0, 1],
      [2, 1],
    ],
    positive: [
      [-1, 1],
      [0, 1],
      [1, 1],
      [2, 1],
      [3, 1],
    ],
  });
  t.strictSame(nativeBucketsOf(bins, 0, 6), {
    ...common,
    schema: -1,
    negative: [
      [0, 1],
      [1, 1],
    ],
    positive: [
      [0, 2],
      [1, 2],
      [2, 1],
    ],
  });
});
