export const TEXT_CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';
export const PROTOBUF_CONTENT_TYPE =
  'application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited';

/** One element of an `Accept` or `Accept-Encoding` header. */
interface Choice {
  readonly name: string;
  readonly parameters: ReadonlyMap<string, string>;
  readonly quality: number;
}

/** Protobuf goes only to a reader that names it and ranks it above text; of two equals, the one listed first wins. */
export function wantsProtobuf(accept: string | undefined): boolean {
  const choices = choicesOf(accept);
  const protobuf = best(choices.filter(isDelimitedProtobuf));
  if (!protobuf || protobuf.quality === 0) return false;
  const text = best(choices.filter(isOurText));
  if (text?.quality === protobuf.quality) return choices.indexOf(protobuf) < choices.indexOf(text);
  return protobuf.quality >= (text?.quality ?? qualityOf(choices, ['text/*', '*/*']));
}

export function wantsGzip(acceptEncoding: string | undefined): boolean {
  const choices = choicesOf(acceptEncoding);
  const gzip = qualityOf(choices, ['gzip', 'x-gzip', '*']);
  return gzip > 0 && gzip >= qualityOf(choices, ['identity']);
}

function isDelimitedProtobuf({ name, parameters }: Choice): boolean {
  return (
    name === 'application/vnd.google.protobuf' &&
    parameters.get('proto') === 'io.prometheus.client.metricfamily' &&
    parameters.get('encoding') === 'delimited'
  );
}

function isOurText({ name, parameters }: Choice): boolean {
  return name === 'text/plain' && (parameters.get('version') ?? '0.0.4') === '0.0.4';
}

function best(choices: Choice[]): Choice | undefined {
  return choices.sort((a, b) => b.quality - a.quality)[0];
}

/** `names` go from the most specific to the least, and the first that is listed decides. */
function qualityOf(choices: readonly Choice[], names: readonly string[]): number {
  return names.map((name) => choices.find((choice) => choice.name === name)).find(Boolean)?.quality ?? 0;
}

function choicesOf(header = ''): Choice[] {
  return header
    .toLowerCase()
    .split(',')
    .map((element) => {
      const [name, ...rest] = element.split(';');
      const parameters = new Map<string, string>();
      for (const parameter of rest) {
        const [key, value = ''] = parameter.split('=');
        parameters.set(key.trim(), value.trim().replaceAll('"', ''));
      }
      const quality = Number(parameters.get('q') ?? 1);
      return { name: name.trim(), parameters, quality: quality > 0 ? Math.min(quality, 1) : 0 };
    });
}
