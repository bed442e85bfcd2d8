import { createPrivateKey } from 'node:crypto';
import { join } from 'node:path';
import { hashSync } from 'bcryptjs';
import t from 'tap';
import { loadToken, loadWebConfig } from '../../../daemon/config/web-config.ts';
import { NO_SECURITY } from '../../../workers/net/security.ts';
import { needs } from '../../support/programs.mjs';
import { scratch } from '../../support/scratch.mjs';
import { makeCertificates } from '../../support/tls.mjs';

const HASH = hashSync('x', 4);
const SECRET = 'hunter2SECRET';
const load = async (text, files) => loadWebConfig(join(scratch({ 'web.yml': text, ...files }), 'web.yml'));

async function refuses(t, cases, files) {
  for (const [text, line, pattern] of cases) {
    const error = await load(text, files).catch((error) => error);
    t.match(error, { code: 'usage', message: pattern }, String(pattern));
    t.match(error.message, `web.yml:${line}: `);
    t.notMatch(error.message, /hunter2|\$2b\$|BEGIN/);
  }
}

t.test('no file, or one that asks for nothing, means no security', async (t) => {
  t.equal(loadWebConfig(''), NO_SECURITY);
  const harmless = ['tls_server_config:\nbasic_auth_users: ~', 'http_server_config: {http2: no}'];
  for (const text of ['', '# later\n', '---\n', 'rate_limit: {interval: 0s}', ...harmless]) {
    t.strictSame(await load(text), NO_SECURITY, text);
  }
});

