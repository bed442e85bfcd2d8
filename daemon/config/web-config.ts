import { createRequire } from 'node:module';
import type { YamlValue } from '../../protocol/yaml/value.js';
import { NO_SECURITY, type WebSecurity } from '../../workers/net/security.js';
import { readTextFile } from './text-file.js';
import { usageError } from './usage-error.js';

const MAX_TOKEN_BYTES = 4096;
const BCRYPT_HASH = /^\$2[aby]\$(\d\d)\$[./A-Za-z0-9]{53}$/;
const MIN_COST = 4;
/** Each step of the bcrypt cost doubles the work. At this cost one login already takes seconds. */
const MAX_COST = 16;

/** The headers that the format allows, with their values where those are fixed. */
const HEADERS: Record<string, string[] | undefined> = {
  'Content-Security-Policy': undefined,
  'Strict-Transport-Security': undefined,
  'X-Content-Type-Options': ['nosniff'],
  'X-Frame-Options': ['deny', 'sameorigin'],
  'X-XSS-Protection': undefined,
};

/** Reads a file in the web config format of the Prometheus exporters. An empty `path` means no file. */
export function loadWebConfig(path: string): WebSecurity {
  if (path === '') return NO_SECURITY;
  const { readSecretFile } = createRequire(__filename)('./secret-file.js') as typeof import('./secret-file.js');
  const { tlsSettings } = createRequire(__filename)('./web-tls.js') as typeof import('./web-tls.js');
  const file = readSecretFile(path, 'web config file').fields([
    'tls_server_config',
    'http_server_config',
    'basic_auth_users',
    'rate_limit',
  ]);
  const interval = file.rate_limit?.fields(['interval', 'burst']).interval;
  if (interval && !/^0[a-z]*$/.test(interval.text())) {
    throw interval.error('is not supported; remove rate_limit and use the --limits.* settings');
  }
  const http = file.http_server_config?.fields(['http2', 'headers']);
  if (http?.http2?.boolean()) throw http.http2.error('is not supported; meterd speaks HTTP/1.1, so set it to false');

  const tls = file.tls_server_config && tlsSettings(file.tls_server_config);
  const users = file.basic_auth_users?.entries().map((user) => [user.key, passwordHash(user)] as const);
  const headers = Object.entries(http?.headers?.fields(Object.keys(HEADERS)) ?? {});
  return {
    ...(tls && { tls }),
    users: Object.fromEntries(users ?? []),
    headers: Object.fromEntries(headers.map(([name, field]) => [name, headerValue(name, field!)])),
  };
}

/** Reads a bearer token. An empty `path` means no token. */
export function loadToken(path: string): string {
  if (path === '') return '';
  const token = readTextFile(path, 'token file', MAX_TOKEN_BYTES).trim();
  if (token === '') throw usageError(`the token file ${path} is empty`);
  if (/^[!-~]+$/.test(token)) return token;
  throw usageError(`the token file ${path} must hold one token, in ASCII and with no blank in it`);
}

function passwordHash(field: YamlValue): string {
  if (field.key.includes(':')) throw field.error('has a colon in its name, which basic authentication cannot carry');
  const hash = field.text().trim();
  const cost = Number(BCRYPT_HASH.exec(hash)?.[1]);
  if (!(cost >= MIN_COST)) throw field.error('needs a bcrypt hash; make one with: htpasswd -nBC 10 NAME');
  if (cost > MAX_COST) throw field.error(`has a bcrypt cost of ${cost}; the most is ${MAX_COST}, and 10 is usual`);
  return hash;
}

function headerValue(name: string, field: YamlValue): string {
  const value = field.text().trim();
  const choices = HEADERS[name];
  if (choices && !choices.includes(value.toLowerCase())) throw field.error(`must be ${choices.join(' or ')}`);
  if (!/^[ -~]*$/.test(value)) throw field.error('must be one line of ASCII');
  return value;
}
