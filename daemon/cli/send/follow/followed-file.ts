import { closeSync, readlinkSync } from 'node:fs';
import { endOfNuls, extendFront, hasFingerprint, tailAt } from './content.js';
import { openSighted, sight, type Sighting } from './sighting.js';
import type { FileRecord } from './state.js';

/** How many files may stay open between reads. An open file can be read to its end even after it is deleted. */
export interface OpenFiles {
  count: number;
  readonly limit: number;
}

/** One generation of a log: its record in the state, and the open file behind it. */
export class FollowedFile {
  /** When it was last seen to grow or move, by the follower's clock. */
  changedAtMs: number;
  /** Whether only a half line is left, so that it need not be read again until it changes. */
  isStalled = false;
  /** Whether its fingerprint held at the size and time in its record. */
  isVerified = false;
  /** Whether its inode has been seen to hold other bytes than were read from it. */
  isTruncated = false;
  bornMs = 0;
  /** Whether it held only NULs, so that it need not be searched again until it changes. */
  private isBlank = false;
  /** For a compressed file, this is what it holds, and is open only while some of that is unread. */
  private fd: number | undefined;

  constructor(
    readonly record: FileRecord,
    private readonly openFiles: OpenFiles,
    nowMs: number,
  ) {
    this.changedAtMs = nowMs;
  }

  get isOpen(): boolean {
    return this.fd !== undefined;
  }

  /** Whether it is the generation that has the log's own name. */
  get isCurrent(): boolean {
    return this.record.presence === 'named' && this.record.path === this.record.log;
  }

  get unreadBytes(): number {
    return Math.max(0, this.record.size - this.record.offset);
  }

  /** Runs `action` on the open file. It throws if the file cannot be opened. */
  use<Result>(action: (fd: number) => Result): Result {
    if (this.fd !== undefined) return action(this.fd);
    if (this.record.isCompressed) throw Object.assign(new Error('it is not unpacked'), { code: 'ENOENT' });
    const fd = openSighted(this.record);
    const mayStayOpen = this.openFiles.count < this.openFiles.limit;
    if (mayStayOpen) this.hold(fd);
    try {
      return action(fd);
    } finally {
      if (!mayStayOpen) closeSync(fd);
    }
  }

  hold(fd: number): void {
    this.close();
    this.fd = fd;
    this.openFiles.count++;
  }

  close(): void {
    if (this.fd === undefined) return;
    closeSync(this.fd);
    this.fd = undefined;
    this.openFiles.count--;
  }

  /** Looks for it where it was last. Linux also tells where an open file has been moved to. */
  locate(): Sighting | undefined {
    const isIt = (seen: Sighting | undefined): boolean => seen?.identity === this.record.identity;
    const atPath = sight(this.record.path);
    if (isIt(atPath)) return atPath;
    try {
      return this.isOpen ? [sight(readlinkSync(`/proc/self/fd/${this.fd}`))].find(isIt) : undefined;
    } catch {
      return undefined;
    }
  }

  /** Takes note of its inode's name and size. Returns false if the inode no longer holds what was read from it. */
  update(seen: Sighting, nowMs: number): boolean {
    const { record } = this;
    if (seen.path !== record.path) this.changedAtMs = nowMs;
    record.path = seen.path;
    this.bornMs = seen.bornMs;
    if (record.isCompressed) return true;
    if (this.isVerified && seen.size === record.size && seen.modifiedMs === record.modifiedMs) return true;
    this.isTruncated = seen.size < record.offset || !this.isIntact();
    if (this.isTruncated) return false;
    if (record.frontBytes > 0) this.use((fd) => extendFront(fd, record));
    this.isBlank = this.isStalled = false;
    if (seen.size !== record.size) this.changedAtMs = nowMs;
    record.size = seen.size;
    record.modifiedMs = seen.modifiedMs;
    return true;
  }

  isIntact(): boolean {
    this.isVerified = false;
    return (this.isVerified = this.use((fd) => hasFingerprint(fd, this.record)));
  }

  /** Notes how the file starts, if it holds anything by now. It then returns a function that takes this back. */
  takeFingerprint(): (() => void) | undefined {
    const { record } = this;
    const { start, head, offset, tail } = record;
    if (record.size === 0 || this.isBlank) return undefined;
    const undo = (): void => void Object.assign(record, { start, head, offset, tail, frontBytes: 0 });
    this.use((fd) => {
      record.start = endOfNuls(fd, 0);
      record.offset = Math.max(offset, record.start);
      record.tail = tailAt(fd, record.offset);
      extendFront(fd, record);
    });
    if (record.frontBytes > 0) return undo;
    undo();
    this.isBlank = true;
    return undefined;
  }
}
