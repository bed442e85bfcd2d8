import { setImmediate as turn, setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Image } from '../../protocol/journal/image.js';
import type { Request, Verdict } from '../../workers/ingest/messages.js';
import { type Memory, State } from '../../workers/shared/layout.js';
import { BufferPool } from './buffer-pool.js';
import { Committer, type Work } from './committer.js';
import { Holds } from './holds.js';
import type { Journal } from './journal/journal.js';
import { Ledger } from './ledger.js';
import { Producers } from './producers.js';
import { restore } from './recovery.js';
import { Staging } from './staging.js';
import { Sweeper } from './sweeper.js';

export interface CoordinatorOptions {
  readonly memory: Memory;
  /** Absent to keep everything in memory. */
  readonly journal?: Journal;
  readonly log: Logger;
  readonly eventsMetric: string;
  readonly eventsTtlMs: number;
  readonly statsdTtlMs: number;
  readonly zeroFirstMs: number;
  readonly maxProducers: number;
  /** Asked at each use, so that a reload acts at once. */
  readonly intervalMs: () => number;
  readonly lingerMs: () => number;
  readonly maxBufferBytes: () => number;
  /** The disk is in an unknown state: the process must end, and answer nobody. */
  readonly onFatal: (error: unknown) => void;
  /** For tests: a monotonic clock, and how long the disk may take. */
  readonly clockMs?: () => number;
  readonly stallMs?: number;
}

/** Removes the series of `slots` that still have these ids. */
interface Removal {
  readonly type: 'remove';
  readonly slots: readonly number[];
  readonly lastId: number;
}

interface Job {
  readonly request: Request | Removal;
  readonly answer: (verdict: Verdict) => void;
}

const SCRAPE_WAIT_MS = 1000;
const STALL_MS = 5000;
const MIN_HEAL_PAUSE_MS = 1000;
const UNAVAILABLE: Verdict = { outcome: 'journal_unavailable' };

/**
 * Orders all that changes the totals on disk into commits, one at a time: a sweep of the lanes, then every request
 * that has arrived, one sync, and only then the answers. Each worker bounds the requests that it has waiting here.
 */
