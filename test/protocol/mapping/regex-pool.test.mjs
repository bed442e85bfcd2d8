import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import t from 'tap';
import { parseMapping } from '../../../protocol/mapping/parser.ts';
import { MAX_TABLE_BYTES, RegexPool } from '../../../protocol/mapping/regex-pool.ts';

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');

function liveBytes() {
  // The memory of array buffers is given back only by the second collection.
  collect();
  collect();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
let seed = 1;
const letters = (count) => times(count, () => 'abcxyz'[(seed = (seed * 48271) % 2147483647) % 6]).join('');

const AWKWARD = {
  'DFAs that grow': [times(50, (i) => `([a-f].{${14 + (i % 5)}})[0-4]`), times(200, (i) => letters(80) + (i % 10))],
  'large one-pass tables': [times(20, (i) => `^(\\pL{${900 + i}})$`), times(20, (i) => letters(900 + i))],
  'many groups': [times(20, (i) => `${'(.?)'.repeat(400 + i)}z`), ['abz']],
};

for (const [kind, [sources, texts]] of Object.entries(AWKWARD)) {
  t.test(`expressions with ${kind} keep to one budget, and give the same answers`, async (t) => {
    const before = liveBytes();
    const pool = new RegexPool();
    const finders = sources.map((source) => pool.add(source));
    const references = sources.map((source) => new RegExp(source.replace('\\pL', '[a-z]')));
    const agrees = (text, i) => finders[i](text)?.[1] === references[i].exec(text)?.[1];
    // JavaScript's own engine would need years for the expressions with many groups.
    const check = kind === 'many groups' ? (text, i) => finders[i](text)[0] === text : agrees;
    t.ok(texts.every((text) => finders.every((_, i) => check(text, i))));
    const grownBytes = liveBytes() - before;
    t.comment(`${(grownBytes / 2 ** 20).toFixed(1)} MiB`);
    t.ok(pool.tableBytes <= MAX_TABLE_BYTES);
    t.ok(grownBytes < 3 * MAX_TABLE_BYTES, 'what re2js really holds is near what the pool counts');
  });
}

t.test('a file whose expressions compile to too much is refused at the line that passes the limit', async (t) => {
  const file = (count, match) => `mappings:${`\n- {match: '${match}', match_type: regex, name: a}`.repeat(count)}`;
  t.throws(() => parseMapping(file(50, '[a-z]{1000}'.repeat(10)), 'm.yml'), /m.yml:36: .* over 32 MiB/);
  t.equal(parseMapping(file(2000, '^shop\\.(\\w+)\\.(.*)\\.count$'), 'm.yml').config.rules.length, 2000);
});
