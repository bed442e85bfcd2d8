// Makes lines that are right, nearly right and broken, from a seed. Few parts, so that lines come again and are learned.
import { seededRandom } from './random.mjs';

const NAMES = [
  'a',
  'ab',
  'a.b-c',
  'a--b',
  'abc:d',
  'x::y',
  'n:1',
  '5xx',
  'größe',
  'w',
  'w_count',
  'w.sum',
  'meterd_x',
  'a|b',
  '',
  'a😀',
  'api_events_total',
];
const NAME_TAGS = [',k=v', '#k=v,j=é', '[k=v]', '[k=v]z', ',k=a:b', ',k=', ',k=7:8', '[k', ']k=v[', ',le=1'];
const TYPES = ['c', 'c', 'c', 'C', 'm', 'g', 'g', 'ms', 'ms', 'h', 'd', 's', '', 'cc'];
const FIELDS = [
  '@0.5',
  '@0.3',
  '@0',
  '@2',
  '@x',
  '#k:v',
  '#abc:',
  '#k:1|c',
  '#j:"\\,k:2',
  '#__a:1',
  '#quantile:1',
  '#,x',
  'c:id',
  'c:',
  'T17',
  'e:x',
  '',
  'zz',
];
const ODD_VALUES = [
  '',
  '.',
  '-0',
  '+3',
  '-2.5',
  '.5',
  '5.',
  '007',
  '1e3',
  '1E-2',
  '1e',
  '1e+',
  '1e999',
  '1e308',
  '+1e308',
  '-1e308',
  '3e14',
  ' 4 ',
  '0x1',
  'NaN',
  '1.2.3',
  '0.1234567890123456789',
  '123456789012345678',
  '1:2',
  '1:2.5:-3',
  '1:x',
  '1::2',
];
const MEMBERS = [
  '"count":#',
  '"count":#',
  '"count": #',
  '"count":"#"',
  '"Count":#',
  '"count" :#',
  '"c\\u006funt":#',
  '"account":#',
  '"n":{"count":#}',
  '"labels":{"count":#}',
  '"labels":{"a.b":true,"z":null}',
  '"labels":{"api":1}',
  '"labels":[]',
  '"m":"\\"count\\":#"',
  '"count":null',
  '"x\\"count":#',
  '"api":"\\ud83d"',
  '"error":{}',
];
const PADDING = [' ', '\t', '\r', '\0', '\ufeff'];

export function lineGenerator(seed) {
  const random = seededRandom(seed);
  const below = (limit) => Math.floor(random() * limit);
  const pick = (list) => list[below(list.length)];
  const maybe = (chance, make) => (random() < chance ? make() : '');
  const value = () =>
    random() < 0.7 ? pick([`${below(10)}`, `${below(100_000)}`, `${below(10_000) / 100}`]) : pick(ODD_VALUES);
  const sample = () =>
    `#|${pick(TYPES)}`.replace('#', '\x01') +
    maybe(0.5, () => `|${pick(FIELDS)}`) +
    maybe(0.15, () => `|${pick(FIELDS)}`);
  const statsd = () =>
    `${pick(NAMES)}${maybe(0.3, () => pick(NAME_TAGS))}:${sample()}${maybe(0.1, () => `:${sample()}`)}`;
  const json = () => {
    const members = [
      `"api":${pick(['"A"', '" Ab "', '"Account"', '7', '"é\\n"', '""'])}`,
      `"error":${pick(['"X"', 'null', '404'])}`,
    ];
    for (let extra = below(3); extra > 0; extra--)
      members.splice(below(members.length + 1), 0, pick(MEMBERS).replace('#', '\x01'));
    return `{${members}}`;
  };
  const templates = Array.from(
    { length: 12 },
    () => maybe(0.05, () => pick(PADDING)) + (random() < 0.6 ? statsd() : json()) + maybe(0.1, () => pick(PADDING)),
  );

  const damaged = (line) => {
    const at = below(line.length);
    const others = [Buffer.from([below(256)]), Buffer.from(pick([...':|#@,{}"\n0'])), Buffer.alloc(0)];
    return Buffer.concat([line.subarray(0, at), pick(others), line.subarray(at + below(2))]);
  };
  return {
    /** Some lines, with or without a newline after the last. */
    datagram() {
      const lines = Array.from({ length: 1 + below(8) }, () => {
        const line = Buffer.from(pick(templates).replaceAll('\x01', value));
        return random() < 0.1 ? damaged(line) : line;
      });
      return Buffer.concat(
        lines.flatMap((line) => [line, Buffer.from('\n')]).slice(0, random() < 0.5 ? -1 : undefined),
      );
    },
    noise: () =>
      Buffer.from(
        Array.from({ length: below(300) }, () =>
          random() < 0.3 ? pick([...Buffer.from(':|#@,{}"\nc1')]) : below(256),
        ),
      ),
  };
}
