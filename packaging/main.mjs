// `npm run package`: builds the tarball and the Debian package from dist/, which must be up to date.
import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { Command, Option } from 'commander';
import { buildDeb } from './debian/build.mjs';
import { describeRelease } from './release.mjs';
import { buildTarball } from './tarball.mjs';
import { PackagingError } from './tools.mjs';
import { buildTree } from './tree.mjs';

const BUILDERS = { tarball: buildTarball, deb: buildDeb };

const flags = new Command('npm run package --')
  .description('Builds packages for this kind of machine, with the Node that runs this command inside.')
  .requiredOption('--out <DIR>', 'Where the packages and SHA256SUMS go.')
  .addOption(new Option('--only <KIND>', 'Build one package.').choices(Object.keys(BUILDERS)))
  .option('--node-license <FILE>', "Node's LICENSE, if it is not installed beside Node.")
  .parse()
  .opts();

/** npm runs a script in the project's folder, but a path is meant from where the user typed it. */
const fromCaller = (path) => resolve(process.env.INIT_CWD ?? '.', path);

async function build(stage) {
  const release = await describeRelease(flags.nodeLicense && fromCaller(flags.nodeLicense));
  const out = fromCaller(flags.out);
  mkdirSync(out, { recursive: true });
  const tree = await buildTree(release, stage);
  const builders = flags.only ? [BUILDERS[flags.only]] : Object.values(BUILDERS);
  // Both must have ended before the stage is removed, even if one fails.
  const results = await Promise.allSettled(builders.map((builder) => builder(release, tree, stage)));
  const failure = results.find(({ status }) => status === 'rejected');
  if (failure) throw failure.reason;

  let sums = '';
  for (const { value: file } of results) {
    copyFileSync(file, join(out, basename(file)));
    sums += `${createHash('sha256').update(readFileSync(file)).digest('hex')}  ${basename(file)}\n`;
    console.log(join(out, basename(file)));
  }
  writeFileSync(join(out, 'SHA256SUMS'), sums);
}

// Every user must be able to read the packages' files, whatever the builder's own umask.
process.umask(0o022);
const stage = mkdtempSync(join(tmpdir(), 'meterd-package-'));
try {
  await build(stage);
} catch (error) {
  if (!(error instanceof PackagingError || error.syscall)) throw error;
  console.error(`cannot build the packages: ${error.message}`);
  process.exitCode = 1;
} finally {
  rmSync(stage, { recursive: true, force: true });
}
