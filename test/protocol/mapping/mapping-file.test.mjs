import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { loadMapping } from '../../../daemon/config/mapping-file.ts';
import { NO_MAPPING } from '../../../protocol/mapping/config.ts';
import { Mapper } from '../../../protocol/mapping/mapper.ts';
import { parseMapping } from '../../../protocol/mapping/parser.ts';
import { DEFAULT_HELP } from '../../../protocol/model/shape.ts';
import { scratch } from '../../support/scratch.mjs';
import { REQUIRE_SOURCE, sourcePath } from '../../support/source.mjs';

const parse = (text) => parseMapping(text, 'm.yml');
const map = (text, name = 'a', type = 'observer') => new Mapper(parse(text).config).map(name, type);
const labelsOf = (text, name) => Object.fromEntries(map(text, name).labels);
/** A file with one rule for the name `a`. Its further keys start at line 4. */
const rule = (...lines) => `mappings:\n- match: a\n  name: a\n${lines.map((line) => `  ${line}\n`).join('')}`;
const histogram = (options) => rule('observer_type: histogram', `histogram_options: {${options}}`);
const numbers = (count) => Array.from({ length: count }, (_, i) => i);

t.test('a file with nothing in it maps nothing', async (t) => {
  for (const text of ['', '\n', '# later\n', '---\n', '~', '{}', 'mappings:\ndefaults:\n', 'mappings: []\n---\n']) {
    t.strictSame(parse(text), { config: NO_MAPPING, warnings: [] }, JSON.stringify(text));
  }
  t.equal(JSON.stringify(parse('').config), JSON.stringify(NO_MAPPING), 'keys are in the same order');
});

t.test('a scalar is the text that was written, and null is empty', async (t) => {
  const written = ['2.50', '007', '0x1F', 'off', 'True', '1e3', '2031-01-02', '12:30', '.inf'];
  for (const text of written) t.same(labelsOf(rule('labels:', `  v: ${text}`)), { v: text });
  const labels = 'labels: {a: ~, b: null, c: , d: "null", e: !!str ~, f: !!binary aGk=, no: 1}';
  t.same(labelsOf(rule(labels)), { a: '', b: '', c: '', d: 'null', e: '~', f: 'hi', no: '1' });
  t.equal(map(rule('help: |', '  two', '  lines')).shape.help, 'two\nlines\n');
});

t.test('booleans, numbers and durations are those of YAML 1.1 and Go', async (t) => {
  for (const text of ['true', 'Yes', 'ON', 'y']) t.equal(map(rule(`honor_labels: ${text}`)).honorLabels, true);
  for (const text of ['false', 'no', 'Off', 'N', '~']) t.equal(map(rule(`honor_labels: ${text}`)).honorLabels, false);
  const scales = { '1_000': 1000, '0x10': 16, '010': 8, '09': 9, '0b11': 3, '.5': 0.5, '-1e-3': -0.001, 0: 0, '~': 1 };
  for (const [text, scale] of Object.entries(scales)) t.equal(map(rule(`scale: ${text}`)).scale, scale, text);
  const ttls = { '1h2m3s': 3_723_000, '1.5s': 1500, '"2m"': 120_000, 0: 0, 2_000_000_000: 2000, 60: 1, '-5s': 1 };
  for (const [text, ttlMs] of Object.entries(ttls)) t.equal(map(rule(`ttl: ${text}`)).shape.ttlMs, ttlMs, text);
});

t.test('the last of two keys wins, and two maps add up', async (t) => {
  t.equal(map(rule('name: b')).name, 'b');
  t.same(labelsOf(rule('labels: {x: 1, y: 1, x: 2}', 'labels: {y: 3}')), { x: '2', y: '3' });
  t.same(labelsOf(rule('labels: {x: 1}', 'labels:', 'labels: {y: 2}')), { y: '2' });
  t.same(map(histogram('buckets: [1], buckets: [2]')).shape.buckets, [2]);
  t.equal(map('defaults: {ttl: 1s}\ndefaults: {observer_type: histogram}').shape.ttlMs, 0, 'but not two of defaults');
});

t.test('a merge applies where it stands, and the first of a list of merges wins', async (t) => {
  const file = (second) => `mappings:
- &one {match: one, name: first, labels: {x: 1}}
- &two {match: two, name: second, scale: 2}
- ${second}`;
  t.equal(map(file('{<<: *one, match: a, name: own}')).name, 'own');
  t.equal(map(file('{name: own, <<: *one, match: a}')).name, 'first');
  t.has(map(file('{<<: [*one, *two], match: a}')), { name: 'first', scale: 2 });
  t.same(labelsOf(file('{<<: *one, match: a, labels: {y: 2}}')), { x: '1', y: '2' });
  t.same(labelsOf(rule('labels: {x: &v old, y: &v new, z: *v}')), { x: 'old', y: 'new', z: 'new' });
});

