import { decodeFrame } from '../../protocol/journal/frames.js';
import { SegmentWindow } from '../../protocol/journal/window.js';
import type { Disk, DiskFile } from './disk.js';
import { SyncFailure, WriteRefusal } from './failures.js';
import { DiskReserve } from './reserve.js';
import { listSegments, type Segment, segmentName } from './segments.js';

const CHECKPOINT_NAME = 'checkpoint.tmp';
/** A segment is replaced once it is this many times its checkpoint, so checkpoints take a bounded share of the work. */
const GROWTH_FACTOR = 4;
/** It is also replaced once it has grown by this much and by half, which bounds the time that a start takes. */
const MAX_GROWTH_BYTES = 512 * 1024 * 1024;

/** A file that is written at its end. */
export class Appender {
  /** Where the next write goes. */
  position = 0;

  constructor(readonly file: DiskFile) {}

  write(bytes: Uint8Array): Promise<void> {
    return this.file.write(bytes, (this.position += bytes.length) - bytes.length);
  }
}

/** The journal's files. What is written counts from `commit` on; `abort` takes it back. */
export class Journal {
  syncs = 0;
  checkpoints = 0;
  /** Whether all that was committed, by this process or by an earlier one, is known to be in the data directory. */
  isIntact = false;
  readonly reserve: DiskReserve;
  private segment: Appender | undefined;
  private name = '';
  /** While there is one, writes go to it, and `commit` puts it in the segment's place. */
  private checkpoint: Appender | undefined;
  private checkpointBytes = 0;
  private syncedBytes = 0;
  /** The removal of older segments, for which no commit waits. */
  private tidying = Promise.resolve();

  constructor(
    private readonly disk: Disk,
    private readonly minSegmentBytes = 16 * 1024 * 1024,
  ) {
    this.reserve = new DiskReserve(disk);
  }

  get sizeBytes(): number {
    return this.syncedBytes;
  }

  get wantsCheckpoint(): boolean {
    return this.syncedBytes > this.fullSegmentBytes;
  }

  /** About how much more room it takes before a checkpoint frees some: the rest of this segment, and the next's start. */
  get neededBytes(): number {
    return Math.max(0, this.fullSegmentBytes - this.syncedBytes) + this.reserve.wantedBytes;
  }

  private get fullSegmentBytes(): number {
    const { checkpointBytes: bytes } = this;
    const grownBytes = Math.min(GROWTH_FACTOR * bytes, bytes + Math.max(MAX_GROWTH_BYTES, bytes / 2));
    return Math.max(this.minSegmentBytes, grownBytes);
  }

  /** Whether a checkpoint would free more room than the reserve that it may need. */
  get isWorthTheReserve(): boolean {
    return this.syncedBytes > 2 * this.reserve.wantedBytes;
  }

  /**
   * Goes on in the segment that a start has read. After a crash or a failed sync, its last frames may be in the system's
   * cache only, and a mere sync might not write them. So they are written again.
   */
  async resume({ name, source, salt, provenBytes, tornBytes, checkpointBytes }: Segment): Promise<void> {
    const { disk } = this;
    [this.name, this.checkpointBytes, this.syncedBytes] = [name, checkpointBytes, source.sizeBytes - tornBytes];
    const segment = new Appender(await disk.open(name));
    try {
      const window = new SegmentWindow(source);
      for (segment.position = provenBytes; segment.position < this.syncedBytes;) {
        const frame = decodeFrame(window, segment.position, salt);
        if (typeof frame === 'string') throw new SyncFailure(disk.path, `${name} has changed since it was read`);
        await segment.write(window.slice(frame.start, frame.end - frame.start));
      }
      if (tornBytes > 0) await segment.file.truncate(this.syncedBytes);
    } catch (error) {
      await quietly(segment.file.close());
      throw error;
    }
    await this.orDie(segment.file.sync().then(() => disk.syncFolder()));
    [this.segment, this.isIntact] = [segment, true];
    this.tidy(async () => {
      for (const older of await this.segmentNames()) if (older < name) await disk.remove(older);
      await disk.remove(CHECKPOINT_NAME);
    });
  }

