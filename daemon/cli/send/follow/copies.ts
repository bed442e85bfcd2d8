import { findHead, isMonotonous } from './content.js';
import type { FollowedFile } from './followed-file.js';
import { isNamedAfter } from './generations.js';
import type { Listed } from './listing.js';
import type { Newcomer } from './newcomer.js';
import type { Notices } from './notices.js';

/**
 * A file that looks like a copy waits this long after its last write for its original to be truncated, and is then
 * taken for a log of its own. The times are for a copy of `app.log` named `app.log.1`, `app.1.log` and `other.log`.
 */
const COPY_PATIENCE_MS = { suffixed: Infinity, similar: 60_000, unrelated: 2000 };
/** Rotation truncates a log as soon as it has copied it. A copy that has lain for this long is somebody's backup. */
const BACKUP_AFTER_MS = 1000;
/** Files with a common first line are many only if they are no copies, so a few of them are enough. */
const MAX_BY_HEAD = 16;

/**
 * Tells, in one scan, which files without a record only repeat a followed one.
 *
 * Equal contents are no proof, since a log may have the same lines day after day. But rotation makes a generation only
 * when the log's current file changes, and never one that is older than those before it.
 */
export class Copies {
  /** The backups that it has met, as the state keeps them. */
  readonly backups: Record<string, number> = {};
  private readonly byPath = new Map<string, FollowedFile>();
  private readonly byHead = new Map<string, FollowedFile[]>();
  private readonly generations = new Map<string, FollowedFile[]>();
  /** The logs that have not been rotated since the scan before. */
  private readonly stillLogs = new Set<string>();

  /** `housed` are the files that this scan has found. `known` are all whose first line an earlier scan has seen. */
  constructor(
    private readonly housed: ReadonlySet<FollowedFile>,
    known: ReadonlySet<FollowedFile>,
    private readonly earlierBackups: Readonly<Record<string, number>>,
    private readonly notices: Notices,
  ) {
    for (const file of housed) {
      this.add(file);
      if (file.isCurrent && known.has(file)) this.stillLogs.add(file.record.log);
    }
    for (const file of known) addByHead(this.generations, file);
  }

  add(file: FollowedFile): void {
    this.byPath.set(file.record.path, file);
    addByHead(this.byHead, file);
  }

  /** Call it first for each file. Returns whether an earlier scan has found it to be a backup. */
  meet({ identity, size }: Listed, newcomer: Newcomer): boolean {
    newcomer.stillLogs ??= this.stillLogs;
    if (this.earlierBackups[identity] !== size) return false;
    this.backups[identity] = size;
    return true;
  }

  async isCopy(seen: Listed, newcomer: Newcomer, nowMs: number): Promise<boolean> {
    const fd = await newcomer.contents();
    const head = findHead(fd);
    const ageMs = nowMs - newcomer.sinceMs;
    for (const original of this.generations.get(head) ?? []) {
      // Logback compresses from a file of such a name, and then deletes that.
      if (this.housed.has(original) && original.record.path.endsWith('.tmp') && newcomer.isGzipOf(original.record))
        return true;
      if (!this.cannotFollow(original, newcomer, seen, fd)) continue;
      if (!(await newcomer.repeats(original, this.housed.has(original)))) continue;
      if (!original.isCurrent || ageMs >= BACKUP_AFTER_MS) this.markAsBackup(seen, original);
      return true;
    }
    for (const original of this.possibleOriginals(seen, head)) {
      const { log } = original.record;
      const name = !isNamedAfter(seen.path, log) ? 'unrelated' : seen.path.startsWith(log) ? 'suffixed' : 'similar';
      const isPatient = name === 'suffixed' || ageMs < COPY_PATIENCE_MS[name];
      if (isPatient && (await newcomer.isCopyOf(original))) return true;
    }
    return false;
  }

  private markAsBackup({ identity, size, path }: Listed, { record }: FollowedFile): void {
    this.backups[identity] = size;
    this.notices.once(`${path} only repeats ${record.path}, and is left unread`);
  }

  /** Whether the file is named as a generation of the original's log, but cannot be one that came after it. */
  private cannotFollow({ record }: FollowedFile, { stillLogs }: Newcomer, seen: Listed, fd: number): boolean {
    const isNamedSo = seen.path !== record.log && (seen.log === record.log || seen.path.startsWith(record.log));
    if (!isNamedSo) return false;
    if (record.path === `${seen.path}.gz`) return true;
    // In a log of one line over and over, each generation repeats the others, and a truncation can go unnoticed.
    return (stillLogs!.has(record.log) || seen.modifiedMs < record.modifiedMs) && !isMonotonous(fd);
  }

  /** Within a log, rotation copies only the current file. A compressed one may be unpacked beside itself. */
  private possibleOriginals({ path, log }: Listed, head: string): FollowedFile[] {
    const own = [log, `${path}.gz`].flatMap((name) => this.byPath.get(name) ?? []);
    return [...own, ...(this.byHead.get(head) ?? []).filter(({ record }) => record.log !== log)];
  }
}

function addByHead(byHead: Map<string, FollowedFile[]>, file: FollowedFile): void {
  const { head } = file.record;
  if (head !== '') byHead.set(head, [file, ...(byHead.get(head) ?? [])].slice(0, MAX_BY_HEAD));
}
