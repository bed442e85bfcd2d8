import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import t from 'tap';
import { needs } from '../../support/programs.mjs';
import { startReceiver } from '../../support/receiver.mjs';
import { Source, startWriter } from '../../support/remote-writer.mjs';
import { counterRow } from '../../support/rows.mjs';
import { basicAuth, makeCertificates } from '../../support/tls.mjs';
import { until } from '../../support/until.mjs';

const never = new Promise(() => {});
/** Pushes one counter, and by default only once. */
const push = (t, url, options) =>
  startWriter(t, url, new Source(counterRow('c', {}, 1)), { intervalMs: 1e6, ...options });

function answerInTurn(receiver, ...answers) {
  receiver.answer = () => answers.shift() ?? [204];
}

t.test('a request has the headers of the specification and those of the config', async (t) => {
  const receiver = await startReceiver(t);
  const config = { headers: { 'X-Scope-OrgID': 'shop' }, basic_auth: { username: 'é', password: 'a:b' } };
  await push(t, `${receiver.url}?db=1`, { config });
  const { path, headers } = await until(() => receiver.requests[0]);
  t.equal(path, '/write?db=1');
  t.match(headers, {
    'content-encoding': /^snappy$/,
    'content-type': /^application\/x-protobuf$/,
    'x-prometheus-remote-write-version': /^0\.1\.0$/,
    'user-agent': /^meterd\/\d/,
    'x-scope-orgid': /^shop$/,
  });
  t.equal(headers.authorization, basicAuth('é', 'a:b'));
});

t.test('credentials in the URL are sent and never logged', async (t) => {
  const receiver = await startReceiver(t);
  receiver.answer = () => [401, {}, 'wrong password s3cret@'];
  const { logged } = await push(t, `${receiver.url.replace('//', '//me:s3cret%40@')}?key=s3cret`);
  t.match(await until(() => logged[0]), /refused.*HTTP 401/);
  t.notMatch(logged[0], /s3cret/);
  t.equal(receiver.requests[0].headers.authorization, basicAuth('me', 's3cret@'));
});

t.test('a token file is read for each request, and an empty one holds requests back', async (t) => {
  const receiver = await startReceiver(t);
  const options = { config: { bearer_token_file: 'token' }, files: { token: 'one\n' }, intervalMs: 20 };
  const { folder, logged } = await push(t, receiver.url, options);
  await until(() => receiver.requests[0]);
  writeFileSync(join(folder, 'token'), '');
  t.match(await until(() => logged[0]), /will retry.*bearer_token_file names an empty file/);
  writeFileSync(join(folder, 'token'), 'two\n');
  await until(() => receiver.requests.at(-1).headers.authorization === 'Bearer two');
  t.strictSame(
    [...new Set(receiver.requests.map(({ headers }) => headers.authorization))],
    ['Bearer one', 'Bearer two'],
  );
});

t.test('5xx and 429 are retried with the same body, after waits that grow', async (t) => {
  const receiver = await startReceiver(t);
  answerInTurn(receiver, [500], [503], [429], [502], [429, { 'retry-after': '1' }]);
  const { metric } = await push(t, receiver.url, {
    config: { queue_config: { min_backoff: '20ms', max_backoff: '1s' } },
  });
  await until(() => metric('requests_total', 'accepted') === 1);
  const { requests } = receiver;
  t.equal(metric('requests_total', 'retry'), 5);
  t.ok(requests.every(({ body }) => body.equals(requests[0].body)));
  [15, 25, 55, 115, 990].forEach((leastMs, i) => t.ok(requests[i + 1].atMs - requests[i].atMs > leastMs, `wait ${i}`));
});

