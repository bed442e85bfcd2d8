import { closeSync, fstatSync } from 'node:fs';
import { isCompressed, isDamage, peekGzip, unpack } from './compressed.js';
import { agreeUpTo, findHead, hasFingerprint, hasFront, hasHead, hasTail, headAt } from './content.js';
import type { FollowedFile } from './followed-file.js';
import { isNamedAfter } from './generations.js';
import { mayBeSameInode, openSighted, sight, type Sighting } from './sighting.js';
import type { FileRecord } from './state.js';

/** A copy's last write may come this long after the last write that it misses. */
const COPY_LAG_MS = 100;
/** Unpacking that has failed for another cause than the file's contents, such as a full disk, is tried this often. */
const UNPACK_PAUSE_MS = 60_000;

/** How surely a file holds what a followed one held: all that was read, or only the start of that. */
export type Likeness = 'whole' | 'start';

/** A file that has no record yet. It may be new, or hold bytes that were read under another name. */
export class Newcomer {
  /** The logs that had not been rotated when it was first seen, so that it is no new generation of theirs. */
  stillLogs: ReadonlySet<string> | undefined;
  private fd: number | undefined;
  private unpackedFd: number | undefined;
  /** Why it could not be unpacked at its present size. */
  private failure: Error | undefined;
  private isBeingPacked = false;

  constructor(
    public seen: Sighting,
    /** When it was first seen at its present size, or last failed to be unpacked. */
    public sinceMs: number,
    private readonly scratchPath: string,
  ) {}

  get isGzip(): boolean {
    return this.seen.path.endsWith('.gz');
  }

  /** Whether it is compressed in a way that is not read, or is still being compressed from the file beside it. */
  get isOpaque(): boolean {
    if (this.isGzip) return this.isBeingPacked;
    // Kubernetes compresses into a file of this name, which is empty at first.
    return (this.seen.size === 0 && this.seen.path.endsWith('.tmp')) || isCompressed(this.seen.path, this.open());
  }

  /** Call this once in a scan, so that all of the scan judges the file alike. */
  update(seen: Sighting, nowMs: number): void {
    const mayRetry = this.failure && !isDamage(this.failure) && nowMs - this.sinceMs >= UNPACK_PAUSE_MS;
    if (mayRetry || seen.size !== this.seen.size) {
      this.discard();
      this.failure = undefined;
      this.sinceMs = nowMs;
    }
    this.seen = seen;
    this.isBeingPacked = this.isGzip && this.hasSourceBeside();
  }

  /** Returns the open file, or for gzip its contents. */
  async contents(): Promise<number> {
    if (!this.isGzip) return this.open();
    if (this.failure) throw this.failure;
    const packedFd = this.open();
    try {
      return (this.unpackedFd ??= await unpack(packedFd, this.scratchPath));
    } catch (error) {
      throw (this.failure = error as Error);
    }
  }

  /** Like `contents`, but the caller must close the file. */
  async takeContents(): Promise<number> {
    const fd = await this.contents();
    if (this.isGzip) this.unpackedFd = undefined;
    else this.fd = undefined;
    return fd;
  }

  peek(): { head: string; size: number } {
    return peekGzip(this.open());
  }

  /** Whether it is `record`'s file, compressed. Most compressed files are recognised so, and never unpacked. */
  isGzipOf(record: FileRecord): boolean {
    if (!this.isGzip) return false;
    const { head, size } = this.peek();
    return head !== '' && head === record.head && size === record.size % 2 ** 32;
  }

  /**
   * Whether the bytes of `record`, which its inode no longer holds, may have moved here. Files of equal lines look
   * alike, so the name or the times must speak for it too.
   */
  async likeness(record: FileRecord, wasTruncated: boolean): Promise<Likeness | undefined> {
    const { path, identity, modifiedMs, bornMs } = this.seen;
    const isRestored = modifiedMs < bornMs || (path === record.path && mayBeSameInode(identity, record.identity));
    // A generation that has been rotated may still be compressed, but is not copied again.
    const isRotated = isNamedAfter(path, record.log) && (this.isGzip || wasTruncated || record.path === record.log);
    if (!isRestored && !isRotated && !(wasTruncated && path !== record.path)) return undefined;
    if (this.isOpaque) return undefined;
    if (this.isGzipOf(record)) return 'whole';
    const fd = await this.contents();
    const { size } = fstatSync(fd);
    if (record.presence === 'gone' && !isRestored && size !== record.size) return undefined;
    if (hasFingerprint(fd, record)) return 'whole';
    // Lines that were written between the copy and the truncation may have been read, and are not in the copy.
    const isEarlyCopy = wasTruncated && size < record.size && modifiedMs <= record.modifiedMs + COPY_LAG_MS;
    return isEarlyCopy && record.head !== '' && hasHead(fd, record) && (size < record.offset || hasTail(fd, record))
      ? 'start'
      : undefined;
  }

  /** Whether it holds nothing but the start of `original`, as a copy does until the original is truncated. */
  async isCopyOf(original: FollowedFile): Promise<boolean> {
    const { isCompressed, path, log, head } = original.record;
    if (isCompressed) {
      const isNewLog = this.seen.path === log && !['', head].includes(findHead(this.open()));
      return path === `${this.seen.path}.gz` && !isNewLog;
    }
    // A compressed generation may be younger than the current file, but it keeps the time of its last line.
    const { bornMs } = original;
    if (bornMs > 0 && (this.seen.bornMs <= bornMs || (this.isGzip && this.seen.modifiedMs < bornMs))) return false;
    const fd = await this.contents();
    const { size } = fstatSync(fd);
    // If the original was truncated just now, the next scan must decide.
    return original.use((originalFd) => agreeUpTo(size, fd, originalFd)) || !original.isIntact();
  }

  /** Whether it holds nothing but the start of `original`, which may be compressed or gone by now. */
  async repeats(original: FollowedFile, isHoused: boolean): Promise<boolean> {
    const { record } = original;
    const fd = await this.contents();
    const { size } = fstatSync(fd);
    if (isHoused && !record.isCompressed) return original.use((originalFd) => agreeUpTo(size, fd, originalFd));
    if (size > record.size) return false;
    // Of a compressed file that was never read, only the first line and the size are known.
    if (record.frontBytes === 0) return size === record.size;
    return hasFront(fd, record) && (size < record.offset || hasTail(fd, record));
  }

  /** Closes the file. What was unpacked is kept until `discard`, because that took time. */
  close(): void {
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
  }

  discard(): void {
    this.close();
    if (this.unpackedFd !== undefined) closeSync(this.unpackedFd);
    this.unpackedFd = undefined;
  }

  /** After `gzip app.log`, that name may belong to a new file already, which starts with another line. */
  private hasSourceBeside(): boolean {
    const source = sight(this.seen.path.slice(0, -'.gz'.length));
    if (!source) return false;
    try {
      const { head } = this.peek();
      const fd = openSighted(source);
      try {
        return head === '' || head === headAt(fd, 0);
      } finally {
        closeSync(fd);
      }
    } catch {
      return true;
    }
  }

  private open(): number {
    return (this.fd ??= openSighted(this.seen));
  }
}
