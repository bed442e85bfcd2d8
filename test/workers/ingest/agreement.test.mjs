import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { Reframer } from '../../../protocol/lines/reframer.ts';
import { checkAgreement } from '../../support/agreement.mjs';
import { effort } from '../../support/effort.mjs';
import { SlowCounter } from '../../support/slow-counter.mjs';
import { makeCoordinator, makeMemory, makeWorker, shown } from '../../support/worker.mjs';

t.test('the parsers and the scanner agree with a slow version on generated lines', async (t) => {
  let counted = 0;
  for (let seed = 1; seed <= effort(80, 400); seed++) counted += await checkAgreement(seed);
  t.ok(counted > 8000, `${counted} lines were counted`);
});

t.test("lines mean the same while the scanner's tables grow, and after", async (t) => {
  const memory = makeMemory();
  const [worker, coordinator, slow] = [makeWorker(memory), makeCoordinator(memory), new SlowCounter()];
  const forms = ['c:#|c|#n:$', 'g$:-#|g', 't:#:2.5:#|h|#n:$', '{"api":"$","count":#,"error":"X"}', '', 'x$:#|q'];
  for (let round = 1; round <= 3; round++) {
    const lineOf = (n) => forms[n % forms.length].replace('$', n).replace(/#(?!n)/g, n * round);
    const lines = Buffer.from(Array.from({ length: 6000 }, (_, n) => lineOf(n)).join('\n'));
    t.equal(worker.send(lines), 5000);
    slow.add(lines);
  }
  await coordinator.sweep();
  t.ok(isDeepStrictEqual(shown(coordinator), slow.samples));
});

t.test('a scanned line reads every decimal number as Number does', async (t) => {
  const memory = makeMemory();
  const [worker, coordinator] = [makeWorker(memory), makeCoordinator(memory)];
  const decimal = fc.stringMatching(/^\d{1,18}(\.\d{0,18})?(e-?\d{1,2})?$/);
  const property = fc.asyncProperty(decimal, async (text) => {
    worker.send(`g:${text}|g`);
    await coordinator.sweep();
    return shown(coordinator).g === Number(text);
  });
  await t.resolves(fc.assert(property, { seed: 1, numRuns: 2000 }));
});

t.test('a scanned line has its value after the right colon, wherever that falls in a word', async (t) => {
  const memory = makeMemory();
  const [worker, coordinator, slow] = [makeWorker(memory), makeCoordinator(memory), new SlowCounter()];
  const forms = [
    'a$:#|c',
    'b$,k=x::y*:#.5|c|c:z$',
    'c$,k=ºªš:#|g',
    'd$:#:#.25|ms|#k:$v',
    'e$:x:#:#|h',
    'f$:#.|c|@0.5',
    '{"api":"$:","error":"count","count":#}',
    '{"discount":#,"api":"$\\"count\\":#","count": #.5,"error":null}',
    '{"api":"$","error":":::"}',
    '{"api":"$","error":"text","count":"#"}',
    '{"api":"$","error":"zero","count":0#}',
  ];
  for (const value of [1, 1, 1, 0, 23, 23, 123456789, 1234567890]) {
    const linesOf = (form) => Array.from({ length: 18 }, (_, n) => form.replaceAll('$', 'p'.repeat(n + 1)));
    const lines = Buffer.from(
      forms
        .flatMap(linesOf)
        .join('\n')
        .replace(/#(?!k)/g, value),
    );
    worker.send(lines);
    slow.add(lines);
  }
  await coordinator.sweep();
  t.ok(Object.keys(slow.samples).length > 18 * forms.length);
  t.strictSame(shown(coordinator), slow.samples);
});

t.test('no bytes make the pipeline or the reframer throw, or lose track of a line', async (t) => {
  const worker = makeWorker(makeMemory());
  const property = fc.property(
    fc.uint8Array({ maxLength: 2000, size: 'max' }),
    fc.constantFrom('', '{', '[', 'a:1|', '\xff\xfe'),
    (noise, start) => {
      const bytes = Buffer.concat([Buffer.from(start, 'latin1'), noise]);
      const reframer = new Reframer();
      worker.send(Buffer.concat([reframer.push(bytes), reframer.end()]));
      const lines = bytes.toString('latin1').split('\n');
      return worker.send(bytes) === lines.filter((line) => !/^([ \t\r\0]|\xef\xbb\xbf)*$/.test(line)).length;
    },
  );
  t.doesNotThrow(() => fc.assert(property, { seed: 2, numRuns: 1000 }));
});

t.test('a scanned line does not lend its meaning to a line that is cut elsewhere', async (t) => {
  const memory = makeMemory();
  const [worker, coordinator] = [makeWorker(memory), makeCoordinator(memory)];
  worker.send('a:1|c|#abc:|@0.5\na:|c|#abc:5|@0.5\nb:c:1|ms\nb:c:1:2|ms\nn:1|c\nn:1:2|c');
  await coordinator.sweep();
  t.strictSame(shown(coordinator), { a: 2, b_c_sum: 0.001, b_c_count: 1, b_c_1_sum: 0.002, b_c_1_count: 1, n: 1 });
});
