import { execFile } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { Producer } from '../../../protocol/client/index.ts';
import { Interpreter } from '../../../protocol/lines/interpreter.ts';
import { Refusal } from '../../../protocol/model/refusal.ts';
import { freePort } from '../../support/ports.mjs';
import { scratch } from '../../support/scratch.mjs';
import { ScriptedDaemon } from '../../support/scripted-daemon.mjs';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));

/** Runs Node in a project that has this package installed. */
async function inProject(files, ...args) {
  const cwd = scratch(files);
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/meterd'));
  symlinkSync(join(ROOT, 'node_modules/@types'), join(cwd, 'node_modules/@types'));
  return (await promisify(execFile)(process.execPath, args, { cwd, timeout: 100_000 })).stdout;
}

t.test('mark takes what a daemon takes, and the daemon gets the same totals', async (t) => {
  const interpreter = new Interpreter({ eventsMetric: 'api_events_total', apiLabel: 'api' });
  const add = (totals, line) => {
    const meaning = interpreter.interpret(line);
    if (meaning instanceof Refusal) return false;
    const [{ target, value }] = meaning.samples;
    const key = JSON.stringify(target.labels);
    totals[key] = (totals[key] ?? 0) + value;
    return true;
  };
  const odd = [
    ' a',
    404,
    '404',
    '',
    null,
    undefined,
    true,
    [],
    {},
    '\ud800',
    'é"\n',
    'x'.repeat(4071),
    'x'.repeat(4072),
  ];
  const text = fc.oneof({ weight: 3, arbitrary: fc.constantFrom('a', 'b') }, fc.constantFrom(...odd));
  const names = fc.constantFrom('a', 'b', 'a.b', 'a_b', '1', '', 'api', '__x', '--x', 'meterd_overflow');
  const many = (length) => Object.fromEntries(Array.from({ length }, (_, index) => [`k${index}`, 1]));
  const labels = fc.oneof(
    fc.constant(undefined),
    fc.dictionary(names, fc.constantFrom('a', 'b', 1, false, null, '', {}), { maxKeys: 2 }),
    fc.constantFrom(null, [], 5, 'a', many(62), many(63)),
  );
  const count = fc.oneof(fc.nat(12), fc.constantFrom(undefined, null, 0.25, '3', '0x1', -1, 2 ** 48 + 1, true));
  const marks = fc.sample(fc.tuple(text, text, count, labels), { seed: 5, numRuns: 4000 });

  for (const options of [{}, { batchSize: 200, bufferMemory: 100_000 }]) {
    const daemon = await ScriptedDaemon.start(t);
    const producer = new Producer({ urls: [daemon.url], onError() {}, ...options });
    const [expected, found] = [{}, {}];
    const disagreements = [];
    for (const [api, error, count, labels] of marks) {
      await producer.ready();
      const isValid = add(expected, JSON.stringify({ api, error, count, labels }));
      if (producer.mark(api, error, count, labels) !== isValid) disagreements.push([api, error, count, labels]);
    }
    await t.rejects(producer.close(), { code: 'invalid_event' });
    t.same(disagreements, []);
    t.ok(daemon.counted.flatMap((batch) => batch.split('\n').slice(0, -1)).every((line) => add(found, line)));
    t.same(found, expected);
    t.ok(Object.keys(found).length > 50);
  }
});

t.test('mark never throws, and every spelling of a meter is one line', async (t) => {
  const daemon = await ScriptedDaemon.start(t);
  const producer = new Producer({ urls: [daemon.url], onError() {} });
  t.ok(producer.mark('a', 404, 1, { x: 1, y: 2 }) && producer.mark(' a', '404', 1, { y: '2', x: '1', z: null }));
  const hostile = new Proxy({}, { ownKeys: () => JSON.parse('') });
  for (const labels of [hostile, new Map([['x', 1]]), { x: 1n }, { x: Symbol() }]) {
    t.equal(producer.mark('a', 404, 1, labels), false);
  }
  for (const count of [NaN, Infinity, 1n]) t.equal(producer.mark('a', 404, count, { x: 1, y: 2 }), false);
  await t.rejects(producer.close(), { code: 'invalid_event', events: 7 });
  t.same(daemon.counted, ['{"api":"a","error":"404","labels":{"x":"1","y":"2"},"count":2}\n']);
});

t.test('an invalid option is named, and a secret is not', async (t) => {
  const cases = [
    [{ linger: 5 }, /no option "linger"/],
    [{ urls: 'http://127.0.0.1' }, /urls must be a list/],
    [{ urls: ['ann:s3cret@127.0.0.1:9126'] }, /must look like http/],
    [{ urls: ['http://ann:1/s3cret@127.0.0.1'] }, /percent-encode/],
    [{ lingerMs: '5' }, /lingerMs must be a number/],
    [{ maxInFlight: 0 }, /maxInFlight/],
    [{ bufferMemory: NaN }, /bufferMemory/],
    [{ compression: 'zstd' }, /compression/],
    [{ labels: { error: 'x' } }, /labels: .*may not hold "error"/],
    [{ labels: new Map() }, /labels must be a plain object/],
    [{ id: 'a/b' }, /id must be/],
    [{ token: 's3cret\nmore' }, /token must be one line/],
    [{ tls: { ca: '/etc/ca.pem' } }, /not a path/],
    [{ tls: { rejectUnauthorized: false } }, /only ca, cert and key/],
  ];
  for (const [options, message] of cases) {
    t.throws(() => new Producer(options), { code: 'usage', message });
    t.throws(() => new Producer(options), { message: /^(?!.*s3cret)/s });
  }
});

