import { fstatSync } from 'node:fs';
import { codeOf } from '../../../../protocol/model/error.js';
import { encodingOf } from '../../../../protocol/wire/text.js';
import { endOfLastLine, findHead, readAt } from './content.js';
import { FollowedFile, type OpenFiles } from './followed-file.js';
import { isNamedAfter, type Listed } from './listing.js';
import type { Newcomer } from './newcomer.js';
import type { Notices } from './notices.js';
import type { Scan } from './scan.js';
import type { FileRecord, FollowState } from './state.js';

/**
 * A file that looks like a copy waits this long after its last write for its original to be truncated, and is then
 * taken for a log of its own. The times are for a copy of `app.log` named `app.log.1`, `app.1.log` and `other.log`.
 */
const COPY_PATIENCE_MS = { suffixed: Infinity, similar: 60_000, unrelated: 2000 };
/** A file system's clock may lag behind the process's by this much. */
const CLOCK_LAG_MS = 1000;

/** What decides where reading begins in the files that are there when a process starts. */
export interface Start {
  /** Whether there was no state. */
  readonly isFirst: boolean;
  readonly isFromStart: boolean;
  /** The arguments that the last start did not have. */
  readonly newPatterns: ReadonlySet<string>;
}

/** Decides which files without a record get one, and where in them reading starts. */
export class Admission {
  constructor(
    private readonly state: FollowState,
    private readonly openFiles: OpenFiles,
    private readonly notices: Notices,
  ) {}

  /** Returns the new files, oldest first. One that is left out is looked at again in the next scan. */
  async admit(scan: Scan, housed: readonly FollowedFile[], start: Start | undefined): Promise<FollowedFile[]> {
    if (scan.unclaimed.size === 0) return [];
    const originals = new Originals(housed);
    const knownLogs = new Set(this.state.files.map(({ log }) => log));
    const copiedLogs = this.copiedLogs(scan);
    const admitted: FollowedFile[] = [];
    // An original must have its record before its copy is judged.
    const isRotated = ({ path, log }: Listed): number => Number(path !== log);
    for (const seen of [...scan.unclaimed.values()].sort(
      (a, b) => isRotated(a) - isRotated(b) || a.bornMs - b.bornMs,
    )) {
      const newcomer = scan.newcomer(seen);
      const startsAtEnd = this.startsAtEnd(seen, newcomer, knownLogs.has(seen.log) ? undefined : start);
      const isCut = seen.path !== seen.log && copiedLogs.has(seen.log);
      const file = new FollowedFile(this.recordOf(seen, newcomer.isGzip, isCut), this.openFiles, scan.nowMs);
      try {
        if (newcomer.isOpaque) continue;
        if (startsAtEnd && newcomer.isGzip) this.passOver(file, newcomer, seen.isMatch && !!start?.isFromStart);
        else if (await this.mustWait(seen, newcomer, originals, start?.isFirst || startsAtEnd ? Infinity : scan.nowMs))
          continue;
        else await this.open(file, newcomer, startsAtEnd);
      } catch (error) {
        this.notices.unreadable(seen.path, error);
        file.close();
        if (codeOf(error) === 'ENOENT') scan.unsettled.add(seen.log);
        // A file that cannot be read gets a record all the same, so that its loss can be told.
        if (newcomer.isGzip || (!startsAtEnd && seen.path !== seen.log)) continue;
        if (startsAtEnd) file.record.offset = seen.size;
      } finally {
        newcomer.close();
      }
      this.state.nextFileId++;
      file.bornMs = seen.bornMs;
      originals.add(file);
      admitted.push(file);
    }
    return admitted.sort(({ record: a }, { record: b }) => a.modifiedMs - b.modifiedMs || ageOf(b) - ageOf(a));
  }

  /** Returns the logs that still have the inode that they had, so that any new generation was made by copying. */
  private copiedLogs({ listed }: Scan): Set<string> {
    const isKept = ({ path, log, identity }: FileRecord): boolean => path === log && listed.get(identity)?.path === log;
    return new Set(this.state.files.filter(isKept).map(({ log }) => log));
  }