  /** Makes an empty file for the next segment. Follow it with `useCheckpoint` or `discard`. */
  async openCheckpoint(): Promise<Appender> {
    await this.tidying;
    await this.disk.remove(CHECKPOINT_NAME);
    return new Appender(await this.disk.open(CHECKPOINT_NAME));
  }

  useCheckpoint(checkpoint: Appender): void {
    this.checkpoint = checkpoint;
  }

  /** Never rejects. */
  discard(checkpoint: Appender): Promise<void> {
    return quietly(checkpoint.file.close().finally(() => this.disk.remove(CHECKPOINT_NAME)));
  }

  /**
   * Makes the data directory fit for a checkpoint, if it was removed or replaced. Segments that somebody put there are
   * renamed, since a checkpoint would remove them.
   */
  async reclaimDirectory(): Promise<void> {
    await this.disk.reclaim?.();
    if (!this.segment || (await this.isInPlace())) return;
    for (const name of await this.segmentNames()) await this.disk.rename(name, `${name}.replaced-${Date.now()}`);
    await this.reserve.open();
  }

  /** Rejects if the segment was removed or replaced, or somebody else has changed its size. */
  async verify(): Promise<void> {
    if (!(await this.isInPlace())) throw new WriteRefusal(`${this.name} in ${this.disk.path} was removed or replaced`);
  }

  write(bytes: Uint8Array): Promise<void> {
    return (this.checkpoint ?? this.segment)!.write(bytes);
  }

  async commit(): Promise<void> {
    const { checkpoint, segment } = this;
    if (checkpoint) await this.install(checkpoint);
    else if (segment!.position === this.syncedBytes) return;
    else await this.orDie(segment!.file.sync());
    this.syncedBytes = this.segment!.position;
    this.syncs++;
  }

  async abort(): Promise<void> {
    const { checkpoint, segment } = this;
    this.checkpoint = undefined;
    if (checkpoint) return this.discard(checkpoint);
    if (!segment || segment.position === this.syncedBytes) return;
    await this.orDie(segment.file.truncate(this.syncedBytes).then(() => segment.file.sync()));
    segment.position = this.syncedBytes;
  }

  /** Sizes the reserve by a generous guess at the next checkpoint: old totals grow longer, and new series add more. */
  aimReserve(newBytes: number): void {
    this.reserve.aimAt(this.checkpointBytes * 1.25 + newBytes * 2);
  }

  /** Resolves once the older segments are removed, and the reserve is no longer being written. */
  async settle(): Promise<void> {
    await Promise.all([this.tidying, this.reserve.filling]);
  }

  async close(): Promise<void> {
    await this.settle();
    await this.segment?.file.close();
  }

  private async install(checkpoint: Appender): Promise<void> {
    const { disk, segment: old } = this;
    // Until the rename, a failure leaves the old segment as it was.
    await checkpoint.file.sync();
    const older = await listSegments(disk);
    const name = segmentName((older.at(-1) ?? 0) + 1);
    await disk.rename(CHECKPOINT_NAME, name);
    await this.orDie(disk.syncFolder());
    [this.segment, this.name, this.checkpoint, this.checkpointBytes] = [
      checkpoint,
      name,
      undefined,
      checkpoint.position,
    ];
    this.isIntact = true;
    this.checkpoints++;
    this.tidy(async () => {
      await old?.file.close();
      for (const number of older) await disk.remove(segmentName(number));
    });
  }

  private async isInPlace(): Promise<boolean> {
    const { segment, syncedBytes } = this;
    const sizeBytes = (await segment!.file.sizeAt(this.name)) ?? -1;
    const isInPlace = sizeBytes >= syncedBytes && sizeBytes <= segment!.position;
    if (!isInPlace) this.isIntact = false;
    return isInPlace;
  }

  private async segmentNames(): Promise<string[]> {
    return (await listSegments(this.disk)).map(segmentName);
  }

  private orDie(sync: Promise<void>): Promise<void> {
    return sync.catch((cause) => Promise.reject(new SyncFailure(this.disk.path, cause)));
  }

  private tidy(work: () => Promise<void>): void {
    this.tidying = quietly(this.tidying.then(work));
  }
}

/** For clean-up work. No count depends on it, and a later checkpoint does it again. */
function quietly(work: Promise<void>): Promise<void> {
  return work.catch(() => undefined);
}
