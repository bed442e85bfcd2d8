import type { TlsSettings } from '../../workers/net/security.js';
import type { SecretField } from './secret-yaml.js';

const VERSIONS = { TLS12: 'TLSv1.2', TLS13: 'TLSv1.3' } as const;

/** Reads the range of versions in a server's or a client's TLS section. */
export function tlsVersions(fields: {
  min_version?: SecretField;
  max_version?: SecretField;
}): Pick<TlsSettings, 'minVersion' | 'maxVersion'> {
  const minVersion = fields.min_version?.choice(VERSIONS) ?? VERSIONS.TLS12;
  const maxVersion = fields.max_version?.choice(VERSIONS) ?? VERSIONS.TLS13;
  if (maxVersion < minVersion) throw fields.max_version!.error('is below min_version');
  return { minVersion, maxVersion };
}
