import { X509Certificate } from 'node:crypto';
import type { Configuration } from '../../config/configuration.js';
import type { Diagnosis } from '../../telemetry/health.js';

/** The warning begins this long before the end, or in the last tenth of a short life, by when it should be renewed. */
const NOTICE_MS = 7 * 24 * 3600 * 1000;
const NOTICE_SHARE = 0.1;

/** Reports a port whose TLS certificate is at its end, after which senders or Prometheus refuse to connect. */
export function certificateProblems(
  { ingestAccess, webSecurity }: Pick<Configuration, 'ingestAccess' | 'webSecurity'>,
  nowMs = Date.now(),
): Diagnosis[] {
  return Object.entries({ http: ingestAccess.security.tls, web: webSecurity.tls }).flatMap(([port, tls]) => {
    if (!tls) return [];
    const { validFrom, validTo } = new X509Certificate(tls.cert);
    const endMs = Date.parse(validTo);
    const isDue = endMs - nowMs < Math.min(NOTICE_MS, NOTICE_SHARE * (endMs - Date.parse(validFrom)));
    if (!isDue) return [];
    const message =
      `The certificate of --${port}.config.file ${endMs < nowMs ? 'expired' : 'expires'} at ${new Date(endMs).toISOString()}, ` +
      'and clients refuse an expired one. Renew it, and reload the daemon.';
    return { code: 'certificate_expiring', message };
  });
}