  /** `start` is given for a log that this process has found as it started, and that no earlier one has followed. */
  private startsAtEnd(seen: Listed, { isGzip }: Newcomer, start: Start | undefined): boolean {
    const { firstStartMs } = this.state;
    const isHistory = !seen.isMatch || isGzip;
    const wasOverlooked = start?.newPatterns.has(seen.pattern) && (seen.bornMs || seen.modifiedMs) <= firstStartMs;
    if (start && (start.isFirst || wasOverlooked)) return isHistory || !start.isFromStart;
    return isHistory && seen.modifiedMs < firstStartMs - CLOCK_LAG_MS;
  }

  private passOver({ record }: FollowedFile, newcomer: Newcomer, wasAskedFor: boolean): void {
    if (wasAskedFor) this.notices.once(`${record.path} is compressed and is not read; send it without --follow`);
    const { head, size } = newcomer.peek();
    Object.assign(record, { head, size, offset: size });
  }

  private async mustWait(seen: Listed, newcomer: Newcomer, originals: Originals, nowMs: number): Promise<boolean> {
    if (newcomer.isGzip && seen.path === seen.log) {
      this.notices.once(`${seen.path} is compressed, and belongs to no log that is followed; it is not read`);
      return true;
    }
    const fd = await newcomer.contents();
    if (encodingOf(readAt(fd, 0, 4)) !== 'UTF-8') {
      this.notices.once(`${seen.path} is UTF-16, which cannot be followed; send it without --follow`);
      return true;
    }
    for (const original of originals.of(seen, findHead(fd))) {
      const { log } = original.record;
      const name = !isNamedAfter(seen.path, log) ? 'unrelated' : seen.path.startsWith(log) ? 'suffixed' : 'similar';
      const isPatient = name === 'suffixed' || nowMs - newcomer.sinceMs < COPY_PATIENCE_MS[name];
      if (isPatient && (await newcomer.isCopyOf(original))) return true;
    }
    return false;
  }

  private async open(file: FollowedFile, newcomer: Newcomer, startsAtEnd: boolean): Promise<void> {
    const { record } = file;
    if (newcomer.isGzip) file.hold(await newcomer.takeContents());
    file.use((fd) => {
      record.size = fstatSync(fd).size;
      if (startsAtEnd) record.offset = endOfLastLine(fd, record.size);
    });
    file.takeFingerprint();
  }

  private recordOf(seen: Listed, isCompressed: boolean, isCut: boolean): FileRecord {
    const { log, pattern, path, identity, size, modifiedMs } = seen;
    const unread = { start: 0, head: '', front: '', frontBytes: 0, offset: 0, tail: '', presence: 'named' } as const;
    return {
      id: this.state.nextFileId,
      log,
      pattern,
      path,
      identity,
      size,
      modifiedMs,
      isCompressed,
      isCut,
      ...unread,
    };
  }
}

/** Orders generations that were last written in the same moment. A higher number is older, and a later date newer. */
function ageOf({ path, log }: FileRecord): number {
  const digits = path.slice(log.length).replace(/\D/g, '');
  return digits.length < 6 ? Number(digits) : -Number(digits);
}

/** Finds the followed files that a new one could be a copy of, without a look at each of thousands. */
class Originals {
  /** Files with a common first line are many only if they are no copies, so a few of them are enough. */
  private static readonly MAX_BY_HEAD = 16;
  private readonly byPath = new Map<string, FollowedFile>();
  private readonly byHead = new Map<string, FollowedFile[]>();

  constructor(files: readonly FollowedFile[]) {
    for (const file of files) this.add(file);
  }

  add(file: FollowedFile): void {
    const { path, head } = file.record;
    this.byPath.set(path, file);
    if (head !== '') this.byHead.set(head, [file, ...(this.byHead.get(head) ?? [])].slice(0, Originals.MAX_BY_HEAD));
  }

  /** Within a log, only the current file is copied, or a compressed one unpacked. */
  of({ path, log }: Listed, head: string): FollowedFile[] {
    const own = [log, `${path}.gz`].flatMap((name) => this.byPath.get(name) ?? []);
    return [...own, ...(this.byHead.get(head) ?? []).filter(({ record }) => record.log !== log)];
  }
}
