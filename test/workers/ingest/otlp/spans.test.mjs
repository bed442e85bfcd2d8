import t from 'tap';
import { Stat } from '../../../../workers/store/stats.ts';
import { otlpReceiver } from '../../../support/otlp/receiver.mjs';
import { CLIENT, CONSUMER, exception, http, INTERNAL, span, traces } from '../../../support/otlp/requests.mjs';
import { encode } from '../../../support/otlp/schema.mjs';

const meter = (api, error, rest = '') => `api_events_total{api="${api}",error="${error}",${rest}service="shop"}`;
const FAILED = { status: { code: 2 } };
const CONSUMED = { kind: CONSUMER };

async function shownAfter(spans, options) {
  const receiver = otlpReceiver(options);
  await receiver.send(traces({ 'service.name': 'shop', 'service.version': '7' }, spans));
  return receiver.shown();
}

t.test('the current conventions and the older ones name a meter', async (t) => {
  const rpc = { 'rpc.system': 'grpc', 'rpc.service': 'shop.Cart', 'rpc.method': 'Add' };
  const queue = { 'messaging.operation.name': 'process', 'messaging.destination.name': 'orders.7' };
  const thrown = (type) => ({ events: [exception({ 'exception.type': type, 'exception.message': 'no' })] });
  const cases = [
    [http('/a/:id', 200), {}, 'GET /a/:id', 'NONE'],
    [http('/a', 404), {}, 'GET /a', '404'],
    [{ ...http('/a', 503), 'error.type': '503' }, FAILED, 'GET /a', '503'],
    [{ ...http('/a', 500), 'error.type': 'EPIPE' }, thrown('TypeError'), 'GET /a', 'EPIPE'],
    [{ ...http('/a', 500), 'error.type': '500' }, thrown('TypeError'), 'GET /a', 'TypeError'],
    [http('/a', 500), thrown('Error'), 'GET /a', '500'],
    [http('/a', 200), FAILED, 'GET /a', 'ERROR'],
    [{ ...http('/a', 200), 'http.request.method': '_OTHER' }, {}, 'OTHER /a', 'NONE'],
    [{ 'http.method': 'post', 'http.target': '/b/17?x=1', 'http.status_code': '502' }, {}, 'POST /b/:id', '502'],
    [{ 'http.method': 'GET', 'http.url': 'http://h/b/', 'http.status_code': 200 }, {}, 'GET /b', 'NONE'],
    [{ 'http.method': 'GET', 'url.path': '/wp-admin', 'http.status_code': 404 }, {}, '(other)', '404'],
    [{ ...rpc, 'rpc.grpc.status_code': 14 }, {}, 'shop.Cart/Add', 'UNAVAILABLE'],
    [
      { ...rpc, 'rpc.system': 'connect_rpc', 'rpc.connect_rpc.error_code': 'not_found' },
      {},
      'shop.Cart/Add',
      'NOT_FOUND',
    ],
    [http('GET /go/{id}', 200), {}, 'GET /go/{id}', 'NONE'],
    [http('/asked?token=secret', 200), {}, 'GET /asked', 'NONE'],
    [{ 'rpc.method': 'shop.Cart/Add', 'rpc.response.status_code': 'NOT_FOUND' }, {}, 'shop.Cart/Add', 'NOT_FOUND'],
    [{ ...rpc, 'rpc.method': 'shop.Cart/Add', 'rpc.status_code': 'OK' }, {}, 'shop.Cart/Add', 'NONE'],
    [{ 'rpc.system.name': 'jsonrpc', 'rpc.method': 'add', 'rpc.status_code': '-32602' }, FAILED, 'add', 'ERROR'],
    [queue, CONSUMED, 'process orders.7', 'NONE'],
    [{ ...queue, 'messaging.destination.template': 'orders.{id}' }, CONSUMED, 'process orders.{id}', 'NONE'],
    [{ ...queue, 'messaging.destination.anonymous': true }, CONSUMED, 'process (temporary)', 'NONE'],
    [{ 'messaging.operation': 'receive', 'messaging.destination': 'mail' }, CONSUMED, 'receive mail', 'NONE'],
    [{}, { name: 'nightly job' }, 'nightly job', 'NONE'],
  ];
  const receiver = otlpReceiver();
  for (const [attributes, fields, api, error] of cases) {
    await receiver.send(traces('shop', [span(attributes, fields)]));
    t.strictSame(receiver.shown(), { [meter(api, error)]: 1 });
    await receiver.removeAll();
  }
});

