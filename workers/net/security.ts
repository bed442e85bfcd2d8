import type { Server } from 'node:tls';

/** Options for `https.createServer`. Certificates and keys are PEM text. */
export interface TlsSettings {
  cert: string;
  key: string;
  ca?: string;
  requestCert: boolean;
  rejectUnauthorized: boolean;
  minVersion: 'TLSv1.2' | 'TLSv1.3';
  maxVersion: 'TLSv1.2' | 'TLSv1.3';
  ciphers?: string;
  honorCipherOrder: boolean;
  ecdhCurve?: string;
}

/** What a web config file sets for a port. It is plain data, because it is posted to the workers. */
export interface WebSecurity {
  tls?: TlsSettings;
  /** Each user's bcrypt hash. */
  users: Record<string, string>;
  /** These are added to every reply. */
  headers: Record<string, string>;
}

export const NO_SECURITY: WebSecurity = { users: {}, headers: {} };

type ServerWithContext = Server & { _sharedCreds?: { context: { setAllowPartialTrustChain?(): void } } };

/** Applies `tls` to a server's next connections. `setSecureContext` alone keeps the old client policy. */
export function applyTls(server: Server, tls: TlsSettings): void {
  server.setSecureContext(tls);
  // As in Go, an intermediate authority in `ca` is trusted without its root. Node's servers do not pass the option
  // `allowPartialTrustChain` on, so it is set on their context. Were that to move, such clients would be refused.
  if (tls.ca !== undefined) (server as ServerWithContext)._sharedCreds?.context.setAllowPartialTrustChain?.();
  Object.assign(server, { requestCert: tls.requestCert, rejectUnauthorized: tls.rejectUnauthorized });
}
