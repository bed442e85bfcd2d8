import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { scratch } from './scratch.mjs';

export const PACKAGER = fileURLToPath(new URL('../../packaging/main.mjs', import.meta.url));

/** Builds the packages from dist/ into a new folder, and returns it with their paths. */
export async function buildPackages(flags = [], options = {}) {
  const folder = scratch();
  await promisify(execFile)(process.execPath, [PACKAGER, '--out', folder, ...flags], options);
  return packagesIn(folder);
}

export function packagesIn(folder) {
  const paths = readdirSync(folder).map((name) => join(folder, name));
  const [tarball, deb] = ['.tar.gz', '.deb'].map((ending) => paths.find((path) => path.endsWith(ending)));
  return { folder, tarball, deb };
}
