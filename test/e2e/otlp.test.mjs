// OTLP's two transports on a real daemon. otlp-sdk.test.mjs has real exporters.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { MAIN, startDaemon } from '../support/daemon.mjs';
import { counter, histogram, http, metrics, nanos, point, span, traces } from '../support/otlp/requests.mjs';
import { encode } from '../support/otlp/schema.mjs';
import { framed, grpcClient, postBytes, postJson, postProtobuf } from '../support/otlp/senders.mjs';
import { freePort } from '../support/ports.mjs';
import { needs } from '../support/programs.mjs';
import { startReceiver } from '../support/receiver.mjs';
import { makeCertificates, webConfig } from '../support/tls.mjs';
import { until } from '../support/until.mjs';

const [OK, INVALID_ARGUMENT, RESOURCE_EXHAUSTED, UNIMPLEMENTED, UNAVAILABLE, UNAUTHENTICATED] = [0, 3, 8, 12, 14, 16];
const PROTOBUF = 'application/x-protobuf';
const AS_PROMETHEUS = { 'X-Prometheus-Scrape-Timeout-Seconds': '10' };
const oneSpan = (route) => traces('shop', [span(http(route, 503))]);
const meter = (route) => `api_events_total{api="GET ${route}",error="503",service="shop"}`;
const HALF_BAD = metrics('shop', [counter('good', [point({ asInt: 1 })]), counter('bad', [point({ asInt: -1 })])]);

/** Each thread notes the files that it loads. */
const NOTE_LOADS = `const { prototype } = require('node:module'), { load } = prototype;
prototype.load = function (file) { require('node:fs').appendFileSync('loaded', file + '\\n'); return load.call(this, file); };`;

async function startWithGrpc(t, flags, options) {
  const address = `127.0.0.1:${await freePort()}`;
  return Object.assign(await startDaemon(t, [`--otlp.listen-grpc=${address}`, ...flags], options), { address });
}

t.jobs = 2;

