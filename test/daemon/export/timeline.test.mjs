import fc from 'fast-check';
import t from 'tap';
import { Timeline } from '../../../daemon/export/remote-write/timeline.ts';
import { counterRow, gaugeRow, summaryRow } from '../../support/rows.mjs';

const START_MS = 1e12;
const [KNOWN, NEW, ENDED] = [{}, { isNew: true }, { isRemoved: true }];
const ROW = counterRow('c_count', { a: 'b' }, 1);

/** Returns a function that gives the times of a row's 0, value and marker, in milliseconds since the start. */
function start(intervalMs = 15_000, onCrowded = t.fail) {
  const timeline = new Timeline(intervalMs, onCrowded);
  timeline.moveTo(START_MS);
  return (atMs, news, row = ROW) => {
    timeline.moveTo(START_MS + atMs);
    const { zeroMs, valueMs, staleMs } = timeline.place(row, news);
    return [zeroMs, valueMs, staleMs].map((timeMs) => (timeMs ? timeMs - START_MS : null));
  };
}

t.test('the 0 and the marker lie an interval from the values, and a successor follows them', async (t) => {
  const place = start();
  t.strictSame(place(15_000, NEW), [0, 15_000, null]);
  t.strictSame(place(15_000, NEW, gaugeRow('g', {}, 1)), [null, 15_000, null]);
  t.strictSame(place(20_000, ENDED), [null, 20_000, 35_000]);
  t.strictSame(place(30_000, NEW, counterRow('c_count', { a: 'other' }, 1)), [15_000, 30_000, null]);
  const successor = summaryRow('c', { a: 'b' });
  t.strictSame(place(30_000, NEW, successor), [35_001, null, null]);
  t.strictSame(place(45_000, KNOWN, successor), [null, null, null]);
  t.strictSame(place(60_000, KNOWN, successor), [null, 60_000, null]);
  t.strictSame(start(3_600_000)(3_600_000, { ...NEW, ...ENDED }), [3_480_000, 3_600_000, 3_720_000], 'at most 2m');
});

t.test('no 0 goes back into the previous run, and no last value into the next', async (t) => {
  t.strictSame(start()(0, NEW), [-50, null, null]);
  t.strictSame(start()(1000, { ...NEW, isLastPush: true }), [-50, 1000, null]);
});

t.test('however a series comes and goes, its times rise and stay near now', async () => {
  const steps = fc.array(fc.record({ waitMs: fc.integer({ min: 3, max: 2500 }), isRemoved: fc.boolean() }));
  const property = fc.property(steps, (steps) => {
    const place = start(1000);
    let [nowMs, lastMs, isNew] = [0, -Infinity, true];
    for (const { waitMs, isRemoved } of steps) {
      for (const timeMs of place((nowMs += waitMs), { isNew, isRemoved }).filter((timeMs) => timeMs !== null)) {
        if (timeMs <= lastMs || timeMs > nowMs + 2000) return false;
        lastMs = timeMs;
      }
      isNew = isRemoved;
    }
    return true;
  });
  fc.assert(property, { numRuns: 1000 });
});

t.test('a million markers get their gap; past the bound they say so, and order still holds', async (t) => {
  let isCrowded = false;
  const place = start(15_000, () => (isCrowded = true));
  const row = (id) => ({ ...ROW, labels: [['id', `${id}`]] });
  let count = 0;
  while (!isCrowded) place(60_000, ENDED, row(++count));
  t.ok(count > 1e6, `${count} fit`);
  t.strictSame(place(60_003, NEW, row(count)), [60_002, null, null]);
  t.strictSame(place(60_003, NEW, row(1)), [75_001, null, null]);
});
