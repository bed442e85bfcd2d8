import { spawnSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { loadSettings } from '../../daemon/config/settings.ts';
import { obstacles } from '../../daemon/cli/service/installation.ts';
import { renderUnits } from '../../daemon/cli/service/units.ts';
import { MAIN, meterd } from '../support/daemon.mjs';
import { needs } from '../support/programs.mjs';
import { scratch } from '../support/scratch.mjs';

const SHIPPED = fileURLToPath(new URL('../../systemd', import.meta.url));

function target(config) {
  const root = scratch();
  const [units, configFile] = [join(root, 'etc/systemd/system'), join(root, 'etc/meterd/meterd.yml')];
  if (config !== undefined) {
    mkdirSync(join(root, 'etc/meterd'), { recursive: true });
    writeFileSync(configFile, config);
  }
  const install = () => meterd(['service', 'install', '--root', root]);
  return { root, units, configFile, install, unit: (name) => readFileSync(join(units, name), 'utf8') };
}

function analyze(...args) {
  const { status, stdout, stderr } = spawnSync('systemd-analyze', args, { encoding: 'utf8' });
  return { status, output: stdout + stderr };
}

t.test('the units, as shipped and as installed, are valid and hardened', needs('systemd-analyze'), async (t) => {
  const installed = target(`statsd: {listen-unixgram: /run/meterd/a.sock, listen-unixstream: /run/meterd/b.sock}
otlp.listen-grpc: 127.0.0.1:14317
web.listen-address: "[::1]:9102"`);
  await installed.install();
  t.match(installed.unit('meterd-grpc.socket'), '\nListenStream=127.0.0.1:14317\n');
  t.match(installed.unit('meterd-unixstream.socket'), '\nListenStream=/run/meterd/b.sock\nSocketMode=0755\n');
  for (const folder of [SHIPPED, installed.units]) {
    const files = readdirSync(folder).map((name) => join(folder, name));
    t.equal(files.length, 9);
    t.same(analyze('verify', '--recursive-errors=no', ...files), { status: 0, output: '' });
    for (const name of ['meterd.service', 'meterd-follow@.service']) {
      const { output } = analyze('security', '--offline=true', join(folder, name));
      const exposure = Number(/Overall exposure level for .*: ([\d.]+)/.exec(output)[1]);
      t.ok(exposure <= 2, `exposure ${exposure}`);
    }
  }
});

t.test('a first install writes real paths and a config that the service can read', async (t) => {
  const { root, install, unit, configFile } = target();
  const umask = process.umask(0o077);
  const { status, stdout } = await install().finally(() => process.umask(umask));
  t.equal(status, 0);
  t.match(stdout, /systemctl daemon-reload\n.*systemctl enable --now meterd\n$/);
  t.ok(
    unit('meterd.service')
      .match(/^ExecStart=.*/m)[0]
      .includes(MAIN),
  );
  t.notMatch(unit('meterd.service'), '/usr/bin/env');
  t.match(unit('meterd-follow@.service'), `${MAIN} send --follow --state %S/meterd-follow/%i/state.json $ARGS\n`);
  t.match(unit('meterd-http.socket'), /^ListenStream=127.0.0.1:9126$/m);
  t.match(readFileSync(configFile, 'utf8'), /^#web.listen-address: /m);
  const mode = (path) => (statSync(join(root, path)).mode & 0o777).toString(8);
  t.same(['etc/meterd', 'etc/meterd/meterd.yml', 'etc/meterd/secrets'].map(mode), ['755', '644', '700']);
  t.match((await install()).stdout, /^Kept .*\n\n.*held open:\n.*\n.*restart meterd\n$/);
});

t.test('the config is never overwritten, and the sockets follow it', async (t) => {
  const { install, unit, units, configFile } = target();
  await install();
  const config = 'workers: 3\nstatsd: {listen-udp: "127.0.0.1:8125", listen-tcp: "", read-buffer: 1MiB}\n';
  writeFileSync(configFile, config);
  t.match((await install()).stdout, /Removed .*meterd-tcp.socket\n[^]*stop 'meterd-\*.socket'/);
  t.equal(readFileSync(configFile, 'utf8'), config);
  t.same(unit('meterd-udp.socket').match(/^(Listen|Receive).*/gm), [
    ...Array(3).fill('ListenDatagram=127.0.0.1:8125'),
    'ReceiveBuffer=1048576',
  ]);
  t.notOk(existsSync(join(units, 'meterd-tcp.socket')));
  t.notMatch(unit('meterd.service'), 'meterd-tcp');
});

t.test("a bad config or someone else's unit stops it before it writes", async (t) => {
  for (const [config, stderr] of [
    ['wrokers: 2', /meterd.yml:1: unknown setting/],
    ['web.listen-address: ":0"', /needs a port other than 0/],
  ]) {
    const { install, units } = target(config);
    t.match(await install(), { status: 2, stderr });
    t.notOk(existsSync(units));
  }
  for (const occupy of [(path) => writeFileSync(path, '[Service]\n'), (path) => symlinkSync('/dev/null', path)]) {
    const { install, units } = target();
    mkdirSync(units, { recursive: true });
    occupy(join(units, 'meterd.service'));
    t.match(await install(), { status: 1, stderr: /meterd.service was not written by this command/ });
    t.same(readdirSync(units), ['meterd.service']);
  }
});

t.test('secrets are passed in the way that the installed systemd knows', async (t) => {
  const installWith = async (library, secrets) => {
    const { root, install, unit } = target();
    for (const path of [library, ...secrets.map((name) => `etc/meterd/secrets/${name}`)]) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), '');
    }
    const { status, stderr } = await install();
    t.equal(status, 0);
    return { stderr, lines: unit('meterd.service').match(/(?<=^LoadCredential=).*/gm) ?? [] };
  };
  const secrets = ['token', 'tls/server.key', 'odd:name'];
  for (const library of [
    'lib/systemd/libsystemd-shared-247.so',
    'usr/lib64/systemd/libsystemd-shared-250.3-8.fc36.so',
  ]) {
    const { lines, stderr } = await installWith(library, secrets);
    t.same(lines, [
      'secret_tls_server.key:/etc/meterd/secrets/tls/server.key',
      'secret_token:/etc/meterd/secrets/token',
    ]);
    t.match(stderr, /again after adding or removing one\n.*"odd:name" is left out/);
  }
  t.same((await installWith('lib/systemd/libsystemd-shared-249.so', [])).lines, []);
  const tooOld = await installWith('lib/systemd/libsystemd-shared-245.so', secrets);
  t.same(tooOld.lines, []);
  t.match(tooOld.stderr, 'systemd 245 cannot pass on');
  const recent = await installWith('usr/lib/x86_64-linux-gnu/systemd/libsystemd-shared-251.so', secrets);
  t.same(recent.lines, ['secret:/etc/meterd/secrets']);
  t.notMatch(recent.stderr, 'secret');
});

