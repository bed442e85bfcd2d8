import { setImmediate as turn } from 'node:timers/promises';
import type { Logger } from 'pino';
import { FrameType } from '../../protocol/journal/frames.js';
import type { Clock } from '../../protocol/model/clock.js';
import { assertThat, messageOf } from '../../protocol/model/error.js';
import { BackgroundCheckpoint } from '../journal/background-checkpoint.js';
import { isWriteFailure, WriteRefusal } from '../journal/failures.js';
import type { Journal } from '../journal/journal.js';
import type { Recorder } from '../journal/recorder.js';
import type { SegmentRecorder } from '../journal/segment-recorder.js';
import type { Segment } from '../journal/segments.js';
import type { BufferPool } from './buffer-pool.js';
import type { CommitState } from './commit-state.js';

/** Between the slices of a sweep the buffer is written out once it holds this much, so that it need not grow. */
const WRITE_AT_BYTES = 128 * 1024;
const STALL_MS = 5000;
/** After a checkpoint in the background has failed, the next waits this long. */
const RETRY_MS = 10_000;

/** Work that makes entries in the journal, if it is given one. It may be paused wherever it yields. */
export type Work = (journal: Recorder | undefined) => Iterator<void>;

export interface CommitterHooks {
  /** The disk has not answered for too long. */
  onStall(): void;
  /** Adds to a segment all that it lacks, a slice at a time. */
  fill(segment: SegmentRecorder): Iterator<void>;
  /** A checkpoint in the background has got as far as it can alone. The next `append` completes it. */
  onCheckpointWritten(): void;
  onFatal(error: unknown): void;
}

/**
 * Runs one piece of work at a time into the journal, and moves the `CommitState` by what the disk does. Its methods
 * reject only with a `SyncFailure`, or because of a bug.
 */
export class Committer {
  writeFailures = 0;
  private background: BackgroundCheckpoint | undefined;
  /** Set while a checkpoint that was given up still has a file. */
  private cancelling: Promise<void> | undefined;
  private retryAtMs = 0;
  /** Why a checkpoint in the background last failed, and how many had succeeded by then. */
  private givenUp: { readonly cause: string; readonly checkpoints: number } | undefined;

  constructor(
    readonly journal: Journal,
    private readonly recorder: Recorder,
    private readonly pool: BufferPool,
    private readonly state: CommitState,
    private readonly clock: Clock,
    private readonly log: Logger,
    private readonly hooks: CommitterHooks,
  ) {}

  get hasWrittenCheckpoint(): boolean {
    return this.background?.file !== undefined;
  }

  /** Why the latest checkpoint in the background failed, unless one has succeeded since. */
  get checkpointFailure(): string | undefined {
    return this.givenUp?.checkpoints === this.journal.checkpoints ? this.givenUp.cause : undefined;
  }

  /** Goes on in the segment that the start has read, and says whether that worked. */
  resume(segment: Segment): Promise<boolean> {
    return this.operate(() => this.attempt(() => this.watched(this.journal.resume(segment))));
  }

  /** Appends the work to the journal. Returns true if all of it is on disk, and false if none of it is. */
  append(work: Work): Promise<boolean> {
    assertThat(this.state.name === 'ready', 'nothing is appended to a segment that lacks something');
    const { journal, recorder } = this;
    this.tendBackground();
    const written = this.background?.file;
    return this.operate(() =>
      this.attempt(async () => {
        const verified = journal.verify();
        if (!written) return this.commit(work, false, verified);
        await this.watched(verified);
        if (!this.state.isHealthy) return this.commit(work, false);
        this.background = undefined;
        journal.useCheckpoint(written);
        recorder.switchToNext();
        return this.commit(work, true);
      }),
    );
  }

  /**
   * Like `append`, for work that writes everything there is into a new segment, while nothing else is committed. With
   * `onReserve`, it first deletes the file that reserves disk space.
   */
  checkpoint(work: Work, onReserve: boolean): Promise<boolean> {
    const { journal, recorder } = this;
    return this.operate(async () => {
      await this.watched(this.cancelBackground().then(() => journal.settle()));
      if (onReserve) await this.watched(journal.reserve.spend());
      const isDone = await this.attempt(async () => {
        await this.watched(journal.reclaimDirectory());
        journal.useCheckpoint(await this.watched(journal.openCheckpoint()));
        recorder.beginNext();
        recorder.switchToNext();
        await this.commit(work, true);
      });
      // The room of the old segment is needed at once. After a failure, it is reserved again before others take it.
      if (isDone || onReserve) await this.watched(isDone ? journal.settle() : journal.reserve.fill());
      return isDone;
    });
  }