t.test('only server and consumer spans count, each by its threshold', async (t) => {
  const spans = [{ kind: CLIENT }, { kind: INTERNAL }, {}, { traceState: 'ot=th:c' }];
  t.strictSame(await shownAfter(spans.map((fields) => span(http('/a', 200), fields))), {
    [meter('GET /a', 'NONE')]: 5,
  });
});

t.test('the settings apply', async (t) => {
  const spans = [span({ 'http.method': 'GET', 'url.path': '/users/ann', 'http.status_code': 404 })];
  const options = { routes: ['/users/:name'], minErrorStatus: 500, hasDurations: true };
  const labels = '{api="GET /users/:name",service="shop",service_version="7"}';
  t.strictSame(await shownAfter(spans, { ...options, resourceLabels: ['service.version'] }), {
    'api_events_total{api="GET /users/:name",error="NONE",service="shop",service_version="7"}': 1,
    [`api_duration_seconds_sum${labels}`]: 0.25,
    [`api_duration_seconds_count${labels}`]: 1,
  });
  const withoutService = { 'api_events_total{api="(other)",error="404"}': 1 };
  t.strictSame(await shownAfter(spans, { droppedLabels: ['service'] }), withoutService);
  for (const source of ['metrics', 'none']) t.strictSame(await shownAfter(spans, { meterSources: [['', source]] }), {});
  const meterSources = Object.entries({ shop: 'spans', '': 'none' });
  t.strictSame(await shownAfter(spans, { meterSources }), { [meter('(other)', '404')]: 1 });
});

t.test('past its 1,000 names, and past the series limit, the sum stays true', async (t) => {
  const spans = Array.from({ length: 1100 }, (_, i) => span({}, { name: `job ${i}` }));
  const shown = await shownAfter(spans);
  t.strictSame([Object.keys(shown).length, shown[meter('(other)', 'NONE')]], [1001, 100]);

  const receiver = otlpReceiver({ limits: { maxSeriesPerMetric: 100 } });
  await receiver.send(traces('shop', [...spans.slice(0, 100), span(http('/late', 503)), ...spans.slice(100, 200)]));
  t.equal(receiver.shown()[meter('GET /late', '503', 'meterd_overflow="true",')], 1);
  const sum = Object.values(receiver.shown()).reduce((a, b) => a + b);
  t.strictSame([sum, receiver.total(Stat.Overflowed)], [201, 101]);
});

t.test('a repeat counts nothing, and a request that ends badly counts nothing at all', async (t) => {
  const receiver = otlpReceiver();
  const request = traces('shop', [span(http('/a', 200))]);
  await Promise.all([receiver.send(request), receiver.send(request)]);
  await receiver.send(request);
  const good = encode('traces', traces('shop', [span(http('/a', 200)), span(http('/b', 200))]));
  await t.rejects(receiver.sendBytes('traces', Buffer.concat([good, good.subarray(0, -1)])), { status: 400 });
  t.strictSame(receiver.shown(), { [meter('GET /a', 'NONE')]: 1 });
  await receiver.sendBytes('traces', good);
  t.strictSame(receiver.shown(), { [meter('GET /a', 'NONE')]: 2, [meter('GET /b', 'NONE')]: 1 });
});

t.test('a refused span leaves its neighbours alone', async (t) => {
  const receiver = otlpReceiver();
  const partial = await receiver.send(traces('shop', [span(http('/a'.repeat(3000), 200)), span(http('/a', 200))]));
  t.match(partial, { rejected: 1, message: 'service="shop" span="work": ' });
  t.match(await receiver.send(traces('s'.repeat(5000), [span({})])), { rejected: 1, message: /labels of a resource/ });
  t.strictSame(receiver.shown(), { [meter('GET /a', 'NONE')]: 1 });
});

t.test('spans that differ only in ids take the slow way once', async (t) => {
  const receiver = otlpReceiver();
  const at = (i) => ({ 'http.method': 'GET', 'url.path': `/a/${i}?q=${i}`, 'http.status_code': 200, 'client.port': i });
  const spans = Array.from({ length: 500 }, (_, i) => span(at(i), { name: `GET /a/${i}` }));
  await receiver.send(traces('shop', spans));
  t.strictSame([receiver.shown(), receiver.reader.misses], [{ [meter('GET /a/:id', 'NONE')]: 500 }, 1]);
});
