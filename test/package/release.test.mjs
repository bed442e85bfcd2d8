// What `npm run package` builds. test/systemd installs the same under systemd.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import t from 'tap';
import { COMMANDS } from '../../daemon/cli/commands.ts';
import { SETTING_NAMES } from '../../daemon/config/setting-table.ts';
import { checkPortable, readNodeLicense } from '../../packaging/node.mjs';
import { startDaemon } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { assertLocked } from '../support/locked.mjs';
import { buildPackages, PACKAGER } from '../support/packages.mjs';
import { findProgram, needs } from '../support/programs.mjs';
import { scratch } from '../support/scratch.mjs';

const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
const NAME = `meterd-${version}-linux-${process.arch}`;
const DEBIAN = needs('dpkg-deb', 'objdump');
const KINDS = DEBIAN.skip ? ['--only=tarball'] : [];
const SAME_TIME = { ...process.env, SOURCE_DATE_EPOCH: '1700000000' };
const run = (program, args, options) => execFileSync(program, args, { encoding: 'utf8', ...options });

const built = await buildPackages(KINDS, { env: SAME_TIME });
const parent = join(scratch(), 'a folder');
mkdirSync(parent);
run('tar', ['-xzf', built.tarball, '-C', parent]);
const top = join(parent, NAME);

t.test('the checksums cover each package', async (t) => {
  const packages = readdirSync(built.folder).filter((name) => name !== 'SHA256SUMS');
  const checked = run('sha256sum', ['--check', '--strict', 'SHA256SUMS'], { cwd: built.folder });
  t.same(checked.match(/^.*(?=: OK$)/gm).sort(), packages);
  t.equal(basename(built.tarball), `${NAME}.tar.gz`);
  t.same(readdirSync(parent), [NAME]);
});

t.test('the tarball runs through a link, with no Node on the path, and takes signals itself', async (t) => {
  const bin = scratch();
  symlinkSync(findProgram('readlink'), join(bin, 'readlink'));
  symlinkSync(join(top, 'bin/meterd'), join(bin, 'meterd'));
  const options = { command: [join(bin, 'meterd')], env: { PATH: bin } };
  const daemon = await startDaemon(t, [], options);
  t.match(daemon.log, /tuned/);
  t.notMatch(daemon.log, /not available/);
  await daemon.udp('{"api":"Fetch","error":"NONE"}');
  t.equal(total(await daemon.afterLines(1), 'api_events_total'), 1);
  for (const path of ['/', '/page/lib/preact.js', '/page/lib/uplot.css']) t.equal((await daemon.get(path)).status, 200);
  t.match(run(join(bin, 'meterd'), ['top', '--once', '--url', daemon.web], options), 'Fetch');
  t.equal(await daemon.stop('SIGTERM'), 0);
  t.match(daemon.log, 'meterd has stopped');
});

t.test('every dependency is at its locked version, still loads, and has its licence', async (t) => {
  const home = join(top, 'lib/meterd');
  const installed = assertLocked(t, home);
  t.notMatch(installed.join(), '@napi-rs/nice', 'an addon that is never loaded is left out');
  const licenses = readFileSync(join(top, 'THIRD-PARTY-LICENSES'), 'utf8');
  for (const name of [`Node.js ${process.versions.node}`, ...installed]) t.ok(licenses.includes(`=\n${name}`), name);
  t.match(licenses, 'Node.js is licensed for use as follows');
  t.ok(existsSync(join(top, 'LICENSE')));
  const { dependencies } = JSON.parse(readFileSync(join(home, 'package.json'), 'utf8'));
  const script = `for (const name of ${JSON.stringify(Object.keys(dependencies))}) await import(name);`;
  t.equal(run(join(home, 'node'), ['--input-type=module', '--eval', script], { cwd: home }), '');
});

t.test('a second build, under another umask, gives the same bytes', async (t) => {
  const umask = process.umask(0o077);
  const again = await buildPackages(KINDS, { env: SAME_TIME }).finally(() => process.umask(umask));
  t.equal(...[again, built].map(({ folder }) => readFileSync(join(folder, 'SHA256SUMS'), 'utf8')));
});

