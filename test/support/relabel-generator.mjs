// Makes up relabel rules and the series for them, from so few names and values that they often meet.
const LABELS = ['a', 'b', 'c', 'ab', 'a_1', 'Zone'];
const VALUES = ['x', 'y', 'xy', 'X', '1', '503', 'b', 'a;b', 'straße', 'ΟΔΟΣ', 'İi', '😀', '$1', 'q"\\'];
export const METRICS = ['m', 'n', 'm_x', 'other'];
const VALUE_REGEXES = [
  ...['', 'x', 'x|y', '(x|y|)', '.+', '(.*)', '(.)(.*)', '(?i)(x)(y)?', '(.*);(.*)', '(?P<one>\\w+);?.*', '(\\d)..'],
  ...['m', 'm.*', 'm;(.*)', 'mx?;(x|y)', 'n;x|m;.*', '[^x]*', '(x)|(y)'],
];
const NAME_REGEXES = ['a', 'a|b', '(a|c)', 'a.*', '.', '(?i)zone', 'a_?(.+)', '(.)b?', '[^a]+'];
const REPLACEMENTS = ['$1', '${1}x', '$1x', '$2-$1', '$0', '$one', '${one}_', '$$1', 'fixed', '', '$'];

/** `choose` is what `choices` gives. */
export function relabelGenerator({ chance, pick, some }) {
  const sources = () => some(0, 2, () => (chance(0.25) ? '__name__' : pick(LABELS)));
  const maybe = (key, list) => (chance(0.7) ? { [key]: pick(list) } : {});
  const reading = () => ({ source_labels: sources(), ...maybe('separator', [';', ';', '', '-']) });
  const writing = () => ({ ...reading(), target_label: pick(LABELS) });
  const replace = () => ({ ...writing(), ...maybe('regex', VALUE_REGEXES), ...maybe('replacement', REPLACEMENTS) });
  const filter = () => ({ action: pick(['labeldrop', 'labeldrop', 'labelkeep']), regex: pick(NAME_REGEXES) });
  const makers = [
    ...[replace, replace, replace, filter, filter],
    () => ({ ...writing(), regex: '(x|y).*', target_label: pick(['__name__', 'l_$1']), replacement: 'new_$1' }),
    () => ({ action: pick(['drop', 'drop', 'Keep']), ...reading(), regex: pick(VALUE_REGEXES) }),
    () => ({ action: pick(['keepequal', 'dropequal']), source_labels: sources(), target_label: pick(LABELS) }),
    () => ({ action: pick(['lowercase', 'uppercase']), ...writing() }),
    () => ({ action: 'hashmod', ...writing(), modulus: pick([1, 7, 1000, 2 ** 40]) }),
    () => ({ action: 'labelmap', regex: pick(['(a.*)', 'a_?(.+)', '(.)b?']), replacement: pick(['l_$1', 'c']) }),
  ];
  return {
    rule: () => pick(makers)(),
    filter,
    series: () => [pick(METRICS), new Map(some(0, 5, () => [pick(LABELS), pick(VALUES)]))],
  };
}
