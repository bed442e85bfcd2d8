// The twin at the places that a random history seldom reaches. Each of its steps throws if the two sides differ.
import t from 'tap';
import { collidingScanner, NEEDS_SCANNER, seededScanner } from '../../../support/scanner.mjs';
import { INSERTS, joinLines, spliced } from '../../../support/twin/damage.mjs';
import { MAPPINGS } from '../../../support/twin/mappings.mjs';
import { Twin } from '../../../support/twin/twin.mjs';

const list = (length, make) => Array.from({ length }, (_, i) => make(i));
const linesOf = (length, make) => `${list(length, make).join('\n')}\n`;
const often = (lines) => lines.repeat(4);
const test = (name, body) => t.test(name, NEEDS_SCANNER, body);

test('damage at every place of a known line', async (t) => {
  const twin = new Twin(seededScanner(1), { limits: { maxSeries: 400, maxSeriesPerMetric: 100 } });
  const originals = [
    'a.b:12.5|c|@0.5|#k:v,j:é|c:id|T17',
    't,k=v,j=w:1:-2e1|ms|e:x',
    'g[k=v]:+3|g',
    '{"api":"A","error":null,"count":2,"labels":{"k":"v","n":7}}',
    '{"x":[-1.5e+3,{"y":false}],"api":404, "error":"\\u00e9\\n"}',
  ];
  for (const original of originals) {
    await twin.remove();
    await twin.sendOften(`${original}\n`);
    const line = Buffer.from(original);
    const damagedAt = (at) => [
      spliced(line, at, 1),
      line.subarray(0, at),
      ...INSERTS.flatMap((insert) => [spliced(line, at, 0, insert), spliced(line, at, 1, insert)]),
    ];
    for (let at = 0; at <= line.length; at++) await twin.send(joinLines(damagedAt(at)), { showsRejects: at % 2 === 0 });
  }
  t.ok(twin.ways.refused > 5000 && twin.ways.keyed > 500 && twin.ways.known > 100, JSON.stringify(twin.ways));
});

test('strings that differ in one byte, at any place, when all hashes collide', async (t) => {
  for (const length of [1, 16, 33, 48, 49, 97]) {
    const twin = new Twin(collidingScanner());
    const places = new Set([0, 15, 16, 31, 32, 47, 48, 95, length - 1].filter((at) => at < length));
    const texts = ['x'.repeat(length), 'x'.repeat(length + 1)];
    for (const at of places) texts.push(`${'x'.repeat(at)}y`.padEnd(length, 'x'));
    await twin.sendOften(texts.map((text, i) => `${text}:${i}|c\nm:${i}|c|#k:${text}\n`).join(''));
    await twin.sendOften(texts.map((text, i) => `m:${i}|c|#${text}:1,${texts[0]}z:2\n`).join(''));
    t.ok(twin.ways.known > 0, `${length} bytes`);
  }
});

test('series whose tags are some, all or repeats of another’s, when all hashes collide', async (t) => {
  const twin = new Twin(collidingScanner());
  const tags = ['a:1', 'a:2', 'b:1', 'c:1', 'bare'];
  const lists = tags.flatMap((a) => [a, ...tags.flatMap((b) => [`${a},${b}`, ...tags.map((c) => `${a},${b},${c}`)])]);
  const lines = linesOf(lists.length, (i) => `m:${i}|c|#${lists[i]}\nn,${lists[i].replaceAll(':', '=')}:${i}|c`);
  await twin.sendOften(lines);
  t.ok(twin.ways.known > 100);
});

test('equal bytes in different roles', async (t) => {
  const twin = new Twin(seededScanner(1));
  const lines = [
    ...['m:1|c|#a:b=c', 'm,a:b=c:2|c', 'm:3|c|c:a:b=c', 'm:4|c', 'm:5|c|#', 'm:6|g', 'm:7|ms', 'm:8|c|#m'],
    ...['{"api":"A","error":"B"}', '{"api":"B","error":"A","count":2}', '{"api":"A","error":"A","count":4}'],
    ...['s[k=v]:1|c', 's[k=v]:2|c|#', 's:1|c|#container_id:a|c:b', 's:2|c|c:b|#container_id:a'],
  ];
  await twin.sendOften(`${lines.join('\n')}\n`);
  t.ok(twin.ways.known > 0);
});