t.test('the manual page has every setting and every flag of each command', needs('man'), async (t) => {
  const args = ['--warnings', '--local-file', join(top, 'share/man/man1/meterd.1')];
  const { stdout, stderr } = spawnSync('man', args, { encoding: 'utf8', env: { ...process.env, MANWIDTH: '120' } });
  t.equal(stderr, '');
  const page = stdout.replaceAll('[no-]', '');
  for (const name of SETTING_NAMES) t.match(page, `--${name}`);
  for (const name of COMMANDS.keys()) {
    const section = page.split(/^ {3}(?=meterd )/m).find((text) => text.startsWith(`meterd ${name} `));
    for (const flag of run(join(top, 'bin/meterd'), [name, '--help']).match(/(?<=^ {2})--[\w.-]+/gm) ?? []) {
      t.match(section, flag, `${name} ${flag}`);
    }
  }
});

t.test('bash completes commands, flags and values', needs('bash'), async (t) => {
  const script = 'source "$0"; COMP_WORDS=(meterd "$@"); COMP_CWORD=$#; _meterd; echo "${COMPREPLY[*]}"';
  const file = join(top, 'share/bash-completion/completions/meterd');
  const complete = (...words) => run('bash', ['-c', script, file, ...words]).trim();
  t.equal(complete(''), [...COMMANDS.keys()].join(' '));
  t.equal(complete('journal', ''), 'inspect repair');
  t.equal(complete('journal', 'repair', '--data.d'), '--data.dir');
  t.equal(complete('send', '--fol'), '--follow');
  t.equal(complete('send', '--compression', 'g'), 'gzip');
  t.equal(complete('--no-nat'), '--no-native');
  t.equal(complete('--log.level', '='), 'debug info warn error');
  t.equal(complete('--log.level', '=', 'w'), 'warn');
  t.equal(complete('--config.file', ''), '');
});

t.test('zsh completes commands, flags and values', needs('zsh'), async (t) => {
  // Completion works only at a terminal. Each line is typed with a tab, and then printed in place of being run.
  const script = String.raw`
    zmodload zsh/zpty
    zpty shell zsh -f -i
    zpty -w shell "fpath=(${'$'}{(q)1} \$fpath); autoload compinit; compinit -u -D; meterd() { print -r GOT: \$* END }"
    shift
    for line; do zpty -w shell "meterd $line"$'\t'; zpty -r shell output '*GOT: [^$]*END*'; print -r -- $output; done`;
  const typed = ['cardi', 'journal rep', 'send --compression=g', '--log.level=w', 'explain --no-nat'];
  const output = run('zsh', ['-fc', script, 'zsh', join(top, 'share/zsh/site-functions'), ...typed], {
    timeout: 60_000,
  });
  t.same(output.match(/(?<=GOT: )[^$]*?(?= END)/g), [
    'cardinality',
    'journal repair',
    'send --compression=gzip',
    '--log.level=warn',
    'explain --no-native',
  ]);
});

t.test('the Debian package marks its config file, and needs no Node', DEBIAN, async (t) => {
  t.equal(run('dpkg-deb', ['--info', built.deb, 'conffiles']), '/etc/meterd/meterd.yml\n');
  const depends = run('dpkg-deb', ['--field', built.deb, 'Depends']);
  t.match(depends, /libc6 \(>= .*libstdc\+\+6/);
  t.notMatch(depends, 'node');
});

t.test('lintian finds no error and no warning', needs('lintian'), async (t) => {
  const { status, stdout } = spawnSync('lintian', ['--fail-on=error,warning', built.deb], { encoding: 'utf8' });
  t.same({ status, stdout }, { status: 0, stdout: '' });
});

t.test('a Node that needs other libraries, or has no licence, is refused', needs('curl'), async (t) => {
  // Any program that links to more than glibc stands for such a Node.
  await t.rejects(checkPortable(findProgram('curl')), /would not run on another machine, because it needs .*libz\./);
  const prefix = scratch({ LICENSE: 'The licence of something else' });
  t.throws(() => readNodeLicense(join(prefix, 'bin/node')), /Name its LICENSE with --node-license/);
  const out = join(prefix, 'out');
  const args = [PACKAGER, '--out', out, '--node-license', join(prefix, 'LICENSE')];
  t.match(spawnSync(process.execPath, args, { encoding: 'utf8' }), { status: 1, stderr: /^cannot build the packages/ });
  t.notOk(existsSync(out));
});