  /** Begins to bring the file that reserves disk space to the size that the next checkpoint may need. */
  topUpReserve(): void {
    if (!this.state.isHealthy) return;
    this.journal.aimReserve(this.recorder.newBytes);
    void this.journal.reserve.fill();
  }

  /** Closes the journal. If all counts are saved, it first writes the mark of a clean stop. */
  async close(isSaved: boolean): Promise<void> {
    const { encoder } = this.recorder.live;
    this.state.move('close');
    await this.cancelBackground();
    if (isSaved) await this.attempt(() => this.commit(() => [encoder.mark(FrameType.Closed)].values(), false));
    await this.journal.close();
  }

  /** Call it only between two commits, so that the next segment gets each commit whole. */
  private tendBackground(): void {
    if (this.background?.isBehind) this.giveUpBackground(new WriteRefusal('it cannot keep up with the commits'));
    if (this.background || this.cancelling || !this.journal.wantsCheckpoint || this.clock.nowMs() < this.retryAtMs)
      return;
    const next = this.recorder.beginNext();
    const background = (this.background = new BackgroundCheckpoint(this.journal, next.encoder, this.hooks.fill(next)));
    background.written.then(
      () => this.background === background && this.hooks.onCheckpointWritten(),
      (error) => this.background === background && this.giveUpBackground(error),
    );
  }

  /** The live segment still holds everything, so commits go on. */
  private giveUpBackground(error: unknown): void {
    if (!isWriteFailure(error)) return this.hooks.onFatal(error);
    void this.cancelBackground();
    this.writeFailures++;
    this.retryAtMs = this.clock.nowMs() + RETRY_MS;
    this.givenUp = { cause: messageOf(error), checkpoints: this.journal.checkpoints };
    this.log.warn({ cause: messageOf(error) }, 'a checkpoint failed: the journal grows until one succeeds');
  }

  private cancelBackground(): Promise<void> {
    const { background } = this;
    if (!background) return this.cancelling ?? Promise.resolve();
    this.background = undefined;
    this.recorder.dropNext();
    return (this.cancelling = background.cancel().finally(() => (this.cancelling = undefined)));
  }

  private async operate<Result>(operation: () => Promise<Result>): Promise<Result> {
    this.state.move('begin');
    const result = await operation();
    this.state.move('end');
    return result;
  }

  /** Says whether `writes` succeeded. If not, it removes what they have written. */
  private async attempt(writes: () => Promise<void>): Promise<boolean> {
    try {
      await writes();
      return true;
    } catch (error) {
      if (!isWriteFailure(error)) throw error;
      this.writeFailures++;
      this.state.move('fail', messageOf(error));
      void this.cancelBackground();
      await this.watched(this.journal.abort());
      return false;
    }
  }

  /** Writes and syncs the entries of `work`. Nothing is written before `verified` has resolved. */
  private async commit(work: Work, endsCheckpoint: boolean, verified?: Promise<void>): Promise<void> {
    const { journal, recorder } = this;
    const { encoder } = recorder.live;
    // A checkpoint's buffer holds its header, or the entries of the latest commits.
    const buffer = endsCheckpoint ? undefined : (encoder.out = this.pool.acquire());
    const write = async (): Promise<void> => {
      // A write could hide that a shorter file was copied over the segment.
      if (verified) await this.watched(verified);
      encoder.endFrame();
      const bytes = encoder.out.contents();
      encoder.out.length = 0;
      if (bytes.length > 0) await this.watched(journal.write(bytes));
    };
    verified?.catch(() => undefined);
    try {
      let hasPaused = false;
      for (const steps = work(recorder); !steps.next().done; hasPaused = true) {
        await (encoder.out.length >= WRITE_AT_BYTES ? write() : turn());
      }
      if (endsCheckpoint) encoder.mark(FrameType.CheckpointEnd);
      await write();
      // A request that came during a pause is younger than that check.
      if (verified && hasPaused) await this.watched(journal.verify());
      await this.watched(journal.commit());
    } finally {
      if (buffer) this.pool.release(buffer);
    }
    encoder.markSynced();
    if (endsCheckpoint) recorder.noteCheckpoint();
  }

  /** Waits for the disk, and reports it if that takes too long. */
  private async watched<Result>(call: Promise<Result>): Promise<Result> {
    const cancel = this.clock.after(STALL_MS, () => {
      this.state.move('stall', `the disk has not answered for ${STALL_MS / 1000} s`);
      void this.cancelBackground();
      this.hooks.onStall();
    });
    return call.finally(cancel);
  }
}
