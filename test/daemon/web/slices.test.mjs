// Nothing here is timed. The clock moves only when a series is looked at, so a slice is a number of looks.
import { once } from 'node:events';
import { createServer } from 'node:http';
import t from 'tap';
import { listErrors } from '../../../daemon/meters/error-list.ts';
import { SampleStore } from '../../../daemon/meters/evidence/sample-store.ts';
import { listMeters, SORTS } from '../../../daemon/meters/meter-list.ts';
import { Meters } from '../../../daemon/meters/meters.ts';
import { listApis, readHistory, splitByLabels } from '../../../daemon/meters/recent-reports.ts';
import { Cardinality } from '../../../daemon/series/cardinality.ts';
import { listSeries } from '../../../daemon/series/series-list.ts';
import { Health } from '../../../daemon/telemetry/health.ts';
import { sendList } from '../../../daemon/web/list-reply.ts';
import { meterRoutes } from '../../../daemon/web/meter-routes.ts';
import { matchersOf } from '../../../daemon/web/series-query.ts';
import { statusRoute } from '../../../daemon/web/status.ts';
import { makeCoordinator, makeMemory, makeWorker } from '../../support/worker.mjs';

const METERS = 15_000;
const LOOKS_PER_MS = 500;
/** A slice of 3 ms, and the longest step, which may begin just before the slice ends. */
const MAX_LOOKS = 3 * LOOKS_PER_MS + 4096;

let looks = 0;
performance.now = () => looks / LOOKS_PER_MS;

const memory = makeMemory();
const coordinator = makeCoordinator(memory);
const meters = new Meters(coordinator, 'api', { forCounts: Infinity });
meters.start();
const worker = makeWorker(memory);
for (let index = 0; index < METERS; index++) worker.send(`{"api":"a${index}","error":"E","count":${index}}`);
await coordinator.sweep();
for (const method of ['isIn', 'isShown', 'metricOf']) {
  const original = coordinator.series[method].bind(coordinator.series);
  coordinator.series[method] = (...args) => (looks++, original(...args));
}

/** Runs `work`, checks the looks in each turn of the event loop, and returns the result. */
async function inSlices(t, what, work) {
  const [first, turns] = [looks, []];
  let [last, immediate] = [looks];
  const endTurn = () => {
    turns.push(looks - last);
    [last, immediate] = [looks, setImmediate(endTurn)];
  };
  endTurn();
  const result = await work();
  clearImmediate(immediate);
  const most = Math.max(...turns, looks - last);
  t.ok(looks - first >= METERS && most <= MAX_LOOKS, `${what}: ${most} of ${looks - first} looks in one turn`);
  return result;
}

async function readStatus() {
  let text;
  const response = { writeHead: () => response, end: (body) => (text = body) };
  await statusRoute(coordinator, meters, new Health(), () => ({})).serve({ response, query: new URLSearchParams() });
  return JSON.parse(text);
}

t.test('the status', async (t) => {
  const { topMetrics, apis } = await inSlices(t, 'one reader', readStatus);
  t.strictSame(topMetrics, [{ name: 'api_events_total', kind: 'counter', series: METERS }]);
  t.hasStrict(apis[0], { api: `a${METERS - 1}`, errorCount: METERS - 1 });
});

t.test('each order and filter of the meters', async (t) => {
  const queries = [...SORTS.map((sort) => `sort=${sort}`), 'api=a7', 'error=E', 'errorsOnly=true', 'search=a7+error=e'];
  for (const query of queries) await inSlices(t, query, () => listMeters(meters, new URLSearchParams(query)));
});

t.test('the sums of recent counts', async (t) => {
  for (const read of [listApis, listErrors, readHistory, splitByLabels])
    await inSlices(t, read.name, () => read(meters, new URLSearchParams()));
});

t.test('a walk over the meters ends when its reader has left', async (t) => {
  for (const { path, serve } of meterRoutes(coordinator, meters, new SampleStore())) {
    const before = looks;
    const response = {
      get destroyed() {
        return looks > before + 100;
      },
      writeHead: () => response,
      end() {},
    };
    await serve({ response, query: new URLSearchParams() });
    t.ok(looks > before + 100 && looks < before + 1000, `${path}: ${looks - before} looks`);
  }
});

t.test('selectors, and the counting of labels', async (t) => {
  const { series, turnedAway } = coordinator;
  for (const query of ['', 'match[]=other', 'match[]={api=~"a7.*"}']) {
    await inSlices(t, query, () => listSeries(series, { matchers: matchersOf(new URLSearchParams(query)) }, 10));
  }
  await inSlices(t, 'cardinality', () => new Cardinality(series, turnedAway, METERS).list(10));
});

t.test('many readers at once take turns', async (t) => {
  const list = () => listMeters(meters, new URLSearchParams('sort=count&limit=1'));
  await inSlices(t, '16 readers', () => Promise.all(Array.from({ length: 16 }, list)));
});

t.test('a long list is spelled in slices, and arrives whole', async (t) => {
  const plain = Array.from({ length: METERS }, (_, index) => ({ api: `é${index}` }));
  const counted = plain.map((meter) => ({ toJSON: () => (looks++, meter) }));
  const server = createServer((request, response) => void sendList(response, 'meters', counted, { total: 7 }));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const text = await inSlices(t, 'the reply', async () => (await fetch(url)).text());
  t.ok(text === `${JSON.stringify({ meters: plain, total: 7 })}\n`);
});

t.test('a listing is kept only until the series change', async (t) => {
  const { series } = coordinator;
  const add = (name) => (worker.send(`${name}:1|c`), coordinator.sweep());
  await add('before');
  const [during] = await Promise.all([series.listYielding(), add('meanwhile')]);
  const after = await series.listYielding();
  t.same([during.refs.length, after.refs.length], [METERS + 1, METERS + 2]);
  t.ok(after === series.list() && after === (await series.listYielding()));
});
