import { execFile } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const PROJECT = fileURLToPath(new URL('..', import.meta.url));

/** A failure that its message explains, with no need of a stack. */
export class PackagingError extends Error {}

/** Runs a program to its end, and returns what it printed. */
export async function run(program, args, options = {}) {
  try {
    return (await promisify(execFile)(program, args, options)).stdout;
  } catch (cause) {
    throw new PackagingError(cause.code === 'ENOENT' ? `${program} is not installed` : cause.message.trim(), { cause });
  }
}

export function readJson(...path) {
  return JSON.parse(readFileSync(join(...path), 'utf8'));
}

/** Writes a file and the folders above it. Its mode never comes from the checkout, so every build gives the same. */
export function put(path, contents, mode = 0o644) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, contents);
  chmodSync(path, mode);
}

/** Returns the sorted paths, from `folder`, of the regular files in it and below it. */
export function filesIn(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .sort();
}

/** Copies those files of a folder whose paths within it are wanted. */
export function copyFiles(from, to, isWanted = () => true) {
  for (const path of filesIn(from).filter(isWanted)) put(join(to, path), readFileSync(join(from, path)));
}
