import { readFileSync } from 'node:fs';
import t from 'tap';
import { sourcePath } from '../support/source.mjs';

t.test('the lock file names no registry, so it installs from any mirror', async (t) => {
  const { packages } = JSON.parse(readFileSync(sourcePath('package-lock.json'), 'utf8'));
  const located = Object.keys(packages).filter((name) => packages[name].resolved);
  t.strictSame(located, []);
});