t.test('beside the Debian package, it writes only the sockets and a drop-in', async (t) => {
  const { root, install, unit, units } = target('statsd.listen-tcp: ""');
  await install();
  const packaged = join(root, 'usr/lib/systemd/system/meterd.service.d');
  mkdirSync(packaged, { recursive: true });
  writeFileSync(join(packaged, '10-machine.conf'), '');
  t.match(await install(), {
    stdout: /Removed .*meterd.service\n[^]*held open/,
    stderr: /belongs to the Debian package/,
  });
  t.same(readdirSync(units), ['meterd-http.socket', 'meterd-udp.socket', 'meterd-web.socket', 'meterd.service.d']);
  t.match(
    unit('meterd.service.d/10-machine.conf'),
    '\nRequires=meterd-udp.socket meterd-http.socket meterd-web.socket\n',
  );

  rmSync(packaged, { recursive: true });
  t.match((await install()).stdout, /Wrote .*meterd.service\n[^]*Removed .*10-machine.conf\n/);
});

t.test('wrong usage', async (t) => {
  for (const args of [[], ['remove'], ['install', '--root']]) t.equal((await meterd(['service', ...args])).status, 2);
  t.match(await meterd(['service', '--help']), { status: 0, stdout: /--root DIR/ });
  const file = join(scratch({ file: '' }), 'file');
  t.match(await meterd(['service', 'install', `--root=${file}`]), { status: 1, stderr: /cannot install.*ENOTDIR/ });
});

t.test('a place that the service cannot read is explained', async (t) => {
  const open = { node: '/bin/sh', main: '/etc/passwd', dependency: '/etc/passwd' };
  t.same(obstacles(open), []);
  t.match(obstacles({ ...open, node: '/home/a/.nvm/node' }), [
    /cannot run Node: .* in \/home, which ProtectHome= hides/,
  ]);
  t.match(obstacles({ ...open, dependency: '/tmp/x/index.js' }), [/cannot read the package: .*PrivateTmp=/]);
  t.match(obstacles({ ...open, node: '/etc/passwd' }), [/\/etc\/passwd is closed to other users/]);
  const unpacked = { ...open, node: '/root/m/lib/meterd/node', main: '/root/m/lib/meterd/dist/daemon/cli/main.js' };
  t.match(obstacles(unpacked).join(), /^the service cannot run meterd: .*unpack the tarball as root, in \/opt$/);
});

t.test('odd characters in a path stay part of the path', async (t) => {
  const { settings } = await loadSettings([], {});
  const [service] = await renderUnits({ node: '/opt/my node/node', main: '/opt/50%/$&/main.js' }, settings, []);
  t.match(service.text, 'ExecStart="/opt/my node/node" "/opt/50%%/$$&/main.js" --config.file=');
  await t.rejects(renderUnits({ node: '/a\nUser=root', main: '/b' }, settings, []), /control character/);
});
