// Seeded OTLP requests. Their parts come from small pools, so that the same bytes come again.
import { FACT_KEYS } from '../../../protocol/otlp/conventions.ts';
import { seededRandom } from '../random.mjs';
import { nanos, pairs } from './requests.mjs';

const PATHS = [
  ...['/', '/a', '/a/', '/a/7', '/a/81', '/a/7/', '/a/7?q=1', '/a/v7', '/a/7#x', '/a/7x', '/7/8', '/78', '/a//7', '?x'],
  ...['/a/0123456789abcdefghij', '/a/0123456789abcdefghik', '/a/01#3456789abcdefghij', '/a/02#3456789abcdefghij'],
  ...['/a/1éééééééééé', '/a/2éééééééééé', '/a/abcdefghijklmnopqrstu', 'http://7/8', '*', '/a/-7', '/a/1.5', '/a/7\n'],
];
const VALUES = {
  method: ['GET', 'post', '_OTHER'],
  route: ['/a/:id', '/b', ''],
  path: PATHS,
  status: [200, 404, 503, '200', 0, 2.5],
  errorType: ['500', 'TypeError', '_OTHER'],
  rpcSystem: ['grpc', 'jsonrpc'],
  rpcService: ['shop.Cart'],
  rpcMethod: ['Add', 'shop.Cart/Add'],
  rpcStatus: [0, 14, 'NOT_FOUND'],
  operation: ['process', 'receive'],
  template: ['orders.{id}'],
  destination: ['orders.1', 'mail'],
  isTemporary: [true, false],
  isAnonymous: [true, false],
};
const OTHER_VALUES = ['x', '', 'é"\\\n', 'y'.repeat(200), 1, '1', -7, 0.5, true, ['a', 1], { b: [2], a: { c: false } }];
const OTHER_KEYS = ['a.b', 'a_b', 'zone', 'user.id', '1st', 'service', 'http.routes', 'k'.repeat(130)];
const TRACE_STATES = ['ot=th:8', 'v=1, ot=rv:0123456789abcd;th:c', 'ot=th:', 'ot=th:zz', 'xot=th:8'];

