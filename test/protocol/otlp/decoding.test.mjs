import t from 'tap';
import { hashOfPoint } from '../../../protocol/otlp/identity.ts';
import { MAX_ATTRIBUTES, MAX_ITEMS, MAX_VALUE_DEPTH, MAX_VALUES } from '../../../protocol/otlp/limits.ts';
import { checkDamage, checkDecoding, readAll, rewriteJson } from '../../support/otlp/decoding.mjs';
import { counter, histogram, http, metrics, point, span, traces } from '../../support/otlp/requests.mjs';
import { encode } from '../../support/otlp/schema.mjs';

const readJson = (signal, text) => readAll(signal, rewriteJson(Buffer.from(text), signal));
const readSpan = (...args) => readAll('traces', encode('traces', traces('shop', [span(...args)])))[0];

t.test('protobuf and JSON are read as a library decodes them', async (t) => {
  let compared = 0;
  for (let seed = 1; seed <= 60; seed++) compared += checkDecoding(seed);
  t.ok(compared > 1000, `${compared} spans and points`);
});

t.test('a damaged request is read or refused, and nothing else', async (t) => {
  let refused = 0;
  for (let seed = 1; seed <= 12; seed++) refused += checkDamage(seed, 25);
  t.ok(refused > 500, `${refused} were refused`);
});

t.test('a request that is cut anywhere is refused', async (t) => {
  const request = traces('shop', [span(http('/a', 200)), span(http('/b', 500))]);
  const [bytes, json] = [encode('traces', request), JSON.stringify(request)];
  const failures = (whole, read) =>
    Array.from({ length: whole.length - 1 }, (_, length) => {
      try {
        return read(length + 1);
      } catch (error) {
        return error.code;
      }
    });
  t.strictSame(new Set(failures(bytes, (end) => readAll('traces', bytes.subarray(0, end)))), new Set(['bad_request']));
  t.strictSame(new Set(failures(json, (end) => readJson('traces', json.slice(0, end)))), new Set(['bad_request']));
});

t.test('what is not the message of its route is refused', async (t) => {
  const sum = encode('metrics', metrics('shop', [counter('orders', [point({ asInt: 1 })])]));
  t.throws(() => readAll('traces', sum), /not the OTLP message of this route/);
  t.throws(() => readAll('metrics', encode('traces', traces('shop', [span({})]))), /not the OTLP message/);
  t.throws(() => readAll('traces', Buffer.from('{"resourceSpans":[]}')), /not the OTLP message/);
  const withSpan = (fields) => `{"resourceSpans":[{"scopeSpans":[{"spans":[{${fields}}]}]}]}`;
  for (const [text, message] of [
    ['[]', /one JSON object/],
    ['{} {}', /not valid JSON, at byte 3/],
    ['{"resourceSpans":{}}', /"resourceSpans" must be a list/],
    [withSpan('"kind":"BANANA"'), /"kind" must be a number, or a name such as SPAN_KIND_INTERNAL/],
    [withSpan('"endTimeUnixNano":-1'), /"endTimeUnixNano" must be a whole number/],
    [withSpan('"endTimeUnixNano":"18446744073709551616"'), /"endTimeUnixNano" must be a whole number/],
    [withSpan('"name":7'), /"name" must be text/],
    [withSpan('"name":"\\x"'), /not valid JSON/],
  ]) {
    t.throws(() => readJson('traces', text), message);
  }
});

