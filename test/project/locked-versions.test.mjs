import { readFileSync } from 'node:fs';
import t from 'tap';

const { packages } = JSON.parse(readFileSync(new URL('../../package-lock.json', import.meta.url), 'utf8'));
const production = Object.entries(packages).filter(([, { dev }]) => !dev);

// npm reads no lock file or shrinkwrap from an archive or a git URL. test/package/npm.test.mjs does the real installs.
t.test('each library is in bundleDependencies, or is asked for by its exact version', async (t) => {
  const asked = production.flatMap(([, entry]) =>
    Object.entries({ ...entry.dependencies, ...entry.optionalDependencies }),
  );
  const loose = production.filter(
    ([path, { inBundle, version }]) =>
      path !== '' && !inBundle && !asked.some(([name, range]) => path === `node_modules/${name}` && range === version),
  );
  t.same(
    loose.map(([path]) => path),
    [],
  );
});

t.test('nothing that is bundled is for one platform', async (t) => {
  t.same(
    production.filter(([, { inBundle, os, cpu }]) => inBundle && (os || cpu)).map(([path]) => path),
    [],
  );
});
