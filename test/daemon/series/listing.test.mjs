import t from 'tap';
import { listByMetric } from '../../../daemon/series/listing.ts';
import { topMetrics } from '../../../daemon/series/top-metrics.ts';
import { seededRandom } from '../../support/random.mjs';

const TOP = 20_000;

/** Series in an array by ref, as `{ id, metric }`. The metrics are 1 to 9. */
function seriesOf(random) {
  const all = [];
  const series = {
    all,
    lastId: 0,
    create: (ref) => (all[ref] = { id: ++series.lastId, metric: 1 + Math.floor(9 * random() ** 2) }),
    isIn: (listing, ref) => all[ref]?.id <= listing.lastId,
    metricOf: (ref) => all[ref].metric,
    name: (ref) => `m${all[ref].metric}`,
    shape: () => ({ kind: 'counter' }),
  };
  for (let ref = 10; ref < TOP; ref++) if (random() < 0.9) series.create(ref);
  return series;
}

/** Lists the series, and in each pause removes some and gives some refs to new ones. */
function listUnderChurn(series, random) {
  const walk = listByMetric(series, TOP, series.lastId);
  for (let step = walk.next(); ; step = walk.next()) {
    if (step.done) return step.value;
    for (let change = 0; change < 200; change++) {
      const ref = 10 + Math.floor(random() * (TOP - 10));
      if (random() < 0.5) series.all[ref] = undefined;
      else series.create(ref);
    }
  }
}

t.test('a listing has each series that stayed, once, and those of one metric together', async (t) => {
  const random = seededRandom(1);
  const series = seriesOf(random);
  const listing = listUnderChurn(series, random);
  const isIn = (ref) => series.isIn(listing, ref);
  const wanted = [...series.all.keys()].filter(isIn).sort((a, b) => series.metricOf(a) - series.metricOf(b));
  t.ok(wanted.length > 10_000 && wanted.length < listing.refs.length);
  t.ok(String(listing.refs.filter(isIn)) === String(wanted));
});

t.test('the top metrics pass over the series that have gone', async (t) => {
  const random = seededRandom(2);
  const series = seriesOf(random);
  const listing = listUnderChurn(series, random);
  const countOf = (metric) => series.all.filter((one) => one?.id <= listing.lastId && one.metric === metric).length;
  t.strictSame(
    await topMetrics({ ...series, listYielding: async () => listing }, 3),
    [1, 2, 3].map((metric) => ({ name: `m${metric}`, kind: 'counter', series: countOf(metric) })),
  );
});
