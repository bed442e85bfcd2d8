import { type BigIntStats, closeSync, constants, fstatSync, openSync, statSync } from 'node:fs';

/** A regular file, as one look at it found it. */
export interface Sighting {
  readonly path: string;
  /** Names the inode. Where the file system keeps the time of its birth, a reused inode gets another name. */
  readonly identity: string;
  readonly size: number;
  readonly modifiedMs: number;
  /** This is 0 where it is not known. */
  readonly bornMs: number;
}

/** Where the system call `statx` is missing, Node gives the time of a file's last change as that of its birth. */
const HAS_BIRTH_TIMES = ['/', '/dev/null', '/proc'].some((path) => {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats && stats.birthtimeMs !== stats.ctimeMs;
});

/** Returns nothing unless a regular file can be seen at `path`. */
export function sight(path: string): Sighting | undefined {
  try {
    const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
    return stats?.isFile() ? sightingOf(path, stats) : undefined;
  } catch {
    return undefined;
  }
}

export function sightOpen(path: string, fd: number): Sighting {
  return sightingOf(path, fstatSync(fd, { bigint: true }));
}

/** Opens the file that was seen. It throws `ENOENT` if that has moved since, even if another has its name. */
export function openSighted({ path, identity }: Pick<Sighting, 'path' | 'identity'>): number {
  // Without O_NONBLOCK, a pipe that has taken the name would block for ever.
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  if (sightOpen(path, fd).identity === identity) return fd;
  closeSync(fd);
  throw Object.assign(new Error('it was replaced'), { code: 'ENOENT' });
}

/** Whether two identities may name one inode. A device's number can change at a reboot. */
export function mayBeSameInode(a: string, b: string): boolean {
  return a.split(/[@:]/)[0] === b.split(/[@:]/)[0] && !(a.includes('@') && b.includes('@'));
}

function sightingOf(path: string, { ino, dev, size, mtimeMs, birthtimeMs, birthtimeNs }: BigIntStats): Sighting {
  const bornMs = HAS_BIRTH_TIMES ? Number(birthtimeMs) : 0;
  const identity = bornMs > 0 ? `${ino}@${birthtimeNs}` : `${ino}:${dev}`;
  return { path, identity, size: Number(size), modifiedMs: Number(mtimeMs), bornMs };
}
