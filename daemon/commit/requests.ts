import type { CommitRequest, CommitReply } from '../../workers/messages/messages.js';
import { State } from '../../workers/store/layout.js';
import type { Ledger } from './ledger.js';
import type { Producers } from './producers.js';
import { Staging } from './staging.js';
import type { Sweeper } from './sweeper.js';

/** Removes the series in `slots`, but none that is newer than `lastId`: its slot was reused. */
export interface Removal {
  readonly type: 'remove';
  readonly slots: readonly number[];
  readonly lastId: number;
}

interface Job {
  readonly request: CommitRequest | Removal;
  readonly answer: (verdict: CommitReply) => void;
}

const UNAVAILABLE: CommitReply = { outcome: 'journal_unavailable' };

/** The requests that wait for a commit, and those in the commit under way. Each worker bounds how many it sends. */
export class Requests {
  /** Acknowledged batches. */
  batches = 0;
  /** The batches of the commit under way. */
  staging: Staging | undefined;
  private waiting: Job[] = [];
  private decided: [Job, CommitReply][] = [];

  constructor(
    private readonly ledger: Ledger,
    private readonly producers: Producers,
    private readonly sweeper: Sweeper,
  ) {}

  get areWaiting(): boolean {
    return this.waiting.length > 0;
  }

  /** Says whether the job now waits for a commit. */
  add(job: Job, isHealthy: boolean): boolean {
    if (job.request.type === 'describe') job.answer(this.describe(job.request));
    else if (isHealthy || !this.turnAway(job)) return this.waiting.push(job) > 0;
    return false;
  }

  /** Decides and records all that wait. A batch and its sequence share a frame, so both count or neither does. */
  stage(): void {
    const { recorder } = this.ledger;
    const staging = (this.staging = new Staging(this.ledger));
    this.sweeper.removeEvicted();
    for (const job of this.waiting.splice(0)) {
      this.decided.push([job, this.decide(job.request, staging)]);
      if (recorder.isOn) recorder.encoder.endFrame();
    }
    for (const [{ request }, { outcome }] of this.decided) {
      if (request.type === 'batch' && outcome !== 'done' && outcome !== 'stale') staging.abandon(request.changes);
    }
  }

  /** Makes what was staged hold, or takes it back, and answers. */
  settle(isOnDisk: boolean): void {
    const { staging, producers } = this;
    this.staging = undefined;
    if (isOnDisk) {
      staging?.apply();
      producers.commit();
    } else {
      staging?.undo();
      producers.undo();
    }
    for (const [job, verdict] of this.decided.splice(0)) {
      if (!isOnDisk) this.turnAway(job);
      else job.answer(verdict);
      if (isOnDisk && job.request.type === 'batch' && verdict.outcome === 'done') this.batches++;
    }
  }

  turnAwayWaiting(): void {
    this.waiting = this.waiting.filter((job) => !this.turnAway(job));
  }

  /** Answers without the disk, unless the answer depends on a commit that is still under way. */
  private turnAway({ request, answer }: Job): boolean {
    const origin = request.type === 'batch' ? request.origin : undefined;
    if (origin && this.producers.isChanging(origin.id)) return false;
    if (request.type === 'batch') new Staging(this.ledger).abandon(request.changes);
    // "Nothing was counted" would not be true of a duplicate.
    answer((origin && this.producers.check(origin)) ?? UNAVAILABLE);
    return true;
  }

  private decide(request: CommitRequest | Removal, staging: Staging): CommitReply {
    const { producers } = this;
    switch (request.type) {
      case 'join':
        return producers.join(request.id, request.token, request.description);
      case 'leave':
        return producers.leave(request.id, request.generation);
      case 'describe':
        return this.describe(request);
      case 'remove': {
        const removed = request.slots.filter((slot) => this.remove(slot, request.lastId)).length;
        this.ledger.reclaimer.warnWorkers();
        return { outcome: 'done', removed };
      }
      case 'batch': {
        const verdict = request.origin && producers.check(request.origin);
        if (verdict) return verdict;
        if (request.isRefused) return { outcome: 'refused' };
        if (!staging.isFresh(request.changes)) return { outcome: 'stale' };
        staging.add(request.changes);
        this.sweeper.wake();
        return { outcome: 'done', describe: request.origin && producers.advance(request.origin) };
      }
    }
  }

  private describe({ id, generation, description }: Extract<CommitRequest, { type: 'describe' }>): CommitReply {
    return this.producers.describe(id, generation, description);
  }

  private remove(slot: number, lastId: number): boolean {
    const { ledger } = this;
    const id = ledger.catalog.ids[slot];
    if (id === 0 || id > lastId || ledger.slots.state(slot) === State.Retired) return false;
    ledger.remove(slot, 'deleted');
    this.sweeper.endLongFrame();
    return true;
  }
}