export function otlpGenerator(seed) {
  const random = seededRandom(seed);
  const below = (limit) => Math.floor(random() * limit);
  const pick = (list) => list[below(list.length)];
  const some = (most, make) => Array.from({ length: below(most + 1) }, make);
  const maybe = (chance, fields) => (random() < chance ? fields : {});
  const id = (bytes) => Buffer.from(Array.from({ length: bytes }, () => below(256))).toString('base64');
  let seconds = -50;

  const others = (most) => Object.fromEntries(some(most, () => [pick(OTHER_KEYS), pick(OTHER_VALUES)]));
  const facts = (...names) =>
    Object.fromEntries(names.map((name) => [pick(FACT_KEYS[name]), pick(VALUES[name])]).filter(() => random() < 0.9));
  const anyFacts = () =>
    pick([
      () => facts('method', 'route', 'path', 'status'),
      () => ({ 'http.method': 'GET', 'url.path': pick(PATHS), 'http.status_code': pick([200, 200, 404]) }),
      () => facts('rpcSystem', 'rpcService', 'rpcMethod', 'rpcStatus'),
      () => facts('operation', pick(['template', 'destination', 'isTemporary', 'isAnonymous'])),
      () => facts(...some(5, () => pick(Object.keys(VALUES)))),
    ])();
  const resource = () => ({
    attributes: pairs({ ...maybe(0.9, { 'service.name': pick(['shop', 'mail']) }), zone: pick(['a', 'b']) }),
  });
  const groups = (inner, items, make) =>
    some(3, () => ({
      resource: resource(),
      [inner]: some(2, () => ({
        ...maybe(0.7, { scope: { name: pick(['web', 'db']), version: '1', attributes: pairs(others(1)) } }),
        [items]: some(12, make),
        schemaUrl: 'x',
      })),
    }));

  const span = () => ({
    traceId: id(16),
    spanId: id(8),
    name: pick(['work', 'job 7', '']),
    kind: pick([2, 2, 2, 5, 1, 3]),
    startTimeUnixNano: nanos(-2),
    endTimeUnixNano: String(BigInt(nanos(-2)) + BigInt(below(3e9) - 1e8)),
    attributes: pairs({ ...others(2), ...anyFacts() }),
    events: some(random() < 0.2 ? 2 : 0, () => ({
      name: pick(['exception', 'exception', 'retry']),
      attributes: pairs({ 'exception.message': 'no', ...maybe(0.8, { 'exception.type': pick(['Error', 'EPIPE']) }) }),
    })),
    links: some(1, () => ({ traceId: id(16), attributes: pairs(others(1)) })),
    flags: 257,
    ...maybe(0.2, { status: { code: below(3), message: 'bad' } }),
    ...maybe(0.2, { traceState: pick(TRACE_STATES) }),
  });

  const point = (fields, attributes = others(2)) => ({
    startTimeUnixNano: String(BigInt(nanos(-60)) + BigInt(below(2))),
    timeUnixNano: nanos((seconds += 0.01)),
    attributes: pairs(attributes),
    ...maybe(0.05, { flags: 1 }),
    ...fields,
  });
  const number = () =>
    point(pick([{ asInt: String(below(2 ** 40) - 9) }, { asInt: '-3' }, { asDouble: below(99) / 4 }]));
  const total = (...counts) => ({ count: String(counts.reduce((a, b) => a + b, 0)), sum: below(100) / 8 });
  const bucketed = (attributes) => {
    const explicitBounds = pick([[], [1], [0.5, 1, 5]]);
    const counts = [0, ...explicitBounds].map(() => below(300));
    const rest = { explicitBounds, bucketCounts: counts.map(String), min: 0, exemplars: [{ asDouble: 1 }] };
    return point({ ...total(...counts), ...rest }, attributes);
  };
  const exponential = () => {
    const [positive, negative] = [some(4, () => below(300)), some(2, () => below(3))];
    const side = (counts) => ({ offset: below(400) - 200, bucketCounts: counts.map(String) });
    const sides = { positive: side(positive), negative: side(negative) };
    return point({ ...total(2, ...positive, ...negative), scale: below(14) - 2, zeroCount: '2', ...sides });
  };
  const data = (make) => ({ dataPoints: some(4, make), aggregationTemporality: pick([1, 2, 2, 2, 2, 0]) });
  const metric = () => ({
    description: pick(['', 'One.', 'Two.']),
    unit: pick(['', '', 's']),
    ...pick([
      () => ({ name: pick(['orders', 'sent.total', 'depth']), sum: { ...data(number), isMonotonic: random() < 0.8 } }),
      () => ({ name: pick(['depth', 'heat', '..']), gauge: { dataPoints: some(3, number) } }),
      () => ({ name: 'job', histogram: data(() => bucketed()) }),
      () => ({
        name: pick(['http.server.request.duration', 'rpc.server.duration']),
        histogram: data(() => bucketed(anyFacts())),
      }),
      () => ({ name: 'size', exponentialHistogram: data(exponential) }),
      () => ({ name: 'pause', summary: { dataPoints: some(2, () => point({ ...total(7), quantileValues: [{}] })) } }),
    ])(),
  });

  const shuffled = (entries) =>
    entries
      .map((entry) => [random(), entry])
      .sort((a, b) => a[0] - b[0])
      .map(([, entry]) => entry);
  /** Spells a field in one of the ways that senders do. */
  const respell = (key, value) => {
    if (key === 'traceId' && random() < 0.7) return Buffer.from(value, 'base64').toString('hex').toUpperCase();
    if (key === 'kind' && random() < 0.5) return `SPAN_KIND_${',INTERNAL,SERVER,CLIENT,,CONSUMER'.split(',')[value]}`;
    if (/Nano$|^(?:count|asInt|intValue)$/.test(key) && random() < 0.5) return `<${value}>`;
    if (typeof value !== 'object' || Array.isArray(value) || value === null) return value;
    return Object.fromEntries(shuffled(Object.entries({ ...value, ...maybe(0.1, { later: [{ x: null }, 1e3] }) })));
  };

  return {
    random,
    pick,
    traces: () => ({ resourceSpans: groups('scopeSpans', 'spans', span) }),
    metrics: () => ({ resourceMetrics: groups('scopeMetrics', 'metrics', metric) }),
    /** The request as JSON, with its keys in any order, unknown keys, and long numbers with or without quotes. */
    json: (request) => Buffer.from(JSON.stringify(request, respell, below(2)).replace(/"<(-?\d+)>"/g, '$1')),
  };
}
