import { readdirSync } from 'node:fs';
import { join } from 'node:path';

/** systemd keeps a library whose name has its version in a folder `systemd` in one of these, or one level below. */
const LIBRARY_FOLDERS = ['usr/lib', 'usr/lib64', 'lib'];
const LIBRARY = /^libsystemd-shared-(\d+)/;

/** Returns the version of the systemd that is installed under `root`, if one is found. It runs nothing from there. */
export function systemdVersion(root: string): number | undefined {
  const versions = LIBRARY_FOLDERS.map((folder) => join(root, folder))
    .flatMap((folder) => [folder, ...namesIn(folder).map((name) => join(folder, name))])
    .flatMap((folder) => namesIn(join(folder, 'systemd')))
    .flatMap((name) => LIBRARY.exec(name)?.[1] ?? []);
  return versions.length > 0 ? Math.min(...versions.map(Number)) : undefined;
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
