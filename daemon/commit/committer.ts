import assert from 'node:assert';
import { randomInt } from 'node:crypto';
import { setImmediate as turn } from 'node:timers/promises';
import { FrameType } from '../../protocol/journal/frames.js';
import type { Clock } from '../../protocol/model/clock.js';
import { messageOf } from '../../protocol/model/error.js';
import { isWriteFailure, type Journal } from '../journal/journal.js';
import type { Recorder } from '../journal/recorder.js';
import type { BufferPool } from './buffer-pool.js';
import type { CommitState } from './commit-state.js';

/** Between the slices of a sweep the buffer is written out once it holds this much, so that it need not grow. */
const WRITE_AT_BYTES = 128 * 1024;
const STALL_MS = 5000;

/** Work that makes entries in the journal, if it is given one. It may be paused wherever it yields. */
export type Work = (journal: Recorder | undefined) => Iterator<void>;

/**
 * Runs one piece of work at a time into the journal, and moves the `CommitState` by what the disk does. Its methods
 * reject only with a `SyncFailure`, or because of a bug.
 */
export class Committer {
  writeFailures = 0;
  private checkpointDefinitionBytes = 0;

  constructor(
    readonly journal: Journal,
    private readonly recorder: Recorder,
    private readonly pool: BufferPool,
    private readonly state: CommitState,
    private readonly stall: { clock: Clock; onStall: () => void },
  ) {}

  /** Appends the work to the journal. Returns true if all of it is on disk, and false if none of it is. */
  append(work: Work): Promise<boolean> {
    assert(this.state.name === 'ready', 'nothing is appended to a segment that lacks something');
    return this.operate(() => this.commit(() => this.run(work)));
  }

  /** Like `append`, but writes a new segment. With `onReserve`, it first deletes the file that reserves disk space. */
  checkpoint(work: Work, onReserve: boolean): Promise<boolean> {
    const { journal, recorder } = this;
    return this.operate(async () => {
      if (onReserve) await this.watched(journal.reserve.spend());
      const isDone = await this.commit(async () => {
        await this.watched(journal.beginCheckpoint());
        recorder.beginSegment(randomInt(2 ** 32));
        await this.run(work);
        recorder.encoder.mark(FrameType.CheckpointEnd);
      });
      if (isDone) this.checkpointDefinitionBytes = recorder.encoder.definitionBytes;
      // Reserve the disk space again before another program takes it.
      else if (onReserve && journal.reserve.isAmiss) await this.watched(journal.reserve.fill());
      return isDone;
    });
  }

  /** Brings the file that reserves disk space to the size that the next checkpoint may need. */
  async topUpReserve(): Promise<void> {
    const { journal } = this;
    if (!this.state.isHealthy) return;
    journal.aimReserve(this.recorder.encoder.definitionBytes - this.checkpointDefinitionBytes);
    if (journal.reserve.isAmiss) await this.operate(() => this.watched(journal.reserve.fill()));
  }

  /** Closes the journal. If all counts are saved, it first writes the mark of a clean stop. */
  async close(isSaved: boolean): Promise<void> {
    this.state.move('close');
    if (isSaved) await this.commit(() => Promise.resolve(this.recorder.encoder.mark(FrameType.Closed)));
    await this.journal.close();
  }

  private async operate<Result>(operation: () => Promise<Result>): Promise<Result> {
    this.state.move('begin');
    const result = await operation();
    this.state.move('end');
    return result;
  }

  /** Writes and syncs the entries that `fill` makes, or removes them again if a write fails. */
  private async commit(fill: () => Promise<void>): Promise<boolean> {
    const { journal, recorder } = this;
    const buffer = (recorder.encoder.out = this.pool.acquire());
    try {
      await fill();
      await this.write();
      if (journal.hasUnsynced) await this.watched(journal.commit());
      recorder.encoder.markSynced();
      return true;
    } catch (error) {
      if (!isWriteFailure(error)) throw error;
      this.writeFailures++;
      this.state.move('fail', messageOf(error));
      await this.watched(journal.abort());
      return false;
    } finally {
      this.pool.release(buffer);
    }
  }

  private async run(work: Work): Promise<void> {
    for (const steps = work(this.recorder); !steps.next().done;) {
      await (this.recorder.encoder.out.length >= WRITE_AT_BYTES ? this.write() : turn());
    }
  }

  private async write(): Promise<void> {
    const { encoder } = this.recorder;
    encoder.endFrame();
    if (encoder.out.length > 0) await this.watched(this.journal.write(encoder.out.contents()));
    encoder.out.length = 0;
  }

  /** Waits for the disk, and reports it if that takes too long. */
  private async watched(call: Promise<void>): Promise<void> {
    const cancel = this.stall.clock.after(STALL_MS, () => {
      this.state.move('stall', `the disk has not answered for ${STALL_MS / 1000} s`);
      this.stall.onStall();
    });
    await call.finally(cancel);
  }
}
