import fc from 'fast-check';
import t from 'tap';
import { listErrors } from '../../../daemon/meters/error-list.ts';
import { errorRatios, listMeters } from '../../../daemon/meters/meter-list.ts';
import { listApis } from '../../../daemon/meters/recent-reports.ts';
import { forEachYielding } from '../../../daemon/series/pacing.ts';
import { labelText } from '../../../protocol/model/label-text.ts';

/** Each meter is `[labels, count, m1Rate]`; one whose labels are null has been removed. */
function sourceOf(meters, apiLabel = 'api') {
  return {
    apiLabel,
    size: meters.length,
    forEach: (visit) => forEachYielding(meters.keys(), visit),
    labelTextOf: (slot) => (meters[slot][0] ? labelText(Object.entries(meters[slot][0])) : undefined),
    countOf: (slot) => meters[slot][1],
    firstSeenMs: (slot) => 1000 * slot,
    lastSeenMs: (slot) => (slot === 0 ? undefined : 1e6 - slot),
    recent: () => ({
      sinceMs: 0,
      countOf: (slot, window) => Math.round(meters[slot][2] * { '1m': 60, '5m': 300, '1h': 3600 }[window]),
    }),
    rateOf: (slot, rate) =>
      ({ m1Rate: meters[slot][2], m5Rate: slot, m15Rate: 1 / (slot + 1), meanRate: slot % 3 })[rate],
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
  const times = { firstSeen: '1970-01-01T00:00:00.000Z', lastSeen: null };
  const recent = { '1m': 36, '5m': 180, '1h': 2160 };
  t.strictSame(await list(source, 'api=Fetch'), {
    meters: [
      { api: 'Fetch', error: 'TIMEOUT', labels: { broker: '2' }, count: 3, ...times, recent, ...rates, objectName },
    ],
    total: 1,
    since: times.firstSeen,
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

t.test('an error is as old as its oldest meter, was last seen with its latest, and needs an event', async (t) => {
  const nowMs = Date.now();
  const ago = (minutes) => new Date(nowMs - minutes * 60_000).toISOString();
  const source = {
    ...sourceOf([
      [{ api: 'Pay', error: 'OLD', pod: 'a' }, 10, 0],
      [{ api: 'Pay', error: 'OLD', pod: 'b' }, 500, 1],
      [{ api: 'Pay', error: 'FRESH' }, 6, 0.01],
      [{ api: 'Cart', error: 'SILENT' }, 2, 0],
      [{ api: 'Pay', error: 'NONE' }, 9000, 9],
      [null, 1, 1],
      [{ api: 'Pay', error: 'ANNOUNCED' }, 0, 0],
    ]),
    firstSeenMs: (slot) => Date.parse(ago([600, 1, 3, 30, 700, 1, 1][slot])),
    lastSeenMs: (slot) => (slot === 3 ? undefined : Date.parse(ago([9, 0, 2, 0, 0, 0, 1][slot]))),
  };
  const errors = (query) => listErrors(source, new URLSearchParams(`errorsOnly=true&${query}`));
  t.hasStrict(await errors('sort=firstSeen'), {
    errors: [
      { api: 'Pay', error: 'FRESH', count: 6, recent: 3, firstSeen: ago(3), lastSeen: ago(2) },
      { api: 'Cart', error: 'SILENT', count: 2, recent: 0, firstSeen: ago(30), lastSeen: null },
      { api: 'Pay', error: 'OLD', count: 510, recent: 300, firstSeen: ago(600), lastSeen: ago(0) },
    ],
    total: 3,
    newInWindow: 1,
    all: { count: 518, recent: 303, firstSeen: ago(600), lastSeen: ago(0) },
  });
  t.hasStrict(await errors('window=1h&limit=1'), { errors: [{ error: 'OLD', recent: 3600 }], newInWindow: 2 });
  t.hasStrict(await errors('api=Nothing'), { total: 0, all: null });
});

t.test('filters', async (t) => {
  t.same(await counts('api=&error=&sort=&limit='), [900, 5000, 30, 100, 20, 7], 'empty ones are none');
  t.same(await counts('api=Fetch'), [900, 100]);
  t.same(await counts('api=fetch'), []);
  t.same(await counts('api=Fetch&error=TIMEOUT'), [100]);
  for (const yes of ['true', '1']) t.same(await counts(`errorsOnly=${yes}`), [5000, 100, 20]);
  t.same(await counts('search=fetch,+broker=2'), [100]);
  t.same(await counts('search=FETCH'), [900, 100, 7]);
  t.same(await counts('search=+time++etch'), [100], 'every word, in any label');
  t.same(await counts('search=broker=2'), [100]);
  t.same(await counts('search=error'), [], 'a bare word does not match names');
  t.same(await counts('search=.*'), [], 'nor is it a pattern');
});

t.test('an exact filter and a name are never taken from inside another value', async (t) => {
  const value = fc.string({ unit: fc.constantFrom('a', ',', '=', '"', '\\', '\n', 'api', ',api=', 'é'), minLength: 1 });
  const property = fc.asyncProperty(value, value, value, async (ap, api, apis) => {
    const source = sourceOf([[{ ap, api, apis, error: ap }, 1, 1]]);
    const [found] = (await listErrors(source, new URLSearchParams({ api }))).errors;
    return found.api === api && found.error === ap && (await list(source, { api: apis })).total === +(api === apis);
  });
  await t.resolves(fc.assert(property, { seed: 1, numRuns: 500 }));
});

t.test('a meter without any label is listed and summed', async (t) => {
  const source = sourceOf([[{}, 60, 1]]);
  t.has(await list(source), { meters: [{ api: null, error: null, count: 60 }], total: 1 });
  t.has(await listApis(source, new URLSearchParams('window=1m')), { apis: [{ api: null }], events: 60 });
});

t.test('orders and limits', async (t) => {
  t.same(await counts('sort=count&limit=2'), [5000, 900]);
  t.same(await counts('sort=m5Rate&limit=2'), [30, 20]);
  t.same(await counts('sort=m15Rate&limit=2'), [900, 100]);
  t.same(await counts('sort=meanRate&limit=2'), [5000, 30], 'equal rates go by count');
  t.same(await counts('sort=api'), [30, 20, 900, 100, 7, 5000]);
  t.same(await counts('sort=error'), [900, 30, 7, 20, 5000, 100]);
  t.same(await counts('sort=recent&limit=2'), [900, 5000]);
  t.same(await counts('sort=firstSeen&limit=2'), [30, 20]);
  t.same(await counts('sort=lastSeen'), [100, 5000, 7, 20, 30, 900], 'an unknown time comes last');
  t.has(await list(KAFKA, 'limit=0'), { meters: [], total: 6 });
});

t.test('a bad parameter is named', async (t) => {
  const bad = ['sort=rate', 'sort=constructor', 'limit=-1', 'limit=1e3', 'limit=2.5', 'limit=20001', 'errorsOnly=2'];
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
  setImmediate(() => (meters[0][0] = meters.at(-1)[0] = null));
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
