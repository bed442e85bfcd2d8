import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));
const LOCKED = readJson(new URL('../../package-lock.json', import.meta.url)).packages;

/** Finds a dependency as Node does, in the nearest node_modules above. */
function resolve(name, from, exists) {
  for (let folder = from; ; folder = dirname(folder)) {
    const path = join(folder, 'node_modules', name);
    if (exists(path)) return path;
    if (folder === dirname(folder)) return undefined;
  }
}

/** Checks that all that the meterd in `home` can load has its locked version. Returns each as "NAME VERSION". */
export function assertLocked(t, home) {
  const [found, wanted] = [new Set(), new Set()];
  const visit = (folder, lockPath) => {
    const { dependencies, optionalDependencies = {} } = LOCKED[lockPath];
    for (const name of Object.keys({ ...dependencies, ...optionalDependencies })) {
      const installed = resolve(name, folder, (path) => existsSync(join(path, 'package.json')));
      if (!installed && name in optionalDependencies) continue;
      const locked = resolve(name, lockPath, (path) => path in LOCKED);
      wanted.add(`${name} ${LOCKED[locked].version}`);
      found.add(`${name} ${installed && readJson(join(installed, 'package.json')).version}`);
      if (installed) visit(installed, locked);
    }
  };
  visit(home, '');
  t.same([...found], [...wanted], 'the versions are the locked ones');
  return [...found];
}
