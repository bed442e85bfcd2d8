import { execFile, execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { scratch } from '../support/scratch.mjs';

/** What Debian's own slim image leaves out too. */
const UNNEEDED = [
  'usr/share/doc',
  'usr/share/info',
  'usr/share/locale',
  'usr/share/man',
  'var/cache/apt',
  'var/lib/apt/lists',
];

/** Runs a program, and returns its status and all that it printed. */
export function attempt(program, args, input = '') {
  return new Promise((resolve) => {
    const done = (error, stdout, stderr) =>
      resolve({ status: error ? error.code : 0, output: (stdout + stderr).trim() });
    const { stdin } = execFile(program, args, { timeout: 600_000 }, done);
    stdin.on('error', () => {}).end(input);
  });
}

export async function run(program, args, input) {
  const { status, output } = await attempt(program, args, input);
  if (status !== 0) throw new Error(`${program} ${args.join(' ')} ended with ${status}: ${output}`);
  return output;
}

/** Podman with a store of its own, which holds one image, `base`. All goes when the test `t` ends. */
export async function startEngine(t) {
  const folder = scratch();
  const store = ['root', 'runroot', 'tmpdir'].map((name) => `--${name}=${join(folder, name)}`);
  const withoutSystemd = ['--cgroup-manager=cgroupfs', '--events-backend=none', '--runtime=runc'];
  // The store would stay mounted, and its folder could not be removed.
  const options = [
    ...store,
    ...withoutSystemd,
    '--storage-driver=overlay',
    '--storage-opt=overlay.skip_mount_home=true',
  ];
  const engine = {
    base: 'localhost/base',
    attempt: (...args) => attempt('podman', [...options, ...args]),
    run: (...args) => run('podman', [...options, ...args]),
  };
  t.teardown(() => engine.run('rm', '--all', '--force', '--time=0'));
  await engine.run('import', baseArchive(), engine.base);
  return engine;
}

/** A minimal Debian, so that no registry is needed. It is made once, and kept in the user's cache. */
function baseArchive() {
  const archive = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'meterd', 'container-base.tar');
  if (existsSync(archive)) return archive;
  const root = join(scratch(), 'root');
  const mirror = process.env.DEBIAN_MIRROR ? [process.env.DEBIAN_MIRROR] : [];
  execFileSync('debootstrap', ['--variant=minbase', 'bookworm', root, ...mirror], { stdio: ['ignore', 2, 2] });
  for (const path of UNNEEDED) rmSync(join(root, path), { recursive: true });
  mkdirSync(dirname(archive), { recursive: true });
  execFileSync('tar', ['--create', `--file=${archive}.partial`, `--directory=${root}`, '.']);
  renameSync(`${archive}.partial`, archive);
  return archive;
}
