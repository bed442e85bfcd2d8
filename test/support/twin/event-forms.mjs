// A form is a function that gives JSON events for one series or one metric, each written a little differently.
import { valueText } from './statsd-forms.mjs';

const nested = (depth, open = '[', close = ']') => `${open.repeat(depth)}1${close.repeat(depth)}`;

const NAMES = ['"A"', '"B"', '"/a/b"', '"NONE"', '404', 'null'];
const RARE_VALUES = [
  ...[
    '""',
    '" "',
    '" A"',
    '"A "',
    '"\u00a0A"',
    '"A\u2003"',
    '"\ufeffA"',
    '"é"',
    '"aéb"',
    '"A\x7f"',
    '"null"',
    '"\\tA"',
  ],
  ...['"\\u0041"', '"\\/a\\/b"', '"a\\"b"', '"a\\\\"', '"a\\nb"', '"\\ud83d"', '"\\ud83d\\ude00"', '"\\u00E9"'],
  ...['0', '-0', '-1', '404.0', '4.04e2', '1e21', '1e999', '999999999999999', '9999999999999999', '1'.repeat(22)],
  ...['true', 'false', 'null', '[]', '{}', '["A"]', '{"api":"A"}'],
  ...[30, 31, 32, 1022, 1023, 4080].map((length) => `"${'v'.repeat(length)}"`),
];
const BROKEN_VALUES = [
  ...['01', '-', '1.', '.5', '+1', '1e', '1e+', 'nul', 'nulll', 'True', 'fals', "'A'", '"\\x"', '"\\u12g4"', '"\t"'],
  ...['[1,]', '[,1]', '[1 2]', '[}', '{]', '{"a"}', '{"a":}', '{"a":1,}', '{1:1}', '"A" "B"', '\v1', '\u00a01', ''],
];
const LABEL_KEYS = ['k', 'j', 'zone', 'a.b', 'a_b'];
const RARE_LABEL_KEYS = ['', 'api', 'error', 'Error', 'route', '__proto__', 'le', '\\u006b', '\\ud83d', '2', '1', 'é'];
const IGNORED_KEYS = ['time', 'level', 'id', 'msg'];
const RARE_IGNORED_KEYS = [
  ...['', '7', '3', 'ap', 'apis', 'errors', 'counts', 'label', 'labelss', 'AP\u0130', 'é', '__proto__', 'a\\"b'],
  ...['\\u0061pi', 'c\\u006funt', 'Api', 'ERROR', 'Count', 'LABELS', 'api', 'error', 'count', 'labels'],
  ...['metric', 'Metric', 'm\\u0065tric', 'metrics', 'type', 'value'],
  ...[`${'k'.repeat(100)}a`, `${'k'.repeat(100)}b`, 'k'.repeat(1025)],
];
const IGNORED_VALUES = [
  ...['"x"', '-1.5E+3', 'true', 'false', 'null', '[ ]', '{ }', '[1, "]", {"a" : [null]}]', '{"api":"Z","count":9}'],
  ...['"\\b\\f\\n\\r\\t\\/\\\\\\"\\uAbCd"', `"${'{['.repeat(20)}"`, `[${'[],'.repeat(40)}0]`],
  ...[nested(30), nested(31), nested(32), nested(31, '{"a":', '}'), nested(32, '{"a":', '}')],
];

/** `fresh` gives a text that it never gave before. */
export function eventForm(choose, fresh) {
  const { chance, pick, some, shuffled } = choose;
  const mostly = (usual, rare, share = 0.15) => pick(chance(share) ? rare : usual);
  const name = () => mostly(NAMES, RARE_VALUES, 0.25);
  const label = () => [mostly(LABEL_KEYS, RARE_LABEL_KEYS, 0.2), name()];
  const freshText = () => `"${fresh()}"`;
  const always = (value) => () => value;
  const [api, error] = [0, 1].map(() => pick([always(name()), always(name()), always(name()), name, freshText]));
  const ownLabels = chance(0.5) ? some(0, 3, label) : undefined;
  const varyingLabel = pick([undefined, undefined, label, () => ['id', freshText()]]);
  const ignoredKeys = some(0, 3, () => mostly(IGNORED_KEYS, RARE_IGNORED_KEYS));
  const [isShuffled, isSpaced, hasCount] = [chance(0.5), chance(0.25), chance(0.4)];
  const isMetric = chance(0.08);
  const type = mostly(['"counter"', '"gauge"', '"timer"'], NAMES);
  const space = () => (isSpaced ? pick(['', ' ', ' ', '\t', '\r ']) : '');
  const object = (members) => {
    const ordered = isShuffled ? shuffled(members) : members;
    return `{${ordered.map(([key, value]) => `${space()}"${key}"${space()}:${space()}${value}${space()}`)}}`;
  };
  const count = () =>
    pick([valueText(choose), valueText(choose), `"${valueText(choose)}"`, mostly(['2'], RARE_VALUES)]);
  const ignoredValue = () => (chance(0.6) ? freshText() : mostly(IGNORED_VALUES, BROKEN_VALUES));

  return () => {
    const members = [['api', api()], ['error', error()], ...ignoredKeys.map((key) => [key, ignoredValue()])];
    if (isMetric)
      members.splice(0, 2, ['metric', api()], ['type', type], ['value', chance(0.2) ? `[${count()},1]` : count()]);
    if (hasCount) members.push(['count', count()]);
    if (ownLabels) members.push(['labels', object([...ownLabels, varyingLabel?.()].filter(Boolean))]);
    if (chance(0.08)) members.push([pick([fresh(), ...RARE_IGNORED_KEYS]), mostly(NAMES, RARE_VALUES, 0.5)]);
    return object(members.filter(() => !chance(0.02)));
  };
}
