import { closeSync, fstatSync } from 'node:fs';
import { codeOf } from '../../../../protocol/model/error.js';
import { isDamage } from './compressed.js';
import { tailAt } from './content.js';
import type { FollowedFile } from './followed-file.js';
import { isNamedAfter } from './generations.js';
import type { Newcomer } from './newcomer.js';
import type { Notices } from './notices.js';
import type { Scan, FileVerdict } from './scan.js';
import type { Sighting } from './sighting.js';
import type { FollowState } from './state.js';

/** Finds the copy of a file that was truncated, compressed or deleted, or else says what is lost. */
export class Rehoming {
  constructor(
    private readonly state: FollowState,
    private readonly notices: Notices,
  ) {}

  /** Returns nothing if all stays as it is. */
  async judge(file: FollowedFile, scan: Scan): Promise<FileVerdict | undefined> {
    const { record } = file;
    let partial: Newcomer | undefined;
    for (const seen of this.possibleHomes(file, scan)) {
      const newcomer = scan.newcomer(seen);
      try {
        const likeness = await newcomer.likeness(record, file.isTruncated);
        if (likeness === 'whole') return await this.move(file, newcomer, scan);
        if (likeness === 'start' && record.presence !== 'gone') partial ??= newcomer;
      } catch (error) {
        this.failed(seen, error, record.log, scan);
      } finally {
        newcomer.close();
      }
    }
    try {
      if (partial) return await this.move(file, partial, scan);
    } catch (error) {
      this.failed(partial!.seen, error, record.log, scan);
    }
    const presence = file.isOpen && !file.isTruncated ? 'unlinked' : 'gone';
    if (record.presence === 'gone' || record.presence === presence) return undefined;
    const apply = (): void => {
      if (presence === 'gone') this.giveUp(file, scan);
      record.presence = presence;
    };
    return { logs: [record.log], apply, discard: () => {} };
  }

  /** Returns the files without a record that could hold the bytes of `file`, the likeliest first. */
  private possibleHomes({ record }: FollowedFile, scan: Scan): Sighting[] {
    const isGone = record.presence === 'gone';
    if (record.offset === 0 && (isGone || record.frontBytes === 0)) return [];
    // Logs may start alike, so a file of another log is never taken for the copy.
    const isFree = (log: string): boolean => !isGone && !this.state.files.some((other) => other.log === log);
    const listed = [...scan.unclaimed.values()].filter(({ log }) => log === record.log || isFree(log));
    const unlisted = scan
      .neighboursOf(record)
      .filter(
        ({ path, identity, modifiedMs }) =>
          isNamedAfter(path, record.log) &&
          modifiedMs >= Math.min(this.state.firstStartMs, record.modifiedMs) &&
          !scan.listed.has(identity) &&
          !this.state.files.some((other) => other.identity === identity),
      );
    const rank = ({ path }: Sighting): number =>
      path.startsWith(record.log) ? 0 : isNamedAfter(path, record.log) ? 1 : 2;
    const likeliest = [...listed, ...unlisted].sort((a, b) => rank(a) - rank(b) || a.modifiedMs - b.modifiedMs);
    // A backup is the last resort, and then the latest has most.
    const isBackup = ({ identity }: Sighting): boolean => identity in this.state.backups;
    return [...likeliest.filter((seen) => !isBackup(seen)), ...likeliest.filter(isBackup).reverse()];
  }

  private async move(file: FollowedFile, home: Newcomer, scan: Scan): Promise<FileVerdict> {
    const { record } = file;
    const { path, identity } = home.seen;
    const fd = home.isGzipOf(record) ? undefined : await home.takeContents();
    const logs = [record.log, scan.unclaimed.get(identity)?.log ?? record.log];
    scan.unclaimed.delete(identity);
    const apply = (): void => {
      if (file.isTruncated) file.close();
      if (fd !== undefined) {
        const { size } = fstatSync(fd);
        const lostBytes = record.size - Math.max(size, record.offset);
        if (lostBytes > 0) this.notices.lost(`${record.path} had ${lostBytes} unread bytes that ${path} lacks`);
        if (size < record.offset) Object.assign(record, { offset: size, tail: tailAt(fd, size) });
        if (size < record.size) record.frontBytes = 0;
        record.size = size;
        file.hold(fd);
      }
      record.isCut ||= file.isTruncated;
      Object.assign(record, { path, identity, isCompressed: home.isGzip, presence: 'named' });
      Object.assign(file, { isVerified: false, isTruncated: false, isStalled: false, changedAtMs: scan.nowMs });
    };
    return { logs, apply, discard: () => fd !== undefined && closeSync(fd) };
  }

  private failed({ path }: Sighting, error: unknown, log: string, scan: Scan): void {
    if (codeOf(error) === 'ENOENT') scan.unsettled.add(log);
    else if (!isDamage(error)) this.notices.unreadable(path, error);
  }

  private giveUp(file: FollowedFile, scan: Scan): void {
    const { record, unreadBytes, isCurrent, isTruncated } = file;
    file.close();
    if (isTruncated) record.identity = '';
    // Nothing tells the copy of an empty file from a new generation, and it is read as one.
    const isSucceeded = [...scan.unclaimed.values()].some(({ log, path }) => log === record.log && path !== log);
    if (record.frontBytes === 0 && record.offset === 0 && isSucceeded) return;
    const what = `${record.path} ${isTruncated ? 'was truncated' : 'is gone'}, and no copy was found`;
    if (unreadBytes > 0) {
      this.notices.lost(`${what}: at least ${unreadBytes} bytes of it were never read`);
      // What the log had left unfinished must not be joined to a line after the gap.
      delete this.state.carries[record.log];
    } else if (isCurrent) {
      this.notices.say(`warning: ${what}: any lines after its first ${record.offset} bytes are lost`);
    }
  }
}
