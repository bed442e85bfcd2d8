// Compiles the package into dist/. It is also npm's `prepare` step.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const run = (program, ...args) => execFileSync(program, args, { stdio: ['ignore', 2, 2] });
const compiler = 'node_modules/typescript/bin/tsc';

try {
  // A global install from a git URL runs `prepare` without the development dependencies.
  if (!existsSync(compiler)) run('npm', 'ci', '--global=false', '--include=dev', '--ignore-scripts', '--prefix', '.');
  run(process.execPath, compiler);
} catch {
  process.exit(1);
}
if (existsSync('dist/daemon/cli/main.js')) chmodSync('dist/daemon/cli/main.js', 0o755);
