import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { escapePath, globSync } from 'tinyglobby';
import { codeOf, messageOf } from '../../../../protocol/model/error.js';
import { logOf } from './generations.js';
import type { Notices } from './notices.js';
import { sight, type Sighting } from './sighting.js';

export interface Listed extends Sighting {
  /** The path that the file had, or would have, before rotation. */
  readonly log: string;
  readonly pattern: string;
  /** This is false for a file that is listed only as a rotated generation of a log. */
  readonly isMatch: boolean;
}

/** Finds the files that the patterns match, by their real paths, and the rotated generations beside them. */
export class FileLister {
  constructor(
    /** Absolute paths or globs. */
    readonly patterns: ReadonlySet<string>,
    private readonly isExcluded: (path: string) => boolean,
    private readonly notices: Notices,
  ) {}

  /** Returns the files by identity. `knownLogs` gives the pattern of each log that is followed already. */
  list(knownLogs: ReadonlyMap<string, string>): Map<string, Listed> {
    const matches = new Map<string, string>();
    const logs = new Map(knownLogs);
    for (const pattern of this.patterns) {
      for (const path of this.expand(pattern)) matches.set(path, pattern);
      // A log that is named outright may have been rotated away before it was ever seen.
      logs.set(inRealFolder(pattern), pattern);
    }
    for (const [path, pattern] of matches) logs.set(path, pattern);
    const paths = new Set(matches.keys());
    for (const folder of new Set([...logs.keys()].map(dirname))) {
      for (const path of pathsIn(folder)) if (logs.has(path) || logOf(path, logs) !== path) paths.add(path);
    }
    const listed = new Map<string, Listed>();
    for (const path of paths) {
      const seen = this.isExcluded(path) ? undefined : sight(path);
      if (!seen || listed.has(seen.identity)) continue;
      const log = logOf(path, logs);
      const pattern = matches.get(path) ?? logs.get(log)!;
      listed.set(seen.identity, { ...seen, log, pattern, isMatch: matches.has(path) || log === path });
    }
    return listed;
  }

  /** Returns the files in a folder and in the folders directly below it, which is where rotation may have put one. */
  neighbours(folder: string): Sighting[] {
    const paths = pathsIn(folder).flatMap((path) => [path, ...pathsIn(path)]);
    return paths.flatMap((path) => (this.isExcluded(path) ? [] : (sight(path) ?? [])));
  }

  private expand(pattern: string): string[] {
    const isLiteral = existsSync(pattern) || !/[*?[{]/.test(pattern);
    if (isLiteral && !sight(pattern)) {
      this.notices.once(`${pattern} ${whyNoFile(pattern)}`);
      return [];
    }
    const paths = isLiteral ? [pattern] : glob(pattern);
    if (paths.length === 0) this.notices.once(`${pattern} matches no file yet, or its folder cannot be read`);
    return paths.flatMap((path) => {
      try {
        return realpathSync.native(path);
      } catch (error) {
        if (codeOf(error) !== 'ENOENT') this.notices.once(`cannot read ${path}: ${messageOf(error)}`);
        return [];
      }
    });
  }
}

/** Makes a pattern absolute. The working folder's name is never read as a glob. */
export function absolutePattern(pattern: string): string {
  if (pattern.startsWith('/')) return join(pattern);
  const isGlob = !existsSync(pattern) && /[*?[{]/.test(pattern);
  return join(isGlob ? escapePath(process.cwd()) : process.cwd(), pattern);
}

/** It also finds matches that have been compressed since, so that one which was never read does not go unnoticed. */
function glob(pattern: string): string[] {
  return globSync([pattern, `${pattern}.gz`], { cwd: '/', absolute: true, expandDirectories: false });
}

function inRealFolder(path: string): string {
  try {
    return join(realpathSync.native(dirname(path)), basename(path));
  } catch {
    return path;
  }
}

function pathsIn(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => (folder === '/' ? `/${name}` : `${folder}/${name}`));
  } catch {
    return [];
  }
}

function whyNoFile(path: string): string {
  try {
    return statSync(path).isDirectory()
      ? `is a folder; name its files, as in '${join(path, '*.log')}'`
      : 'is no regular file; give a pipe to meterd send without --follow';
  } catch (error) {
    return codeOf(error) === 'ENOENT' ? 'does not exist yet' : `cannot be read: ${messageOf(error)}`;
  }
}
