import { join } from 'node:path';
import t from 'tap';
import { loadRemoteWriteConfig } from '../../../daemon/config/remote-write-loader.ts';
import { needs } from '../../support/programs.mjs';
import { scratch } from '../../support/scratch.mjs';
import { basicAuth, makeCertificates } from '../../support/tls.mjs';

const FILES = { secret: 's3cret\r\n', user: '\ufeffme\n', empty: '\n', lines: 's3cret\nmore\n' };
const load = async (text) => loadRemoteWriteConfig(join(scratch({ ...FILES, 'remote.yml': text }), 'remote.yml'));

async function refuses(t, text, pattern) {
  const error = await load(text).catch((error) => error);
  t.match(error, { code: 'usage', message: pattern }, pattern.source);
  t.notMatch(error.message, /s3cret|PRIVATE KEY/);
}

t.test('no file and an empty file give the defaults', async (t) => {
  for (const config of [loadRemoteWriteConfig(''), await load(''), await load('# later\nheaders:\n')]) {
    t.has(config, { timeoutMs: 30_000, sendNativeHistograms: false, retryOn429: true, maxAgeMs: 1_800_000 });
    t.strictSame([config.authorization(), config.tls(), config.headers], [undefined, {}, {}]);
  }
});

t.test('every setting is read', async (t) => {
  const config = await load(`
remote_timeout: 1m30s
follow_redirects: no
send_native_histograms: true
send_exemplars: false
headers: { X-Scope-OrgID: 007 }
queue_config:
  { max_samples_per_send: 500, min_backoff: 1s, max_backoff: 1m, retry_on_http_429: false, sample_age_limit: 0s }
`);
  t.hasStrict(config, {
    timeoutMs: 90_000,
    followRedirects: false,
    sendExemplars: false,
    sendNativeHistograms: true,
    retryOn429: false,
  });
  t.hasStrict(config, { maxSamplesPerSend: 500, minBackoffMs: 1000, maxBackoffMs: 60_000, maxAgeMs: Infinity });
  t.strictSame(config.headers, { 'x-scope-orgid': '007' });
});

t.test('each way to authenticate gives its header', async (t) => {
  for (const [text, header] of [
    ['basic_auth: { username: 12345, password: 0123 }', basicAuth('12345', '0123')],
    ['basic_auth: { username_file: user, password_file: ./secret }', basicAuth('me', 's3cret')],
    ['bearer_token: s3cret', 'Bearer s3cret'],
    ['bearer_token_file: secret', 'Bearer s3cret'],
    ['authorization: { credentials: s3cret }', 'Bearer s3cret'],
    ['authorization: { type: ApiKey, credentials_file: secret }', 'ApiKey s3cret'],
  ]) {
    t.equal((await load(text)).authorization(), header, text);
  }
});

t.test('credentials that are read at every push never meet the limit on values', async (t) => {
  const config = await load('basic_auth: { username: me, username_file: ~, password: s3cret, password_file: ~ }');
  for (let push = 0; push < 260_000; push++) config.authorization();
  t.equal(config.authorization(), basicAuth('me', 's3cret'));
});

t.test("a path may start at systemd's folder of credentials", async (t) => {
  delete process.env.CREDENTIALS_DIRECTORY;
  await refuses(t, 'bearer_token_file: $CREDENTIALS_DIRECTORY/token', /needs \$CREDENTIALS_DIRECTORY/);
  process.env.CREDENTIALS_DIRECTORY = scratch({ token: 'from-systemd' });
  for (const folder of ['$CREDENTIALS_DIRECTORY', '${CREDENTIALS_DIRECTORY}']) {
    t.equal((await load(`bearer_token_file: ${folder}/token`)).authorization(), 'Bearer from-systemd');
  }
});

t.test('a fault is named with its line, and no secret is shown', async (t) => {
  for (const [text, pattern] of [
    ['remote_timeout: 1s\nsigv4: { secret_key: s3cret }', /remote\.yml:2: sigv4 is not a known setting/],
    ['write_relabel_configs: []', /write_relabel_configs is not a known setting/],
    ['url: https://me:s3cret@127.0.0.1/', /url .*--remote-write\.url/],
    ['remote_write:\n  - bearer_token: s3cret', /remote_write .*keys of one entry/],
    ['queue_config: { max_shards: 5 }', /max_shards is not a known setting/],
    ['bearer_token s3cret', /must hold "key: value" lines/],
    ['bearer_token: "s3cret', /not valid YAML/],
    ['bearer_token: s3cret\nbasic_auth: { username: me }', /cannot be given together with basic_auth/],
    ['basic_auth: { password: s3cret, password_file: secret }', /cannot be given together with password/],
    ['basic_auth: { username: "me:s3cret" }', /colon/],
    ['basic_auth: {}', /needs a username or a password/],
    ['authorization: { type: Bearer s3cret }', /must be one word/],
    ['authorization: { type: basic, credentials: s3cret }', /use basic_auth/],
    ['authorization: { type: Bearer }', /gives no credentials/],
    ['bearer_token_file: missing', /no such file/],
    ['bearer_token_file: empty', /empty file/],
    ['bearer_token_file: lines', /one line of ASCII/],
    ['headers: { Authorization: s3cret }', /belongs under authorization/],
    ['headers: { Content-Type: s3cret }', /cannot be content-type/],
    ['headers: { "X Key s3cret": a }', /name that HTTP does not allow/],
    ['headers: { X-Key: "s3cret\\r\\nX-Other: b" }', /one line of ASCII/],
    ['headers: { X-Key: a, x-key: s3cret }', /repeats/],
    ['remote_timeout: 30', /must be a duration/],
    ['remote_timeout: 0s', /must be a duration/],
    ['queue_config: { max_samples_per_send: 0 }', /whole number above 0/],
    ['queue_config: { min_backoff: 1m }', /min_backoff above max_backoff/],
    ['send_native_histograms: maybe', /true or false/],
    ['tls_config: { ca_file: secret }', /holds no .*certificate/],
    ['tls_config: { min_version: TLS13, max_version: TLS12 }', /below min_version/],
  ]) {
    await refuses(t, text, pattern);
  }
});

t.test('a client certificate needs its own key', needs('openssl'), async (t) => {
  const { client, stranger } = makeCertificates();
  const tls = (tls_config) => JSON.stringify({ tls_config });
  await refuses(t, tls({ cert: client.cert }), /needs a certificate and its key/);
  await refuses(t, tls({ cert: client.cert, key: stranger.key }), /unusable.*mismatch/);
  await refuses(t, tls({ cert: client.cert, key_file: client.key }), /must be the path of a file/);
});