test('more strings than two bytes can number', async (t) => {
  const twin = new Twin(seededScanner(1), { limits: { maxMemoryBytes: 256 << 20 } });
  // Each series has strings of its own: 1,200 times 60 of them.
  const lines = linesOf(1200, (i) => `m:${i}|c|#${list(60, (tag) => `t${tag}:${i}`)}`);
  await twin.send(lines.repeat(3));
  const before = twin.ways.known;
  await twin.send(lines);
  t.ok(twin.ways.known - before > 1190, `${twin.ways.known - before} lines were known`);
});

test('a tag that was marked before the marks wrapped around is not taken for one of this line', async (t) => {
  const twin = new Twin(collidingScanner());
  // All hashes collide, so only the marks tell these series apart. Their lines come 65,533 to 65,538 lines apart.
  const [early, late] = ['a', 'b'].map((key) => list(6, (i) => `m${i}:1|c|#${key}:${i}\n`));
  await twin.sendOften([...early, ...late, 'f:1|c|#c:1\n'].join(''));
  const before = twin.ways.known;
  await twin.send(early.join('') + 'f:1|c|#c:1\n'.repeat(65_527) + late.join('f:1|c|#c:1\n'));
  t.equal(twin.ways.known - before, 65_544);
});

test('lines that fill the areas for records, values and keys', async (t) => {
  const twin = new Twin(seededScanner(1), { limits: { maxSeriesPerMetric: 2 } });
  const packed = (count) => `t:${list(count, (i) => i + count).join(':')}|ms`;
  await twin.sendOften(linesOf(8, (i) => packed([1, 511, 512, 512, 513, 2, 510, 3000][i])));
  await twin.send(linesOf(1000, (i) => `c:${i}|c\n${i % 7 === 0 ? '\n' : ''}g:+${i}|g`));
  // Each quote takes two bytes in a key, and the keys' lengths pass the limit of a series.
  await twin.sendOften(linesOf(30, (i) => `k:${i}|c|#q:${'"'.repeat(4075 + i)}`));
  await twin.sendOften(
    linesOf(12, (i) => `n:1|c|#${list([63, 64, 65, 127, 128, 129][i % 6], (tag) => `t${tag}:${i}`)}`),
  );
  await twin.sendOften(linesOf(4, (i) => `long:1|c|e:${'x'.repeat(65_523 + i)}`));
  await twin.sendOften(`deep:1|c|#${','.repeat(60_000)}\n{"a":${'['.repeat(60_000)}\n`);
  t.ok(twin.ways.keyed > 50 && twin.seen.counts.too_large > 0);
});

test('each reply lists its own ignored keys, and its refused lines by number', async (t) => {
  const twin = new Twin(seededScanner(1));
  const event = (rest) => `{"api":"A","error":null,${rest}}\n`;
  await twin.sendOften(event('"id":0'));
  for (let request = 0; request < 3; request++) {
    const refused = event('"count":-1,"late":1') + event('"count":1e15,"never":1');
    const reply = await twin.post(`${often(event('"id":1'))}\n${refused}${often(event('"late":1'))}oops`);
    t.strictSame(reply.ignored, ['id', 'late']);
    t.strictSame(
      reply.listedRejects.map(({ line }) => line),
      [6, 7, 12],
    );
  }
});

test('a known line follows its series through removal, expiry, reuse of its slot and reloads', async (t) => {
  const twin = new Twin(seededScanner(1), { ttlMs: 1000, limits: { maxSeriesPerMetric: 2 } });
  const lines = often('a:1|c|#k:1\nsize:2|g\napp.eu.time:3|ms|#zone:x\n{"api":"A","error":null}\nw:1|h\n');
  const usurpers = often('a:5|c|#k:2\na:6|c|#k:3\nsize:7|c\nw_sum:8|c|#k:1\n');
  const endings = [
    () => twin.remove(),
    () => twin.wait(5000),
    ...MAPPINGS.map((mapping) => () => twin.reload(mapping)),
  ];
  for (const end of endings) {
    for (const input of [lines, usurpers + lines, lines + usurpers]) {
      for (const way of ['send', 'post']) {
        for (let round = 0; round < 3; round++) await twin[way](input);
        await end();
      }
    }
  }
  t.ok(twin.ways.known > 100);
});