export class Coordinator {
  readonly ledger: Ledger;
  readonly producers: Producers;
  readonly holds: Holds;
  readonly pool: BufferPool;
  readonly committer: Committer | undefined;
  /** Acknowledged batches. */
  batches = 0;
  lastRestoredId = 0;
  private readonly sweeper: Sweeper;
  private readonly clockMs: () => number;
  private clockOffsetMs: number;
  private jobs: Job[] = [];
  private sweepWaiters: (() => void)[] = [];
  private running: Promise<void> | undefined;
  private commitStartedMs: number | undefined;
  private healAtMs = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly options: CoordinatorOptions) {
    const { memory, journal, log, eventsTtlMs, statsdTtlMs } = options;
    this.clockMs = options.clockMs ?? (() => performance.now());
    this.clockOffsetMs = -this.clockMs();
    this.ledger = new Ledger(memory, options.eventsMetric);
    this.holds = new Holds(options.zeroFirstMs, this.clockMs);
    this.pool = new BufferPool(options.maxBufferBytes);
    this.producers = new Producers(this.ledger.recorder, options.maxProducers, this.clockMs);
    this.sweeper = new Sweeper(
      this.ledger,
      { eventsTtlMs, statsdTtlMs, isAwaited: (id) => this.holds.isAwaited(id) },
      log,
    );
    const stall = { afterMs: options.stallMs ?? STALL_MS, onStall: () => this.bypassJournal() };
    this.committer = journal && new Committer(journal, this.ledger.recorder, this.pool, log, stall);
  }

  get isHealthy(): boolean {
    return this.committer?.isHealthy ?? true;
  }

  /** How long the commit under way has taken so far. */
  get busyForMs(): number {
    return this.commitStartedMs === undefined ? 0 : this.clockMs() - this.commitStartedMs;
  }

  /** Takes over what the journal held, and begins a new segment with it. No segment is ever appended to twice. */
  async open(image: Image | undefined): Promise<void> {
    if (image) {
      this.clockOffsetMs += image.clockSeconds * 1000;
      this.setTime();
      restore(image, this.ledger);
      this.producers.restore(image.producers);
    }
    if (this.committer) await this.checkpoint(this.committer);
    this.lastRestoredId = this.ledger.catalog.lastShownId;
    this.holds.releaseUpTo(this.lastRestoredId);
  }

  /** Starts the sweeps on a timer, or starts the timer anew after a reload. */
  schedule(): void {
    clearTimeout(this.timer);
    const intervalMs = this.options.intervalMs();
    let sweptAtMs = this.clockMs();
    const tick = (): void => {
      const isDue =
        this.clockMs() - sweptAtMs >= intervalMs - 1 || this.clockMs() + this.clockOffsetMs >= this.sweeper.dueAtMs;
      if ((isDue || !this.isHealthy || !this.committer) && this.sweepWaiters.length === 0) {
        sweptAtMs = this.clockMs();
        void this.sweep();
      }
      this.timer = setTimeout(tick, intervalMs / Math.ceil(intervalMs / 1000)).unref();
    };
    tick();
  }

  /** Resolves once all that the lanes hold now is shown. */
  sweep(): Promise<void> {
    if (this.committer?.isStalled) return Promise.resolve(this.sweepInMemory());
    return new Promise((resolve) => {
      this.sweepWaiters.push(resolve);
      this.kick();
    });
  }

  /** A sweep for a reader, who would rather have the one before than wait long. */
  async refresh(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await Promise.race([this.sweep(), new Promise((resolve) => (timer = setTimeout(resolve, SCRAPE_WAIT_MS)))]);
    clearTimeout(timer);
  }

  submit(request: Request | Removal): Promise<Verdict> {
    return new Promise((answer) => {
      if (request.type === 'describe')
        return answer(this.producers.describe(request.id, request.generation, request.description));
      if (!this.isHealthy && this.turnAway({ request, answer })) return;
      this.jobs.push({ request, answer });
      this.kick();
    });
  }

  /** Writes the last counts, with the reserve if need be, and says whether they are on disk. */
  async close(): Promise<boolean> {
    const { committer } = this;
    clearTimeout(this.timer);
    await this.sweep();
    while (this.running) await this.running;
    if (!committer) return true;
    // Whoever asks from here on is not served.
    this.running = Promise.resolve();
    let isSaved = committer.isHealthy;
    if (!isSaved) {
      await committer.journal.spendReserve();
      isSaved = await this.checkpoint(committer);
    }
    if (isSaved) await committer.markClosed();
    await committer.journal.close();
    return isSaved;
  }

  private kick(): void {
    this.running ??= this.loop().catch(this.options.onFatal);
  }

  private async loop(): Promise<void> {
    do {
      const lingerMs = this.jobs.length > 0 && this.sweepWaiters.length === 0 ? this.options.lingerMs() : 0;
      await (lingerMs > 0 && this.committer ? sleep(lingerMs) : turn());
      this.commitStartedMs = this.clockMs();
      await this.commit();
      this.commitStartedMs = undefined;
    } while (this.jobs.length + this.sweepWaiters.length > 0);
    this.running = undefined;
  }

  private async commit(): Promise<void> {
    const { committer } = this;
    const waiters = this.sweepWaiters;
    this.sweepWaiters = [];
    if (committer && (committer.isHealthy ? committer.journal.wantsCheckpoint : this.clockMs() >= this.healAtMs)) {
      if (!committer.isHealthy && committer.journal.isWorthTheReserve) await committer.journal.spendReserve();
      await this.checkpoint(committer);
    } else if (this.isHealthy) {
      await this.append(waiters.length > 0);
    }
    if (!this.isHealthy) this.bypassJournal();
    for (const resolve of waiters) resolve();
    await committer?.topUpReserve();
  }

  private async append(withSweep: boolean): Promise<void> {
    const staging = new Staging(this.ledger);
    const answers: [Job, Verdict][] = [];
    const work = this.stage(withSweep, staging, answers);
    const isDone = await (this.committer?.append(work) ?? runWithoutJournal(work));
    if (isDone) {
      staging.apply();
      this.producers.commit();
    } else {
      staging.undo();
      this.producers.undo();
      this.healAtMs = this.clockMs() + MIN_HEAL_PAUSE_MS;
    }
    this.publish();
    for (const [job, verdict] of answers) {
      if (!isDone) this.turnAway(job);
      else job.answer(verdict);
      if (isDone && job.request.type === 'batch' && verdict.outcome === 'done') this.batches++;
    }
  }

  private *stage(withSweep: boolean, staging: Staging, answers: [Job, Verdict][]): Work {
    const { sweeper } = this;
    this.setTime();
    if (withSweep) {
      yield* sweeper.sweep(false);
      this.producers.forgetSilent(() => sweeper.endLongFrame());
    }
    const { jobs } = this;
    this.jobs = [];
    for (const job of jobs) {
      sweeper.removeEvicted();
      answers.push([job, this.decide(job.request, staging)]);
      if (this.ledger.recorder.isOn) this.ledger.recorder.encoder.endFrame();
    }
    for (const [{ request }, { outcome }] of answers) {
      if (request.type === 'batch' && outcome !== 'done' && outcome !== 'stale') staging.abandon(request.changes);
    }
  }

  private decide(request: Request | Removal, staging: Staging): Verdict {
    const { producers } = this;
    switch (request.type) {
      case 'join':
        return producers.join(request.id, request.token, request.description);
      case 'leave':
        return producers.leave(request.id, request.generation);
      case 'describe':
        return producers.describe(request.id, request.generation, request.description);
      case 'remove':
        return { outcome: 'done', removed: request.slots.filter((slot) => this.remove(slot, request.lastId)).length };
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

  private remove(slot: number, lastId: number): boolean {
    const { ledger } = this;
    const id = ledger.catalog.ids[slot];
    if (id === 0 || id > lastId || ledger.slots.state(slot) === State.Retired) return false;
    ledger.remove(slot, 'deleted');
    this.sweeper.endLongFrame();
    return true;
  }

  private async checkpoint(committer: Committer): Promise<boolean> {
    const startedMs = this.clockMs();
    this.setTime();
    const isDone = await committer.checkpoint(this.everything());
    // Attempts on a full disk take a tenth of the time at most.
    this.healAtMs = isDone ? 0 : this.clockMs() + Math.max(MIN_HEAL_PAUSE_MS, 10 * (this.clockMs() - startedMs));
    if (isDone) this.publish();
    else this.sweepInMemory(true);
    return isDone;
  }

  private *everything(): Work {
    yield* this.sweeper.sweep(true);
    this.producers.recordAll(() => this.sweeper.endLongFrame());
  }

  /** While the journal cannot be written, nobody waits for it. */
  private bypassJournal(): void {
    this.jobs = this.jobs.filter((job) => !this.turnAway(job));
    this.sweepInMemory();
    for (const resolve of this.sweepWaiters.splice(0)) resolve();
  }

  /** Answers without the disk, unless the answer depends on a commit that is still under way. */
  private turnAway({ request, answer }: Job): boolean {
    if (request.type !== 'batch') return (answer(UNAVAILABLE), true);
    const { origin } = request;
    if (origin && this.producers.isChanging(origin.id)) return false;
    new Staging(this.ledger).abandon(request.changes);
    // "Nothing was counted" would not be true of a duplicate.
    answer((origin && this.producers.check(origin)) ?? UNAVAILABLE);
    return true;
  }

  private sweepInMemory(all = false): void {
    const { recorder } = this.ledger;
    const { isOn } = recorder;
    recorder.isOn = false;
    this.setTime();
    Array.from(this.sweeper.sweep(all));
    this.publish();
    recorder.isOn = isOn;
  }

  private publish(): void {
    this.ledger.publish();
    this.holds.note(this.ledger.catalog.lastShownId);
  }

  private setTime(): void {
    this.ledger.setTime(this.clockMs() + this.clockOffsetMs, Date.now());
  }
}

async function runWithoutJournal(work: Work): Promise<boolean> {
  for (const steps = work[Symbol.iterator](); !steps.next().done;) await turn();
  return true;
}
