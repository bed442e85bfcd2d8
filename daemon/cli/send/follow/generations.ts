// What the names of a log's old generations tell: which log they belong to, and their order.
import { parse } from 'node:path';
import type { FollowedFile } from './followed-file.js';
import type { FileRecord } from './state.js';

/** A date in digits, or a Unix time. A shorter number may be a port or an instance, as in `access_log_8081`. */
const DATE = String.raw`[._-](?:\d{6}|20\d\d[._-]\d\d|\d\d-\d\d|\d\d[._]\d\d[._]20\d\d)[\d._T:-]{0,40}`;
/** What rotation adds to a name: `.1`, `-20260102`, `.20260102-030405`, and perhaps `.gz` after that. */
const ROTATION_SUFFIX = new RegExp(String.raw`(?:${DATE}|\.0*\d{1,3})(?:\.gz)?$|\.gz$`);
/** Logback, Log4j and Caddy put the date before the extension: `a.2026-01-02.log`, `a-2026-01-02T03-04-05.000-size.log`. */
const ROTATION_INFIX = /[._-]20\d\d-?\d\d-?\d\d(?:[._T-]?\d){0,20}(?:-size|-time)?(\.[^./]+)??(?:\.gz)?$/;
/** A date that sorts as it is written, or a Unix time, and what follows it. */
const SORTABLE_DATE = /[._-]((?:20\d\d[._-]?\d\d|1\d{9})[^/]*?)(?:\.gz)?$/;

/** Returns the log of which `path` is a rotated generation, or else `path` itself. */
export function logOf(path: string, logs: ReadonlyMap<string, string>): string {
  // A log's own name may end in a number, so each place where the suffix could start is tried.
  for (let at = path.search(ROTATION_SUFFIX); at >= 0 && at < path.length; at++) {
    if ('._-'.includes(path[at]) && logs.has(path.slice(0, at))) return path.slice(0, at);
  }
  const log = path.replace(ROTATION_INFIX, '$1');
  return logs.has(log) ? log : path;
}

/** Whether `path` is named like an old generation of `log`: for `app.log`, `app.log.old` or `app-1.log`, in any folder. */
export function isNamedAfter(path: string, log: string): boolean {
  const [{ base }, { base: logBase, name: stem }] = [parse(path), parse(log)];
  return (
    base !== logBase && (base.startsWith(logBase) || (base.startsWith(stem) && /^[._-]/.test(base.slice(stem.length))))
  );
}

/**
 * Orders each log's generations by the dates in their names, or else by their last writes. Those can mislead: Kubernetes
 * gives a compressed file the time of its compression.
 */
export function oldestFirst(files: readonly FollowedFile[]): FollowedFile[] {
  const isUndated = (record: FileRecord): boolean => record.path !== record.log && dateOf(record) === undefined;
  const undatedLogs = new Set(files.filter(({ record }) => isUndated(record)).map(({ record }) => record.log));
  return files.toSorted(({ record: a }, { record: b }) => {
    if (a.log !== b.log) return a.log < b.log ? -1 : 1;
    // Of numbered files that were last written in the same moment, the higher number is the older.
    if (undatedLogs.has(a.log)) return a.modifiedMs - b.modifiedMs || compareNames(b.path, a.path);
    return compareNames(dateOf(a) ?? 'now', dateOf(b) ?? 'now');
  });
}

function dateOf({ path, log }: FileRecord): string | undefined {
  const { dir, name } = parse(log);
  return SORTABLE_DATE.exec(path.slice(dir.length + 1 + name.length))?.[1];
}

/** Numbers compare by their value, and come before letters. */
function compareNames(a: string, b: string): number {
  return a.localeCompare(b, 'en', { numeric: true });
}