t.test('replies follow the specification', async (t) => {
  const limits = ['--http.max-request-size=1MiB', '--limits.max-bytes-in-flight=1536KiB'];
  const daemon = await startWithGrpc(t, ['--workers=1', ...limits]);
  const grpc = grpcClient(t, `http://${daemon.address}`);
  const listedReject = (wanted, cause) =>
    until(async () => {
      const { rejects } = (await daemon.get('/v1/rejects')).body;
      return rejects.find(({ transport, message }) => transport === wanted && cause.test(message));
    });
  const bytesOf = (route) => encode('traces', oneSpan(route));

  await t.test('success, in full and in part', async (t) => {
    const repeated = bytesOf('/a');
    t.hasStrict(await postBytes(daemon, 'traces', repeated), { status: 200, type: PROTOBUF, body: {} });
    t.equal((await postBytes(daemon, 'traces', gzipSync(repeated), { 'Content-Encoding': 'gzip' })).status, 200);
    t.equal((await grpc.call('traces', framed(gzipSync(repeated), true), { 'grpc-encoding': 'gzip' })).code, OK);
    t.strictSame((await postJson(daemon, oneSpan('/a'))).body, {});
    t.strictSame(await grpc.send(oneSpan('/a')), { code: OK, message: '', body: {} });
    t.equal((await postBytes(daemon, 'metrics', '')).status, 200, 'an empty request');
    t.equal((await grpc.call('metrics', framed(Buffer.alloc(0)))).code, OK);

    const errorMessage = /^service="shop" metric="bad": a monotonic sum cannot be negative/;
    const body = { partialSuccess: { rejected: '1', errorMessage } };
    t.match(await postProtobuf(daemon, HALF_BAD), { status: 200, body });
    t.match(await grpc.send(HALF_BAD), { code: OK, body });
    t.match((await postJson(daemon, HALF_BAD)).body, { partialSuccess: { rejectedDataPoints: '1', errorMessage } });
    t.match(await listedReject('grpc', /negative/), {
      reason: 'negative_counter',
      line: 'service="shop" metric="bad"',
    });
    t.hasStrict(await daemon.scrape(), {
      'meterd_otlp_requests_total{outcome="counted",signal="traces"}': 3,
      'meterd_otlp_requests_total{outcome="repeated",signal="traces"}': 2,
      'meterd_otlp_spans_total{outcome="counted"}': 3,
      'meterd_otlp_points_total{outcome="refused"}': 3,
      meterd_otlp_streams: 1,
    });
  });

  await t.test('bad requests', async (t) => {
    const cut = Buffer.concat([bytesOf('/lost'), bytesOf('/lost').subarray(0, -3)]);
    const bomb = Buffer.concat(Array(100).fill(gzipSync(Buffer.alloc(1 << 22))));
    const [gzip, json] = [{ 'Content-Encoding': 'gzip' }, { 'Content-Type': 'application/json' }];
    for (const [signal, body, headers, status, message] of [
      ['traces', cut, {}, 400, /cut off/],
      ['metrics', bytesOf('/lost'), {}, 400, /not the OTLP message of this route/],
      ['traces', JSON.stringify(oneSpan('/lost')).slice(0, -1), json, 400, /JSON is cut off/],
      ['traces', `{"a":${'['.repeat(500_000)}`, json, 400, /nested 100 deep/],
      ['traces', gzipSync(bytesOf('/lost')).subarray(0, -4), gzip, 400, /not valid gzip/],
      ['traces', bomb, gzip, 413, /--http.max-request-size/],
      ['traces', bytesOf('/lost'), { 'Content-Encoding': 'zstd' }, 415, /gzip/],
      ['logs', '', {}, 404, /OTEL_LOGS_EXPORTER=none/],
    ]) {
      const type = headers['Content-Type'] ?? PROTOBUF;
      t.match(await postBytes(daemon, signal, body, headers), { status, type, body: { message } });
    }
    t.match(await daemon.post('{}', { path: '/v1/traces' }), { status: 415, body: { message: /Content-Type/ } });
    t.equal((await daemon.post(undefined, { path: '/v1/traces', method: 'GET' })).status, 405);

    const whole = framed(bytesOf('/lost'));
    for (const [signal, body, encoding, code, message] of [
      ['traces', framed(cut), 'identity', INVALID_ARGUMENT, /cut off/],
      ['traces', whole.subarray(0, -1), 'identity', INVALID_ARGUMENT, /one whole message/],
      ['traces', Buffer.concat([whole, whole]), 'identity', INVALID_ARGUMENT, /one whole message/],
      ['traces', framed(bomb, true), 'gzip', RESOURCE_EXHAUSTED, /--http.max-request-size/],
      ['traces', framed(Buffer.alloc(3 << 20)), 'identity', RESOURCE_EXHAUSTED, /--http.max-request-size/],
      ['traces', framed(cut, true), 'snappy', UNIMPLEMENTED, /gzip/],
      ['logs', whole, 'identity', UNIMPLEMENTED, /OTEL_LOGS_EXPORTER=none/],
    ]) {
      t.match(await grpc.call(signal, body, { 'grpc-encoding': encoding }), { code, message });
    }
    t.strictSame(await daemon.series(), { [meter('/a')]: 3, 'good_total{service="shop"}': 1 });
    for (const cause of [/cut off/, /--http.max-request-size/, /with gzip/]) {
      for (const transport of ['http', 'grpc']) t.match(await listedReject(transport, cause), { line: /OTLP traces/ });
    }
  });

  await t.test(
    'both ports share the limit on bytes in flight, and a cancelled call gives its share back',
    async (t) => {
      const large = () => traces('shop', [span({ note: 'n'.repeat(900_000) }, { kind: 1 })]);
      const unfinished = grpc.open('traces').on('error', () => {});
      await new Promise((resolve) => unfinished.write(framed(encode('traces', large())), resolve));
      t.equal((await grpc.send(large())).code, UNAVAILABLE);
      const busy = await postProtobuf(daemon, large());
      t.strictSame([busy.status, busy.headers.get('retry-after')], [429, '1']);
      unfinished.destroy(new Error('cancelled'));
      await until(async () => (await grpc.send(large())).code === OK);
    },
  );

  await t.test('a sender that has mixed the ports up is told of in the log', async (t) => {
    await grpcClient(t, daemon.http)
      .send(oneSpan('/lost'))
      .catch(() => {});
    await t.rejects(postProtobuf({ http: `http://${daemon.address}` }, oneSpan('/lost')));
    for (const advice of ['OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf', 'goes to --http.listen-address'])
      await t.resolves(until(() => daemon.log.includes(advice), advice));
  });
  t.notMatch(daemon.log, '"level":"error"');
});

t.test('gRPC has the token and the TLS of the ingestion port', needs('openssl'), async (t) => {
  const certificates = makeCertificates();
  const files = { token: 'first\n', 'web.yml': await webConfig({ certificates }) };
  const flags = ['--http.token-file=token', '--http.config.file=web.yml', '--http.request-timeout=2s'];
  const daemon = await startWithGrpc(t, [...flags, '--workers=1'], { files });
  const grpc = grpcClient(t, `https://${daemon.address}`, { ca: certificates.ca.cert });
  const codeWith = async (token) => (await grpc.send(oneSpan('/a'), { authorization: `Bearer ${token}` })).code;
  const stalled = once(grpc.open('traces', { authorization: 'Bearer first' }).resume(), 'close');
  t.strictSame([await codeWith('first'), await codeWith('second')], [OK, UNAUTHENTICATED]);
  t.equal((await grpc.send(oneSpan('/a'))).code, UNAUTHENTICATED);

  daemon.write('token', 'second');
  daemon.process.kill('SIGHUP');
  await until(async () => (await codeWith('second')) === OK);
  t.equal(await codeWith('first'), UNAUTHENTICATED);
  t.strictSame(await daemon.series(), { [meter('/a')]: 2 });
  await t.resolves(stalled, 'a call that never ends is cancelled');
  t.equal(await daemon.stop(), 0, 'an open connection does not hold up a stop');
});

