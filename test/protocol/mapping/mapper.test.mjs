import fc from 'fast-check';
import t from 'tap';
import { NO_MAPPING } from '../../../protocol/mapping/config.ts';
import { Mapper } from '../../../protocol/mapping/mapper.ts';
import { parseMapping } from '../../../protocol/mapping/parser.ts';

/** Rule n stands on line n + 2. The config is cloned, as it is on its way to a worker. */
function mapperOf(rules, defaults = {}) {
  const lines = rules.map((rule) => `\n- ${JSON.stringify({ name: 'out', ...rule })}`);
  const { config } = parseMapping(`defaults: ${JSON.stringify(defaults)}\nmappings:${lines.join('')}`, 'm.yml');
  return new Mapper(structuredClone(config));
}

const regex = (match, more) => ({ match, match_type: 'regex', ...more });
const expanded = (rule, name, value) => mapperOf([{ ...rule, labels: { value } }]).map(name, 'gauge').labels[0][1];

t.test('a name that no rule matches is only escaped', async (t) => {
  t.strictSame(new Mapper(NO_MAPPING).map('5xx.by-host', 'gauge'), {
    rule: undefined,
    drop: false,
    name: '_5xx_by_host',
    labels: [],
    honorLabels: false,
    scale: 1,
    shape: NO_MAPPING.shapes.gauge,
  });
});

t.test('a rule gives name, labels and options, and always the same shape', async (t) => {
  const mapper = mapperOf([
    { match: 'queue.*.*', name: '${2}_total', labels: { queue: '$1' }, honor_labels: true, scale: 8, help: 'Jobs.' },
    { match: 'debug.*', action: 'drop' },
    { match: 'void.*', name: '$1' },
  ]);
  const mapped = mapper.map('queue.mail-eu.2nd try', 'counter');
  t.has(mapped, { name: '_2nd_try_total', labels: [['queue', 'mail-eu']], honorLabels: true, scale: 8, drop: false });
  t.has(mapped, { rule: { line: 3 }, shape: { kind: 'counter', help: 'Jobs.' } });
  t.equal(mapper.map('queue.a.b', 'counter').shape, mapped.shape);
  t.equal(mapper.map('debug.x', 'gauge').drop, true);
  t.equal(mapper.map('void.', 'gauge').name, '');
});

t.test("a glob's references", async (t) => {
  const cases = {
    '$2-$1': 'y-x',
    '${1}${2}_z': 'xy_z',
    $0: 'a.x.y',
    $01: 'x',
    '${1': 'x',
    '<$3>': '<>',
    '<$1_z>': '<>',
    '<$1$2>': '<>',
    '$1 100% $': 'x 100% $',
  };
  for (const [text, value] of Object.entries(cases)) t.equal(expanded({ match: 'a.*.*' }, 'a.x.y', text), value, text);
  t.equal(expanded({ match: 'a.*.*' }, 'a.*.$2', '$1 $2'), '* $2', 'a name is only text');
});

t.test("a regular expression's references", async (t) => {
  const cases = {
    $1$2: 'xy',
    $0: 'x.y',
    '$first/${second}s': 'x/ys',
    '<$3>': '<>',
    '<$4$01$1é$constructor>': '<>',
    '$$1 ${1 $-': '$1 ${1 $-',
  };
  const rule = regex('(?P<first>x)\\.(?<second>y)(z)?');
  for (const [text, value] of Object.entries(cases)) t.equal(expanded(rule, 'a.x.y.b', text), value, text);
  t.equal(expanded(regex('in\\.(?P<id>.)|out\\.(?P<id>.)'), 'out.7', '$id'), '7', 'groups may share a name');
  t.equal(expanded(regex('\\Q(?P<a>\\E[(?P<b>]+'), '(?P<a>b>_0', '$0'), '(?P<a>b>', 'what only looks like a group');
});

t.test("regular expressions have Go's syntax", async (t) => {
  t.equal(expanded(regex('(?i)^[[:upper:]]+\\.(\\pL+)\\z'), 'shop.café', '$1'), 'café');
  t.equal(expanded(regex('(?U)(.+)\\.'), 'a.b.c', '$1'), 'a');
  t.equal(expanded(regex('^(.)'), '😀x', '$1'), '😀');
  t.equal(mapperOf([{ match: '' }], { match_type: 'regex' }).map('any', 'gauge').name, 'out');
});

