// The scanner skips the values of labels that the rules drop, and must still count and refuse as the parser does.
import t from 'tap';
import { parseMapping } from '../../../../protocol/mapping/parser.ts';
import { REASONS } from '../../../../protocol/model/refusal.ts';
import { parseRelabelFile } from '../../../../protocol/relabel/parser.ts';
import { Epochs } from '../../../../workers/store/epochs.ts';
import { rejectedStat, Stat } from '../../../../workers/store/stats.ts';
import { NEEDS_SCANNER, seededScanner } from '../../../support/scanner.mjs';
import { choices } from '../../../support/twin/choices.mjs';
import { INSERTS, joinLines, spliced } from '../../../support/twin/damage.mjs';
import { LINE_OPTIONS, makeCoordinator, makeMemory, makeWorker, shown } from '../../../support/worker.mjs';

const { config } = parseMapping('mappings: [{match: app.*, name: app, labels: {user: $1, zone: $1}}]', 'mapping.yml');
const RULES = `
- {action: labeldrop, regex: 'req.*'}
- {if: one, action: labeldrop, regex: pod|node}
- {if: two, source_labels: [code], regex: '(.)..', target_label: code, replacement: '\${1}xx'}`;
const labelRules = { rules: parseRelabelFile(RULES, 'relabel.yml').rules, droppedLabels: ['user', 'container_id'] };
const STATS = [Stat.Overflowed, Stat.TagsIgnored, ...REASONS.map(rejectedStat)];

/** Each gets the number of a series, and a number that never repeats. */
const FORMS = {
  'in the middle': (id, n) => `m:1|c|#id:${id},user:${n},zone:a`,
  'first and last': (id, n) => `m:${n}|ms|#user:${n},id:${id},request_id:${n}${'x'.repeat(n % 50)}`,
  alone: (id, n) => `m${id}:1|c|#user:${n}`,
  'in a new place each time': (id, n) => `m:1|c|#${['a:1', `id:${id}`].toSpliced(n % 3, 0, `user:${n}`)}`,
  'a container': (id, n) => `m:1|g|#id:${id}|c:${n}`,
  'in the name': (id, n) => `m,user=${n},id=${id}:1|c`,
  'in an event': (id, n) => `{"api":"A${id}","error":null,"labels":{"user":${n % 2 ? n : `"${n}"`},"zone":"a"}}`,
  'set by the mapping too': (id, n) => `app.z${id}:1|c|#user:${n}`,
  'for one metric': (id, n) => `one:1|c|#id:${id},pod:${n}`,
  'beside a rule that rewrites': (id, n) => `two:1|c|#code:${200 + id},user:${n}`,
  'in a set': (id, n) => `m:${n}:${id}|s|#user:${n},id:${id}`,
};

const DATADOG = { ...LINE_OPTIONS, dialect: 'dogstatsd', tagStyles: { ...LINE_OPTIONS.tagStyles, graphite: true } };
const DATADOG_FORMS = {
  ...FORMS,
  'after an equals sign': (id, n) => `m:1|c|#id=${id},user=${n}:${n},request_id=${n}`,
  'with a value or bare': (id, n) => `m:1|c|#${['user', `user:${n}`, `user=${n}`][n % 3]},id:${id}`,
  'beside bare tags that start like it': (id, n) => `m:1|c|#use,user:${n},user${id},req`,
  "in Graphite's style": (id, n) => `m;user=${n};id=${id}:1|c`,
};
const DIALECTS = [
  [LINE_OPTIONS, FORMS],
  [DATADOG, DATADOG_FORMS],
];

function workerWith(scanner, lines, limits) {
  const memory = makeMemory(limits);
  const worker = makeWorker(memory, 0, { scanner, lines, takeMapping: () => ({ config, labelRules, version: 2 }) });
  const coordinator = makeCoordinator(memory);
  new Epochs(memory).mappingVersion = 2;
  const { stats } = worker.context;
  const look = async () => (await coordinator.sweep(), [shown(coordinator), STATS.map((stat) => stats.total(stat))]);
  return { send: worker.send, look, parsed: () => stats.total(Stat.Parsed) };
}

t.test('a dropped value that never repeats keeps no line from being fast', NEEDS_SCANNER, async (t) => {
  for (const [lines, forms] of DIALECTS) {
    for (const [name, form] of Object.entries(forms)) {
      const scanner = seededScanner(1);
      const worker = workerWith(scanner, lines);
      const send = (from, to) => {
        for (let n = from; n < to; n++) worker.send(form(n % 10, n));
        return [worker.parsed(), scanner.code.entryCount()];
      };
      t.strictSame(send(0, 300), send(300, 600), `${name}: nothing more is parsed or learned`);
    }
  }
});

t.test('such lines, whole and damaged, mean what they do to the parser', NEEDS_SCANNER, async (t) => {
  for (const seed of [1, 2, 3, 4]) {
    const [options, formsByName] = DIALECTS[seed > 2 ? 1 : 0];
    const { below, chance, pick } = choices(seed);
    const limits = { maxSeriesPerMetric: seed % 2 ? 12 : 5000 };
    const [fast, plain] = [workerWith(seededScanner(seed), options, limits), workerWith(undefined, options, limits)];
    const forms = Object.values(formsByName).map((form, i) => (id, n) => form(id, n).replace(/^m/, `m${i}_`));
    const lineOf = (n) => {
      const line = Buffer.from(pick(forms)(below(3), n));
      return chance(0.3) ? spliced(line, below(line.length + 1), below(3), pick(INSERTS)) : line;
    };
    for (let n = 0; n < 8000; n += 8) {
      const lines = joinLines(Array.from({ length: 8 }, (_, i) => lineOf((n + i) % pick([10, 1e6]))));
      fast.send(lines);
      plain.send(lines);
    }
    t.strictSame(await fast.look(), await plain.look(), `seed ${seed}`);
    t.ok(fast.parsed() < plain.parsed() / 2);
  }
});