t.test("YAML that only Go's reader takes", async (t) => {
  const text = String.raw`mappings:
- match: z
  name: z
  help: >
    "an open quote and [ a bracket
- match: "a"# no blank
  name: a
  observer_type: histogram
  buckets: &shared [
  1, # one ]
2
  ]
  "help": "it\'s
  long"
  labels: {note: it's,
  path: 'c:\'}
  colour: red
`;
  t.has(map(text).shape, { buckets: [1, 2], help: "it's long" });
  t.same(labelsOf(text), { note: "it's", path: 'c:\\' });
  t.equal(map(text, 'z').shape.help, '"an open quote and [ a bracket\n');
  t.match(parse(text).warnings, [/^m.yml:17: unknown key "colour"/]);
});

t.test('a shape has every option of its kind and no other', async (t) => {
  const common = { help: DEFAULT_HELP, ttlMs: 0 };
  t.strictSame(map(histogram('buckets: [1]'), 'a', 'gauge').shape, { kind: 'gauge', ...common });
  t.strictSame(map(rule()).shape, NO_MAPPING.shapes.observer);
  t.strictSame(map(histogram('')).shape, {
    kind: 'histogram',
    ...common,
    buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
    nativeSchema: 3,
    nativeMaxBuckets: 256,
  });
  const schemas = { 1.0001: 8, 1.05: 4, 1.1: 3, 1.2: 2, 2: 0, 3: 0, 4: -1, 1e9: -4, 1: undefined, 0: 3, '-1': 3 };
  for (const [factor, schema] of Object.entries(schemas)) {
    t.equal(map(histogram(`native_histogram_bucket_factor: ${factor}`)).shape.nativeSchema, schema, factor);
  }
});

t.test('buckets and quantiles come out finite, rising and distinct', async (t) => {
  t.same(map(histogram('buckets: [5, 1, 5, -2]')).shape.buckets, [-2, 1, 5]);
  t.same(parse(histogram('buckets: [1, +.Inf]')).warnings, []);
  t.same(map(histogram('buckets: [1, .inf]')).shape.buckets, [1]);
  t.same(map(histogram('buckets: [.inf]')).shape.buckets, []);
  t.equal(map(histogram('buckets: []')).shape.buckets.length, 11);
  const quantiles = 'summary_options: {quantiles: [{quantile: 1}, {error: 0.1}, {quantile: 1}]}';
  t.same(map(rule(quantiles)).shape.quantiles, [0, 1]);
});

t.test('rules and unmatched lines inherit defaults, option by option', async (t) => {
  const defaults = `defaults:
  ttl: 1m
  observer_type: histogram
  histogram_options: {buckets: [1, 2], native_histogram_max_buckets: 40}
  summary_options: {quantiles: [{quantile: 0.7}], max_age: 20s, age_buckets: 2, buf_cap: 9}
`;
  const shape = (...lines) => map(defaults + rule(...lines)).shape;
  t.strictSame(map(defaults, 'other').shape, shape());
  t.has(shape('ttl: 0s'), { kind: 'histogram', ttlMs: 60_000, buckets: [1, 2], nativeMaxBuckets: 40 });
  t.has(shape('ttl: 2s', 'histogram_options: {buckets: [3]}'), { ttlMs: 2000, buckets: [3], nativeMaxBuckets: 40 });
  t.has(shape('observer_type: summary', 'summary_options: {max_age: 1s}'), {
    quantiles: [0.7],
    maxAgeMs: 1000,
    ageBuckets: 2,
  });
});

t.test('the older keys', async (t) => {
  t.has(map(rule('timer_type: histogram', 'buckets: [4]')).shape, { kind: 'histogram', buckets: [4] });
  t.equal(map(rule('timer_type: histogram', 'observer_type: summary')).shape.kind, 'summary');
  t.same(map(rule('timer_type: summary', 'quantiles: [{quantile: 0.3}]')).shape.quantiles, [0.3]);
  t.same(map(rule('quantiles: [{quantile: 0.3}]')).shape.quantiles, [0.5, 0.9, 0.99], 'need the type to be named');
  t.same(map('defaults: {timer_type: histogram, buckets: [4]}').shape.buckets, [4]);
  t.same(map('defaults: {timer_type: histogram, buckets: [4], histogram_options: {buckets: [5]}}').shape.buckets, [5]);
  t.has(map('defaults: {quantiles: [{quantile: 0.3}], summary_options: {max_age: 1s}}').shape, {
    quantiles: [0.3],
    maxAgeMs: 600_000,
  });
});

