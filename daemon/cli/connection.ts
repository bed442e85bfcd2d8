import { createSecureContext } from 'node:tls';
import { type Endpoint, parseEndpoint, type TlsOptions } from '../../protocol/client/endpoint.js';
import { messageOf } from '../../protocol/model/error.js';
import { basicAuthorization } from '../../protocol/api/basic-auth.js';
import { readTextFile } from '../config/text-file.js';
import { usageError } from '../config/usage-error.js';

/** For `parseArgs`, in the commands that talk to a daemon. Secrets come from files, because `ps` shows flags. */
export const CONNECTION_OPTIONS = {
  'token-file': { type: 'string' },
  user: { type: 'string' },
  'password-file': { type: 'string' },
  'ca-file': { type: 'string' },
  'cert-file': { type: 'string' },
  'key-file': { type: 'string' },
} as const;

export const CONNECTION_HELP = `  --token-file FILE     Send the bearer token in FILE
  --user NAME           Use basic auth; user:password@ in the URL works too
  --password-file FILE  The password of --user
  --ca-file FILE        Trust the certificate authorities in FILE (PEM)
  --cert-file FILE      Present this client certificate (PEM)
  --key-file FILE       The key of --cert-file (PEM)`;

export type ConnectionFlags = { [flag in keyof typeof CONNECTION_OPTIONS]?: string };

export interface Connection extends Endpoint {
  /** For undici's `connect` option. */
  readonly tls: TlsOptions;
}

/** Reads the files that `flags` name. Whatever is wrong with them or with `url` is a `usage` error. */
export function readConnection(url: string, flags: ConnectionFlags): Connection {
  let endpoint = parseEndpoint(url, readSecret(flags, 'token-file'));
  needsBoth(flags, 'user', 'password-file');
  if (flags.user !== undefined) {
    if (flags.user.includes(':')) throw usageError('--user takes a name alone; put the password in --password-file');
    const authorization = basicAuthorization(flags.user, readSecret(flags, 'password-file')!);
    endpoint = { url: endpoint.url, headers: { authorization } };
  }
  return { ...endpoint, tls: readTls(flags, endpoint.url) };
}

function readTls(flags: ConnectionFlags, url: string): TlsOptions {
  needsBoth(flags, 'cert-file', 'key-file');
  const tls = { ca: read(flags, 'ca-file'), cert: read(flags, 'cert-file'), key: read(flags, 'key-file') };
  if (tls.ca === undefined && tls.cert === undefined) return {};
  if (!url.startsWith('https:')) throw usageError(`--ca-file and --cert-file need an https URL, not ${url}`);
  // Node passes over a file without certificates, and the failure would then be blamed on the daemon's.
  if (tls.ca?.includes('CERTIFICATE-----') === false) {
    throw usageError(`--ca-file: ${flags['ca-file']} holds no PEM certificate`);
  }
  try {
    createSecureContext(tls);
  } catch (error) {
    throw usageError(`--cert-file and --key-file must be a PEM certificate and its key: ${messageOf(error)}`);
  }
  return tls;
}

function needsBoth(flags: ConnectionFlags, first: keyof ConnectionFlags, second: keyof ConnectionFlags): void {
  if ((flags[first] === undefined) !== (flags[second] === undefined)) {
    throw usageError(`--${first} and --${second} go together`);
  }
}

/** Without the blanks and newline that editors put around it. */
function readSecret(flags: ConnectionFlags, flag: keyof ConnectionFlags): string | undefined {
  return read(flags, flag)?.trim();
}

function read(flags: ConnectionFlags, flag: keyof ConnectionFlags): string | undefined {
  const path = flags[flag];
  if (path === undefined) return undefined;
  const text = readTextFile(path, `--${flag}`);
  if (text.trim() === '') throw usageError(`--${flag}: ${path} is empty`);
  return text;
}
