import { randomBytes } from 'node:crypto';
import { messageOf, MeterdError } from '../../../protocol/error.js';
import type { Disk, DiskFile } from './disk.js';
import { listSegments, segmentName } from './segments.js';

const CHECKPOINT_NAME = 'checkpoint.tmp';
const RESERVE_NAME = 'reserve';
const RESERVE_STEP_BYTES = 256 * 1024;
/** A segment is replaced once it is this many times its checkpoint, so checkpoints take a bounded share of the work. */
const GROWTH_FACTOR = 4;

/** After this, nobody knows what is on disk. */
export class SyncFailure extends MeterdError {
  constructor(path: string, cause: unknown) {
    super('journal_sync_failed', `syncing the journal in ${path} failed: ${messageOf(cause)}; check the disk`, {
      cause,
    });
  }
}

/** The journal's files. What is written counts from `commit` on; `abort` takes it back. */
export class Journal {
  syncs = 0;
  checkpoints = 0;
  private segment: DiskFile | undefined;
  private checkpoint: DiskFile | undefined;
  private checkpointBytes = 0;
  private syncedBytes = 0;
  /** Where the next write goes, in the checkpoint if there is one. */
  private position = 0;
  private reserveBytes = 0;

  constructor(
    private readonly disk: Disk,
    private readonly minSegmentBytes = 16 * 1024 * 1024,
  ) {}

  get sizeBytes(): number {
    return this.syncedBytes;
  }

  get hasUnsynced(): boolean {
    return this.checkpoint !== undefined || this.position > this.syncedBytes;
  }

  get wantsCheckpoint(): boolean {
    return this.syncedBytes > Math.max(this.minSegmentBytes, GROWTH_FACTOR * this.checkpointBytes);
  }

  /** Whether a checkpoint would free more room than the reserve that it may need. */
  get isWorthTheReserve(): boolean {
    return this.syncedBytes > 2 * this.reserveBytes;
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

  lacksReserve(newDefinitionBytes: number): boolean {
    const neededBytes = this.nextCheckpointBytes(newDefinitionBytes);
    return neededBytes > this.reserveBytes || this.reserveBytes > 4 * neededBytes;
  }

  /** Keeps room on the disk for the next checkpoint, as far as there is any. */
  async reserve(newDefinitionBytes: number): Promise<void> {
    const neededBytes = this.nextCheckpointBytes(newDefinitionBytes);
    this.reserveBytes = Math.ceil((neededBytes * 1.25) / RESERVE_STEP_BYTES) * RESERVE_STEP_BYTES;
    await this.tidy(async () => {
      const file = await this.disk.open(RESERVE_NAME);
      try {
        // Zeros would take no room on a file system that compresses.
        const filler = randomBytes(RESERVE_STEP_BYTES);
        for (let at = await this.disk.size(RESERVE_NAME); at < this.reserveBytes; at += filler.length) {
          await file.write(filler, at);
        }
        await file.truncate(this.reserveBytes);
      } finally {
        await file.close();
      }
    });
  }

  async spendReserve(): Promise<void> {
    this.reserveBytes = 0;
    await this.tidy(() => this.disk.remove(RESERVE_NAME).then(() => this.disk.syncFolder()));
  }

  async close(): Promise<void> {
    await this.segment?.close();
  }

  /** A generous guess: totals grow longer, and each new series brings its own. */
  private nextCheckpointBytes(newDefinitionBytes: number): number {
    return this.checkpointBytes * 1.25 + newDefinitionBytes * 2 + RESERVE_STEP_BYTES / 2;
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

  /** For work that no count depends on. What it leaves undone, a later checkpoint does. */
  private tidy(work: () => Promise<void>): Promise<void> {
    return work().catch(() => undefined);
  }
}
