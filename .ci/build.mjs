// Compiles the package into dist/. It is also npm's `prepare` step.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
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

// The status page runs in a browser, as ES modules. `npm run typecheck` checks its types.
const page = 'daemon/web/page';
const { transpile } = createRequire(import.meta.url)('typescript');
mkdirSync(`dist/${page}`, { recursive: true });
for (const name of readdirSync(page).filter((name) => name !== 'tsconfig.json')) {
  const source = readFileSync(`${page}/${name}`, 'utf8');
  const output = name.endsWith('.ts') ? transpile(source, { target: 'es2022', module: 'es2022' }) : source;
  writeFileSync(`dist/${page}/${name.replace(/\.ts$/, '.js')}`, output);
}
