import { deepStrictEqual } from 'node:assert';
import t from 'tap';
import { Interpreter } from '../../../protocol/lines/interpreter.ts';
import { NO_MAPPING } from '../../../protocol/mapping/config.ts';
import { Mapper } from '../../../protocol/mapping/mapper.ts';
import { labelText } from '../../../protocol/model/label-text.ts';
import { LabelRules } from '../../../protocol/relabel/label-rules.ts';
import { parseRelabelFile } from '../../../protocol/relabel/parser.ts';
import { METRICS, relabelGenerator } from '../../support/relabel-generator.mjs';
import { choices } from '../../support/twin/choices.mjs';
import { labelRulesOf } from '../../support/twin/label-rules.mjs';
import { LINE_OPTIONS } from '../../support/worker.mjs';

const rulesOf = (text, dropped) => new LabelRules(LINE_OPTIONS, structuredClone(labelRulesOf(text, dropped)));
const EVENT = '{"api":"Pay","error":"X","labels":{"pod":"a"}}';

/** Returns the line's series, the reason for refusing it, or "dropped". */
function outcome(text, line, dropped) {
  const meaning = new Interpreter(LINE_OPTIONS, new Mapper(NO_MAPPING), rulesOf(text, dropped)).interpret(line);
  const target = meaning.samples?.[0].target;
  return meaning.reason ?? (target ? `${target.name}{${labelText(target.labels)}}` : 'dropped');
}

t.test("no rule takes a name, or a meter's API or error", async (t) => {
  const meter = 'api_events_total{api="Pay",error="X"}';
  t.equal(outcome('- {action: labeldrop, regex: ".*"}', EVENT), meter);
  t.equal(outcome('', EVENT, ['api', 'error', 'pod']), meter);
  t.equal(outcome('', 'a:1|c|#api:x,error:y', ['api', 'error']), 'a{}');
  const emptied = ['__name__', 'api', 'error', 'pod'].map((label) => `- {target_label: ${label}, replacement: ''}`);
  t.equal(outcome(emptied.join('\n'), EVENT), meter);
  t.equal(outcome('- {target_label: error, replacement: Y}', EVENT, ['pod']), meter.replace('X', 'Y'));
});

t.test('the result is checked, and not the input', async (t) => {
  const rename = (name) => `- {target_label: __name__, replacement: ${name}}`;
  t.equal(outcome('', `a:1|ms|#le:1,__x:1,big:${'x'.repeat(5000)}`, ['le', '__x', 'big']), 'a{}');
  t.equal(outcome('', 'a:1|c|#__x:1', ['pod']), 'reserved_label');
  t.equal(outcome('', 'a:1|c|#__name__:b', ['pod']), 'reserved_label');
  t.equal(outcome(rename('ok'), 'meterd_x:1|c'), 'ok{}');
  t.equal(outcome(rename('meterd_x'), 'a:1|c'), 'reserved_name');
  t.equal(outcome(rename('api_events_total'), 'a:1|g'), 'conflict');
  t.equal(outcome(rename('a:b'), 'a:1|c'), 'a:b{}');
  t.equal(outcome(rename('5.x'), 'a:1|c'), '_5_x{}');
  t.equal(outcome('- {target_label: quantile, replacement: x}', 'a:1|ms'), 'reserved_label');
  const temporary = '- {target_label: __t, replacement: x}\n- {source_labels: [__t], target_label: t}';
  t.equal(outcome(temporary, 'a:1|c'), 'a{t="x"}');
});

t.test('rules that double a text or the labels meet a bound', async (t) => {
  t.equal(outcome('- {source_labels: [k, k], target_label: k}\n'.repeat(40), 'a:1|c|#k:v', ['k']), 'too_large');
  const copies = Array.from({ length: 40 }, (_, i) => `- {action: labelmap, replacement: 'c${i}_$1'}`);
  t.equal(outcome(copies.join('\n'), 'a:1|c|#k:v'), 'too_large');
});

t.test("`if` works as VictoriaMetrics' does", async (t) => {
  const lines = ['a:1|c|#k:v', 'a:1|c', 'b:1|c'];
  const outcomes = (text) => lines.map((line) => outcome(text, line));
  t.same(outcomes(`- {if: 'a{k=~"v.*"}', action: drop}`), ['dropped', 'a{}', 'b{}']);
  t.same(outcomes(`- {if: ['{k="v"}', b], action: keep}`), ['a{k="v"}', 'dropped', 'b{}']);
});

