import type Negotiator from 'negotiator';

export const TEXT_CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';
export const PROTOBUF_CONTENT_TYPE =
  'application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited';

/** Protobuf goes only to a reader that names it and ranks it above text; of two equals, the one listed first wins. */
export function wantsProtobuf(header = ''): boolean {
  // The library would also let a wildcard choose protobuf.
  if (!/io\.prometheus\.client\.MetricFamily/i.test(header) || !/delimited/i.test(header)) return false;
  const accept = header
    // Prometheus 3 may name an escaping scheme. The library would take that unknown parameter for another format.
    .replace(/;\s*escaping=[^;,]*/gi, '')
    // Of two equals, the library prefers one with parameters, so text gets a parameter too.
    .replace(/text\/plain/gi, '$&;charset=utf-8');
  return negotiator({ accept }).mediaType([TEXT_CONTENT_TYPE, PROTOBUF_CONTENT_TYPE]) === PROTOBUF_CONTENT_TYPE;
}

export function wantsGzip(header = ''): boolean {
  const headers = { 'accept-encoding': header.replace(/\bx-gzip\b/gi, 'gzip') };
  // @ts-expect-error The library's published types lack the option that breaks a tie.
  return negotiator(headers).encoding(['gzip', 'identity'], { preferred: ['gzip'] }) === 'gzip';
}

function negotiator(headers: Record<string, string>): Negotiator {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- it is first needed for a scrape
  return new (require('negotiator') as typeof Negotiator)({ headers });
}
