import { once } from 'node:events';
import { connect } from 'node:net';
import t from 'tap';
import { startDaemon } from '../support/daemon.mjs';
import { exception, histogram, http, metrics, nanos, point, span, traces } from '../support/otlp/requests.mjs';
import { postProtobuf } from '../support/otlp/senders.mjs';
import { needs } from '../support/programs.mjs';
import { scrapeJob, startPrometheus } from '../support/prometheus.mjs';
import { until } from '../support/until.mjs';

const TRACE = '4bf92f3577b34da6a3ce929d0e0e4736';
const event = (api, fields) => `${JSON.stringify({ api, error: 'E', ...fields })}\n`;
const samplesOf = async (daemon, query = {}) =>
  (await daemon.get(`/v1/samples?${new URLSearchParams(query)}`)).body.samples;
const firstOf = (daemon, api) => until(async () => (await samplesOf(daemon, { api })).at(-1), `a sample of ${api}`);
const newErrors = (daemon) => daemon.log.split('\n').filter((line) => line.includes('an API has a new error'));

t.test('every input gives samples', async (t) => {
  const flags = ['--events.keep-messages', '--otlp.meters-from=thin=metrics', '--labels.drop=token'];
  const daemon = await startDaemon(t, flags);
  const reply = await daemon.post(
    event('http', { trace_id: TRACE, message: 'boom', labels: { zone: 'a', token: 's' } }),
  );
  t.equal(reply.body.ignored, undefined);
  const [{ time, sender, ...sample }] = await samplesOf(daemon);
  t.strictSame(sample, { api: 'http', error: 'E', labels: { zone: 'a' }, traceId: TRACE, message: 'boom' });
  t.match(sender, /^127\.0\.0\.1/);
  t.ok(Math.abs(Date.parse(time) - Date.now()) < 60_000);

  await daemon.udp('api_events_total:1|c|#api:udp,error:E\nother:1|c|#api:other,error:E');
  t.match(await firstOf(daemon, 'udp'), { sender: /^127\.0\.0\.1/, traceId: null, message: null });
  await once(
    connect(daemon.statsdPort, '127.0.0.1')
      .end(event('tcp', { TRACE_ID: 7 }))
      .resume(),
    'close',
  );
  t.match(await firstOf(daemon, 'tcp'), { sender: /^127\.0\.0\.1/, traceId: '7' });

  const line = {
    req: { method: 'GET', url: '/pay?key=s' },
    res: { statusCode: 502 },
    trace_id: TRACE,
    msg: '/pay?key=s',
  };
  await daemon.post(JSON.stringify(line), { path: '/v1/events?format=pino' });
  t.has(await firstOf(daemon, 'GET /pay'), { error: '502', traceId: TRACE, message: '/pay?…' });

  const traceId = Buffer.from(TRACE, 'hex').toString('base64');
  const events = [exception({ 'exception.message': 'no bank' })];
  for (const service of ['shop', 'thin']) {
    const spans = [span(http(`/${service}`, 200)), span(http(`/${service}`, 500), { traceId, events })];
    await postProtobuf(daemon, traces(service, spans));
    t.has(await firstOf(daemon, `GET /${service}`), {
      error: '500',
      labels: { service },
      traceId: TRACE,
      message: 'no bank',
    });
  }
  t.equal((await daemon.get('/v1/meters?search=thin')).body.total, 0, 'such a span makes no meter');

  await daemon.post(event('fine', { error: null, trace_id: TRACE }) + event('made', { count: 0 }));
  t.equal((await daemon.post(`${event('refused')}bad`)).status, 400);
  const apis = (await samplesOf(daemon)).map(({ api }) => api);
  t.strictSame(apis, ['GET /thin', 'GET /shop', 'GET /pay', 'tcp', 'udp', 'http']);

  const odd = [{}, [1], null, true, 'x'.repeat(200_000), JSON.parse('['.repeat(50) + ']'.repeat(50))];
  const lines = odd.map((value, i) => event(`odd${i}`, { trace_id: value, message: value }));
  t.has((await daemon.post(lines.join(''))).body, { accepted: odd.length, rejected: 0 });
  t.has(await firstOf(daemon, 'odd4'), { traceId: null, message: 'x'.repeat(256) });
  t.has((await daemon.post(`${lines[4]}bad`)).body.rejects, [{ line: 2 }], 'a shortened line keeps its number');
});

