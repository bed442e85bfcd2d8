import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** The path of a program, or undefined. */
export function findProgram(name) {
  const folders = [...process.env.PATH.split(delimiter), '/usr/sbin', '/sbin'];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}

/** Options for a tap test that cannot run without `what`. In CI, a missing thing fails. */
export function needsThat(present, what) {
  if (present) return {};
  if (process.env.CI === 'true') throw new Error(`CI needs ${what}`);
  return { skip: `needs ${what}` };
}

/** Options for a tap test that runs these programs. */
export function needs(...programs) {
  const missing = programs.filter((name) => !findProgram(name));
  return needsThat(missing.length === 0, missing.join(' and '));
}
