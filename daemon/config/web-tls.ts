import { createPrivateKey, type KeyObject, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { messageOf } from '../../protocol/model/error.js';
import type { YamlFields, YamlValue } from '../../protocol/yaml/value.js';
import type { TlsSettings } from '../../workers/net/security.js';
import { readNamedFile } from './secret-file.js';
import { COMMON_TLS_KEYS, tlsVersions } from './tls-section.js';

const KEYS = [
  ...COMMON_TLS_KEYS,
  'client_auth_type',
  'client_ca',
  'client_ca_file',
  'client_allowed_sans',
  'cipher_suites',
  'prefer_server_cipher_suites',
  'curve_preferences',
] as const;
type ServerTlsFields = YamlFields<(typeof KEYS)[number]>;

const CURVES = { X25519: 'X25519', CurveP256: 'P-256', CurveP384: 'P-384', CurveP521: 'P-521' };
const CLIENT_POLICIES = { NoClientCert: false, RequireAndVerifyClientCert: true };

/** Maps Go's names of cipher suites, which the file uses, to OpenSSL's. */
const CIPHERS: Record<string, string> = {
  ...Object.fromEntries(
    ['ECDSA', 'RSA'].flatMap((signer) =>
      Object.entries({
        AES_128_GCM_SHA256: 'AES128-GCM-SHA256',
        AES_256_GCM_SHA384: 'AES256-GCM-SHA384',
        CHACHA20_POLY1305_SHA256: 'CHACHA20-POLY1305',
        AES_128_CBC_SHA: 'AES128-SHA',
        AES_256_CBC_SHA: 'AES256-SHA',
      }).map(([go, openSsl]) => [`TLS_ECDHE_${signer}_WITH_${go}`, `ECDHE-${signer}-${openSsl}`]),
    ),
  ),
  TLS_AES_128_GCM_SHA256: 'TLS_AES_128_GCM_SHA256',
  TLS_AES_256_GCM_SHA384: 'TLS_AES_256_GCM_SHA384',
  TLS_CHACHA20_POLY1305_SHA256: 'TLS_CHACHA20_POLY1305_SHA256',
};
const TLS13_CIPHERS = Object.values(CIPHERS).filter((name) => name.startsWith('TLS_'));

/** Reads a web config file's `tls_server_config`. An empty one means plain HTTP. */
export function tlsSettings(section: YamlValue): TlsSettings | undefined {
  const fields = section.fields(KEYS);
  if (Object.keys(fields).length === 0) return undefined;
  const settings = { ...identity(section, fields), ...clientPolicy(fields), ...algorithms(fields) };
  try {
    createSecureContext(settings);
  } catch (error) {
    throw section.error(`is unusable: ${messageOf(error)}`);
  }
  return settings;
}

function identity(section: YamlValue, fields: ServerTlsFields): Pick<TlsSettings, 'cert' | 'key'> {
  const [cert, key] = [pem(fields, 'cert'), pem(fields, 'key')];
  if (!cert) throw section.error('needs cert_file or cert');
  if (!key) throw section.error('needs key_file or key');
  if (!certificates(cert)[0].checkPrivateKey(privateKey(key))) throw key.field.error("is not the certificate's key");
  return { cert: cert.text, key: key.text };
}

function clientPolicy(fields: ServerTlsFields): Pick<TlsSettings, 'ca' | 'requestCert' | 'rejectUnauthorized'> {
  if (fields.client_allowed_sans) {
    throw fields.client_allowed_sans.error('is not supported; give the allowed clients an authority of their own');
  }
  const isRequired = fields.client_auth_type?.lookUp(CLIENT_POLICIES) ?? false;
  const ca = pem(fields, 'client_ca');
  // Without a certificate authority of the user's own, Node would accept a client signed by any public one.
  if (isRequired && !ca) throw fields.client_auth_type!.error('needs client_ca_file or client_ca');
  if (ca && !isRequired) throw ca.field.error('has no effect without client_auth_type: RequireAndVerifyClientCert');
  if (ca) certificates(ca);
  return { ...(ca && { ca: ca.text }), requestCert: isRequired, rejectUnauthorized: isRequired };
}

function algorithms(fields: ServerTlsFields): Omit<TlsSettings, 'cert' | 'key' | 'requestCert' | 'rejectUnauthorized'> {
  const versions = tlsVersions(fields);
  const ciphers = fields.cipher_suites?.list().map((entry) => entry.lookUp(CIPHERS)) ?? [];
  const curves = fields.curve_preferences?.list().map((entry) => entry.lookUp(CURVES)) ?? [];
  return {
    ...versions,
    honorCipherOrder: fields.prefer_server_cipher_suites?.boolean() ?? true,
    // As in Go, `cipher_suites` limits only TLS 1.2, so the suites of TLS 1.3 are always added.
    ...(ciphers.length > 0 && { ciphers: [...new Set([...ciphers, ...TLS13_CIPHERS])].join(':') }),
    ...(curves.length > 0 && { ecdhCurve: [...new Set(curves)].join(':') }),
  };
}

interface Pem {
  text: string;
  field: YamlValue;
}

function pem(fields: ServerTlsFields, name: 'cert' | 'key' | 'client_ca'): Pem | undefined {
  const [inline, file] = [fields[name], fields[`${name}_file`]];
  if (inline && file) throw file.error(`cannot be given together with ${name}`);
  return inline ? { text: inline.text(), field: inline } : file && { text: readNamedFile(file), field: file };
}

function certificates({ text, field }: Pem): X509Certificate[] {
  const blocks = text.split(/(?=-----BEGIN )/).filter((block) => block.startsWith('-----BEGIN CERTIFICATE-----'));
  if (blocks.length === 0) throw field.error('holds no certificate in PEM format');
  try {
    return blocks.map((block) => new X509Certificate(block));
  } catch {
    throw field.error('holds a damaged certificate');
  }
}

function privateKey({ text, field }: Pem): KeyObject {
  if (/BEGIN ENCRYPTED|Proc-Type: 4,ENCRYPTED/.test(text)) {
    throw field.error('has a passphrase; remove it with: openssl pkey -in FILE');
  }
  try {
    return createPrivateKey(text);
  } catch {
    throw field.error('holds no private key in PEM format');
  }
}
