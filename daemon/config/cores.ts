import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, relative } from 'node:path';

/** Returns how many cores the process may run on, or fewer if its cgroup's CPU quota would throttle that many. */
export function usableCores(): number {
  return Math.max(1, Math.min(availableParallelism(), Math.ceil(cpuQuota())));
}

/** Returns the lowest CPU quota, in cores, of the process's cgroup and those above it, or Infinity if there is none. */
export function cpuQuota(root = '/'): number {
  const memberships = read(root, 'proc/self/cgroup');
  const groups: Record<string, string | undefined> = {
    cgroup2: /^0::(.*)$/m.exec(memberships)?.[1],
    cgroup: /^\d+:(?:[^:\n]*,)?cpu(?:,[^:\n]*)?:(.*)$/m.exec(memberships)?.[1],
  };
  let cores = Infinity;
  const mounts = read(root, 'proc/self/mountinfo').matchAll(/^(?:\S+ ){3}(\S+) (\S+) .* - (cgroup2?) \S+ (\S+)$/gm);
  for (const [, mountedGroup, mountPoint, type, options] of mounts) {
    const group = groups[type];
    if (group === undefined || (type === 'cgroup' && !options.split(',').includes('cpu'))) continue;
    // A container sees only its own part of the tree, mounted as the top.
    const steps = relative(mountedGroup, group).split('/');
    for (let depth = steps[0] === '..' ? 0 : steps.length; depth >= 0; depth--) {
      cores = Math.min(cores, quotaOf(join(root, mountPoint, ...steps.slice(0, depth)), type));
    }
  }
  return cores;
}

function quotaOf(folder: string, type: string): number {
  const [quota, period] =
    type === 'cgroup2'
      ? read(folder, 'cpu.max').split(' ')
      : [read(folder, 'cpu.cfs_quota_us'), read(folder, 'cpu.cfs_period_us')];
  // A cgroup without a limit has the quota `max` in version 2, and -1 in version 1.
  const cores = Number(quota) / Number(period);
  return cores > 0 ? cores : Infinity;
}

/** Returns empty text if the system has no such file. */
function read(folder: string, name: string): string {
  try {
    return readFileSync(join(folder, name), 'utf8');
  } catch {
    return '';
  }
}
