import { MeterdError } from '../model/error.js';
import { authorizationIn } from '../api/basic-auth.js';

/** Each option is PEM, as text or as bytes, in the form that `node:tls` takes. */
export interface TlsOptions {
  /** These certificate authorities are trusted in place of Node's own list. */
  ca?: string | Buffer | (string | Buffer)[];
  cert?: string | Buffer;
  key?: string | Buffer;
}

/** Has every authority in `ca` trusted, as Go does. By default OpenSSL trusts an intermediate one only with its root. */
export function trustIntermediates(tls: TlsOptions): TlsOptions & { allowPartialTrustChain: boolean } {
  return { ...tls, allowPartialTrustChain: tls.ca !== undefined };
}

/** An endpoint says where a daemon is and how to authenticate to it. */
export interface Endpoint {
  /** The URL has no credentials and no trailing slash, so it may be printed and a route may be appended. */
  readonly url: string;
  readonly headers: Record<string, string>;
  /** Further parameters for each batch, each after its `&`. */
  readonly query?: string;
}

/** Checks a daemon's URL. A request has one `Authorization` header, so credentials in the URL win over `token`. */
export function parseEndpoint(text: string, token?: string): Endpoint {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // Neither message quotes the URL, because any part of a malformed one could be the password.
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new MeterdError('usage', 'the URL of a daemon must look like http://HOST:PORT or https://HOST:PORT');
  }
  if (url.search || url.hash || url.pathname.includes('@')) {
    throw new MeterdError('usage', 'the URL of a daemon may have no query; percent-encode /, ? and # in a password');
  }
  let authorization = authorizationIn(url);
  if (!authorization && token !== undefined) {
    if (!/^[\x20-\x7e]+$/.test(token)) throw new MeterdError('usage', 'the token must be one line of printable ASCII');
    authorization = `Bearer ${token}`;
  }
  return { url: url.origin + url.pathname.replace(/\/+$/, ''), headers: authorization ? { authorization } : {} };
}
