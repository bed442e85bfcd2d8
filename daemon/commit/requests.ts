import { assertThat } from '../../protocol/model/error.js';
import type { CommitReply, CommitRequest } from '../../workers/messages/commit.js';
import type { Recorder } from '../journal/recorder.js';
import type { Ledger } from './ledger.js';
import type { Producers } from './producers.js';
import type { Staging } from './staging.js';
import type { Sweeper } from './sweeper.js';

/** Removes the series of `refs`. A ref whose id is above `lastId` now names a newer series, and is skipped. */
export interface Removal {
  readonly type: 'remove';
  readonly refs: readonly number[];
  readonly lastId: number;
}

interface Job {
  readonly request: CommitRequest | Removal;
  readonly answer: (reply: CommitReply) => void;
}

const UNAVAILABLE: CommitReply = { outcome: 'journal_unavailable' };

/** The requests that wait for a commit, and those in the commit under way. Each worker bounds how many it sends. */
export class Requests {
  /** How many batches were acknowledged. */
  batches = 0;
  private waiting: Job[] = [];
  private readonly decided: [Job, CommitReply][] = [];

  constructor(
    private readonly ledger: Ledger,
    private readonly staging: Staging,
    private readonly producers: Producers,
    private readonly sweeper: Sweeper,
    /** Whether all that was committed is known to be on disk. */
    private readonly isIntact: () => boolean,
  ) {}

  get areWaiting(): boolean {
    return this.waiting.length > 0;
  }

  /** Queues the job and returns true, or answers it at once and returns false. */
  add(job: Job, isHealthy: boolean): boolean {
    if (job.request.type === 'describe') job.answer(this.decide(job.request, undefined));
    else if (isHealthy || !this.turnAway(job)) return this.waiting.push(job) > 0;
    return false;
  }

  /** Decides and records the waiting jobs. A batch and its sequence share a frame, so both count or neither does. */
  stage(journal: Recorder | undefined): void {
    assertThat(this.decided.length === 0, 'one commit runs at a time');
    this.sweeper.removeEvicted(journal);
    for (const job of this.waiting.splice(0)) {
      this.decided.push([job, this.decide(job.request, journal)]);
      journal?.endFrame();
    }
    for (const [{ request }, { outcome }] of this.decided) {
      if (request.type === 'batch' && outcome !== 'done' && outcome !== 'stale') this.staging.abandon(request.changes);
    }
  }

  /** Applies and answers what was staged, once it is on disk. `isLive` says that live values were shown meanwhile. */
  confirm(isLive: boolean): void {
    this.staging.apply(isLive);
    this.producers.commit();
    for (const [{ request, answer }, reply] of this.decided.splice(0)) {
      answer(reply);
      if (request.type !== 'batch' || reply.outcome !== 'done') continue;
      this.batches++;
      this.sweeper.wake();
    }
  }

  /** Refuses what was staged, after a failed write. A removal stays in force; all else is undone. */
  refuse(): void {
    this.staging.discard();
    this.producers.undo();
    for (const [job] of this.decided.splice(0)) this.turnAway(job);
  }

  turnAwayWaiting(): void {
    this.waiting = this.waiting.filter((job) => !this.turnAway(job));
  }

  /** Refuses the job without the disk. Returns false if its answer must wait for the commit under way. */
  private turnAway({ request, answer }: Job): boolean {
    const origin = request.type === 'batch' ? request.origin : undefined;
    if (origin && this.producers.isChanging(origin.id)) return false;
    if (request.type === 'batch') this.staging.abandon(request.changes);
    // A duplicate was counted earlier, so it must not be told that nothing was counted.
    const reply = (origin && this.producers.check(origin)) ?? UNAVAILABLE;
    answer(reply.outcome === 'duplicate' && !this.isIntact() ? { outcome: 'journal_in_doubt' } : reply);
    return true;
  }

  private decide(request: CommitRequest | Removal, journal: Recorder | undefined): CommitReply {
    const { producers, staging } = this;
    switch (request.type) {
      case 'join':
        return producers.join(request.id, request.token, request.description, journal);
      case 'leave':
        return producers.leave(request.id, request.generation, journal);
      case 'describe':
        return producers.describe(request.id, request.generation, request.description);
      case 'remove':
        return { outcome: 'done', removed: this.ledger.delete(request.refs, request.lastId, journal) };
      case 'batch': {
        const refusal = request.origin && producers.check(request.origin);
        if (refusal) return refusal;
        if (request.isRefused) return { outcome: 'refused' };
        if (!staging.isFresh(request.changes)) return { outcome: 'stale' };
        staging.add(request.changes, journal);
        return { outcome: 'done', describe: request.origin && producers.advance(request.origin, journal) };
      }
    }
  }
}