t.test('a regular expression that would backtrack for ages finishes', async (t) => {
  const mapper = mapperOf([regex('^(a+)+$'), regex('^(a|aa)*(.*)*b$'), regex('(a*)*(!)', { name: 'last' })]);
  t.equal(mapper.map(`${'a'.repeat(4000)}!`, 'counter').name, 'last');
});

t.test('candidates tell why each matching rule lost', async (t) => {
  const rules = [
    regex('^a'),
    { match: 'a.b', match_metric_type: 'timer' },
    { match: 'a.*' },
    { match: 'a.b' },
    { match: 'c.*' },
    regex('a'),
  ];
  const outcomes = (mapper, name) => mapper.candidates(name, 'counter').map((c) => `${c.rule.line} ${c.outcome}`);
  t.same(outcomes(mapperOf(rules), 'a.b'), ['3 glob_first', '4 other_type', '5 won', '6 later', '8 glob_first']);
  t.same(outcomes(mapperOf(rules, { glob_disable_ordering: true }), 'a.b').slice(2, 4), ['5 less_exact', '6 won']);
  t.same(outcomes(mapperOf(rules), 'ab'), ['3 won', '8 later']);
  t.same(outcomes(mapperOf(rules), 'z'), []);
});

t.test('a star may stand inside a part', async (t) => {
  t.equal(expanded({ match: 'a.n_*.*x*y' }, 'a.n_7.1x2x3y', '$1 $2 $3'), '7 1 2x3');
  for (const name of ['a', 'a.a', 'ab']) t.equal(mapperOf([{ match: 'a*a' }]).map(name, 'gauge').rule, undefined);
  const rules = ['*', 'n*', 'no*', 'node'].map((match) => ({ match }));
  const winners = (mapper) => ['node', 'not', 'nil', 'x'].map((name) => mapper.map(name, 'gauge').rule.match);
  t.same(winners(mapperOf(rules, { glob_disable_ordering: true })), ['node', 'no*', 'n*', '*']);
  t.same(winners(mapperOf([rules[1], ...rules.toReversed()])), ['n*', 'n*', 'n*', '*']);
});

t.test('the trie picks the glob that trying each in turn would', async (t) => {
  const dotted = (...parts) =>
    fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength: 4 }).map((parts) => parts.join('.'));
  const type = fc.constantFrom('counter', 'gauge', 'observer');
  const rule = fc.record({ match: dotted('a', 'b', '*', '*'), match_metric_type: fc.option(type, { freq: 2 }) });
  const lines = fc.array(fc.tuple(dotted('a', 'a', 'b', 'b', 'c', '*', ''), type), { minLength: 30, maxLength: 30 });
  const starsOf = ({ match }) => match.replace(/\w/g, '0').replaceAll('*', '1');
  let matches = 0;

  const property = fc.property(fc.array(rule, { maxLength: 20 }), lines, fc.boolean(), (rules, lines, unordered) => {
    const labelled = rules.map((rule) => ({ ...rule, labels: { stars: '$1 $2 $3 $4' } }));
    const mapper = mapperOf(labelled, { glob_disable_ordering: unordered });
    const ranked = unordered ? rules.toSorted((a, b) => starsOf(a).localeCompare(starsOf(b))) : rules;
    return lines.every(([name, type]) => {
      const exec = ({ match }) => new RegExp(`^${match.replaceAll('.', '\\.').replaceAll('*', '([^.]*)')}$`).exec(name);
      const winner = ranked.find((rule) => (rule.match_metric_type ?? type) === type && exec(rule));
      const mapped = mapper.map(name, type);
      if (!winner) return mapped.rule === undefined;
      matches++;
      const stars = [1, 2, 3, 4].map((star) => exec(winner)[star] ?? '').join(' ');
      return mapped.rule?.line === rules.indexOf(winner) + 3 && mapped.labels[0][1] === stars;
    });
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 4, numRuns: 300 }));
  t.ok(matches > 1000, 'many of the names had a match');
});
