import { assertThat } from '../../protocol/model/error.js';
import type { BatchRequest, CommitReply, CommitRequest } from '../../workers/messages/commit.js';
import type { Recorder } from '../journal/recorder.js';
import type { Digests } from './digests.js';
import type { Ledger } from './ledger.js';
import type { Producers } from './producers.js';
import type { Staging } from './staging.js';
import type { StreamsOnDemand } from './streams/on-demand.js';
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

/** Most replies are this one object, which a message to a worker then holds only once. */
const DONE: CommitReply = { outcome: 'done' };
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
    private readonly streams: StreamsOnDemand,
    private readonly digests: Digests,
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

  /** Decides and records the waiting jobs. A batch shares a frame with its sequence, digest and streams. */
  stage(journal: Recorder | undefined): void {
    assertThat(this.decided.length === 0, 'one commit runs at a time');
    this.sweeper.removeEvicted(journal);
    for (const job of this.waiting.splice(0)) {
      this.decided.push([job, this.decide(job.request, journal)]);
      journal?.endLongFrame();
    }
    for (const [{ request }, { outcome, refusedPoints }] of this.decided) {
      const isUnused = refusedPoints || (outcome !== 'done' && outcome !== 'stale');
      if (request.type === 'batch' && isUnused) this.staging.abandon(request);
    }
  }

  /** Applies and answers what was staged, once it is on disk. `isLive` says that live values were shown meanwhile. */
  confirm(isLive: boolean): void {
    this.staging.apply(isLive);
    for (const part of [this.producers, this.streams, this.digests]) part.commit();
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
    for (const part of [this.producers, this.streams, this.digests]) part.undo();
    for (const [job] of this.decided.splice(0)) this.turnAway(job);
  }

  turnAwayWaiting(): void {
    this.waiting = this.waiting.filter((job) => !this.turnAway(job));
  }

  /** Refuses the job without the disk. Returns false if its answer must wait for the commit under way. */
  private turnAway({ request, answer }: Job): boolean {
    const origin = request.type === 'batch' ? request.origin : undefined;
    if (origin && this.producers.isChanging(origin.id)) return false;
    if (request.type === 'batch') this.staging.abandon(request);
    // A duplicate was counted earlier, so it must not be told that nothing was counted.
    const reply = (origin && this.producers.check(origin)) ?? UNAVAILABLE;
    answer(reply.outcome === 'duplicate' && !this.isIntact() ? { outcome: 'journal_in_doubt' } : reply);
    return true;
  }

  private decide(request: CommitRequest | Removal, journal: Recorder | undefined): CommitReply {
    const { producers } = this;
    switch (request.type) {
      case 'join':
        return producers.join(request.id, request.token, request.description, journal);
      case 'leave':
        return producers.leave(request.id, request.generation, journal);
      case 'describe':
        return producers.describe(request.id, request.generation, request.description);
      case 'remove':
        return { outcome: 'done', removed: this.ledger.delete(request.refs, request.lastId, journal) };
      case 'batch':
        return this.decideBatch(request, journal);
    }
  }

  private decideBatch(request: BatchRequest, journal: Recorder | undefined): CommitReply {
    const { producers, staging, digests } = this;
    const { origin, digest, points } = request;
    const refusal = origin && producers.check(origin);
    if (refusal) return refusal;
    if (digest && digests.has(digest)) return { outcome: 'duplicate' };
    if (request.isRefused) return { outcome: 'refused' };
    if (!staging.isFresh(request)) return { outcome: 'stale' };
    staging.add(request.changes, journal);
    const reply = points ? { ...DONE, ...this.streams.add(points, journal) } : DONE;
    if (digest) digests.add(digest, journal);
    return origin && producers.advance(origin, journal) ? { ...reply, describe: true } : reply;
  }
}
