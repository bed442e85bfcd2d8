import { codeOf, messageOf } from '../../../../protocol/model/error.js';
import { Admission, type Start } from './admission.js';
import { isDamage } from './compressed.js';
import { FollowedFile, type OpenFiles } from './followed-file.js';
import type { FileLister } from './listing.js';
import type { Newcomer } from './newcomer.js';
import type { Notices } from './notices.js';
import { Rehoming } from './rehoming.js';
import { Scan, type FileVerdict } from './scan.js';
import { type Sighting, sightOpen } from './sighting.js';
import type { FileRecord, FollowState } from './state.js';

/** A rotated or deleted file that has been read stays open for this long, in case its writer has not let go of it. */
const LINGER_MS = 60_000;
const MAX_GONE_FILES = 1000;
/** Scans follow each other at once while they find changes, up to this many. */
const MAX_SCANS = 3;
/** At a start, only a scan that holds tells which files were there before. */
const MAX_SCANS_AT_START = 20;

export interface TrackerParts {
  readonly state: FollowState;
  readonly lister: FileLister;
  readonly notices: Notices;
  readonly openFiles: OpenFiles;
  readonly scratchPath: string;
}

/**
 * Keeps each record with the file that holds its bytes. A scan has four steps:
 *
 * 1. It finds each record's inode, and checks that it still holds what was read.
 * 2. For a record that has lost its inode, it looks for a copy.
 * 3. It takes the files that are left for new.
 * 4. A rotation is many system calls, and may have run during the scan. So it looks at the disk again, and applies its
 *    verdicts only for the logs that have stood still.
 */
export class Tracker {
  /** The generations of a log stand oldest first. */
  files: FollowedFile[];
  private newcomers: ReadonlyMap<string, Newcomer> = new Map();
  private readonly admission: Admission;
  private readonly rehoming: Rehoming;

  constructor(
    private readonly parts: TrackerParts,
    nowMs: number,
  ) {
    this.files = parts.state.files.map((record) => new FollowedFile(record, parts.openFiles, nowMs));
    this.admission = new Admission(parts.state, parts.openFiles, parts.notices);
    this.rehoming = new Rehoming(parts.state, parts.notices);
  }

  /** `start` is given the first time in a process. */
  async catchUp(nowMs: number, start?: Start): Promise<void> {
    for (let left = start ? MAX_SCANS_AT_START : MAX_SCANS; left > 0; left--) {
      if (!(await this.scan(nowMs, start))) return;
    }
  }

  close(): void {
    for (const file of this.files) file.close();
    for (const newcomer of this.newcomers.values()) newcomer.discard();
  }

  /** Returns whether it found a change other than growth or a new name. */
  private async scan(nowMs: number, start: Start | undefined): Promise<boolean> {
    const { lister, state, scratchPath } = this.parts;
    const followed = state.files.filter((record) => record.presence !== 'gone' && this.isWanted(record));
    const knownLogs = new Map(followed.map(({ log, pattern }) => [log, pattern]));
    const scan = new Scan(nowMs, lister, knownLogs, this.newcomers, scratchPath);
    const verdicts: FileVerdict[] = [];
    const known = new Set(this.files.filter(({ record }) => record.head !== ''));
    const homeless = new Set(this.files.filter((file) => !this.find(file, scan, verdicts)));
    const isGone = ({ record }: FollowedFile): number => Number(record.presence === 'gone');
    for (const file of [...homeless].sort((a, b) => isGone(a) - isGone(b))) {
      const verdict = await this.rehoming.judge(file, scan);
      if (verdict) verdicts.push(verdict);
    }
    const housed = this.files.filter((file) => !homeless.has(file));
    const admitted = await this.admission.admit(scan, housed, known, start);
    for (const file of admitted) {
      verdicts.push({ logs: [file.record.log], apply: () => this.files.push(file), discard: () => file.close() });
    }
    if (verdicts.length > 0) this.conclude(scan, verdicts, [...housed, ...admitted]);
    for (const file of this.files) if (file.record.isCompressed) await this.unpackIfNeeded(file, scan);
    this.tidy(scan);
    return verdicts.length > 0;
  }

