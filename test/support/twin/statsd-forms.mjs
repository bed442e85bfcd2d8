// A form is a function that gives lines for one series or one metric, each written a little differently.
import { anyDecimal, nearTie } from './numbers.mjs';

const NAMES = ['a', 'b', 'w', 'w_sum', 'w.count', 'size', 'app.eu.hits', 'app.us.hits', 'app.eu.time', 'app.us.time'];
const RARE_NAMES = [
  ...['noise.x', 'noise.y', 'events.A', 'api_events_total', 'meterd_x', '5xx', 'größe', 'x::y', 'n:1', 'a|b', ''],
  ...['d[0].u', 'd[0,1]', 'd[]', 'j:env:dev,shard', 'j:x,k=v', 'a;b', '_e{1,1}:a|b|t', '_sc|up|1|m'],
  ...['a[', 'a]', '_e{1,1}', '_sc|x', '_e', 'a b', 'n'.repeat(32), 'n'.repeat(1024), 'n'.repeat(1025)],
];
const KEYS = ['k', 'j', 'zone', 'error', 'a.b', 'a-b', 'a_b', 'k2', 'K'];
const RARE_KEYS = [
  ...['dd.internal.entity_id', '#dd.internal.', 'dd.internal', 'bare', 'bare2', 'k=x'],
  ...['', '#k', 'le', 'quantile', '__x', '_-x', 'meterd_overflow', 'container_id', 'api', '9', 'é', '😀', 'k k'],
  ...['p'.repeat(16), `${'p'.repeat(16)}a`, `${'p'.repeat(33)}b`, `${'p'.repeat(33)}a`, '7'.repeat(1024)],
];
const TAG_VALUES = ['v', 'w', '1', 'NONE', 'eu'];
const RARE_TAG_VALUES = [
  ...['db:5432', '/i/[id]', 'a;b', 'true', 'a|s:n', 'o|80||c'],
  ...['', 'NONE2', 'a:b', 'a=b', '7:8', '"', '\\', 'x\\n"', 'é€😀', '\ufffd', ' ', 'a\rb', '\0', '[', '[x]', '#', '@'],
  ...[30, 31, 45, 46, 47, 61, 62, 1021, 1022, 1023, 2000, 4090].map((length) => 'v'.repeat(length)),
  ...[`${'v'.repeat(31)}w`, `${'v'.repeat(32)}w`, `${'v'.repeat(40)}"`, '"'.repeat(1000)],
];
const TYPES = ['c', 'c', 'c', 'g', 'g', 'ms', 'ms', 'h', 's'];
const RARE_TYPES = ['C', 'm', 'M', 'G', 'MS', 'mS', 'H', 'd', 'S', 's:x|s', '', 'cc', 'c ', 'kv', 'c:2|g', '#k:v'];
const RATES = ['0.5', '0.1', '.3', '1', '0', '-0', '1e-6', ' 0.25 '];
const RARE_RATES = ['', '2', '-1', '0.0000009', 'x', '1e999', '0.5x', '0.5:3|c'];
const FIELDS = ['c:id', 'c:other', 'c:', 'T1700000000', 'e:x', 'card:low', '_a.b-c:', ''];
const RARE_FIELDS = [
  'T',
  'T1x',
  'zz',
  '9:x',
  'é:x',
  'c',
  'C:id',
  '#',
  '#j:late',
  '@0.5',
  'c:a,b:"',
  'e:a,b',
  'x:a,b',
  '@1,a',
];
const MEMBERS = ['a', 'bo', 'ann', 'anna', 'annab', 'a:b', '1:2:3:4:5', 'a,b', ' a', 'é€😀', 'a\0', '', 'm'.repeat(70)];
const ODD_VALUES = [
  ...['', '.', '-', '+', '-0', '+0', '.5', '5.', '1e', '1e+', 'e1', ' 4', '\t+4 ', '+ 4', '0x1', 'NaN', '1.2.3', '1 2'],
  ...['1e999', '-1e999', '1e308', '+1e308', '-1e308', '1e280', '1e-400', '281474976710656', '281474976710657'],
  ...['999999999', '4294967296', '1:2', '1:x', '1::2', ':1', '1:', '1:1e999', '1:1e308:1e308'],
];

/** `fresh` gives a text that it never gave before. */
export function statsdForm(choose, fresh) {
  const { chance, pick, some, shuffled } = choose;
  const mostly = (usual, rare, share = 0.15) => pick(chance(share) ? rare : usual);
  const [name, type] = [mostly(NAMES, RARE_NAMES), mostly(TYPES, RARE_TYPES, 0.1)];
  const style = pick(['field', 'field', 'field', 'field', 'influxdb', 'librato', 'signalfx', 'graphite', 'both']);
  const tag = () =>
    chance(0.1)
      ? [pick(['bare', 'bare', 'k', 'k=v', 'zone=a:b', 'dd.internal.x', '', '#'])]
      : [mostly(KEYS, RARE_KEYS), tagValue()];
  const tagValue = () => mostly(TAG_VALUES, RARE_TAG_VALUES);
  const manyTags = () => Array.from({ length: pick([62, 63, 64, 65, 128, 129]) }, (_, i) => [`t${i}`, 'v']);
  const ownTags = chance(0.03) ? manyTags() : some(0, pick([0, 2, 5]), tag);
  const ownFields = some(0, pick([0, 0, 2]), () => mostly(FIELDS, RARE_FIELDS));
  const [isShuffled, isSampled] = [chance(0.5), chance(0.3)];
  const varyingTag = pick([undefined, undefined, tag, () => ['k', fresh()], () => [fresh()], () => pick(ownTags)]);

  return () => {
    const tags = [...ownTags, varyingTag?.()].filter(Boolean);
    const list = (separator) => (isShuffled ? shuffled(tags) : tags).map((each) => each.join(separator)).join(',');
    const fields = chance(0.05) ? [...ownFields, mostly(FIELDS, RARE_FIELDS, 0.5)] : [...ownFields];
    if (isSampled) fields.push(`@${mostly(RATES, RARE_RATES, 0.1)}`);
    let head = name;
    if (tags.length > 0) {
      if (style === 'field' || style === 'both') fields.push(`#${list(':')}${chance(0.05) ? ',' : ''}`);
      if (style === 'signalfx') head += `[${list('=')}]`;
      else if (style === 'graphite') head += `;${list('=').replaceAll(',', ';')}`;
      else if (style !== 'field') head += (style === 'librato' ? '#' : ',') + list('=');
    }
    const typeNow = chance(0.04) ? mostly(TYPES, RARE_TYPES, 0.5) : type;
    const count = chance(type === 'ms' ? 0.2 : 0.04) ? mostly([2, 3, 9], [511, 512, 513], 0.03) : 1;
    const value = () => (type === 's' && chance(0.6) ? pick(MEMBERS) : valueText(choose, count < 10));
    const values = Array.from({ length: count }, value).join(':');
    return [`${head}:${values}`, typeNow, ...shuffled(fields)].join('|');
  };
}

/** A value as StatsD or a JSON count would have it. */
export function valueText(choose, mayBeOdd = true) {
  const { below, chance, pick } = choose;
  if (mayBeOdd && chance(0.06)) return pick(ODD_VALUES);
  if (mayBeOdd && chance(0.03)) return pick([anyDecimal, nearTie])(choose);
  return (chance(0.12) ? pick(['-', '+']) : '') + pick([below(10), below(100_000), below(10_000) / 100]);
}
