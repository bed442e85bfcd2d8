import { MeterdError } from '../model/error.js';
import { authorizationIn } from '../api/basic-auth.js';

/** PEM text or bytes, as `node:tls` takes them. */
export interface TlsOptions {
  /** The authorities to trust, in place of Node's own list. */
  ca?: string | Buffer | (string | Buffer)[];
  cert?: string | Buffer;
  key?: string | Buffer;
}

/** Where a daemon is, and how to authenticate to it. */
export interface Endpoint {
  /** Without credentials or a trailing slash: it may be printed, and a route may be appended. */
  readonly url: string;
  readonly headers: Record<string, string>;
}

/** A request has room for one credential. Those in the URL belong to this one daemon, so they win over `token`. */
export function parseEndpoint(text: string, token?: string): Endpoint {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // Neither message quotes the URL: in one that does not parse as meant, the password could be anywhere.
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new MeterdError('usage', 'the URL of a daemon must look like http://HOST:PORT or https://HOST:PORT');
  }
  if (url.search || url.hash || url.pathname.includes('@')) {
    throw new MeterdError('usage', 'the URL of a daemon may have no query; percent-encode /, ? and # in a password');
  }
  const headers: Record<string, string> = {};
  const authorization = authorizationIn(url);
  if (authorization) {
    headers.authorization = authorization;
  } else if (token !== undefined) {
    if (!/^[\x20-\x7e]+$/.test(token)) throw new MeterdError('usage', 'the token must be one line of printable ASCII');
    headers.authorization = `Bearer ${token}`;
  }
  return { url: url.origin + url.pathname.replace(/\/+$/, ''), headers };
}
