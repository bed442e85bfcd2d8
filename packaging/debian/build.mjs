import { createHash } from 'node:crypto';
import { readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { filesIn, PROJECT, put, run } from '../tools.mjs';
import { changelog, control, copyright, debianArchitecture, debianVersion } from './metadata.mjs';
import { PACKAGE_UNIT_FOLDER, renderPackageUnits } from '../../dist/daemon/cli/service/units.js';

const CONFIG_FILE = '/etc/meterd/meterd.yml';
const GCC_PACKAGES = { 'libatomic.so.1': 'libatomic1', 'libgcc_s.so.1': 'libgcc-s1', 'libstdc++.so.6': 'libstdc++6' };

const source = (name) => readFileSync(join(PROJECT, 'packaging/debian', name));

/** Puts the tree under /usr, adds what Debian and systemd need, and returns the path of the package. */
export async function buildDeb(release, tree, stage) {
  const root = join(stage, 'deb');
  // dpkg asks what to do when both a release and the user have changed a config file. So this one never changes.
  put(join(root, CONFIG_FILE), source('meterd.yml'));
  await run('cp', ['--recursive', tree, join(root, 'usr')]);
  for (const { name, text } of await renderPackageUnits('/usr/bin/meterd')) {
    put(join(root, PACKAGE_UNIT_FOLDER, name), text);
  }
  followPolicy(release, join(root, 'usr'));

  const files = filesIn(root);
  const sizeKiB = files.reduce((sum, file) => sum + Math.ceil(statSync(join(root, file)).size / 1024), 0);
  const md5Line = (file) =>
    `${createHash('md5')
      .update(readFileSync(join(root, file)))
      .digest('hex')}  ${file}\n`;
  put(
    join(root, 'DEBIAN/md5sums'),
    files
      .filter((file) => !file.startsWith('etc/'))
      .map(md5Line)
      .join(''),
  );
  put(join(root, 'DEBIAN/conffiles'), `${CONFIG_FILE}\n`);
  put(join(root, 'DEBIAN/control'), control(release, sizeKiB, await neededLibraries(root, files)));
  for (const script of ['postinst', 'prerm', 'postrm']) put(join(root, 'DEBIAN', script), source(script), 0o755);

  const file = join(stage, `meterd_${debianVersion(release)}_${debianArchitecture(release)}.deb`);
  const env = { ...process.env, SOURCE_DATE_EPOCH: String(release.epochSeconds) };
  // The dpkg of Debian 11 cannot read zstd.
  await run('dpkg-deb', ['--root-owner-group', '-Zgzip', '-z6', '--build', root, file], { env });
  return file;
}

/** Gives documents the places and forms that Debian's policy asks for. */
function followPolicy(release, usr) {
  const take = (path) => {
    const contents = readFileSync(join(usr, path), 'utf8');
    rmSync(join(usr, path));
    return contents;
  };
  const putCompressed = (path, text) => put(join(usr, `${path}.gz`), gzipSync(text, { level: 9 }));
  rmSync(join(usr, 'LICENSE'));
  put(join(usr, 'share/doc/meterd/copyright'), copyright(take('THIRD-PARTY-LICENSES')));
  putCompressed('share/doc/meterd/changelog', changelog(release));
  putCompressed('share/doc/meterd/NEWS', take('share/doc/meterd/CHANGELOG.md'));
  putCompressed('share/man/man1/meterd.1', take('share/man/man1/meterd.1'));
  put(join(usr, 'share/zsh/vendor-completions/_meterd'), take('share/zsh/site-functions/_meterd'));
  rmSync(join(usr, 'share/zsh/site-functions'), { recursive: true });
  put(join(usr, 'share/lintian/overrides/meterd'), source('lintian-overrides'));
}

/**
 * Returns what Node and the addons link to, as a value for `Depends`. dpkg-shlibdeps would ask for a glibc nearly as new
 * as the builder's, though these programs were built for a much older one.
 */
async function neededLibraries(root, files) {
  const binaries = files.filter((file) => /[/.]node$/.test(file)).map((file) => join(root, file));
  const headers = await run('objdump', ['--private-headers', ...binaries]);
  const glibcMinor = Math.max(...headers.match(/(?<= GLIBC_2\.)\d+/g).map(Number));
  const others = Object.entries(GCC_PACKAGES).filter(([library]) => headers.includes(` ${library}\n`));
  return [`libc6 (>= 2.${glibcMinor})`, ...others.map(([, name]) => name)].join(', ');
}