  /** Returns false if no file with a name is known to hold the record's bytes. */
  private find(file: FollowedFile, scan: Scan, verdicts: FileVerdict[]): boolean {
    const { record } = file;
    const listed = scan.unclaimed.get(record.identity);
    if (listed && !this.isWanted(record)) record.pattern = listed.pattern;
    if (!this.isWanted(record)) record.presence = 'gone';
    if (!listed && record.presence === 'gone') return false;
    const isIt = ({ identity }: Sighting): boolean => identity === record.identity;
    const seen = listed ?? file.locate() ?? scan.neighboursOf(record).find(isIt);
    try {
      const isUnlinked = !seen && file.isOpen && !record.isCompressed;
      const now = isUnlinked ? file.use((fd) => sightOpen(record.path, fd)) : seen;
      if (!now || file.isTruncated || !file.update(now, scan.nowMs)) return false;
      // The first bytes of a file that was empty may come after a whole generation that this scan has not seen.
      const undo = record.frontBytes === 0 && !record.isCompressed && file.takeFingerprint();
      if (undo) verdicts.push({ logs: [record.log], apply: () => {}, discard: undo });
    } catch (error) {
      if (codeOf(error) === 'ENOENT') scan.unsettled.add(record.log);
      this.parts.notices.unreadable(record.path, error);
    }
    if (!seen) return false;
    record.presence = 'named';
    scan.unclaimed.delete(record.identity);
    return true;
  }

  private conclude(scan: Scan, verdicts: readonly FileVerdict[], housed: readonly FollowedFile[]): void {
    const { unsettled } = scan;
    scan.findUnsettled();
    const judged = new Set(verdicts.flatMap(({ logs }) => logs));
    for (const file of housed) {
      try {
        if (file.isCurrent && judged.has(file.record.log) && !file.isIntact()) unsettled.add(file.record.log);
      } catch (error) {
        this.parts.notices.unreadable(file.record.path, error);
      }
    }
    for (const { logs } of verdicts) if (logs.some((log) => unsettled.has(log))) logs.map((log) => unsettled.add(log));
    for (const verdict of verdicts) {
      if (verdict.logs.some((log) => unsettled.has(log))) verdict.discard();
      else verdict.apply();
    }
    this.files.sort((a, b) => Number(a.isCurrent) - Number(b.isCurrent));
  }

  private async unpackIfNeeded(file: FollowedFile, scan: Scan): Promise<void> {
    const { record } = file;
    const { state, notices } = this.parts;
    const isPending = record.offset > 0 && state.pending?.ranges.some(({ fileId }) => fileId === record.id);
    const isNeeded = !file.isOpen && record.presence === 'named' && (file.unreadBytes > 0 || isPending);
    const seen = isNeeded ? file.locate() : undefined;
    if (!seen) return;
    try {
      file.hold(await scan.newcomer(seen).takeContents());
    } catch (error) {
      if (!isDamage(error)) return notices.unreadable(record.path, error);
      notices.lost(`${record.path} is damaged (${messageOf(error)}): ${file.unreadBytes} bytes of it were never read`);
      Object.assign(record, { offset: 0, size: 0, tail: '' });
    }
  }

  /** Closes what is no longer needed, and forgets the oldest of the files that are gone. */
  private tidy({ nowMs, newcomers }: Scan): void {
    const { state, notices, openFiles } = this.parts;
    for (const [identity, newcomer] of this.newcomers) if (!newcomers.has(identity)) newcomer.discard();
    for (const newcomer of newcomers.values()) newcomer.close();
    this.newcomers = newcomers;
    const pendingIds = new Set(state.pending?.ranges.map(({ fileId }) => fileId));
    for (const file of this.files) {
      const isDone = file.unreadBytes === 0 && nowMs - file.changedAtMs >= LINGER_MS;
      if (!isDone || file.isCurrent || pendingIds.has(file.record.id)) continue;
      file.close();
      if (file.record.presence === 'unlinked') file.record.presence = 'gone';
    }
    if (openFiles.count >= openFiles.limit) {
      notices.once(`only ${openFiles.limit} files are kept open; the others cannot be read after they are deleted`);
    }
    const gone = this.files.filter(({ record }) => record.presence === 'gone');
    const forgotten = new Set(gone.sort((a, b) => b.changedAtMs - a.changedAtMs).slice(MAX_GONE_FILES));
    this.files = this.files.filter((file) => !forgotten.has(file));
    state.files = this.files.map(({ record }) => record);
    for (const log of Object.keys(state.carries)) {
      if (state.files.some((record) => record.log === log && record.presence !== 'gone')) continue;
      notices.lost(`${log} is gone, and ended in the middle of a line`);
      delete state.carries[log];
    }
  }

  /** A file is no longer followed once the argument that found it has been taken off the command line. */
  private isWanted(record: FileRecord): boolean {
    return this.parts.lister.patterns.has(record.pattern);
  }
}
