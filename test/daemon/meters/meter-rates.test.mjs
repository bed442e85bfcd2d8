import fc from 'fast-check';
import t from 'tap';
import { MeterRates } from '../../../daemon/meters/meter-rates.ts';

const tick = (rates, ...args) => void Array.from(rates.tick(...args, () => {}));

const averagesOf = ({ m1Rate, m5Rate, m15Rate }) => [m1Rate, m5Rate, m15Rate];
const isNear = (found, wanted) => found.every((value, i) => Math.abs(value - wanted[i]) <= 1e-5 * wanted[i] + 1e-30);
const near = (t, rates, wanted, what) => t.ok(isNear(averagesOf(rates), wanted), what, { rates, wanted });

/** One meter as Dropwizard defines it: given the events of each five seconds, the three averages. */
function definition(eventsByTick) {
  return [60, 300, 900].map((windowSeconds) =>
    eventsByTick
      .map((events) => events / 5)
      .reduce((rate, next) => rate + (1 - Math.exp(-5 / windowSeconds)) * (next - rate)),
  );
}

t.test('three events, then silence', async (t) => {
  const rates = new MeterRates(8);
  rates.start(5, 0, 0);
  t.same(rates.read(5, 3, 2000), { meanRate: 1.5, m1Rate: 0, m5Rate: 0, m15Rate: 0 }, 'no average before a tick');
  // 0.6 / e^(minutes / window)
  const worked = {
    5000: [0.6, 0.6, 0.6],
    65_000: [0.22072766, 0.49123845, 0.56130419],
    305_000: [0.00404277, 0.22072766, 0.42991879],
    905_000: [1.8354139e-7, 0.02987224, 0.22072766],
  };
  for (let nowMs = 5000; nowMs <= 905_000; nowMs += 5000) {
    tick(rates, nowMs, () => 3);
    if (worked[nowMs]) near(t, rates.read(5, 3, nowMs), worked[nowMs], `at ${nowMs} ms`);
  }
  t.equal(rates.read(5, 3, 1_000_000).meanRate, 0.003);
});

t.test('a meter that starts between ticks has its own first five seconds', async (t) => {
  for (const startMs of [5000, 5001, 7500, 9990, 10_000]) {
    const rates = new MeterRates(2);
    tick(rates, 5000, () => 0);
    rates.start(0, 0, startMs);
    rates.start(1, 0, startMs);
    for (const nowMs of [10_000, 15_000]) tick(rates, nowMs, (slot) => (slot === 0 ? (nowMs - startMs) / 10 : 3));
    near(t, rates.read(0, 0, 15_000), [100, 100, 100], `a steady rate is right from ${startMs}`);
    const decayed = [60_000, 300_000, 900_000].map((windowMs) => 0.6 * Math.exp((startMs - 10_000) / windowMs));
    near(t, rates.read(1, 3, 15_000), decayed, 'and so is a burst');
  }
});

t.test('early, late and missed ticks leave a steady rate steady', async (t) => {
  const rates = new MeterRates(1);
  rates.start(0, 0, 0);
  for (const nowMs of [5000, 9999, 15_400, 15_400, 135_400, 140_000]) {
    tick(rates, nowMs, () => nowMs / 25);
    near(t, rates.read(0, 0, nowMs), [40, 40, 40], `at ${nowMs} ms`);
  }
  tick(rates, 200_000, () => 140_000 / 25);
  near(t, rates.read(0, 0, 200_000), definition([200, ...Array(12).fill(0)]), 'a missed minute decays as 12 ticks');
});

t.test('a restored total is in no rate', async (t) => {
  const rates = new MeterRates(1);
  rates.start(0, 1e12, 1000);
  tick(rates, 6000, () => 1e12);
  t.same(rates.read(0, 1e12, 6000), { meanRate: 0, m1Rate: 0, m5Rate: 0, m15Rate: 0 });
  tick(rates, 11_000, () => 1e12 + 10);
  near(t, rates.read(0, 0, 11_000), definition([0, 10]), 'later events are');
  t.equal(rates.read(0, 1e12 + 10, 11_000).meanRate, 1);
});

t.test('a brand-new meter and a falling total give sane rates', async (t) => {
  const rates = new MeterRates(1);
  rates.start(0, 0, 0);
  t.equal(rates.read(0, 7, 0).meanRate, 7);
  for (const [i, count] of [10, 4, 10].entries()) tick(rates, 5000 * (i + 1), () => count);
  near(t, rates.read(0, 10, 15_000), definition([10, 0, 0]), 'nothing is negative or counted twice');
});

t.test('meters that come and go match the definition', async (t) => {
  const step = fc.tuple(fc.constantFrom('start', 'stop', 'mark', 'mark', 'tick'), fc.nat(5), fc.nat(1000));
  const property = fc.property(fc.array(step, { maxLength: 200, size: 'max' }), (steps) => {
    const rates = new MeterRates(6);
    const model = new Map();
    let nowMs = 0;
    for (const [action, slot, amount] of steps) {
      if (action === 'start') {
        rates.start(slot, amount, nowMs);
        model.set(slot, { count: amount, ticked: amount, ticks: [] });
      } else if (action === 'stop') {
        rates.stop(slot);
        model.delete(slot);
      } else if (action === 'tick') {
        tick(rates, (nowMs += 5000), (slot) => model.get(slot).count);
        for (const meter of model.values()) {
          meter.ticks.push(meter.count - meter.ticked);
          meter.ticked = meter.count;
        }
      } else if (model.has(slot)) model.get(slot).count += amount;
    }
    const matches = (slot) => {
      const ticks = model.get(slot)?.ticks ?? [];
      return isNear(averagesOf(rates.read(slot, 0, nowMs)), ticks.length > 0 ? definition(ticks) : [0, 0, 0]);
    };
    return [0, 1, 2, 3, 4, 5].every((slot) => rates.has(slot) === model.has(slot) && matches(slot));
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 200 }));
});

t.test('memory follows the meters that exist, not the capacity', async (t) => {
  const before = process.memoryUsage.rss();
  const rates = new MeterRates(3_000_000);
  for (let slot = 0; slot < 3_000_000; slot += 30_000) rates.start(slot, 0, 0);
  tick(rates, 5000, () => 1);
  t.ok(process.memoryUsage.rss() - before < 32 * 2 ** 20, 'far below the 126 MiB of full arrays');
});

t.test('each meter gets a tick once, whichever come and go between its slices', async (t) => {
  const rates = new MeterRates(40_000);
  const left = new Set(Array.from({ length: 20_000 }, (_, ref) => ref));
  for (const ref of left) rates.start(ref, 0, 0);
  let slices = 0;
  for (
    const steps = rates.tick(
      5000,
      (ref) => 5 * ref,
      () => {},
    );
    !steps.next().done;
    slices++
  ) {
    rates.start(20_000 + slices, 0, 5001);
    for (let ref = slices; ref < 20_000; ref += 97) if (left.delete(ref)) rates.stop(ref);
  }
  t.ok(slices > 3);
  t.strictSame(
    [...left].filter((ref) => rates.read(ref, 0, 5000).m1Rate !== ref),
    [],
  );
});

t.test('a tick reads only a slice of the meters before it yields', async (t) => {
  const rates = new MeterRates(20_000);
  for (let ref = 0; ref < 20_000; ref++) rates.start(ref, 0, 0);
  const readsBySlice = [0];
  const countOf = () => readsBySlice[readsBySlice.length - 1]++;
  for (const slices = rates.tick(5000, countOf, () => {}); !slices.next().done;) readsBySlice.push(0);
  t.equal(Math.max(...readsBySlice), 2048);
});
