import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from './scratch.mjs';

/**
 * Makes a certificate authority, a `server` certificate for loopback and a `client` certificate from it, and a
 * self-signed `stranger`. Each is `{ cert, key, certFile, keyFile }`. `intermediate(name)` makes an authority
 * under the first, with a `server` and a `client` whose certificates come with their chain. Needs `openssl`.
 */
export function makeCertificates() {
  const folder = scratch({ 'openssl.cnf': '[req]\ndistinguished_name = name\n[name]\n' });
  const make = (name, extensions, issuer) => {
    const [certFile, keyFile] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)];
    const args = [
      ...'req -config openssl.cnf -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256'.split(' '),
      ...['-subj', `/CN=meterd test ${name}`, '-out', certFile, '-keyout', keyFile],
      ...extensions.flatMap((extension) => ['-addext', extension]),
      ...(issuer ? ['-CA', issuer.certFile, '-CAkey', issuer.keyFile] : []),
    ];
    execFileSync('openssl', args, { cwd: folder, stdio: 'pipe' });
    return { cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8'), certFile, keyFile };
  };
  const loopback = 'subjectAltName=DNS:localhost,IP:127.0.0.1,IP:::1';
  const authority = ['basicConstraints=critical,CA:TRUE', 'keyUsage=keyCertSign'];
  const ca = make('ca', authority);
  const intermediate = (name) => {
    const issuer = make(name, authority, ca);
    const issue = (role) => {
      const leaf = make(`${name}-${role}`, [loopback, `extendedKeyUsage=${role}Auth`], issuer);
      const cert = leaf.cert + issuer.cert + ca.cert;
      writeFileSync(leaf.certFile, cert);
      return { ...leaf, cert };
    };
    return { ca: issuer, server: issue('server'), client: issue('client') };
  };
  return {
    folder,
    ca,
    intermediate,
    server: make('server', [loopback, 'extendedKeyUsage=serverAuth'], ca),
    client: make('client', ['subjectAltName=DNS:client.test', 'extendedKeyUsage=clientAuth'], ca),
    stranger: make('stranger', [loopback]),
  };
}

/** The text of a web config file. `users` maps names to plain passwords. */
export async function webConfig({ certificates, clientCertificates = false, users = {} }) {
  const { hashSync } = await import('bcryptjs');
  const tls = certificates && {
    cert_file: certificates.server.certFile,
    key_file: certificates.server.keyFile,
    ...(clientCertificates && {
      client_auth_type: 'RequireAndVerifyClientCert',
      client_ca_file: certificates.ca.certFile,
    }),
  };
  const hashes = Object.entries(users).map(([name, password]) => [name, hashSync(password, 4)]);
  return JSON.stringify({ tls_server_config: tls, basic_auth_users: Object.fromEntries(hashes) }, null, 2);
}

export function basicAuth(user, password) {
  return `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
}