t.test('samples are stored, and go with their last meter; a new error is logged once', async (t) => {
  const daemon = await startDaemon(t, ['--events.keep-messages', '--web.enable-admin-api']);
  const remove = (selector) =>
    daemon.get(`/v1/series?${new URLSearchParams({ 'match[]': selector })}`, { method: 'DELETE' });
  await daemon.post(event('a', { message: 'é', labels: { zone: '"1"' } }) + event('a', { labels: { zone: '2' } }));
  await daemon.post(event('b', { trace_id: TRACE }) + event('later', { count: 0 }) + event('fine', { error: null }));
  const before = await samplesOf(daemon);
  t.has(before, [{ api: 'b' }, { api: 'a', message: 'é' }]);
  await until(() => newErrors(daemon).length >= 2, 'the log');
  t.match(newErrors(daemon), [/"api":"a","error":"E"/, /"api":"b"/]);

  await daemon.restart('SIGKILL');
  t.strictSame(await samplesOf(daemon), before);
  await daemon.post(event('a', { labels: { zone: '3' } }) + event('later'));
  await until(() => newErrors(daemon).length > 0, 'the log');
  t.match(newErrors(daemon), [/later/]);
  await remove('api_events_total{api="a",zone!="2"}');
  t.has(await firstOf(daemon, 'a'), before[1]);
  await remove('api_events_total{api="b"}');
  t.strictSame(await samplesOf(daemon, { api: 'b' }), []);

  daemon.flags = [];
  await daemon.restart();
  t.strictSame(await samplesOf(daemon, { api: 'b' }), []);
  t.strictSame(await firstOf(daemon, 'a'), { ...before[1], message: null });
  t.strictSame((await daemon.post(event('c', { trace_id: 'x', message: 'm' }))).body.ignored, ['message']);
  t.has(await firstOf(daemon, 'c'), { traceId: 'x', message: null });

  daemon.flags = ['--no-events.samples'];
  await daemon.restart();
  await daemon.post(event('d'));
  t.has(await daemon.get('/v1/samples'), { status: 403, body: { code: 'disabled' } });
  daemon.flags = [];
  await daemon.restart();
  t.strictSame(await samplesOf(daemon), []);
});

t.test('an error keeps its start when its first meter goes', async (t) => {
  const daemon = await startDaemon(t, ['--web.enable-admin-api']);
  const firstSeen = async () => (await daemon.get('/v1/errors')).body.errors[0].firstSeen;
  await daemon.post(event('Pay', { labels: { pod: 'old' } }));
  const { time } = await firstOf(daemon, 'Pay');
  await until(() => Date.now() > Date.parse(time));
  await daemon.post(event('Pay', { labels: { pod: 'new' } }));
  await daemon.get(`/v1/series?${new URLSearchParams({ 'match[]': '{pod="old"}' })}`, { method: 'DELETE' });
  const [meter, ...others] = (await daemon.get('/v1/meters')).body.meters;
  t.same([meter.labels, others], [{ pod: 'new' }, []]);
  t.equal(await firstSeen(), time);
});

t.test('Prometheus gets exemplars by scrape and by remote write', needs('prometheus'), async (t) => {
  const storage = '--enable-feature=exemplar-storage,native-histograms';
  const receiver = await startPrometheus(t, {}, [storage, '--web.enable-remote-write-receiver']);
  const push = [`--remote-write.url=${receiver.url}/api/v1/write`, '--remote-write.interval=1s'];
  const daemon = await startDaemon(t, [...push, '--otlp.meters-from=metrics']);
  const scraper = await startPrometheus(t, { scrape_configs: [scrapeJob(daemon)] }, [storage]);
  const exemplarsIn = async ({ url }) => {
    const { data } = await (await fetch(`${url}/api/v1/query_exemplars?query=api_events_total`)).json();
    return (data ?? [])
      .flatMap(({ seriesLabels, exemplars }) =>
        exemplars.map((each) => `${seriesLabels.api} ${each.labels.trace_id} ${each.value}`),
      )
      .sort();
  };
  const expect = async (expected) => {
    for (const prometheus of [scraper, receiver]) {
      await until(async () => (await exemplarsIn(prometheus)).length >= expected.length, 'the exemplars', 60_000);
      t.strictSame(await exemplarsIn(prometheus), expected);
    }
  };

  const longest = 'é'.repeat(120);
  await daemon.post(
    event('a', { trace_id: 'old' }) +
      event('a', { trace_id: longest, count: 3 }) +
      event('b', { trace_id: `${longest}x` }),
  );
  await postProtobuf(
    daemon,
    traces('shop', [span(http('/x', 500), { traceId: Buffer.from(TRACE, 'hex').toString('base64') })]),
  );
  const dataPoints = [
    point(
      { count: '1', sum: 1, bucketCounts: ['1'], startTimeUnixNano: nanos(-0.002), timeUnixNano: nanos(0) },
      http('/x', 500),
    ),
  ];
  await postProtobuf(daemon, metrics('shop', [histogram('http.server.request.duration', 's', dataPoints)]));
  await expect([`GET /x ${TRACE} 1`, `a ${longest} 3`]);
  await daemon.post(event('a', { trace_id: 'new' }));
  await expect([`GET /x ${TRACE} 1`, 'a new 1', `a ${longest} 3`]);
  t.equal(await scraper.value('min_over_time(up[1h])'), 1);
});