t.test('an invalid file is refused with its line and the cause', async (t) => {
  const only = (keys) => `\nmappings:\n- {${keys}}`;
  const bomb = numbers(40).map((i) => `k${i + 1}: &k${i + 1} {<<: [*k${i}, *k${i}]}`);
  const cases = [
    ['a.*\nname="a"', 1, 'the file must be keys'],
    ['\nmappings: {match: a}', 2, 'mappings must be a list'],
    ['mappings:\n- a.b', 2, 'a rule must be keys'],
    ['defaults:\n  ttl:\u00a01h', 1, 'not "ttl:<no-break space>1h"'],
    ['mappings:\n\t- match: a', 2, 'invalid YAML: Tabs'],
    ['mappings:\n- match: *.a\n  name: a', 2, 'in quotes'],
    [rule('help: "open'), 5, 'invalid YAML: Missing closing'],
    [rule('help: "\\d"'), 4, 'in single quotes'],
    ['['.repeat(20_000), 1, 'nested too deeply'],
    ['&a {<<: *a}', 1, 'circle'],
    [`{k0: &k0 {}, ${bomb}, defaults: *k40}`, 1, 'with its aliases'],
    [only('name: a'), 3, 'no match'],
    [only('match: a'), 3, 'no name'],
    ...['a.b**', 'a..b', 'a.', '1a', '**', 'a b'].map((glob) => [only(`match: "${glob}", name: a`), 3, 'not a glob']),
    [only(`match: ${'a.'.repeat(3000)}a, name: a`), 3, 'at most 4096'],
    ...['(', '(?=a)', '(a)\\1'].map((re) => [only(`match: '${re}', match_type: regex, name: a`), 3, "Go's syntax"]),
    ...['a.b', '1a', 'a-b', '$x'].map((name) => [rule(`name: ${name}`), 4, 'not a metric name']),
    [rule('labels:', '  ok: 1', '  not-ok: 1'), 6, '"not-ok" is not a label name'],
    [rule('labels: [a]'), 4, 'labels must be keys'],
    [rule('labels: {a: [1]}'), 4, 'a must be a single value'],
    [rule('action: keep'), 4, 'action must be map or drop, not "keep"'],
    [rule('action: "\\e[2J"'), 4, 'not "\\u001b[2J"'],
    [rule('match_type: Regex'), 4, 'glob or regex'],
    [rule('match_metric_type: constructor'), 4, 'counter or gauge or observer'],
    [rule('timer_type: gauge'), 4, 'summary or histogram'],
    [rule('honor_labels: 1'), 4, 'true or false'],
    [rule('ttl: 5 minutes'), 4, 'a duration'],
    [rule('ttl: .inf'), 4, 'a duration'],
    [rule('scale: .nan'), 4, 'a number'],
    [rule('scale: .inf'), 4, 'finite'],
    [histogram('buckets: [1, fast]'), 5, 'a bucket must be a number'],
    [histogram(`buckets: [${numbers(1001)}]`), 5, 'at most 1000 buckets'],
    [histogram('native_histogram_max_buckets: -1'), 5, 'from 0 to'],
    [rule('buckets: [1]', 'histogram_options: {buckets: [2]}'), 4, 'both here and in histogram_options'],
    [rule('quantiles: [{}]', 'summary_options: {quantiles: [{}]}'), 4, 'both here and in summary_options'],
    [rule('observer_type: histogram', 'summary_options: {}'), 5, 'cannot go with observer_type histogram'],
    [rule('observer_type: summary', 'histogram_options: {}'), 5, 'cannot go with observer_type summary'],
    [rule('summary_options: {quantiles: [{quantile: 99}]}'), 4, 'from 0 to 1'],
    [rule(`summary_options: {quantiles: [${numbers(101).map(() => '{}')}]}`), 4, 'at most 100 quantiles'],
    [rule('summary_options: {max_age: -1s}'), 4, 'negative'],
    [rule('summary_options: {age_buckets: 1001}'), 4, 'from 0 to 1000'],
  ];
  for (const [text, line, cause] of cases) {
    const error = t.throws(() => parse(text), { code: 'usage', message: new RegExp(`^m.yml:${line}: `) }, cause);
    t.match(error.message, cause);
  }
});

