import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { startDaemon } from '../support/daemon.mjs';
import { PATHS } from '../support/paths.mjs';

const GZIP = { headers: { 'Content-Encoding': 'gzip' } };

for (const [path, flags] of PATHS) {
  t.test(`POST /v1/events on the ${path} path`, async (t) => {
    const daemon = await startDaemon(t, [...flags, '--http.max-request-size=1MiB']);
    const event = { api: 'Pay', error: 'DECLINED' };
    const accepts = async (body, accepted, options) => {
      t.strictSame((await daemon.post(body, options)).body, { accepted, rejected: 0, durable: true });
    };
    await accepts(`${JSON.stringify(event)}\r\n\r\nhits:1|c`, 2);
    await accepts(JSON.stringify([event, event], null, 2), 2, { headers: { 'Content-Type': 'text/csv' } });
    await accepts(JSON.stringify(event, null, 2), 1, { headers: { Origin: daemon.http } });
    await accepts(gzipSync('hits:1|c\n'.repeat(100_000)), 100_000, GZIP);
    await accepts(JSON.stringify(Array(20_000).fill(event)), 20_000);
    await accepts('', 0);
    t.strictSame((await daemon.post(JSON.stringify({ ...event, cuont: 5 }))).body.ignored, ['cuont']);
    const counted = { 'api_events_total{api="Pay",error="DECLINED"}': 20_005, hits: 100_001 };
    t.strictSame(await daemon.series(), counted, 'what is acknowledged is in the next scrape');

    const mixed = `fresh:1|c\n\nhits:x|c\n${'hits:1|c\n'.repeat(30_000)}${'hits:1|g\n'.repeat(30)}`;
    const refused = await daemon.post(mixed);
    t.equal(refused.headers.get('content-type'), 'application/problem+json');
    t.has(refused, { status: 400, body: { code: 'bad_lines', rejected: 31, rejects: { length: 20 } } });
    t.has(refused.body.rejects, [
      { line: 3, reason: 'bad_value' },
      { line: 30_004, reason: 'conflict' },
    ]);

    const problems = [
      [413, 'too_large', 'hits:1|c\n'.repeat(200_000)],
      [413, 'too_large', gzipSync('hits:1|c\n'.repeat(200_000)), GZIP],
      [400, 'bad_request', gzipSync('hits:1|c\n'.repeat(1000)).subarray(0, -9), GZIP],
      [415, 'unsupported_encoding', 'hits:1|c', { headers: { 'Content-Encoding': 'br' } }],
      [403, 'forbidden_origin', 'hits:1|c', { headers: { Origin: 'https://shop.example' } }],
      [400, 'bad_request', 'hits:1|c', { path: '/v1/events?partial=maybe' }],
      [405, 'method_not_allowed', 'hits:1|c', { method: 'PUT' }],
      [404, 'not_found', 'hits:1|c', { path: '/metrics' }],
      [400, 'bad_lines', '["hits:1|c"]'],
    ];
    for (const [status, code, body, options] of problems)
      t.has(await daemon.post(body, options), { status, body: { code, status } }, code);
    t.strictSame(await daemon.series(), counted, 'nothing of a refused request counts');

    await accepts('fresh:3|g', 1);
    const partial = await daemon.post(mixed, { path: '/v1/events?partial=true' });
    t.has(partial, {
      status: 200,
      body: { accepted: 30_000, rejected: 32, rejects: [{ line: 1, reason: 'conflict' }] },
    });

    const halfClosed = connect(daemon.httpPort, '127.0.0.1').end(
      'POST /v1/events HTTP/1.0\r\nContent-Length: 8\r\n\r\nhits:1|c',
    );
    t.match(await text(halfClosed), /^HTTP\/1.1 200/, 'a sender that has closed its half still gets its answer');
    t.strictSame(await daemon.series(), { ...counted, hits: 130_002, fresh: 3 });
  });
}

t.test('without a data directory, nothing is said to be durable', async (t) => {
  const daemon = await startDaemon(t, ['--data.dir=']);
  t.strictSame((await daemon.post('hits:1|c')).body, { accepted: 1, rejected: 0, durable: false });
  t.strictSame(await daemon.series(), { hits: 1 });
});