t.test('what Prometheus refuses is an error with its line', async (t) => {
  const cases = {
    'action: remove': 'unknown action "remove"',
    'action:': 'unknown action ""',
    'target: a': 'unknown key "target"',
    'regex: a, regex: b': 'the key "regex" is repeated',
    'regex: a': 'needs a target_label',
    'target_label: 1a': 'not a label name',
    'target_label: a, source_labels: [a.b]': 'not a label name',
    'target_label: a, source_labels: a': 'must be a list',
    'action: drop, regex: "("': 'not a regular expression',
    'action: hashmod, target_label: a': 'needs a modulus',
    'action: hashmod, target_label: a, modulus: -1': 'must be a number',
    'action: labeldrop, source_labels: [a]': 'source_labels cannot go',
    'action: labelkeep, target_label: a': 'target_label cannot go',
    'action: lowercase, target_label: a, replacement: b': 'replacement cannot go',
    'action: keepequal, target_label: a, regex: b': 'regex cannot go',
    'action: labelmap, replacement: a-b': 'must make a label name',
    'action: drop, if: "a{"': 'of the selector',
    'action: drop, if: {a="b"}': 'in single quotes',
  };
  for (const [rule, cause] of Object.entries(cases)) {
    const error = { code: 'usage', message: new RegExp(`^r.yml:2: .*${cause}`) };
    t.throws(() => parseRelabelFile(`- action: drop\n- {${rule}}`, 'r.yml'), error, rule);
  }
  t.throws(() => parseRelabelFile('relabel_configs: []', 'r.yml'), /r.yml:1: .*metric_relabel_configs/);
  t.throws(() => parseRelabelFile('-\n', 'r.yml'), /r.yml:1: the rule is empty/);
  t.throws(() => parseRelabelFile('- action: drop\n'.repeat(1001), 'r.yml'), /r.yml:1001: .*at most 1000/);
  t.same(parseRelabelFile('# Nothing yet.', 'r.yml'), { rules: [], warnings: [] });
  t.equal(outcome('- target_label: k\n  replacement:\n  source_labels: [k]', 'a:1|c|#k:v'), 'a{}', 'null is empty');
});

t.test('a rule that counts on what Prometheus adds gets a warning', async (t) => {
  const warnings = (text) => parseRelabelFile(text, 'r.yml').warnings.join('\n');
  t.match(warnings('- {action: drop, source_labels: [le]}'), 'r.yml:1: the rule counts on the label le');
  t.match(warnings(`- {action: drop, if: '{job="a"}'}`), 'the label job');
  t.match(warnings('- {action: labeldrop, regex: pod|instance}'), 'the label instance');
  t.match(warnings('- {action: drop, source_labels: [__name__], regex: .*_bucket}'), 'base name');
  t.match(warnings('- {target_label: a, replacement: $1x}'), 'braces end a number');
  t.equal(warnings('- {target_label: job, replacement: a}\n- {action: drop, source_labels: [job]}'), '');
});

t.test('the scanner is told which labels it may skip', async (t) => {
  const rules = rulesOf(
    `
- {if: a, action: labeldrop, regex: user|id}
- {source_labels: [__name__, code], regex: 'req;(.)..', target_label: class}
- {source_labels: [__name__], regex: 'debug_.*', action: drop}
- {action: labeldrop, regex: 'code|trace_.*'}`,
    ['pod', 'error'],
  );
  t.same(['pod', 'trace_id', 'code', 'user', 'error'].filter(rules.ignores, rules), ['pod', 'trace_id']);
  t.same(rules.dropsFor('a').toSorted(), ['code', 'error', 'id', 'user']);
  t.same(rules.dropsFor('api_events_total'), ['code']);
  t.same([rules.dropsFor('req'), rules.dropsFor('debug_x')], [undefined, undefined]);
});

t.test('what the scanner is told holds for generated rules', async (t) => {
  const choose = choices(1);
  const generator = relabelGenerator(choose);
  const condition = () => (choose.chance(0.4) ? { if: choose.pick([...METRICS, '{a="x"}', 'm{b!=""}']) } : {});
  const rule = () => ({ ...choose.pick([generator.rule, generator.filter])(), ...condition() });
  const counts = { ignored: 0, foreseen: 0 };
  for (let round = 0; round < 400; round++) {
    const text = JSON.stringify(choose.some(1, 4, rule));
    const rules = rulesOf(text, choose.chance(0.5) ? ['b'] : []);
    for (const [name, labels] of choose.some(10, 10, generator.series)) {
      const targetOf = (pairs) => rules.targetOf(name, new Map(pairs), NO_MAPPING.shapes.gauge, '');
      const heeded = [...labels].filter(([label]) => !rules.ignores(label));
      deepStrictEqual(targetOf(heeded), targetOf(labels), text);
      counts.ignored += labels.size - heeded.length;
      const drops = rules.dropsFor(name);
      if (!drops) continue;
      const target = targetOf(labels);
      const kept = new Map(heeded.filter(([label]) => !drops.includes(label)));
      deepStrictEqual([target.name, new Map(target.labels)], [name, kept], text);
      counts.foreseen++;
    }
  }
  t.ok(counts.ignored > 500 && counts.foreseen > 500, JSON.stringify(counts));
});
