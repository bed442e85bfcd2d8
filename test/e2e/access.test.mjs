import { copyFileSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { text } from 'node:stream/consumers';
import t from 'tap';
import { Producer } from '../../protocol/client/index.ts';
import { meterd, startDaemon } from '../support/daemon.mjs';
import { parseScrape } from '../support/exposition.mjs';
import { needs } from '../support/programs.mjs';
import { scrapeJob, startPrometheus } from '../support/prometheus.mjs';
import { basicAuth, makeCertificates, webConfig } from '../support/tls.mjs';
import { until } from '../support/until.mjs';

const [TOKEN, READER, WRITER] = ['SECRET-token', 'SECRET-reader', 'SECRET-writer'];
const AS = { token: `Bearer ${TOKEN}`, reader: basicAuth('reader', READER), writer: basicAuth('writer', WRITER) };
const FLAGS = ['--web.config.file=web.yml', '--http.config.file=http.yml', '--http.token-file=token'];
const ENABLING = ['--web.enable-lifecycle', '--web.enable-admin-api'];
const READ_ROUTES = [
  '/',
  '/metrics',
  '/-/healthy',
  '/-/ready',
  '/v1/meters',
  '/v1/series',
  '/v1/cardinality',
  '/v1/health',
  '/v1/rejects',
  '/v1/producers',
  '/v1/status',
];
const GUARDED_ROUTES = [
  ['DELETE', '/v1/meters?all=true', '--web.enable-admin-api'],
  ['DELETE', '/v1/series?all=true', '--web.enable-admin-api'],
  ['POST', '/-/reload', '--web.enable-lifecycle'],
  ['PUT', '/-/reload', '--web.enable-lifecycle'],
  ['POST', '/-/quit', '--web.enable-lifecycle'],
];

async function securityFiles(tls = {}) {
  return {
    'web.yml': await webConfig({ ...tls, users: { reader: READER } }),
    'http.yml': await webConfig({ ...tls, users: { writer: WRITER } }),
    token: `${TOKEN}\n`,
    password: `${READER}\n`,
  };
}

/** One request on a connection of its own. A failed connection has the status 'refused'. */
function call(url, { method = 'GET', as, headers, body, ...tls } = {}) {
  return new Promise((resolve) => {
    const options = { method, agent: false, headers: { ...headers, ...(as && { authorization: as }) }, ...tls };
    const answer = async (reply) =>
      resolve({ status: reply.statusCode, headers: reply.headers, text: await text(reply) });
    (url.startsWith('https') ? httpsRequest : httpRequest)(url, options, answer)
      .on('error', () => resolve({ status: 'refused' }))
      .end(body);
  });
}

t.test('a route that changes anything needs its flag', async (t) => {
  const daemon = await startDaemon(t);
  await daemon.post('{"api":"a","error":"b"}');
  for (const path of READ_ROUTES) t.equal((await daemon.get(path)).status, 200, path);
  for (const [method, path, flag] of GUARDED_ROUTES) {
    t.match(await daemon.get(path, { method }), { status: 403, body: { code: 'disabled', detail: flag } }, path);
  }
  t.same(await daemon.series(), { 'api_events_total{api="a",error="b"}': 1 });
});

t.test("every route needs its own port's credentials, and no secret comes back", async (t) => {
  const files = await securityFiles();
  const daemon = await startDaemon(t, [...FLAGS, ...ENABLING, '--log.level=debug'], { files });
  const seen = [];
  const check = async (url, options, right, wrong) => {
    for (const as of [undefined, 'Bearer SECRET-wrong', basicAuth('SECRET-name', 'SECRET-wrong'), ...wrong]) {
      const reply = await call(url, { ...options, as });
      t.match(reply, { status: 401, headers: { 'www-authenticate': /^Basic/ }, text: '"unauthorized"' }, url);
      seen.push(JSON.stringify(reply));
    }
    const reply = await call(url, { ...options, as: right });
    t.equal(reply.status, 200, url);
    seen.push(JSON.stringify(reply));
    return reply.text;
  };

  for (const as of [AS.token, AS.writer]) {
    const ingest = (method, path, options) => check(daemon.http + path, { method, ...options }, as, [AS.reader]);
    await ingest('POST', '/v1/events', { body: 'counted:1|c' });
    const headers = { 'meterd-generation': JSON.parse(await ingest('POST', '/v1/producers/p')).generation };
    await ingest('PUT', '/v1/producers/p/description', { headers, body: '{}' });
    await ingest('DELETE', '/v1/producers/p', { headers });
  }
  t.equal((await daemon.scrape({ authorization: AS.reader })).counted, 2);
  const producer = new Producer({ urls: [daemon.http.replace('//', `//writer:${WRITER}@`)], id: 'described' });
  producer.mark('a', 'b');
  await producer.flush();
  for (const path of READ_ROUTES) await check(daemon.web + path, {}, AS.reader, [AS.token, AS.writer]);
  await producer.close();

  daemon.write('web.yml', 'basic_auth_users:\n  reader: SECRET-plain\n');
  const failed = await call(`${daemon.web}/-/reload`, { method: 'POST', as: AS.reader });
  t.match(failed, { status: 500, text: /web.yml:2: .*needs a bcrypt hash/ });
  daemon.write('web.yml', files['web.yml']);
  for (const [method, path] of GUARDED_ROUTES) {
    const foreign = await call(daemon.web + path, { method, as: AS.reader, headers: { origin: 'http://other.test' } });
    t.match(foreign, { status: 403, text: 'forbidden_origin' });
    await check(daemon.web + path, { method }, AS.reader, [AS.token, AS.writer]);
  }
  t.equal(await daemon.exited, 0);

  const everything = [...seen, failed.text, daemon.log].join('\n');
  for (const secret of ['SECRET', '$2b$', ...Object.values(AS).map((header) => header.split(' ')[1])]) {
    t.notOk(everything.includes(secret), secret);
  }
});

t.test('a reload replaces the token and the passwords in every worker', async (t) => {
  const daemon = await startDaemon(t, [...FLAGS, ...ENABLING], { files: await securityFiles() });
  const reload = async (as) => (await call(`${daemon.web}/-/reload`, { method: 'POST', as })).status;
  const statuses = async (as) => {
    const replies = Array.from({ length: 12 }, () =>
      call(`${daemon.http}/v1/events`, { method: 'POST', as, body: 'a:1|c' }),
    );
    return [...new Set((await Promise.all(replies)).map(({ status }) => status))];
  };
  t.same(await statuses(AS.writer), [200]);
  daemon.write('token', '');
  t.equal(await reload(AS.reader), 500);
  t.same([await statuses(), await statuses(AS.token)], [[401], [200]], 'an emptied token file opens nothing');

  daemon.write('token', 'next');
  for (const file of ['web.yml', 'http.yml']) daemon.write(file, await webConfig({ users: { reader: 'next' } }));
  t.equal(await reload(AS.reader), 200);
  t.same([await statuses(AS.token), await statuses(AS.writer), await statuses('Bearer next')], [[401], [401], [200]]);
  t.same([await reload(AS.reader), await reload(basicAuth('reader', 'next'))], [401, 200]);

  t.notMatch(daemon.log, 'neither TLS nor users');
  daemon.write('web.yml', '');
  await reload(basicAuth('reader', 'next'));
  await until(() => daemon.log.includes('web.config.file sets neither TLS nor users'));
});

t.test('TLS and client certificates on both ports', needs('openssl', 'prometheus'), async (t) => {
  const certificates = makeCertificates();
  const { ca, client, stranger, server } = certificates;
  const daemon = await startDaemon(t, [...FLAGS, ...ENABLING], { files: await securityFiles({ certificates }) });
  const [http, web] = [daemon.http, daemon.web].map((url) => url.replace('http', 'https'));
  const both = async (tls, urls = [http, web]) => [
    (await call(`${urls[0]}/v1/events`, { method: 'POST', as: AS.token, body: 'a:1|c', ...tls })).status,
    (await call(`${urls[1]}/metrics`, { as: AS.reader, ...tls })).status,
  ];
  const trusting = { ca: ca.cert };
  const known = { ...trusting, cert: client.cert, key: client.key };
  const reloadWith = async (files, tls = known) => {
    for (const [name, contents] of Object.entries(files)) daemon.write(name, contents);
    return call(`${web}/-/reload`, { method: 'POST', as: AS.reader, ...tls });
  };
  const refused = ['refused', 'refused'];
  t.same(await both(trusting), [200, 200]);
  t.same(await both({}, [daemon.http, daemon.web]), refused, 'plain HTTP');
  t.match(await reloadWith(await securityFiles()), { status: 500, text: 'turning TLS on or off needs a restart' });

  await reloadWith(await securityFiles({ certificates, clientCertificates: true }));
  t.same(await both(trusting), refused, 'no certificate');
  t.same(await both({ ...trusting, cert: stranger.cert, key: stranger.key }), refused, "a stranger's certificate");
  t.same(await both(known), [200, 200]);

  const tlsFlags = ['--ca-file', ca.certFile, '--cert-file', client.certFile, '--key-file', client.keyFile];
  const input = '{"api":"Fetch","error":"NONE"}\n';
  t.match(await meterd(['send', '--url', http, '--token-file', daemon.path('token'), ...tlsFlags], { input }), {
    status: 0,
  });
  const login = ['--user=reader', '--password-file', daemon.path('password')];
  t.match(await meterd(['top', '--once', '--url', web, ...login, ...tlsFlags]), { status: 0, stdout: /Fetch/ });
  const job = scrapeJob(daemon, {
    scheme: 'https',
    basic_auth: { username: 'reader', password: READER },
    tls_config: { ca_file: ca.certFile, cert_file: client.certFile, key_file: client.keyFile },
  });
  const prometheus = await startPrometheus(t, { scrape_configs: [job] });
  await until(async () => (await prometheus.value('up')) === 1);
  t.equal(parseScrape((await call(`${web}/metrics`, { as: AS.reader, ...known })).text).a, 2);

  copyFileSync(stranger.certFile, server.certFile);
  t.match(await reloadWith({}), { status: 500, text: "is not the certificate's key" });
  copyFileSync(stranger.keyFile, server.keyFile);
  await reloadWith({});
  t.same([await both(known), await both({ ...known, ca: stranger.cert })], [refused, [200, 200]], 'a new certificate');
  t.notMatch(daemon.log, /PRIVATE KEY|SECRET/);
});

t.test('TLS versions, ciphers and headers are as the file says', needs('openssl'), async (t) => {
  const { server, ca } = makeCertificates();
  const file = (tls) =>
    JSON.stringify({
      tls_server_config: { cert: server.cert, key: server.key, ...tls },
      http_server_config: { headers: { 'Strict-Transport-Security': 'max-age=60' } },
    });
  const files = {
    'web.yml': file({ min_version: 'TLS13' }),
    'http.yml': file({ cipher_suites: ['TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384'] }),
  };
  const daemon = await startDaemon(t, FLAGS.slice(0, 2), { files });
  const get = (url, tls) => call(url.replace('http', 'https'), { ca: ca.cert, ...tls });
  const headers = { 'strict-transport-security': 'max-age=60' };
  const old = { maxVersion: 'TLSv1.2' };
  t.match(await get(daemon.web), { status: 200, headers });
  t.match(await get(daemon.web, old), { status: 'refused' });
  t.match(await get(daemon.http, { ...old, ciphers: 'ECDHE-ECDSA-AES256-GCM-SHA384' }), { status: 404, headers });
  t.match(await get(daemon.http, { ...old, ciphers: 'ECDHE-ECDSA-AES128-GCM-SHA256' }), { status: 'refused' });
});