t.test('series start at 0 and are pushed, sampling is noticed, and a reload changes the source', async (t) => {
  const receiver = await startReceiver(t);
  const flags = [`--remote-write.url=${receiver.url}`, '--remote-write.interval=1s', '--config.file=meterd.yml'];
  const command = [process.execPath, '--require=./note-loads.cjs', MAIN];
  const files = { 'meterd.yml': '', 'note-loads.cjs': NOTE_LOADS };
  const daemon = await startDaemon(t, [...flags, '--workers=1'], { command, files });
  const loaded = () => new Set(readFileSync(daemon.path('loaded'), 'utf8').match(/(?<=dist\/.*otlp\/)[\w-]+/g));
  await daemon.scrape();
  t.strictSame(loaded(), new Set(['rules', 'signal']), 'an idle daemon loads only the names in its settings');

  const served = (count) => {
    const fields = { count, sum: 1, timeUnixNano: nanos(count / 1000) };
    return metrics('shop', [histogram('http.server.request.duration', 's', [point(fields, http('/a', 503))])]);
  };
  await postProtobuf(daemon, oneSpan('/a'));
  await postProtobuf(daemon, served(100));
  t.ok(loaded().has('span-reader'));
  const count = 'http_server_request_duration_seconds_count';
  const shown = async () =>
    Object.entries(await daemon.scrape(AS_PROMETHEUS)).flatMap(([key, n]) => (/^api|^http.*_count/.test(key) ? n : []));
  t.strictSame(await shown(), [0, 0]);
  t.strictSame(await shown(), [1, 100]);
  await until(() => receiver.values(count).includes(100));
  t.strictSame(receiver.values(count), [0, 100]);

  await until(() => daemon.log.includes('--otlp.meters-from=shop=metrics'), 'the notice');
  daemon.write('meterd.yml', 'otlp.meters-from: [shop=metrics, mail=none]');
  daemon.process.kill('SIGHUP');
  await until(async () => (await daemon.scrape())['meterd_config_reloads_total{outcome="success"}'] === 1);
  await postProtobuf(daemon, oneSpan('/a'));
  await postProtobuf(daemon, served(130));
  t.strictSame(await shown(), [31, 130]);
});

t.test('a StatsD line takes no total from OTLP after a reload or a restart', async (t) => {
  const mapping = 'mappings: [{match: wait, name: wait_seconds, observer_type: histogram}]';
  const files = { 'mapping.yml': mapping };
  const daemon = await startDaemon(t, ['--statsd.mapping-config=mapping.yml', '--workers=1'], { files });
  const five = [point({ count: 5, sum: 5, explicitBounds: [7], bucketCounts: [5, 0] })];
  await postProtobuf(daemon, metrics('shop', [histogram('job', 's', five), histogram('wait', 's', five)]));
  const afterLines = async () => {
    t.equal((await daemon.post('job_seconds:1|ms')).status, 400);
    t.equal((await daemon.post('wait:1|ms|#service:shop')).status, 200);
    const series = await daemon.series();
    return ['job', 'wait'].map((name) => series[`${name}_seconds_bucket{le="7",service="shop"}`]);
  };
  t.strictSame(await afterLines(), [5, 6]);
  daemon.write('mapping.yml', mapping.replace('[', '[{match: other, name: other}, '));
  daemon.process.kill('SIGHUP');
  await until(async () => (await daemon.scrape())['meterd_config_reloads_total{outcome="success"}'] === 1);
  t.strictSame(await afterLines(), [5, 7]);
  await daemon.restart('SIGKILL');
  t.strictSame(await afterLines(), [5, 8]);
});

t.test("when one service's streams fill the memory, health says so, and another's first error counts", async (t) => {
  const flags = ['--workers=1', '--limits.max-memory=1MiB', '--labels.drop=user_id', '--otlp.meters-from=metrics'];
  const daemon = await startDaemon(t, flags);
  const one = { count: 1, sum: 1, explicitBounds: [7], bucketCounts: [1, 0] };
  const served = (points) => [histogram('http.server.request.duration', 's', points)];
  const users = Array.from({ length: 15_000 }, (_, user_id) => point(one, { ...http('/a', 200), user_id }));
  await postProtobuf(daemon, metrics('noisy', served(users)));
  await postProtobuf(daemon, metrics('shop', served([point(one, http('/pay', 503))])));
  const series = await daemon.series();
  t.equal(series[meter('/pay').replace(',service', ',meterd_overflow="true",service')], 1);
  t.ok(series['api_events_total{api="GET /a",error="NONE",service="noisy"}'] < users.length);
  const { problems } = (await daemon.get('/v1/health')).body;
  t.match(problems.find(({ code }) => code === 'memory_near_limit').message, /streams.*sender's SDK/);
});