t.test('any other 4xx is dropped, and its text is logged short and printable', async (t) => {
  const receiver = await startReceiver(t);
  answerInTurn(receiver, [400, {}, `out of\u001b order ${'x'.repeat(1e6)}`], [429]);
  const config = { queue_config: { retry_on_http_429: false } };
  const { writer, metric, logged } = await push(t, receiver.url, { config });
  await writer.stop();
  t.strictSame([metric('requests_total', 'refused'), metric('requests_total', 'retry')], [2, 0]);
  t.match(logged[0], String.raw`HTTP 400: out of\\u001b order`);
  t.ok(logged[0].length < 1000);
});

t.test('a request with no answer is tried again', async (t) => {
  const receiver = await startReceiver(t);
  answerInTurn(receiver, never);
  const { metric, logged } = await push(t, receiver.url, { config: { remote_timeout: '300ms' } });
  await until(() => metric('requests_total', 'accepted') === 1);
  t.match(logged[0], /no answer in 300ms/);
});

t.test('a redirect is followed within the origin, and never beyond it', async (t) => {
  const [receiver, other] = [await startReceiver(t), await startReceiver(t)];
  answerInTurn(receiver, [307, { location: '/moved' }], [204], [307, { location: other.url }]);
  const { writer, logged } = await push(t, receiver.url, { config: { bearer_token: 'secret' } });
  await writer.stop();
  t.strictSame(
    receiver.requests.map(({ path }) => path),
    ['/write', '/moved', '/write'],
  );
  t.strictSame(other.requests, []);
  t.match(logged[0], `not following the redirect to ${other.url}`);
});

t.test('a loop of redirects ends, and none is followed that would lose the body or is turned off', async (t) => {
  for (const [status, follow_redirects, count] of [
    [308, true, 6],
    [302, true, 1],
    [307, false, 1],
  ]) {
    const receiver = await startReceiver(t);
    receiver.answer = () => [status, { location: '/again' }];
    const { metric } = await push(t, receiver.url, { config: { follow_redirects } });
    await until(() => metric('requests_total', 'refused') === 1);
    t.equal(receiver.requests.length, count, `${status}`);
  }
});

t.test('TLS checks the server and shows a client certificate', needs('openssl'), async (t) => {
  const { ca, server, client, stranger } = makeCertificates();
  const tls = { cert: server.cert, key: server.key, ca: ca.cert, requestCert: true };
  const identity = { cert_file: client.certFile, key_file: client.keyFile };
  for (const [tls_config, failure] of [
    [{ ca_file: ca.certFile }],
    [{ ca: ca.cert, server_name: 'localhost', min_version: 'TLS13' }],
    [{ insecure_skip_verify: true }],
    [{}, /certificate/],
    [{ ca: stranger.cert }, /certificate/],
    [{ ca: ca.cert, server_name: 'other.test' }, /other\.test/],
  ]) {
    const receiver = await startReceiver(t, { tls });
    const { writer, logged } = await push(t, receiver.url, { config: { tls_config: { ...identity, ...tls_config } } });
    await writer.stop();
    if (failure) t.match(logged[0], failure);
    t.equal(
      receiver.requests[0]?.client,
      failure ? undefined : 'meterd test client',
      `with ${Object.keys(tls_config)}`,
    );
  }
});

t.test('a stop outlasts no backoff, no silent receiver and no stalled handshake', async (t) => {
  const [failing, silent] = [await startReceiver(t), await startReceiver(t)];
  failing.answer = () => [503, { 'retry-after': '300' }];
  silent.answer = () => never;
  let stalledSocket;
  const stalled = createServer((socket) => (stalledSocket = socket.on('error', () => {}).resume()));
  await once(stalled.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => stalled.close());

  const urls = [failing.url, silent.url, `https://127.0.0.1:${stalled.address().port}/`];
  const started = await Promise.all(urls.map((url) => push(t, url, { config: { remote_timeout: '1h' } })));
  await until(() => started[0].logged[0] && silent.requests[0] && stalledSocket);
  await Promise.all(started.map(({ writer }) => writer.stop()));
  for (const { logged } of started) t.match(logged.at(-1), /could not finish its last push/);
  await until(() => stalledSocket.destroyed);
});
