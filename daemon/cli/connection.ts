import { createSecureContext } from 'node:tls';
import { type Endpoint, parseEndpoint, type TlsOptions, trustIntermediates } from '../../protocol/client/endpoint.js';
import { messageOf } from '../../protocol/model/error.js';
import { parseDuration } from '../../protocol/model/units.js';
import { basicAuthorization } from '../../protocol/api/basic-auth.js';
import type { CommandLine } from '../config/command-line.js';
import { readTextFile } from '../config/text-file.js';
import { quoted, usageError } from '../config/usage-error.js';

const MAX_TIMEOUT_MS = 24 * 3600_000;

/** Adds the flags of a command that talks to a daemon. Secrets come from files, because `ps` shows flags. */
export function withConnectionFlags(command: CommandLine): CommandLine {
  return command
    .option('--token-file <FILE>', 'Send the bearer token in FILE.')
    .option('--user <NAME>', 'Use basic auth; user:password@ in the URL works too.')
    .option('--password-file <FILE>', 'The password of --user.')
    .option('--ca-file <FILE>', 'Trust the certificate authorities in FILE (PEM).')
    .option('--cert-file <FILE>', 'Present this client certificate (PEM).')
    .option('--key-file <FILE>', 'The key of --cert-file (PEM).');
}

export type ConnectionFlags = { url: string; user?: string } & {
  [Flag in `${'token' | 'password' | 'ca' | 'cert' | 'key'}File`]?: string;
};

export interface Connection extends Endpoint {
  readonly tls: TlsOptions;
}

/** Reads the files that `flags` name. Whatever is wrong with them or with the URL is a `usage` error. */
export function readConnection(flags: ConnectionFlags): Connection {
  const { user, passwordFile } = flags;
  // Secrets are trimmed of the blanks and the newline that editors add.
  let endpoint = parseEndpoint(flags.url, read(flags.tokenFile, '--token-file')?.trim());
  if ((user === undefined) !== (passwordFile === undefined)) throw usageError('--user and --password-file go together');
  if (user !== undefined) {
    if (user.includes(':')) throw usageError('--user takes a name alone; put the password in --password-file');
    const authorization = basicAuthorization(user, read(passwordFile, '--password-file')!.trim());
    endpoint = { url: endpoint.url, headers: { authorization } };
  }
  return { ...endpoint, tls: readTls(flags, endpoint.url) };
}

/** Returns the value of `--timeout` in milliseconds. */
export function readTimeout(text: string): number {
  const timeoutMs = parseDuration(text) ?? 0;
  if (timeoutMs >= 1 && timeoutMs <= MAX_TIMEOUT_MS) return timeoutMs;
  throw usageError(`--timeout takes a duration from 1ms to 1d, such as 30s, not ${quoted(text)}`);
}

function readTls({ caFile, certFile, keyFile }: ConnectionFlags, url: string): TlsOptions {
  if ((certFile === undefined) !== (keyFile === undefined)) throw usageError('--cert-file and --key-file go together');
  const tls = { ca: read(caFile, '--ca-file'), cert: read(certFile, '--cert-file'), key: read(keyFile, '--key-file') };
  if (tls.ca === undefined && tls.cert === undefined) return {};
  if (!url.startsWith('https:')) throw usageError(`--ca-file and --cert-file need an https URL, not ${url}`);
  // Node ignores a file without certificates, and the error would then blame the daemon's certificate.
  if (tls.ca?.includes('CERTIFICATE-----') === false) {
    throw usageError(`--ca-file: ${caFile} holds no PEM certificate`);
  }
  try {
    createSecureContext(tls);
  } catch (error) {
    throw usageError(`--cert-file and --key-file must be a PEM certificate and its key: ${messageOf(error)}`);
  }
  return trustIntermediates(tls);
}

function read(path: string | undefined, flag: string): string | undefined {
  if (path === undefined) return undefined;
  const text = readTextFile(path, flag);
  if (text.trim() === '') throw usageError(`${flag}: ${path} is empty`);
  return text;
}
