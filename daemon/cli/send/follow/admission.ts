import { existsSync, fstatSync } from 'node:fs';
import { codeOf } from '../../../../protocol/model/error.js';
import { encodingOf } from '../../../../protocol/wire/text.js';
import { endOfLastLine, readAt } from './content.js';
import { Copies } from './copies.js';
import { FollowedFile, type OpenFiles } from './followed-file.js';
import { oldestFirst } from './generations.js';
import type { Listed } from './listing.js';
import type { Newcomer } from './newcomer.js';
import type { Notices } from './notices.js';
import type { Scan } from './scan.js';
import type { FileRecord, FollowState } from './state.js';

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

  /**
   * Returns the new files, oldest first. One that is left out is looked at again in the next scan. `housed` and `known`
   * are as for `Copies`.
   */
  async admit(
    scan: Scan,
    housed: readonly FollowedFile[],
    known: ReadonlySet<FollowedFile>,
    start: Start | undefined,
  ): Promise<FollowedFile[]> {
    const { backups } = this.state;
    this.state.backups = {};
    if (scan.unclaimed.size === 0) return [];
    const copies = new Copies(new Set(housed), known, backups, this.notices);
    this.state.backups = copies.backups;
    const knownLogs = new Set(this.state.files.map(({ log }) => log));
    const copiedLogs = this.copiedLogs(scan);
    const admitted: FollowedFile[] = [];
    // An original must have its record before its copy is judged.
    const isRotated = ({ path, log }: Listed): number => Number(path !== log);
    for (const seen of [...scan.unclaimed.values()].sort(
      (a, b) => isRotated(a) - isRotated(b) || a.bornMs - b.bornMs,
    )) {
      const newcomer = scan.newcomer(seen);
      if (copies.meet(seen, newcomer)) {
        newcomer.discard();
        continue;
      }
      const startsAtEnd = this.startsAtEnd(seen, newcomer, knownLogs.has(seen.log) ? undefined : start);
      const isCut = seen.path !== seen.log && copiedLogs.has(seen.log);
      const file = new FollowedFile(this.recordOf(seen, newcomer.isGzip, isCut), this.openFiles, scan.nowMs);
      try {
        if (newcomer.isOpaque) continue;
        if (startsAtEnd && newcomer.isGzip) this.passOver(file, newcomer, seen.isMatch && !!start?.isFromStart);
        else if (await this.mustWait(seen, newcomer, copies, start?.isFirst || startsAtEnd ? Infinity : scan.nowMs))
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
      copies.add(file);
      if (start && !start.newPatterns.has(seen.pattern) && !knownLogs.has(seen.log)) this.warnOfMovedLink(seen);
      admitted.push(file);
    }
    return oldestFirst(admitted);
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

  private async mustWait(seen: Listed, newcomer: Newcomer, copies: Copies, nowMs: number): Promise<boolean> {
    if (newcomer.isGzip && seen.path === seen.log) {
      this.notices.once(`${seen.path} is compressed, and belongs to no log that is followed; it is not read`);
      return true;
    }
    if (encodingOf(readAt(await newcomer.contents(), 0, 4)) !== 'UTF-8') {
      this.notices.once(`${seen.path} is UTF-16, which cannot be followed; send it without --follow`);
      return true;
    }
    return copies.isCopy(seen, newcomer, nowMs);
  }

  /** Nothing tells where else a link has led while no process was following it. */
  private warnOfMovedLink({ pattern, path, log }: Listed): void {
    // An argument that is no glob gives a second log only through a link.
    if (path !== log || !existsSync(pattern) || !this.state.files.some((other) => other.pattern === pattern)) return;
    this.notices.once(
      `${pattern} leads to another file than at the last stop: any between the two are not read. Follow the files by a glob`,
    );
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