t.test('what is probably a mistake gets a warning with its line', async (t) => {
  const cases = [
    ['\nmapings: []', '2: unknown key "mapings" in the file'],
    ['defaults:\n  help: x', '2: unknown key "help" in defaults'],
    [rule('lables: {a: b}'), '4: unknown key "lables" in a rule'],
    [histogram('bucket: [1]'), '5: unknown key "bucket" in histogram_options'],
    [histogram('buckets: [2, 1]'), '5: buckets do not rise'],
    [rule('histogram_options: {buckets: [1]}'), '4: histogram_options is ignored without observer_type: histogram'],
    [rule('quantiles: [{}]'), '4: quantiles is ignored without observer_type: summary'],
    [rule('ttl: 60'), '4: ttl has no unit'],
    [rule('labels: {x: $1_a}'), '4: "$1_a" refers to nothing'],
    [rule('labels: {__x: 1}'), '4: the label "__x" is reserved'],
    ['mappings: []\n---\nmappings: []', '2: only the first YAML document'],
    ['mappings:\n- {match: a.*, name: a}\n- {match: a.b, name: b}', '3: "a.b" never wins: the rule at line 2'],
  ];
  for (const [text, warning] of cases) t.match(parse(text).warnings.join('\n'), `m.yml:${warning}`);
  const byType = 'mappings:\n- {match: a.*, name: a, match_metric_type: gauge}\n- {match: a.*, name: b}';
  t.same(parse(byType).warnings, []);
  const { warnings } = parse(rule(...numbers(150).map((i) => `key${i}: 1`)));
  t.same([warnings.length, warnings.at(-1)], [101, 'm.yml: and 50 more warnings']);
});

t.test('a glob that hides a regular expression above it gets a warning', async (t) => {
  const warnings = (regex, glob, more = '') => {
    const above = `{match: '${regex}', match_type: regex, name: a, match_metric_type: gauge}`;
    return parse(`mappings:\n- ${above}\n- {match: '${glob}', name: b, ${more}}`).warnings.join();
  };
  t.match(warnings('^a\\.(\\d+)\\.c$', 'a.*.*'), /^m.yml:2: the glob "a.\*.\*" at line 3 hides .* "a.1.c"/);
  t.match(warnings('^a\\.(\\w+)\\.(c|d)$', '*.b.*'), '"a.b.c"');
  t.match(warnings('^debug\\.', '*.*.up'), '"debug.x.up"');
  t.match(warnings('(.+)_ms', 'a.t_*'), '"a.t_ms"');
  t.match(warnings('\\.up$', 'a.*.up'), '"a.x.up"');
  t.equal(warnings('^a\\.\\w+$', 'a.*.*'), '');
  t.equal(warnings('^b\\.', 'a.*'), '');
  t.equal(warnings('^a', 'a.*', 'match_metric_type: counter'), '');
  t.same(parse('mappings:\n- {match: a.*, name: a}\n- {match: a, match_type: regex, name: b}').warnings, []);
});

t.test('a damaged file is either read or refused with a line', async (t) => {
  const text = `defaults: &d {ttl: 1m}\n${histogram('buckets: [1, 2]')}  <<: *d\n  labels:\n    x: "$1"\n`;
  const edit = fc.tuple(fc.nat(text.length), fc.nat(6), fc.constantFrom('', '\n', ...'[]{}"\'*&!:-?#|%,\t\\'));
  const property = fc.property(fc.array(edit, { maxLength: 4 }), (edits) => {
    const damaged = edits.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), text);
    try {
      map(damaged);
    } catch (error) {
      if (!/^m.yml:\d+: /.test(error.message)) throw error;
    }
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 4, numRuns: 600 }));
});

t.test('a file is read from disk, whatever editor saved it', async (t) => {
  const text = `\ufeff${rule('help: café').replaceAll('\n', '\r\n')}`;
  const folder = scratch({ 'utf8.yml': text, 'utf16.yml': Buffer.from(text, 'utf16le'), 'bad.yml': rule('ttl: x') });
  for (const name of ['utf8.yml', 'utf16.yml']) {
    t.equal(loadMapping(join(folder, name)).config.rules[0].shapes.gauge.help, 'café');
  }
  t.throws(() => loadMapping(join(folder, 'bad.yml')), { code: 'usage', message: /bad.yml:4: / });
  t.throws(() => loadMapping(join(folder, 'none.yml')), { code: 'usage', message: /none.yml: there is no such/ });
});

t.test('no library is loaded before it is needed', async (t) => {
  const script = `
    const libraries = () => ['yaml', 're2js'].filter((name) => Object.keys(require.cache).some((path) => path.includes('/node_modules/' + name + '/')));
    const { Mapper } = require('./protocol/mapping/mapper.ts');
    require('./daemon/config/mapping-file.ts').loadMapping('');
    const loaded = process.argv.slice(1).map((config) => (new Mapper(JSON.parse(config)), libraries()));
    console.log(JSON.stringify(loaded));`;
  const configs = [rule(), rule('match_type: regex')].map((text) => JSON.stringify(parse(text).config));
  const args = [...REQUIRE_SOURCE, '-e', script, ...configs];
  t.same(JSON.parse(execFileSync(process.execPath, args, { cwd: sourcePath('.') })), [[], ['re2js']]);
});
