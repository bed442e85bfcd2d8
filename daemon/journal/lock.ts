import { spawnSync } from 'node:child_process';
import { accessSync, closeSync, constants, fstatSync, fsyncSync, mkdirSync, openSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { codeOf, messageOf, MeterdError } from '../../protocol/model/error.js';
import { type Libc, Linux } from '../../workers/net/libc.js';
import { WriteRefusal } from './failures.js';

/** With this flag, `open` takes the lock itself on macOS and the BSDs. */
const O_EXLOCK = 0x20;

/** Takes an exclusive `flock` without waiting, and says whether it was free. */
export type TryLock = (fd: number) => boolean;

/** Makes the data directory if need be, and syncs its parents so that it survives a power cut. */
function makeDataDir(path: string): void {
  try {
    const first = mkdirSync(resolve(path), { recursive: true, mode: 0o750 });
    for (let made = resolve(path); first !== undefined && made.length >= first.length; made = dirname(made)) {
      const parent = openSync(dirname(made), 'r');
      fsyncSync(parent);
      closeSync(parent);
    }
    accessSync(path, constants.R_OK | constants.W_OK);
  } catch (cause) {
    throw unusable(path, cause);
  }
}

/**
 * Keeps other daemons out of the directory until this process ends. The lock is the kernel's, on the directory
 * itself, so a crash leaves nothing behind.
 */
export function lockDataDir(path: string, tryLock: TryLock = lockThroughProgram): number {
  let fd: number | undefined;
  try {
    fd = openLocked(path, constants.O_RDONLY | constants.O_DIRECTORY, tryLock);
  } catch (cause) {
    throw unusable(path, cause);
  }
  if (fd !== undefined) return fd;
  throw new MeterdError('locked', `another meterd is using ${resolve(path)}: stop it, or choose another --data.dir`);
}

/** Opens a file or folder, and holds its lock while it is open. Returns nothing if another process has the lock. */
export function openLocked(path: string, flags: number, tryLock: TryLock = lockThroughProgram): number | undefined {
  const isLinux = process.platform === 'linux';
  let fd: number | undefined;
  try {
    fd = openSync(path, flags | (isLinux ? 0 : O_EXLOCK | constants.O_NONBLOCK));
    if (!isLinux || tryLock(fd)) return fd;
    closeSync(fd);
  } catch (cause) {
    if (fd !== undefined) closeSync(fd);
    if (codeOf(cause) !== 'EAGAIN') throw cause;
  }
  return undefined;
}

/** Makes and locks the data directory. Returns a function that does so again if it has been removed or replaced. */
export function claimDataDir(path: string, tryLock: TryLock | undefined): () => void {
  makeDataDir(path);
  let fd = lockDataDir(path, tryLock);
  return () => {
    const [locked, found] = [fstatSync(fd, { bigint: true }), statSync(path, { bigint: true, throwIfNoEntry: false })];
    if (found?.dev === locked.dev && found.ino === locked.ino) return;
    try {
      makeDataDir(path);
      const old = fd;
      fd = lockDataDir(path, tryLock);
      closeSync(old);
    } catch (cause) {
      throw new WriteRefusal(messageOf(cause), { cause });
    }
  };
}

/** A lock that is taken throws `EAGAIN`; a file system that has no locks throws something else. */
export function lockThroughLibc(libc: Libc): TryLock {
  return (fd) => libc.check(libc.flock(fd, Linux.LOCK_EX | Linux.LOCK_NB), 'flock') === 0;
}

/** The lock belongs to the open directory, not to the process that took it, so it outlasts `flock`. */
function lockThroughProgram(fd: number): boolean {
  const { status, error, stderr } = spawnSync('flock', ['-n', '3'], { stdio: ['ignore', 'ignore', 'pipe', fd] });
  if (error) throw new Error(`the program flock is needed to lock it (${error.message})`);
  // A lock that is taken is the one failure that `flock` keeps quiet about.
  if (status !== 0 && stderr.length > 0) throw new Error(`it cannot be locked (${stderr.toString().trim()})`);
  return status === 0;
}

function unusable(path: string, cause: unknown): MeterdError {
  return new MeterdError('bad_data_dir', `cannot use --data.dir=${path}: ${messageOf(cause)}`, { cause });
}
