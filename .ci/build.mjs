// Compiles the package into dist/. It is also npm's `prepare` step.
import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const run = (program, ...args) => execFileSync(program, args, { stdio: ['ignore', 2, 2] });
const compiler = 'node_modules/typescript/bin/tsc';

/** Installs what compiling needs, at its locked versions, without the hundreds of packages that only tests use. */
function installCompiler() {
  const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
  const tools = Object.entries(manifest.devDependencies).filter(([name]) =>
    /^(typescript$|assemblyscript$|@types\/)/.test(name),
  );
  const stage = mkdtempSync('.build-');
  try {
    writeFileSync(`${stage}/package.json`, JSON.stringify({ ...manifest, devDependencies: Object.fromEntries(tools) }));
    copyFileSync('package-lock.json', `${stage}/package-lock.json`);
    const options = ['--global=false', '--include=dev', '--include=optional', '--ignore-scripts', '--no-audit'];
    run('npm', 'install', ...options, '--prefix', stage);
    rmSync('node_modules', { recursive: true, force: true });
    renameSync(`${stage}/node_modules`, 'node_modules');
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}

/** The compiler leaves behind what it made of a file that has since been moved or removed. */
function removeStaleFiles(folder) {
  for (const entry of readdirSync(`dist/${folder}`, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) removeStaleFiles(path);
    const source = path.replace(/\.(js|js\.map|d\.ts)$/, '.ts');
    const isKept = entry.isDirectory()
      ? readdirSync(`dist/${path}`).length > 0
      : [source, `${source}x`].some(existsSync);
    if (!isKept && !/^\.|\.wasm$/.test(entry.name)) rmSync(`dist/${path}`, { recursive: true });
  }
}

/** The status page runs in a browser, as ES modules. `npm run typecheck` checks its types. */
function buildPage(folder) {
  const { transpile } = createRequire(import.meta.url)('typescript');
  const options = { target: 'es2022', module: 'es2022', jsx: 'react-jsx', jsxImportSource: 'preact' };
  for (const name of readdirSync(folder, { recursive: true }).filter((name) => /\.(tsx?|html|css|svg)$/.test(name))) {
    const source = readFileSync(join(folder, name), 'utf8');
    const target = join('dist', folder, name.replace(/\.tsx?$/, '.js'));
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, target.endsWith('.js') ? transpile(source, options, name) : source);
  }
}

try {
  // A global install from a git URL runs `prepare` without the development dependencies.
  if (!existsSync(compiler)) installCompiler();
  run(process.execPath, compiler, '--build');
  run(process.execPath, '.ci/build-scanner.mjs');
} catch (error) {
  // A program that failed has said why.
  if (!error.status) throw error;
  process.exit(1);
}
buildPage('daemon/web/page');
removeStaleFiles('.');
chmodSync('dist/daemon/cli/main.js', 0o755);
