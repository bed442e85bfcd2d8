import { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { join, resolve } from 'node:path';
import { checkServerIdentity, createSecureContext } from 'node:tls';
import { trustIntermediates } from '../../protocol/client/endpoint.js';
import { messageOf } from '../../protocol/model/error.js';
import { basicAuthorization } from '../../protocol/api/basic-auth.js';
import { parseDuration } from '../../protocol/model/units.js';
import type { YamlFields, YamlValue } from '../../protocol/yaml/value.js';
import type { RemoteWriteConfig, ReceiverTlsOptions } from './remote-write-config.js';
import { readNamedFile, readSecretFile } from './secret-file.js';
import { COMMON_TLS_KEYS, tlsVersions } from './tls-section.js';

const AUTH_KEYS = ['basic_auth', 'authorization', 'bearer_token', 'bearer_token_file'] as const;
const KEYS = [
  ...AUTH_KEYS,
  'tls_config',
  'headers',
  'remote_timeout',
  'follow_redirects',
  'send_exemplars',
  'send_native_histograms',
  'queue_config',
] as const;
/** Keys that come along when the file is copied from a prometheus.yml, with the advice for each. */
const MISPLACED: ReadonlyMap<string, string> = new Map([
  ['remote_write', 'put the keys of one entry at the top of the file'],
  ['url', 'use --remote-write.url'],
]);
const TLS_KEYS = [...COMMON_TLS_KEYS, 'ca', 'ca_file', 'server_name', 'insecure_skip_verify'] as const;
const QUEUE_KEYS = ['max_samples_per_send', 'min_backoff', 'max_backoff', 'retry_on_http_429', 'sample_age_limit'];

const HTTP_TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t\x20-\x7e]*$/;
const RESERVED_HEADER =
  /^(authorization|host|user-agent|connection|keep-alive|upgrade|expect|(accept|transfer|content)-encoding|content-(length|type)|x-prometheus-remote-write-version)$/;
const CREDENTIAL_PATH = /^\$(?:CREDENTIALS_DIRECTORY|\{CREDENTIALS_DIRECTORY\})\/(.*)$/;
const MAX_DURATION_MS = 24 * 3600_000;

/** Reads a file with the keys of one entry of Prometheus' `remote_write`. */
export function readRemoteWriteFile(path: string, defaults: RemoteWriteConfig): RemoteWriteConfig {
  const root = readSecretFile(path, 'remote write config file');
  const misplaced = root.entries().find(({ key }) => MISPLACED.has(key));
  misplaced?.fail(`${misplaced.key} has no place here; ${MISPLACED.get(misplaced.key)}`);
  const fields = root.fields(KEYS);
  const queue: YamlFields = fields.queue_config?.fields(QUEUE_KEYS) ?? {};
  const config: RemoteWriteConfig = {
    authorization: () => authorizationOf(fields),
    tls: () => (fields.tls_config ? tlsOf(fields.tls_config) : {}),
    headers: headersOf(fields.headers),
    timeoutMs: durationMs(fields.remote_timeout) ?? defaults.timeoutMs,
    followRedirects: fields.follow_redirects?.boolean() ?? defaults.followRedirects,
    sendExemplars: fields.send_exemplars?.boolean() ?? defaults.sendExemplars,
    sendNativeHistograms: fields.send_native_histograms?.boolean() ?? defaults.sendNativeHistograms,
    maxSamplesPerSend: count(queue.max_samples_per_send) ?? defaults.maxSamplesPerSend,
    minBackoffMs: durationMs(queue.min_backoff) ?? defaults.minBackoffMs,
    maxBackoffMs: durationMs(queue.max_backoff) ?? defaults.maxBackoffMs,
    retryOn429: queue.retry_on_http_429?.boolean() ?? defaults.retryOn429,
    maxAgeMs: ageLimitMs(queue.sample_age_limit) ?? defaults.maxAgeMs,
  };
  if (config.maxBackoffMs < config.minBackoffMs) throw fields.queue_config!.error('has min_backoff above max_backoff');
  config.authorization();
  config.tls();
  return config;
}