t.test('each limit is met exactly', async (t) => {
  const nested = (depth) => (depth === 0 ? 1 : depth % 2 ? [nested(depth - 1)] : { a: nested(depth - 1) });
  const many = (length) => Object.fromEntries(Array.from({ length }, (_, i) => [`k${i}`, true]));
  const withBuckets = (length) => {
    const points = [point({ bucketCounts: Array(length).fill(0) })];
    return readAll('metrics', encode('metrics', metrics('shop', [histogram('h', '', points)])));
  };
  for (const [read, limit, error] of [
    [(depth) => readSpan({ any: nested(depth) }), MAX_VALUE_DEPTH, { code: 'bad_request', message: /nested 16 deep/ }],
    [(count) => readSpan(many(count)), MAX_ATTRIBUTES, { code: 'too_large', message: /4096 attributes/ }],
    [
      (count) => readSpan({ one: Array(99).fill(true), two: Array(count - 101).fill(true) }),
      MAX_VALUES,
      { message: /65536 values/ },
    ],
    [(count) => readJson('traces', `{"x":[${Array(count).fill(0)}]}`), MAX_ITEMS, /250000 members/],
    [withBuckets, 4096, { message: /4096 buckets/ }],
    [(depth) => readJson('traces', `{"x":${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}}`), 100, /nested 100 deep/],
  ]) {
    t.doesNotThrow(() => read(limit));
    t.throws(() => read(limit + 1), error);
  }
  const deepest = JSON.stringify(traces('shop', [span({ any: nested(MAX_VALUE_DEPTH) })]));
  t.equal(readJson('traces', deepest).length, 1, 'JSON has room for the deepest attribute');
  const zeros = Array(400).fill(point({ bucketCounts: Array(4000).fill(0) }));
  t.throws(() => readJson('metrics', JSON.stringify(metrics('shop', [histogram('h', '', zeros)]))), /smaller batches/);
  const emptyMetrics = metrics('shop', Array(MAX_ITEMS - 1).fill({}));
  t.throws(() => readAll('metrics', encode('metrics', emptyMetrics)), { code: 'too_large', message: /250000/ });
});

t.test('JSON as people save it', async (t) => {
  const text = JSON.stringify(traces('é', [span(http('/a', 200))]), null, '\t').replaceAll('\n', '\r\n');
  const expected = readJson('traces', text);
  t.strictSame(readJson('traces', `\ufeff${text}`), expected);
  t.strictSame(readAll('traces', rewriteJson(Buffer.from(`\ufeff${text}`, 'utf16le'), 'traces')), expected);
  t.strictSame(
    readJson('traces', text.replace('scopeSpans', 'scope_spans').replace('"kind"', '"k\\u0069nd"')),
    expected,
  );
  t.strictSame(readJson('traces', text.replace('"name"', '"status": null, "name"')), expected);
});

t.test('a threshold weighs its adjusted count', async (t) => {
  const weights = {
    'ot=th:0': 1,
    'ot=th:8': 2,
    'ot=th:C': 4,
    'a=b , ot=rv:00000000000001;th:f ,c=d': 16,
    'ot=th:ffffffffffffff': 2 ** 56,
    'ot=th:fffffffffffffff': 1,
    'ot=rv:f,b=th:8': 1,
  };
  for (const [traceState, weight] of Object.entries(weights)) t.equal(readSpan({}, { traceState }).weight, weight);
});

t.test('the hashes, which are stored, never change and tell all parts apart', async (t) => {
  const hashesOf = (attributes) => readAll('traces', encode('traces', traces(attributes, [span({})])))[0].hashes;
  t.strictSame(hashesOf({ a: 'x', b: 1 }), [
    { high: 1607397439, low: -1508607221 },
    { high: -1896399338, low: -460374834 },
  ]);
  t.strictSame(hashOfPoint('orders', '1', []), { high: -1674469315, low: 1492585850 });
  t.strictSame(hashesOf({ b: 1, a: 'x' }), hashesOf({ a: 'x', b: 1 }));
  const different = [
    {},
    { a: 1 },
    { a: '1' },
    { a: '' },
    { a: ['1'] },
    { a: '["1"]' },
    { a: 'b', c: 'd' },
    { a: 'bc' },
  ];
  t.equal(new Set(different.map((each) => JSON.stringify(hashesOf(each)))).size, different.length);
});
