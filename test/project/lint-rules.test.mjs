import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { ESLint } from 'eslint';
import t from 'tap';
import ts from 'typescript-eslint';
import { scratch } from '../support/scratch.mjs';
import { sourcePath } from '../support/source.mjs';

/** A made-up repository with these files. Returns a function that gives the complaints about one more file. */
function repository(files = {}) {
  const cwd = scratch();
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  const eslint = new ESLint({
    cwd,
    overrideConfigFile: sourcePath('eslint.config.mjs'),
    // No project has the types of these files.
    overrideConfig: [ts.configs.disableTypeChecked],
    ruleFilter: ({ ruleId }) => /^(no-restricted-|meterd\/)/.test(ruleId),
  });
  return async (filePath, code) => {
    const [{ messages, fatalErrorCount }] = await eslint.lintText(code, { filePath });
    if (fatalErrorCount > 0) throw new Error(messages[0].message);
    return messages;
  };
}

const lint = repository();
const isRefused = async (folder, code) => (await lint(`${folder}/made-up.ts`, code)).length > 0;

const LOADS = [
  "import { x } from 'PATH';",
  "import 'PATH';",
  "export * from 'PATH';",
  "export { x } from 'PATH';",
  "await import('PATH');",
  'await import(`PATH`);',
  "require('PATH');",
  "createRequire(__filename)('PATH');",
];
const TYPES = ["import type { X } from 'PATH';", "export type { X } from 'PATH';", "type Y = typeof import('PATH');"];
const RESOLVES = ["require.resolve('PATH');"];
const FORMS = [...LOADS, ...TYPES, ...RESOLVES];

/** Whether `folder` may use `path` in `all` of the `forms`, in `some` or in `none`. */
async function allowed(folder, path, forms) {
  const messages = await lint(`${folder}/made-up.ts`, forms.join('\n').replaceAll('PATH', path));
  const refused = new Set(messages.map(({ line }) => line)).size;
  return refused === 0 ? 'all' : refused < forms.length ? 'some' : 'none';
}

const ORDER = Object.entries({
  daemon: 'cli supervisor web export meters commit journal series telemetry|config',
  workers: 'ingest messages net store',
  protocol: 'client lines mapping journal|exposition|remote-write yaml api wire model',
}).flatMap(([top, rows]) => rows.split(' ').map((row) => row.split('|').map((name) => `${top}/${name}`)));
const ROOMS = ORDER.flat();

t.test('each room imports only from those below it', async (t) => {
  for (const [level, row] of ORDER.entries()) {
    for (const from of row) {
      const closed = { daemon: 'workers/ingest', workers: 'protocol/client' }[from.split('/')[0]];
      const below = ORDER.slice(level + 1).flat();
      const [found, expected] = [{}, {}];
      for (const to of [...ROOMS, 'test/support']) {
        found[to] = await allowed(from, `./${posix.relative(from, `${to}/x.js`)}`, FORMS);
        expected[to] = to === from || (below.includes(to) && to !== closed) ? 'all' : 'none';
      }
      if (closed === 'workers/ingest') expected[closed] = 'some';
      t.strictSame(found, expected, from);
    }
  }
  t.equal(await allowed('workers/ingest', 'meterd/client', FORMS), 'none');
  t.equal(await allowed('workers/ingest/scan', '../../store/x.js', FORMS), 'all', 'a subfolder is part of its room');
  t.equal(await allowed('workers/store/deep', '../../net/x.js', FORMS), 'none');
});

t.test('a new folder must be given its place', async (t) => {
  t.ok(await isRefused('daemon/attic', ''));
  t.equal(await allowed('daemon/cli', '../attic/x.js', FORMS), 'none');
});

t.test('the daemon finds the path of a worker, and imports nothing of it', async (t) => {
  t.equal(await allowed('daemon/supervisor', '../../workers/ingest/worker.js', RESOLVES), 'all');
  t.equal(await allowed('daemon/supervisor', '../../workers/ingest/worker.js', [...LOADS, ...TYPES]), 'none');
});

t.test('the daemon does not know the layout of the shared memory', async (t) => {
  t.equal(await allowed('daemon/commit', '../../workers/store/layout.js', FORMS), 'none');
  t.equal(await allowed('workers/ingest', '../store/layout.js', FORMS), 'all');
});

t.test('no files import each other in a cycle, not even for types', async (t) => {
  const lint = repository({
    'daemon/web/b.ts': "import type { C } from './c.js';",
    'daemon/web/c.ts': "export type C = import('./a.js').A;",
    'daemon/web/d.ts': "import './e.js';",
    'daemon/web/e.ts': "import './d.js';",
  });
  for (const form of [...LOADS, ...TYPES]) {
    const messages = await lint('daemon/web/a.ts', form.replace('PATH', './b.js'));
    t.match(messages, { length: 1, 0: { message: /cycle: \S+b.ts → \S+c.ts → \S+a.ts/ } }, form);
  }
  t.same(await lint('daemon/web/f.ts', "import './b.js'; import './c.js';"), [], 'two ways to one file are no cycle');
  t.same(await lint('daemon/web/f.ts', "import './d.js';"), [], "a cycle of others is not this file's fault");
});

t.test('of the protocol, only the client opens sockets or files', async (t) => {
  for (const module of ['node:net', 'node:fs/promises', 'undici']) {
    t.equal(await allowed('protocol/lines', module, LOADS), 'none', module);
    t.equal(await allowed('protocol/lines', module, [...TYPES, ...RESOLVES]), 'all', module);
    t.equal(await allowed('protocol/client', module, LOADS), 'all', module);
  }
  t.ok(await isRefused('protocol/lines', "import { connect } from 'net';"));
});

t.test('only the store uses Atomics', async (t) => {
  for (const folder of ROOMS) {
    for (const code of ['Atomics.load(cells, 0);', 'globalThis.Atomics.load(cells, 0);']) {
      t.equal(await isRefused(folder, code), folder !== 'workers/store', `${folder}: ${code}`);
    }
  }
});

t.test('no variable at module level can be assigned to', async (t) => {
  for (const folder of ['daemon/web', 'workers/ingest', 'workers/store', 'protocol/client', 'protocol/model']) {
    for (const code of ['let x;', 'export let x;', 'var x;']) t.ok(await isRefused(folder, code), `${folder}: ${code}`);
    t.notOk(await isRefused(folder, 'const x = 1; function f() { let y; }'), folder);
  }
});

t.test('no two types share a name', async (t) => {
  const declarations = ['class NAME {}', 'interface NAME {}', 'type NAME = 1;', 'const enum NAME {}'];
  const taken = declarations.map((form, i) => `${i % 2 ? 'export ' : ''}${form.replace('NAME', `Taken${i}`)}`);
  const lint = repository({ 'protocol/model/taken.ts': taken.join('\n') });
  for (const form of declarations) {
    for (const name of taken.map((_, i) => `Taken${i}`)) {
      const code = form.replace('NAME', name);
      t.match(await lint('daemon/web/a.ts', code), { length: 1, 0: { message: 'protocol/model/taken.ts' } }, code);
    }
    t.same(await lint('daemon/web/a.ts', form.replace('NAME', 'Free')), []);
  }
  t.same(await lint('protocol/model/taken.ts', taken.join('\n')), [], 'a file does not clash with itself');
});
