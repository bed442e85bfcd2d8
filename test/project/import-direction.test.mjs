import { fileURLToPath } from 'node:url';
import { ESLint } from 'eslint';
import t from 'tap';
import ts from 'typescript-eslint';

const eslint = new ESLint({
  cwd: fileURLToPath(new URL('../..', import.meta.url)),
  // The files are made up, so no project has their types.
  overrideConfig: [ts.configs.disableTypeChecked],
  ruleFilter: ({ ruleId }) => ruleId.startsWith('no-restricted-'),
});

async function isRefused(folder, code) {
  const [{ messages, fatalErrorCount }] = await eslint.lintText(code, { filePath: `${folder}/made-up.ts` });
  if (fatalErrorCount > 0) throw new Error(messages[0].message);
  return messages.length > 0;
}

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
const NAMES = ["import type { X } from 'PATH';", "type X = typeof import('PATH');", "require.resolve('PATH');"];

/** Whether `folder` may use `path` in `all` of the `forms`, in `some` or in `none`. */
async function allowed(folder, path, forms) {
  let count = 0;
  for (const form of forms) if (!(await isRefused(folder, form.replace('PATH', path)))) count++;
  return count === forms.length ? 'all' : count > 0 ? 'some' : 'none';
}

const MAY_IMPORT = {
  'protocol/lines': [],
  'protocol/client': ['protocol/lines'],
  'workers/store': ['protocol/lines'],
  'workers/ingest': ['protocol/lines', 'workers/store'],
  'daemon/cli': ['protocol/lines', 'protocol/client', 'workers/store'],
};

t.test('each folder imports only from those below it', async (t) => {
  for (const [from, open] of Object.entries(MAY_IMPORT)) {
    for (const to of [...Object.keys(MAY_IMPORT), 'test/support'].filter((to) => to !== from)) {
      const path = to.split('/')[0] === from.split('/')[0] ? `../${to.split('/')[1]}/x.js` : `../../${to}/x.js`;
      const mayName = open.includes(to) || (from === 'daemon/cli' && to === 'workers/ingest');
      t.equal(await allowed(from, path, LOADS), open.includes(to) ? 'all' : 'none', `${from} loads ${to}`);
      t.equal(await allowed(from, path, NAMES), mayName ? 'all' : 'none', `${from} names ${to}`);
    }
  }
  t.equal(await allowed('workers/ingest', 'meterd/client', LOADS), 'none');
});

t.test('of the protocol, only the client opens sockets or files', async (t) => {
  for (const module of ['node:net', 'node:fs/promises', 'undici']) {
    t.equal(await allowed('protocol/lines', module, LOADS), 'none', module);
    t.equal(await allowed('protocol/lines', module, NAMES), 'all', module);
    t.equal(await allowed('protocol/client', module, LOADS), 'all', module);
  }
  t.ok(await isRefused('protocol/lines', "import { connect } from 'net';"));
});

t.test('only the shared memory uses Atomics', async (t) => {
  for (const folder of Object.keys(MAY_IMPORT)) {
    for (const code of ['Atomics.load(cells, 0);', 'globalThis.Atomics.load(cells, 0);']) {
      t.equal(await isRefused(folder, code), folder !== 'workers/store', `${folder}: ${code}`);
    }
  }
});
