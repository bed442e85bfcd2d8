import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, readFileSync, readlinkSync, renameSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { scratch } from '../support/scratch.mjs';
import { until } from '../support/until.mjs';

/** bookworm has systemd 252, and bullseye 247. */
const SUITE = process.env.DEBIAN_SUITE || 'bookworm';
/** An older systemd gets one UDP socket, not one for each worker. */
export const SPREADS_UDP = SUITE !== 'bullseye';
const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
const PACKAGE = '/usr/lib/node_modules/meterd';
/** The machine's root is this user outside, who owns nothing else. */
const FIRST_ID = 1_900_000_000;
const ENV = { PATH: '/usr/sbin:/usr/bin:/sbin:/bin', container: 'meterd-test' };

const BOOT = `
mount --bind "$1" "$1"
cd "$1"
mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs dev
for device in null zero full random urandom tty; do touch dev/$device; mount --bind /dev/$device dev/$device; done
mkdir dev/pts
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
pivot_root . mnt
umount --lazy /mnt
mount --make-rshared /
exec /lib/systemd/systemd --unit=multi-user.target
`;

const run = (program, ...args) => execFileSync(program, args, { stdio: ['ignore', 2, 2] });

/**
 * Boots Debian under its own systemd, in namespaces of its own with no network but loopback. It has no Node.
 * `prepare` may first put files under its root. It all goes when the test `t` ends.
 */
export async function bootMachine(t, prepare) {
  if (process.getuid?.() !== 0) throw new Error('run this as root');
  const folder = scratch();
  const root = join(folder, 'root');
  chmodSync(folder, 0o755);
  run('cp', '-a', debianRoot(), root);
  await prepare(root);
  run('chown', '-hR', `${FIRST_ID}:${FIRST_ID}`, root);

  const cgroup = join(ownCgroup(), `meterd-test-${process.pid}`);
  mkdirSync(cgroup);
  let child, exited;
  t.teardown(async () => {
    // That ends the namespace's first process, and with it all the others.
    child?.kill('SIGKILL');
    await exited;
    await until(() => readFileSync(join(cgroup, 'cgroup.events'), 'utf8').includes('populated 0'));
    run('find', cgroup, '-depth', '-type', 'd', '-delete');
  });
  run('chown', '-R', `${FIRST_ID}:${FIRST_ID}`, cgroup);

  const holder = await userNamespace();
  const unshare = 'unshare --pid --mount --net --cgroup --uts --ipc --fork --kill-child'.split(' ');
  const command = ['nsenter', '--user', `--target=${holder.pid}`, ...unshare, 'sh', '-ec', BOOT, 'boot', root];
  const enterCgroup = 'echo $$ > "$0/cgroup.procs"; exec "$@"';
  child = spawn('sh', ['-ec', enterCgroup, cgroup, ...command], { env: ENV, cwd: '/', stdio: ['ignore', 2, 2] });
  exited = once(child, 'exit');
  process.on('exit', () => child.kill('SIGKILL'));
  const children = `/proc/${child.pid}/task/${child.pid}/children`;
  const initPid = await until(() => Number(readFileSync(children, 'utf8')), 'the first process').finally(() =>
    holder.kill(),
  );
  await until(() => readFileSync(`/proc/${initPid}/comm`, 'utf8') === 'systemd\n', 'systemd to run');

  const machine = {
    /** Starts a script under the test's own Node, with nothing of the machine but its network. */
    startNode(script) {
      const args = ['--net', `--target=${initPid}`, process.execPath, '--input-type=module', '--eval', script];
      return spawn('nsenter', args, { env: ENV, stdio: ['pipe', 'pipe', 'inherit'] });
    },
    /** Runs a shell command as the machine's root, and returns its status and all that it printed. */
    attempt(script, input = '') {
      const args = ['--all', `--target=${initPid}`, 'sh', '-ec', script];
      return new Promise((resolve) => {
        const done = (error, stdout, stderr) =>
          resolve({ status: error ? error.code : 0, output: (stdout + stderr).trim() });
        const { stdin } = execFile('nsenter', args, { env: ENV, timeout: 120_000, maxBuffer: 2 ** 26 }, done);
        stdin.on('error', () => {}).end(input);
      });
    },
    async run(script, input) {
      const { status, output } = await this.attempt(script, input);
      if (status !== 0) throw new Error(`${script} ended with ${status}: ${output}`);
      return output;
    },
  };
  await until(async () => /^(running|degraded)$/.test((await machine.attempt('systemctl is-system-running')).output));
  return machine;
}

/** Made once, and kept in the user's cache. */
function debianRoot() {
  const root = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'meterd', `debian-${SUITE}`);
  if (existsSync(root)) return root;
  const mirror = process.env.DEBIAN_MIRROR ? [process.env.DEBIAN_MIRROR] : [];
  mkdirSync(dirname(root), { recursive: true });
  run('debootstrap', '--variant=minbase', '--include=systemd,dbus,libstdc++6', SUITE, `${root}.partial`, ...mirror);
  renameSync(`${root}.partial`, root);
  return root;
}

/** Puts Node and this checkout under `root`, where npm would install them. */
export function installWithNode(root) {
  const { packages } = JSON.parse(readFileSync(join(CHECKOUT, 'package-lock.json'), 'utf8'));
  const dependencies = Object.keys(packages).filter((path) => path && !packages[path].dev);
  for (const path of ['package.json', 'dist', 'systemd', ...dependencies]) {
    if (!existsSync(join(CHECKOUT, path))) continue;
    mkdirSync(dirname(join(root, PACKAGE, path)), { recursive: true });
    run('cp', '-RT', join(CHECKOUT, path), join(root, PACKAGE, path));
  }
  run('chmod', '-R', 'a+rX', join(root, dirname(PACKAGE)));
  run('cp', process.execPath, join(root, 'usr/bin/node'));
  run('ln', '-s', `${PACKAGE}/dist/daemon/cli/main.js`, join(root, 'usr/bin/meterd'));
}

function ownCgroup() {
  const [, mount] = /^\S+ (\S+) cgroup2 /m.exec(readFileSync('/proc/self/mounts', 'utf8'));
  return join(mount, /^0::(.*)$/m.exec(readFileSync('/proc/self/cgroup', 'utf8'))[1]);
}

/** A process in a new user namespace that has 65536 users, as DynamicUser= needs. */
async function userNamespace() {
  const holder = spawn('unshare', ['--user', 'sleep', '60'], { stdio: ['ignore', 2, 2] });
  await until(() => readlinkSync(`/proc/${holder.pid}/ns/user`) !== readlinkSync('/proc/self/ns/user'));
  for (const map of ['uid_map', 'gid_map']) writeFileSync(`/proc/${holder.pid}/${map}`, `0 ${FIRST_ID} 65536`);
  return holder;
}