t.test('it loads from ESM and CommonJS, without the daemon, and lets the process end once it is idle', async (t) => {
  const daemon = await ScriptedDaemon.start(t);
  const use = `new Producer({ urls: ['${daemon.url}'], lingerMs: 50 }).mark('a', 'E');`;
  const files = {
    'a.mjs': `import { Producer, LossError, watchRequests } from 'meterd/client'; ${use}`,
    'b.cjs': `const { Producer } = require('meterd/client'); ${use}
      console.log(Object.keys(require.cache).join('\\n'));`,
  };
  const [, loaded] = await Promise.all([inProject(files, 'a.mjs'), inProject(files, 'b.cjs')]);
  t.equal(daemon.events, 2);
  const others = loaded.split('\n').filter((path) => !/^$|\.cjs$|dist\/protocol\/|node_modules\/undici\//.test(path));
  t.same(others, []);
});

t.test('its types work from both kinds of module', async (t) => {
  const source = `import { createServer } from 'node:http';
    import { createServer as createTlsServer } from 'node:https';
    import { Producer, watchRequests, type Labels, type LossError } from 'meterd/client';
    const labels: Labels = { b: 2 };
    const producer = new Producer({ labels, onError: (error: LossError) => error.events.toFixed() });
    producer.mark('a', null, 1, labels) satisfies boolean;
    producer.mark('a', new TypeError()) satisfies boolean;
    [producer.count('a'), producer.gauge('a', 1), producer.observe('a', 1, labels)] satisfies boolean[];
    producer.measure('a', () => 1) satisfies number;
    producer.measure('a', async () => 'b') satisfies Promise<string>;
    watchRequests(createServer(), producer, { routes: ['/a/:id'] }) satisfies () => void;
    watchRequests(createTlsServer(), producer);
    producer.close({ timeoutMs: 1 }) satisfies Promise<void>;
    // @ts-expect-error
    producer.gauge('a');
    // @ts-expect-error
    producer.mark('a');`;
  const flags = '--noEmit --strict --skipLibCheck --module node16 --lib es2022 --types node a.mts b.cts'.split(' ');
  const compiler = join(ROOT, 'node_modules/typescript/bin/tsc');
  t.equal(await inProject({ 'a.mts': source, 'b.cts': source }, compiler, ...flags), '');
});

t.test('with no daemon at all, memory stays within bufferMemory', async (t) => {
  const bufferMemory = 8 * 2 ** 20;
  const script = `import { Producer } from 'meterd/client';
    const held = async () => {
      for (let i = 0; i < 3; i++) await new Promise((resolve) => setTimeout(resolve, 10, gc()));
      const { heapUsed, arrayBuffers } = process.memoryUsage();
      return heapUsed + arrayBuffers;
    };
    const shapes = [
      [{}, (i) => ['api' + (i % 1000), 'E' + i]],
      [{ batchSize: 0 }, () => ['a', 'E']],
      [{ batchSize: 1e8 }, (i) => ['a', 'E', 1, { user: 'é' + i, path: (i + 'x'.repeat(2000)).slice(0, 30) }]],
    ];
    const fill = async (options, argumentsOf, marks) => {
      const urls = ['http://127.0.0.1:${await freePort()}'];
      const producer = new Producer({ urls, bufferMemory: ${bufferMemory}, onError() {}, ...options });
      let most = 0;
      for (let i = 0; i < marks && producer.stats().drops < 5000; i++) {
        producer.mark(...argumentsOf(i));
        most = Math.max(most, producer.stats().bufferedBytes);
        if (i % 1000 === 0) await new Promise(setImmediate);
      }
      return { producer, most };
    };
    globalThis.kept = [await fill(...shapes[0], 10_000)];
    const results = [];
    for (const shape of shapes) {
      const before = await held();
      const { producer, most } = await fill(...shape, 1e6);
      kept.push(producer);
      results.push({ most, grown: (await held()) - before, drops: producer.stats().drops });
    }
    console.log(JSON.stringify(results));
    process.exit();`;
  const results = JSON.parse(await inProject({ 'fill.mjs': script }, '--expose-gc', 'fill.mjs'));
  t.equal(results.length, 3);
  for (const { most, grown, drops } of results) {
    t.equal(drops, 5000, 'it was full');
    t.ok(most <= bufferMemory && most > 0.99 * bufferMemory, `it counted ${most} bytes`);
    t.ok(grown <= bufferMemory, `the process grew by ${grown} bytes`);
  }
});
