import { copyFileSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { isLicenseFile } from './licenses.mjs';
import { copyFiles, PackagingError, PROJECT, readJson, run } from './tools.mjs';

const LOADABLE = /\.([cm]?js|json|node|wasm|css)$/;
/** Nested packages are copied on their own. The carried Node cannot load addons for musl, and cnoke only compiles koffi. */
const UNUSED = /^(node_modules|tests?|docs?|examples?|bench(marks?)?|coverage|musl_\w+)\/|(^|\/)\.|^cnoke\.cjs$/;
/** piscina loads this addon only to lower the priority of its threads, which meterd never asks for. */
const NEVER_LOADED = /^node_modules\/@napi-rs\/nice(-|$)/;

/**
 * Installs afresh what package-lock.json names for production, so that nothing depends on the checkout's node_modules.
 * Returns the packages, each with its `path` in the lock file, its `folder` and its `manifest`.
 */
export async function installDependencies(folder) {
  mkdirSync(folder);
  for (const name of ['package.json', 'package-lock.json']) copyFileSync(join(PROJECT, name), join(folder, name));
  const options = ['--omit=dev', '--include=optional', '--ignore-scripts', '--prefer-offline', '--no-audit'];
  await run('npm', ['ci', ...options, '--global=false', '--prefix', folder], { cwd: folder });

  const locked = Object.entries(readJson(folder, 'package-lock.json').packages).filter(
    ([path, entry]) => path !== '' && !entry.dev && !NEVER_LOADED.test(path) && suitsThisMachine(entry),
  );
  return locked.map(([path]) => {
    // npm passes over an optional package that it cannot fetch, and meterd would then lack its tuned path.
    if (!existsSync(join(folder, path, 'package.json'))) throw new PackagingError(`npm did not install ${path}`);
    return { path, folder: join(folder, path), manifest: readJson(folder, path, 'package.json') };
  });
}

function suitsThisMachine({ os = ['linux'], cpu = [process.arch], libc = ['glibc'] }) {
  return os.includes('linux') && cpu.includes(process.arch) && libc.includes('glibc');
}

/** Copies what a program can load, and the licences, but no tests, documents or sources in other languages. */
export function copyDependencies(dependencies, target) {
  const isWanted = (file) => (LOADABLE.test(file) || isLicenseFile(file)) && !UNUSED.test(file);
  for (const { path, folder } of dependencies) copyFiles(folder, join(target, path), isWanted);
}
