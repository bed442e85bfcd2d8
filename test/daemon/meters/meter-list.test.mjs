import fc from 'fast-check';
import t from 'tap';
import { errorRatios, listMeters } from '../../../daemon/meters/meter-list.ts';

/** Each meter is `[labels, count, m1Rate]`; one whose labels are empty has been removed. */
function sourceOf(meters, apiLabel = 'api') {
  return {
    apiLabel,
    refs: () => meters.keys(),
    labelsOf: (slot) => Object.entries(meters[slot][0]),
    countOf: (slot) => meters[slot][1],
    ratesOf: (slot) => ({ m1Rate: meters[slot][2], m5Rate: slot, m15Rate: 1 / (slot + 1), meanRate: slot % 3 }),
  };
}

const list = (source, query = '') => listMeters(source, new URLSearchParams(query));
const KAFKA = sourceOf([
  [{ api: 'Fetch', error: 'NONE' }, 900, 9],
  [{ api: 'Fetch', broker: '2', error: 'TIMEOUT' }, 100, 1],
  [{ api: 'Produce', error: 'TIMEOUT' }, 5000, 3],
  [{ api: 'OffsetFetch', error: 'NONE' }, 7, 1e-9],
  [{ error: 'OVERFLOW', meterd_overflow: 'true' }, 20, 0.5],
  [{ error: 'NONE', meterd_overflow: 'true' }, 30, 1.5],
]);
const counts = async (query) => (await list(KAFKA, query)).meters.map(({ count }) => count);

t.test('a meter has its labels, rates and object name', async (t) => {
  const source = sourceOf([[{ broker: '2', error: 'TIMEOUT', request: 'Fetch' }, 3, Math.fround(0.6)]], 'request');
  const objectName = 'kafka.network:type=RequestMetrics,name=ErrorsPerSec,request=Fetch,error=TIMEOUT';
  const rates = { meanRate: 0, m1Rate: 0.6, m5Rate: 0, m15Rate: 1 };
  t.strictSame(await list(source, 'api=Fetch'), {
    meters: [{ api: 'Fetch', error: 'TIMEOUT', labels: { broker: '2' }, count: 3, ...rates, objectName }],
    total: 1,
  });
  t.hasStrict((await list(KAFKA, 'error=OVERFLOW')).meters[0], {
    api: null,
    objectName: 'kafka.network:type=RequestMetrics,name=ErrorsPerSec,error=OVERFLOW',
  });
});

t.test('object names are quoted as Kafka quotes them', async (t) => {
  for (const [api, wanted] of [
    ['Get_v1.2 a-b%20', 'Get_v1.2 a-b%20'],
    ['GET /users', '"GET /users"'],
    ['café', '"café"'],
    ['a\\b', String.raw`"a\\b"`],
    ['a,error=b', '"a,error=b"'],
    ['GET /users/:id', '"GET /users/:id"'],
    ['*?"\\\n', String.raw`"\*\?\"\\\n"`],
  ]) {
    const { meters } = await list(sourceOf([[{ api, error: 'E' }, 1, 1]]));
    t.equal(meters[0].objectName.split('request=')[1], `${wanted},error=E`);
  }
});

t.test('filters', async (t) => {
  t.same(await counts('api=&error=&sort=&limit='), [900, 5000, 30, 100, 20, 7], 'empty ones are none');
  t.same(await counts('api=Fetch'), [900, 100]);
  t.same(await counts('api=fetch'), []);
  t.same(await counts('api=Fetch&error=TIMEOUT'), [100]);
  t.same(await counts('errorsOnly=true'), [5000, 100, 20]);
  t.same(await counts('search=FETCH'), [900, 100, 7]);
  t.same(await counts('search=+time++etch'), [100], 'every word, in any label');
  t.same(await counts('search=broker=2'), [100]);
  t.same(await counts('search=error'), [], 'a bare word does not match names');
  t.same(await counts('search=.*'), [], 'nor is it a pattern');
});

t.test('orders and limits', async (t) => {
  t.same(await counts('sort=count&limit=2'), [5000, 900]);
  t.same(await counts('sort=m5Rate&limit=2'), [30, 20]);
  t.same(await counts('sort=m15Rate&limit=2'), [900, 100]);
  t.same(await counts('sort=meanRate&limit=2'), [5000, 30], 'equal rates go by count');
  t.same(await counts('sort=api'), [30, 20, 900, 100, 7, 5000]);
  t.same(await counts('sort=error'), [900, 30, 7, 20, 5000, 100]);
  t.same(await list(KAFKA, 'limit=0'), { meters: [], total: 6 });
});

t.test('a bad parameter is named', async (t) => {
  const bad = ['sort=rate', 'sort=constructor', 'limit=-1', 'limit=1e3', 'limit=2.5', 'limit=20001', 'errorsOnly=1'];
  for (const query of [...bad, `search=${'a+'.repeat(9)}`]) {
    await t.rejects(list(KAFKA, query), { code: 'bad_request', message: new RegExp(`^${query.split('=')[0]} `) });
  }
});

t.test('the list is the start of a full sort', async (t) => {
  const property = fc.asyncProperty(fc.array(fc.nat(40), { size: 'large' }), fc.nat(50), async (values, limit) => {
    const source = sourceOf(values.map((count) => [{ api: 'a', error: 'e' }, count, 0]));
    const { meters, total } = await list(source, { sort: 'count', limit });
    const wanted = values.toSorted((a, b) => b - a).slice(0, limit);
    return total === values.length && String(meters.map(({ count }) => count)) === String(wanted);
  });
  await t.resolves(fc.assert(property, { seed: 1 }));
});

t.test('a long listing lets other work run, and skips the meters removed meanwhile', async (t) => {
  const meters = Array.from({ length: 200_000 }, (_, i) => [{ api: `api${i}`, error: 'E' }, i, i]);
  setImmediate(() => (meters[0][0] = meters.at(-1)[0] = {}));
  const { meters: found, total } = await list(sourceOf(meters), 'sort=api');
  t.equal(found[0].api, 'api1');
  t.equal(total, 199_998);
  const [first] = await errorRatios(sourceOf(meters), 1);
  t.equal(first.api, 'api199998');
});

t.test('error ratios', async (t) => {
  t.strictSame(await errorRatios(KAFKA, 9), [
    { api: 'Produce', count: 5000, errorCount: 5000, m1Rate: 3, errorM1Rate: 3, errorRatio: 1 },
    { api: null, count: 50, errorCount: 20, m1Rate: 2, errorM1Rate: 0.5, errorRatio: 0.25 },
    { api: 'Fetch', count: 1000, errorCount: 100, m1Rate: 10, errorM1Rate: 1, errorRatio: 0.1 },
    { api: 'OffsetFetch', count: 7, errorCount: 0, m1Rate: 0, errorM1Rate: 0, errorRatio: null },
  ]);
  t.equal((await errorRatios(KAFKA, 2)).length, 2);
});
