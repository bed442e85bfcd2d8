import { randomInt } from 'node:crypto';
import { setImmediate as turn } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Clock } from '../../protocol/model/clock.js';
import { messageOf } from '../../protocol/model/error.js';
import { FrameType } from '../../protocol/journal/frames.js';
import type { BufferPool } from './buffer-pool.js';
import { type Journal, SyncFailure } from '../journal/journal.js';
import type { Recorder } from '../journal/recorder.js';

/** Between the slices of a sweep, this much in the buffer is written out, so that a sweep never makes it grow. */
const WRITE_AT_BYTES = 128 * 1024;
const STALL_MS = 5000;

/** Work that makes entries. It may be paused wherever it yields. */
export type Work = Iterable<void>;

/** Runs one piece of work at a time into the journal, and knows whether the journal can be trusted. */
export class Committer {
  /** False from a failed write or a slow disk until the next checkpoint that goes well. */
  isHealthy = true;
  /** Whether the commit under way has waited too long for the disk. */
  isStalled = false;
  writeFailures = 0;
  lastFailure = '';
  private checkpointDefinitionBytes = 0;

  constructor(
    readonly journal: Journal,
    private readonly recorder: Recorder,
    private readonly pool: BufferPool,
    private readonly log: Logger,
    private readonly stall: { clock: Clock; onStall: () => void },
  ) {}

  /** Whether all of the work is on disk. If not, none of it is. It rejects only with a `SyncFailure`. */
  append(work: Work): Promise<boolean> {
    return this.commit(() => this.run(work));
  }

  /** Like `append`, for work that writes everything there is into a new segment. */
  async checkpoint(work: Work): Promise<boolean> {
    const { encoder } = this.recorder;
    let wasSlow = false;
    const isDone = await this.commit(
      async () => {
        await this.watched(this.journal.beginCheckpoint());
        this.recorder.beginSegment(randomInt(2 ** 32));
        await this.run(work);
        encoder.mark(FrameType.CheckpointEnd);
      },
      () => (wasSlow = this.isStalled),
    );
    if (!isDone) return false;
    this.checkpointDefinitionBytes = encoder.definitionBytes;
    if (!this.isHealthy && !wasSlow) this.log.info('the journal is written again');
    this.isHealthy = !wasSlow;
    return true;
  }

  /** A checkpoint that may use the reserve. If it fails, the room is taken back before others do. */
  async checkpointOnReserve(work: Work): Promise<boolean> {
    const { reserve } = this.journal;
    await this.watched(reserve.spend());
    if (await this.checkpoint(work)) return true;
    await this.fillReserve();
    return false;
  }

  markClosed(): Promise<boolean> {
    return this.commit(() => Promise.resolve(this.recorder.encoder.mark(FrameType.Closed)));
  }

  async topUpReserve(): Promise<void> {
    if (!this.isHealthy) return;
    this.journal.aimReserve(this.recorder.encoder.definitionBytes - this.checkpointDefinitionBytes);
    await this.fillReserve();
  }

  private async fillReserve(): Promise<void> {
    const { reserve } = this.journal;
    if (reserve.isAmiss) await this.watched(reserve.fill());
    this.isStalled = false;
  }

  private async commit(fill: () => Promise<void>, onEnd?: () => void): Promise<boolean> {
    const { journal, recorder } = this;
    const buffer = (recorder.encoder.out = this.pool.acquire());
    recorder.isOn = true;
    try {
      await fill();
      recorder.isOn = false;
      await this.write();
      if (journal.hasUnsynced) await this.watched(journal.commit());
      recorder.encoder.markSynced();
      return true;
    } catch (error) {
      if (error instanceof SyncFailure || !isSystemError(error)) throw error;
      recorder.isOn = false;
      this.writeFailures++;
      this.turnUnhealthy(messageOf(error));
      await this.watched(journal.abort());
      return false;
    } finally {
      onEnd?.();
      this.isStalled = false;
      this.pool.release(buffer);
    }
  }

  private async run(work: Work): Promise<void> {
    for (const steps = work[Symbol.iterator](); !steps.next().done;) {
      await (this.recorder.encoder.out.length >= WRITE_AT_BYTES ? this.write() : turn());
    }
  }

  private async write(): Promise<void> {
    const { encoder } = this.recorder;
    encoder.endFrame();
    if (encoder.out.length > 0) await this.watched(this.journal.write(encoder.out.contents()));
    encoder.out.length = 0;
  }

  private async watched(operation: Promise<void>): Promise<void> {
    const cancel = this.stall.clock.after(STALL_MS, () => {
      this.isStalled = true;
      this.turnUnhealthy(`the disk has not answered for ${STALL_MS / 1000} s`);
      this.stall.onStall();
    });
    await operation.finally(cancel);
  }

  private turnUnhealthy(cause: string): void {
    if (this.isHealthy)
      this.log.error({ cause }, 'the journal cannot be written: batches get 503, and scrapes show live values');
    this.isHealthy = false;
    this.lastFailure = cause;
  }
}

/** Anything else is a fault of ours. The code would not tell: Node has no name for some, such as a quota's. */
function isSystemError(error: unknown): boolean {
  return error instanceof Error && 'syscall' in error;
}
