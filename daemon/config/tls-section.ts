import type { YamlFields } from '../../protocol/yaml/value.js';
import type { TlsSettings } from '../../workers/net/security.js';

/** A server's and a client's TLS section both have these keys. */
export const COMMON_TLS_KEYS = ['cert', 'cert_file', 'key', 'key_file', 'min_version', 'max_version'] as const;

const VERSIONS = { TLS12: 'TLSv1.2', TLS13: 'TLSv1.3' } as const;

/** Reads the range of versions in a server's or a client's TLS section. */
export function tlsVersions(
  fields: YamlFields<'min_version' | 'max_version'>,
): Pick<TlsSettings, 'minVersion' | 'maxVersion'> {
  const minVersion = fields.min_version?.lookUp(VERSIONS) ?? VERSIONS.TLS12;
  const maxVersion = fields.max_version?.lookUp(VERSIONS) ?? VERSIONS.TLS13;
  if (maxVersion < minVersion) throw fields.max_version!.error('is below min_version');
  return { minVersion, maxVersion };
}