function authorizationOf(fields: YamlFields): string | undefined {
  const [first, second] = AUTH_KEYS.filter((key) => fields[key]);
  if (second) throw fields[second]!.error(`cannot be given together with ${first}`);
  if (!first) return undefined;
  const section = fields[first]!;

  if (first === 'basic_auth') {
    const basic = section.fields(['username', 'username_file', 'password', 'password_file']);
    if (Object.keys(basic).length === 0) throw section.error('needs a username or a password');
    const user = inlineOrFile(basic, 'username') ?? '';
    if (user.includes(':')) throw section.error('cannot have a colon in its username');
    return basicAuthorization(user, inlineOrFile(basic, 'password') ?? '');
  }
  if (first !== 'authorization') return `Bearer ${token(section, inlineOrFile(fields, 'bearer_token'))}`;

  const given = section.fields(['type', 'credentials', 'credentials_file']);
  const type = given.type?.text().trim() ?? 'Bearer';
  if (!HTTP_TOKEN.test(type)) throw given.type!.error('must be one word, such as Bearer');
  if (type.toLowerCase() === 'basic') throw given.type!.error('cannot be Basic; use basic_auth');
  return `${type} ${token(section, inlineOrFile(given, 'credentials'))}`;
}

function token(section: YamlValue, text = ''): string {
  if (text.trim() === '') throw section.error('gives no credentials');
  if (!HEADER_VALUE.test(text.trim())) throw section.error('must give one line of ASCII as credentials');
  return text.trim();
}

function tlsOf(section: YamlValue): ReceiverTlsOptions {
  const fields = section.fields(TLS_KEYS);
  const [ca, cert, key] = ['ca', 'cert', 'key'].map((name) => inlineOrFile(fields, name));
  if ((cert === undefined) !== (key === undefined)) throw section.error('needs a certificate and its key, or neither');
  // OpenSSL ignores a certificate authority that it cannot read, and the failure would only show at the first push.
  if (ca !== undefined && !isCertificate(ca)) throw (fields.ca ?? fields.ca_file!).error('holds no PEM certificate');
  const versions = tlsVersions(fields);

  const options: ReceiverTlsOptions = { rejectUnauthorized: !fields.insecure_skip_verify?.boolean() };
  const name = fields.server_name?.text();
  if (name) options.checkServerIdentity = (_, certificate) => checkServerIdentity(name, certificate);
  if (name && !isIP(name)) options.servername = name;
  try {
    return {
      ...options,
      secureContext: createSecureContext({ ...trustIntermediates({ ca, cert, key }), ...versions }),
    };
  } catch (error) {
    throw section.error(`has a certificate or key that is unusable: ${messageOf(error)}`);
  }
}

function isCertificate(pem: string): boolean {
  try {
    return new X509Certificate(pem).raw.length > 0;
  } catch {
    return false;
  }
}

function headersOf(section: YamlValue | undefined): Record<string, string> {
  const headers = new Map<string, string>();
  for (const field of section?.entries() ?? []) {
    const [name, value] = [field.key.toLowerCase(), field.text().trim()];
    if (!HTTP_TOKEN.test(name)) throw field.error('has a name that HTTP does not allow');
    if (name === 'authorization') throw field.error('belongs under authorization or basic_auth');
    if (RESERVED_HEADER.test(name)) throw field.error(`cannot be ${name}, which the protocol governs`);
    if (headers.has(name)) throw field.error('repeats an earlier one');
    if (!HEADER_VALUE.test(value)) throw field.error('must be one line of ASCII');
    headers.set(name, value);
  }
  return Object.fromEntries(headers);
}

/** Returns the value of `name`, or the trimmed contents of the file that `name_file` names. */
function inlineOrFile(fields: YamlFields, name: string): string | undefined {
  const [inline, file] = [fields[name], fields[`${name}_file`]];
  if (!file) return inline?.text();
  if (inline) throw file.error(`cannot be given together with ${name}`);
  const text = fileText(file).trim();
  if (text === '') throw file.error('names an empty file');
  return text;
}

function fileText(field: YamlValue): string {
  const credential = CREDENTIAL_PATH.exec(field.text())?.[1];
  if (credential === undefined) return readNamedFile(field);
  const folder = process.env.CREDENTIALS_DIRECTORY;
  if (!folder) throw field.error('needs $CREDENTIALS_DIRECTORY, which systemd sets for a unit with LoadCredential=');
  return readNamedFile(field, resolve(join(folder, credential)));
}

function durationMs(field: YamlValue | undefined): number | undefined {
  if (!field) return undefined;
  const ms = parseDuration(field.text()) ?? 0;
  if (ms < 1 || ms > MAX_DURATION_MS) throw field.error('must be a duration from 1ms to 24h, such as 30s');
  return ms;
}

/** As in Prometheus, 0s means no limit. */
function ageLimitMs(field: YamlValue | undefined): number | undefined {
  return field && parseDuration(field.text()) === 0 ? Infinity : durationMs(field);
}

function count(field: YamlValue | undefined): number | undefined {
  if (field && !/^[1-9]\d{0,8}$/.test(field.text())) throw field.error('must be a whole number above 0');
  return field && Number(field.text());
}
