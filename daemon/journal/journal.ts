import { messageOf, MeterdError } from '../../protocol/model/error.js';
import type { Disk, DiskFile } from './disk.js';
import { Reserve } from './reserve.js';
import { listSegments, segmentName } from './segments.js';

const CHECKPOINT_NAME = 'checkpoint.tmp';
/** A segment is replaced once it is this many times its checkpoint, so checkpoints take a bounded share of the work. */
const GROWTH_FACTOR = 4;
/** A segment is read in one piece, which Node allows up to 2 GiB. */
const MAX_GROWTH_BYTES = 512 * 1024 * 1024;

/** A sync has failed, so nobody knows what is on disk, and the process must end. */
export class SyncFailure extends MeterdError {
  constructor(path: string, cause: unknown) {
    super('journal_sync_failed', `syncing the journal in ${path} failed: ${messageOf(cause)}; check the disk`, {
      cause,
    });
  }
}

/**
 * Whether the system refused a write, which `abort` can take back. It is told by `syscall` and not by the error's code,
 * because Node has no name for some codes, such as a quota's.
 */
export function isWriteFailure(error: unknown): boolean {
  return error instanceof Error && 'syscall' in error;
}

/** The journal's files. What is written counts from `commit` on; `abort` takes it back. */
export class Journal {
  syncs = 0;
  checkpoints = 0;
  readonly reserve: Reserve;
  private segment: DiskFile | undefined;
  private checkpoint: DiskFile | undefined;
  private checkpointBytes = 0;
  private syncedBytes = 0;
  /** Where the next write goes, in the checkpoint if there is one. */
  private position = 0;

  constructor(
    private readonly disk: Disk,
    private readonly minSegmentBytes = 16 * 1024 * 1024,
  ) {
    this.reserve = new Reserve(disk);
  }

  get sizeBytes(): number {
    return this.syncedBytes;
  }

  get hasUnsynced(): boolean {
    return this.checkpoint !== undefined || this.position > this.syncedBytes;
  }

  get wantsCheckpoint(): boolean {
    const grownBytes = Math.min(GROWTH_FACTOR * this.checkpointBytes, this.checkpointBytes + MAX_GROWTH_BYTES);
    return this.syncedBytes > Math.max(this.minSegmentBytes, grownBytes);
  }

  /** Whether a checkpoint would free more room than the reserve that it may need. */
  get isWorthTheReserve(): boolean {
    return this.syncedBytes > 2 * this.reserve.wantedBytes;
  }

  /** Reads the sizes of the segment and the reserve, which decide whether a start on a full disk can make room. */
  async open(): Promise<void> {
    const newest = (await listSegments(this.disk)).at(-1);
    if (newest !== undefined) this.position = this.syncedBytes = await this.disk.size(segmentName(newest));
    await this.reserve.open();
  }

  /** Writes go to a new segment from here on, which takes the old one's place at `commit`. */
  async beginCheckpoint(): Promise<void> {
    await this.disk.remove(CHECKPOINT_NAME);
    this.checkpoint = await this.disk.open(CHECKPOINT_NAME);
    this.position = 0;
  }

  async write(bytes: Uint8Array): Promise<void> {
    const { position } = this;
    this.position += bytes.length;
    await (this.checkpoint ?? this.segment)!.write(bytes, position);
  }

  async commit(): Promise<void> {
    await (this.checkpoint ? this.install(this.checkpoint) : this.orDie(this.segment!.sync()));
    this.syncedBytes = this.position;
    this.syncs++;
  }

  async abort(): Promise<void> {
    const { checkpoint, segment } = this;
    if (checkpoint) {
      this.checkpoint = undefined;
      await this.tidy(() => checkpoint.close().finally(() => this.disk.remove(CHECKPOINT_NAME)));
    } else if (segment && this.position > this.syncedBytes) {
      await this.orDie(segment.truncate(this.syncedBytes).then(() => segment.sync()));
    }
    this.position = this.syncedBytes;
  }

  /** Sizes the reserve by a generous guess at the next checkpoint: old totals grow longer, and new series add more. */
  aimReserve(newDefinitionBytes: number): void {
    this.reserve.aimAt(this.checkpointBytes * 1.25 + newDefinitionBytes * 2);
  }

  async close(): Promise<void> {
    await this.segment?.close();
  }

  private async install(checkpoint: DiskFile): Promise<void> {
    const { disk, segment: old } = this;
    // Until the rename, a failure leaves the old segment as it was.
    await checkpoint.sync();
    const older = await listSegments(disk);
    await disk.rename(CHECKPOINT_NAME, segmentName((older.at(-1) ?? 0) + 1));
    await this.orDie(disk.syncFolder());
    [this.segment, this.checkpoint, this.checkpointBytes] = [checkpoint, undefined, this.position];
    this.checkpoints++;
    await this.tidy(async () => {
      await old?.close();
      for (const number of older) await disk.remove(segmentName(number));
    });
  }

  private orDie(sync: Promise<void>): Promise<void> {
    return sync.catch((cause) => Promise.reject(new SyncFailure(this.disk.path, cause)));
  }

  /** Runs clean-up work and ignores its failure. No count depends on it, and a later checkpoint does it again. */
  private tidy(work: () => Promise<void>): Promise<void> {
    return work().catch(() => undefined);
  }
}
