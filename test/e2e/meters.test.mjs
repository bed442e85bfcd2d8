import t from 'tap';
import { startDaemon } from '../support/daemon.mjs';
import { until } from '../support/until.mjs';

const metersOf = async (daemon, query = '') => (await daemon.get(`/v1/meters?${query}`)).body.meters;

t.jobs = 2;

t.test('meters are listed with their rates, and a restart shows no spike', async (t) => {
  const daemon = await startDaemon(t);
  await daemon.post('{"api":"Fetch","error":"TIMEOUT","count":1000,"labels":{"broker":2}}\nother:1|c');
  await daemon.udp('api_events_total:10|c|#api:Produce,error:NONE');
  const [fetches, produces, ...others] = await until(async () => {
    const meters = await metersOf(daemon);
    return meters[1]?.m1Rate > 0 && meters[0].m1Rate > 0 && meters;
  });
  t.hasStrict(fetches, {
    api: 'Fetch',
    error: 'TIMEOUT',
    labels: { broker: '2' },
    count: 1000,
    objectName: 'kafka.network:type=RequestMetrics,name=ErrorsPerSec,request=Fetch,error=TIMEOUT',
  });
  t.hasStrict(produces, { api: 'Produce', error: 'NONE', count: 10 });
  t.same(others, [], 'another counter is no meter');
  t.ok(fetches.m15Rate > 180 && fetches.m15Rate <= 200, `1000 events in the first five seconds: ${fetches.m15Rate}`);
  t.ok(fetches.meanRate > 0);

  await daemon.restart('SIGKILL');
  await daemon.post('{"api":"Witness","error":"NONE"}');
  await until(async () => (await metersOf(daemon, 'api=Witness'))[0]?.m1Rate > 0, 'a tick');
  t.hasStrict(await metersOf(daemon, 'api=Fetch'), [{ count: 1000, meanRate: 0, m1Rate: 0, m5Rate: 0, m15Rate: 0 }]);
});

t.test('the list follows the label name, overflow and removal', async (t) => {
  const flags = ['--events.api-label=request', '--limits.max-series-per-metric=2', '--web.enable-admin-api'];
  const daemon = await startDaemon(t, flags);
  for (const [i, api] of ['A', 'B', 'C'].entries())
    await daemon.post(JSON.stringify({ api, error: 'E', count: i + 1 }));
  const summary = async (query) => (await metersOf(daemon, query)).map(({ api, error, count }) => [api, error, count]);
  t.strictSame(await summary('sort=count&errorsOnly=true'), [
    [null, 'OVERFLOW', 3],
    ['B', 'E', 2],
    ['A', 'E', 1],
  ]);
  await daemon.get('/v1/meters?api=B', { method: 'DELETE' });
  t.strictSame(await summary('error=E'), [['A', 'E', 1]]);
  t.match(await daemon.get('/v1/meters?sort=speed'), { status: 400, body: { code: 'bad_request', detail: /m1Rate/ } });
});