t.test('users and headers', async (t) => {
  const text = `basic_auth_users:
  007: &same ${HASH}
  __proto__: *same
http_server_config:
  headers:
    X-Frame-Options: deny
    X-XSS-Protection: 0
    Content-Security-Policy: ""
`;
  const security = structuredClone(await load(text));
  t.same(Object.entries(security.users), [
    ['007', HASH],
    ['__proto__', HASH],
  ]);
  t.strictSame(security.headers, { 'X-Frame-Options': 'deny', 'X-XSS-Protection': '0' });
  t.same(await load(Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le')), security, 'saved on Windows');
});

t.test('a mistake is refused with its line, and no secret is quoted', (t) =>
  refuses(t, [
    ['\nbasic_auth_user:\n  a: b', 2, /basic_auth_user is not a known setting; here go .*basic_auth_users/],
    [`${SECRET}: x`, 1, /this key is not a known setting/],
    [SECRET, 1, /must hold "key: value" lines/],
    [`basic_auth_users:\n  a: ${SECRET}`, 2, /needs a bcrypt hash/],
    [`basic_auth_users:\n  a:`, 2, /needs a bcrypt hash/],
    [`basic_auth_users:\n  a:${HASH}`, 1, /must hold "key: value" lines/],
    [`basic_auth_users:\n  a: ${HASH.replace('$04$', '$31$')}`, 2, /cost of 31/],
    [`basic_auth_users:\n  a:b: ${HASH}`, 2, /colon/],
    [`basic_auth_users:\n  a: ${HASH}\n  a: ${HASH}`, 3, /duplicate key/],
    [`basic_auth_users:\n  a: "${SECRET}`, 2, /not valid YAML/],
    [`basic_auth_users:\n  a: *${SECRET}`, 2, /anchor/],
    [`basic_auth_users:\n  a: !${SECRET} x`, 2, /not valid YAML/],
    [`{}\n---\nbasic_auth_users:\n  a: ${HASH}`, 2, /multiple docs/],
    ['http_server_config:\n  http2: true', 2, /http2 is not supported/],
    ['http_server_config:\n  headers:\n    Server: x', 3, /Server is not a known setting/],
    ['http_server_config:\n  headers:\n    X-Frame-Options: maybe', 3, /deny or sameorigin/],
    ['http_server_config:\n  headers:\n    X-XSS-Protection: "a\\nb: c"', 3, /one line/],
    ['rate_limit:\n  interval: 1s', 2, /not supported/],
    ['tls_server_config:\n  min_version: TLS13', 1, /needs cert_file/],
  ]),
);

t.test('TLS', needs('openssl'), async (t) => {
  const { server, ca, stranger } = makeCertificates();
  const locked = createPrivateKey(server.key).export({
    format: 'pem',
    type: 'pkcs8',
    cipher: 'aes-128-cbc',
    passphrase: 'x',
  });
  const files = {
    crt: server.cert,
    key: server.key,
    ca: ca.cert,
    other: stranger.key,
    locked,
    cut: ca.cert.slice(0, 200),
  };
  const withKey = (key) => `tls_server_config:\n  cert_file: crt\n  key_file: ${key}\n`;
  const plus = (...lines) => withKey('key') + lines.map((line) => `  ${line}\n`).join('');
  const mutual = 'client_auth_type: RequireAndVerifyClientCert';

  const defaults = {
    cert: server.cert,
    key: server.key,
    requestCert: false,
    rejectUnauthorized: false,
    minVersion: 'TLSv1.2',
    maxVersion: 'TLSv1.3',
    honorCipherOrder: true,
  };
  t.strictSame((await load(plus(), files)).tls, defaults, "paths start at the file's folder");
  t.strictSame(
    (await load(JSON.stringify({ tls_server_config: { cert: server.cert, key: server.key } }))).tls,
    defaults,
  );
  const everything = plus(
    mutual,
    'client_ca_file: ca',
    'max_version: TLS12',
    'prefer_server_cipher_suites: false',
    'cipher_suites: [TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384]',
    'curve_preferences: [CurveP384, X25519]',
  );
  t.match((await load(everything, files)).tls, {
    ca: ca.cert,
    requestCert: true,
    rejectUnauthorized: true,
    maxVersion: 'TLSv1.2',
    honorCipherOrder: false,
    ciphers: /^ECDHE-ECDSA-AES256-GCM-SHA384:TLS_/,
    ecdhCurve: 'P-384:X25519',
  });

  const cases = [
    [withKey('other'), 3, /key_file is not the certificate's key/],
    [withKey('crt'), 3, /holds no private key/],
    [withKey('locked'), 3, /has a passphrase/],
    [withKey('gone'), 3, /no such file/],
    [withKey(JSON.stringify(server.key)), 3, /must be the path of a file/],
    [withKey(''), 1, /needs key_file/],
    [plus(`key: ${SECRET}`), 3, /cannot be given together with key/],
    [plus(mutual), 4, /needs client_ca_file/],
    [plus(mutual, 'client_ca_file: key'), 5, /holds no certificate/],
    [plus(mutual, 'client_ca_file: cut'), 5, /damaged certificate/],
    [plus('client_ca_file: ca'), 4, /has no effect without client_auth_type/],
    [plus('client_auth_type: RequireAnyClientCert'), 4, /must be one of NoClientCert, RequireAndVerifyClientCert/],
    [plus('client_allowed_sans: [a]'), 4, /not supported/],
    [plus('min_version: TLS10'), 4, /must be one of TLS12, TLS13/],
    [plus('min_version: TLS13', 'max_version: TLS12'), 5, /below min_version/],
    [plus('cipher_suites:', '- TLS_RSA_WITH_RC4_128_SHA'), 5, /must be one of/],
    [plus('curve_preferences: X25519'), 4, /must be a list/],
  ];
  await refuses(t, cases, files);
});

t.test('a token file holds exactly one token', async (t) => {
  const token = (text) => loadToken(join(scratch({ token: text }), 'token'));
  t.equal(loadToken(''), '');
  for (const text of ['abc=', '\ufeff abc=\r\n', Buffer.from('\ufeffabc=\r\n', 'utf16le')])
    t.equal(token(text), 'abc=');
  t.throws(() => token(' \n'), { code: 'usage', message: /is empty/ });
  for (const text of ['a\nb', 'Bearer a', 'ä']) t.throws(() => token(text), /must hold one token/);
  t.throws(() => token('a'.repeat(5000)), /larger than/);
  t.throws(() => loadToken(join(scratch(), 'gone')), /no such file/);
});
