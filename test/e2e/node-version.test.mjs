import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Linter } from 'eslint';
import t from 'tap';
import { MAIN, meterd } from '../support/daemon.mjs';
import { scratch } from '../support/scratch.mjs';

/** Runs meterd in a Node that gives `version` as its own, and prints at its exit how many files it has loaded. */
function underNode(version) {
  const preload = `
    Object.defineProperty(process.versions, 'node', { value: '${version}' });
    process.on('exit', () => console.log(Object.keys(require.cache).filter((path) => path !== __filename).length));`;
  const file = join(scratch({ 'version.cjs': preload }), 'version.cjs');
  return meterd(['--version'], { env: { ...process.env, NODE_OPTIONS: `--require "${file}"` } });
}

t.test('a Node outside `engines` is refused in one line, before anything else is loaded', async (t) => {
  const { engines } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  t.equal(engines.node, '^20.18.1 || >=22.3.0');
  for (const version of ['18.20.4', '20.18.0', '21.7.3', '22.2.0']) {
    const stderr = new RegExp(`^meterd: needs Node 20 from 20.18.1, or Node 22.3 or later, but .* is ${version}\n$`);
    t.match(await underNode(version), { status: 1, stderr, stdout: /^[0-2]\n$/ }, version);
  }
  for (const version of ['20.18.1', '20.19.0', '22.3.0', '23.0.0', '100.0.0-nightly']) {
    t.match(await underNode(version), { status: 0, stdout: /^meterd \d/ }, version);
  }
});

t.test('Node 12, which Ubuntu 22.04 and Debian 11 have, can parse all that leads to the refusal', async (t) => {
  for (const file of [MAIN, join(dirname(MAIN), 'node-version.js')]) {
    const config = { languageOptions: { ecmaVersion: 2019, sourceType: 'commonjs' } };
    t.same(new Linter().verify(readFileSync(file, 'utf8'), config), [], file);
  }
});
