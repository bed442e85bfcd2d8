import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import t from 'tap';
import { COMMANDS } from '../../daemon/cli/commands.ts';
import { MAIN, meterd } from '../support/daemon.mjs';
import { needsThat } from '../support/programs.mjs';

t.test('--version and --help print to stdout', async (t) => {
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  t.strictSame(await meterd(['--version']), { status: 0, stdout: `meterd ${version}\n`, stderr: '' });
  for (const args of [['--workers=1', '-h'], ['help']]) {
    t.match(await meterd(args), { status: 0, stdout: /Usage: meterd.*--log\.format.*ignored\.\n$/s, stderr: /^$/ });
  }
});

t.test('every command has help, and refuses an unknown flag in one line', async (t) => {
  for (const command of COMMANDS.keys()) {
    const [help, wrong] = await Promise.all([meterd([command, '--help']), meterd([command, '--zebra'])]);
    t.match(help, { status: 0, stdout: `meterd ${command}` }, command);
    t.match(wrong, { status: 2, stderr: /^meterd: .*\n$/ }, command);
  }
});

t.test('no command shows the password of a URL that stands in the wrong place', async (t) => {
  for (const command of [[], ['send'], ['top'], ['tune'], ['journal', 'inspect']]) {
    const { stderr } = await meterd([...command, 'http://ann:s3cret@127.0.0.1:1']);
    t.match(stderr, 'http://ann:***@127.0.0.1:1', `meterd ${command.join(' ')}`);
    t.notMatch(stderr, 's3cret');
  }
});

t.test('a mistyped command gets a suggestion', async (t) => {
  t.strictSame(await meterd(['sned']), {
    status: 2,
    stdout: '',
    stderr: 'meterd: unknown command "sned"; did you mean send?\n',
  });
  t.equal((await meterd(['top', '--serch=a'])).stderr, 'meterd: unknown flag --serch; did you mean --search?\n');
  t.equal((await meterd(['\x9b2Jzebra'])).stderr, 'meterd: unknown command "\\u009b2Jzebra"; see meterd --help\n');
});

t.test('a reader that has gone is no error', async (t) => {
  const child = spawn(process.execPath, [MAIN, '--help']);
  child.stdout.destroy();
  t.strictSame(await Promise.all([text(child.stderr), once(child, 'exit')]), ['', [0, null]]);
});

t.test('output that cannot be written is a failure', needsThat(existsSync('/dev/full'), '/dev/full'), async (t) => {
  const full = openSync('/dev/full', 'w');
  t.teardown(() => closeSync(full));
  const { status, stderr } = spawnSync(process.execPath, [MAIN, '--help'], {
    stdio: ['ignore', full],
    encoding: 'utf8',
  });
  t.match({ status, stderr }, { status: 1, stderr: /^meterd: cannot write: ENOSPC.*\n$/ });
});
