import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { copyDependencies, installDependencies } from './dependencies.mjs';
import { thirdPartyLicenses } from './licenses.mjs';
import { bashCompletion } from './manual/bash.mjs';
import { describeCommands } from './manual/commands.mjs';
import { manualPage } from './manual/page.mjs';
import { zshCompletion } from './manual/zsh.mjs';
import { copyFiles, PROJECT, put, run } from './tools.mjs';
import { settingsTemplate } from '../dist/daemon/config/settings-template.js';

/** Lays out what both packages hold, in the shape of /usr, and returns its folder. */
export async function buildTree(release, stage) {
  const tree = join(stage, `meterd-${release.version}-linux-${release.arch}`);
  const [home, docs] = [join(tree, 'lib/meterd'), join(tree, 'share/doc/meterd')];
  const source = (path) => readFileSync(join(PROJECT, path));
  const dependencies = await installDependencies(join(stage, 'dependencies'));

  put(join(tree, 'bin/meterd'), source('packaging/launcher.sh'), 0o755);
  put(join(home, 'node'), readFileSync(release.node.path), 0o755);
  put(join(home, 'package.json'), source('package.json'));
  copyFiles(join(PROJECT, 'dist'), join(home, 'dist'), (path) => !/^\.|\.d\.ts$/.test(path));
  copyFiles(join(PROJECT, 'systemd'), join(home, 'systemd'));
  copyDependencies(dependencies, home);

  put(join(tree, 'LICENSE'), source('LICENSE'));
  put(join(tree, 'THIRD-PARTY-LICENSES'), thirdPartyLicenses(release.node, dependencies));
  for (const name of ['README.md', 'CHANGELOG.md']) put(join(docs, name), source(name));
  copyFiles(join(PROJECT, 'docs'), join(docs, 'docs'));
  put(join(docs, 'examples/meterd.yml'), settingsTemplate());

  const commands = await describeCommands();
  put(join(tree, 'share/man/man1/meterd.1'), manualPage(release, commands));
  put(join(tree, 'share/bash-completion/completions/meterd'), bashCompletion(commands));
  put(join(tree, 'share/zsh/site-functions/_meterd'), zshCompletion(commands));

  // A tree whose Node or addons do not load must not become a package.
  await run(join(tree, 'bin/meterd'), ['--version']);
  await run(join(home, 'node'), ['--eval', 'require("koffi"); require("snappy")'], { cwd: home });
  return tree;
}
