import { setImmediate as turn } from 'node:timers/promises';
import type { Logger } from 'pino';
import { atMost, type Clock, systemClock } from '../../protocol/model/clock.js';
import type { Snapshot } from '../../protocol/journal/snapshot.js';
import type { CommitRequest, CommitReply } from '../../workers/messages/messages.js';
import type { SharedMemory } from '../../workers/store/layout.js';
import { BufferPool } from './buffer-pool.js';
import { CommitLoop } from './commit-loop.js';
import { Committer, type Work } from './committer.js';
import { ZeroFirst } from '../series/zero-first.js';
import type { Journal } from '../journal/journal.js';
import { Ledger } from './ledger.js';
import { Producers } from './producers.js';
import { restore } from './restore.js';
import { type Removal, Requests } from './requests.js';
import { Sweeper } from './sweeper.js';

export interface CoordinatorOptions {
  readonly memory: SharedMemory;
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
  readonly clock?: Clock;
}

const SCRAPE_WAIT_MS = 1000;
const MIN_HEAL_PAUSE_MS = 1000;

/**
 * Orders all that changes the totals on disk into commits, one at a time: a sweep of the lanes, then every request
 * that has arrived, one sync, and only then the answers.
 */
export class Coordinator {
  readonly ledger: Ledger;
  readonly producers: Producers;
  readonly holds: ZeroFirst;
  readonly pool: BufferPool;
  readonly committer: Committer | undefined;
  lastRestoredId = 0;
  private readonly sweeper: Sweeper;
  private readonly requests: Requests;
  private readonly clock: Clock;
  private readonly loop: CommitLoop;
  /** What makes the journal's clock of this one. */
  private clockOffsetMs: number;
  private healAtMs = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly options: CoordinatorOptions) {
    const { memory, journal, log, eventsTtlMs, statsdTtlMs } = options;
    this.clock = options.clock ?? systemClock;
    this.clockOffsetMs = -this.clock.nowMs();
    this.ledger = new Ledger(memory, options.eventsMetric);
    this.holds = new ZeroFirst(options.zeroFirstMs, () => this.clock.nowMs());
    this.pool = new BufferPool(options.maxBufferBytes);
    this.producers = new Producers(this.ledger.recorder, options.maxProducers, () => this.ledger.nowMs);
    this.sweeper = new Sweeper(
      this.ledger,
      { eventsTtlMs, statsdTtlMs, isAwaited: (id) => this.holds.isAwaited(id) },
      log,
    );
    this.requests = new Requests(this.ledger, this.producers, this.sweeper);
    const stall = { clock: this.clock, onStall: () => this.bypassJournal() };
    this.committer = journal && new Committer(journal, this.ledger.recorder, this.pool, log, stall);
    const commits = {
      areRequestsWaiting: () => this.requests.areWaiting,
      lingerMs: () => (journal ? options.lingerMs() : 0),
      commit: () => this.commit(),
      onFatal: options.onFatal,
    };
    this.loop = new CommitLoop(commits, this.clock);
  }

  get isHealthy(): boolean {
    return this.committer?.isHealthy ?? true;
  }

  /** Acknowledged batches. */
  get batches(): number {
    return this.requests.batches;
  }

  /** How long the commit under way has taken so far. */
  get busyForMs(): number {
    return this.loop.busyForMs;
  }

  /** Takes over what the journal held, and begins a new segment with it. No segment is ever appended to twice. */
  async open(snapshot: Snapshot | undefined): Promise<void> {
    if (snapshot) {
      this.clockOffsetMs += snapshot.clockSeconds * 1000;
      this.setTime();
      restore(snapshot, this.ledger);
      this.producers.restore(snapshot.producers);
    }
    await this.committer?.journal.open();
    if (this.committer) await this.checkpoint(this.committer, false);
    this.lastRestoredId = this.ledger.catalog.lastShownId;
    this.holds.releaseUpTo(this.lastRestoredId);
  }

  /** Starts the sweeps on a timer, or starts the timer anew after a reload. */
  schedule(): void {
    clearTimeout(this.timer);
    const intervalMs = this.options.intervalMs();
    let sweptAtMs = this.clock.nowMs();
    const tick = (): void => {
      const isDue =
        this.clock.nowMs() - sweptAtMs >= intervalMs - 1 ||
        this.clock.nowMs() + this.clockOffsetMs >= this.sweeper.dueAtMs;
      if ((isDue || !this.isHealthy || !this.committer) && !this.loop.isSweepWanted) {
        sweptAtMs = this.clock.nowMs();
        void this.sweep();
      }
      this.timer = setTimeout(tick, intervalMs / Math.ceil(intervalMs / 1000)).unref();
    };
    tick();
  }

  /** Resolves once all that the lanes hold now is shown. */
  sweep(): Promise<void> {
    return this.committer?.isStalled ? Promise.resolve(this.sweepInMemory()) : this.loop.askForSweep();
  }

  /** A sweep for a reader, who would rather have the one before than wait long. */
  refresh(): Promise<void> {
    return atMost(this.clock, SCRAPE_WAIT_MS, this.sweep());
  }

  submit(request: CommitRequest | Removal): Promise<CommitReply> {
    return new Promise((answer) => {
      if (this.requests.add({ request, answer }, this.isHealthy)) this.loop.kick();
    });
  }

  /** Writes the last counts, with the reserve if need be, and says whether they are on disk. */
  async close(): Promise<boolean> {
    const { committer } = this;
    clearTimeout(this.timer);
    await this.sweep();
    await this.loop.end();
    if (!committer) return true;
    const isSaved = committer.isHealthy || (await this.checkpoint(committer, true));
    if (isSaved) await committer.markClosed();
    await committer.journal.close();
    return isSaved;
  }

  private async commit(): Promise<void> {
    const { committer } = this;
    const waiters = this.loop.takeSweepWaiters();
    if (committer && (committer.isHealthy ? committer.journal.wantsCheckpoint : this.clock.nowMs() >= this.healAtMs)) {
      await this.checkpoint(committer, !committer.isHealthy && committer.journal.isWorthTheReserve);
    } else if (this.isHealthy) {
      await this.append(waiters.length > 0);
    }
    if (!this.isHealthy) this.bypassJournal();
    for (const resolve of waiters) resolve();
    await committer?.topUpReserve();
  }

  private async append(withSweep: boolean): Promise<void> {
    const work = this.stage(withSweep);
    const isDone = await (this.committer?.append(work) ?? runWithoutJournal(work));
    if (!isDone) this.healAtMs = this.clock.nowMs() + MIN_HEAL_PAUSE_MS;
    // Answers are promises, so nobody hears one before the batch is shown.
    this.requests.settle(isDone);
    this.publish();
  }

  private *stage(withSweep: boolean): Work {
    this.setTime();
    if (withSweep) {
      yield* this.sweepSlices(false);
      this.producers.forgetSilent(() => this.sweeper.endLongFrame());
    }
    this.requests.stage();
  }

  private async checkpoint(committer: Committer, onReserve: boolean): Promise<boolean> {
    const startedMs = this.clock.nowMs();
    const isDone = await (onReserve
      ? committer.checkpointOnReserve(this.everything())
      : committer.checkpoint(this.everything()));
    // Attempts on a full disk take a tenth of the time at most.
    this.healAtMs = isDone
      ? 0
      : this.clock.nowMs() + Math.max(MIN_HEAL_PAUSE_MS, 10 * (this.clock.nowMs() - startedMs));
    if (isDone) this.publish();
    else this.sweepInMemory(true);
    return isDone;
  }

  private *everything(): Work {
    yield* this.sweepSlices(true);
    this.producers.recordAll(() => this.sweeper.endLongFrame());
  }

  /** The disk may take its time before each slice, and a series must not seem older by that. */
  private *sweepSlices(all: boolean): Work {
    this.setTime();
    for (const slices = this.sweeper.sweep(all); !slices.next().done; this.setTime()) yield;
  }

  /** While the journal cannot be written, nobody waits for it. */
  private bypassJournal(): void {
    this.requests.turnAwayWaiting();
    this.sweepInMemory();
    for (const resolve of this.loop.takeSweepWaiters()) resolve();
  }

  private sweepInMemory(all = false): void {
    const { recorder } = this.ledger;
    const { isOn } = recorder;
    recorder.isOn = false;
    this.setTime();
    const show = (): void => {
      Array.from(this.sweeper.sweep(all));
      this.publish();
    };
    if (this.requests.staging) this.requests.staging.without(show);
    else show();
    recorder.isOn = isOn;
  }

  private publish(): void {
    this.ledger.publish();
    this.holds.note(this.ledger.catalog.lastShownId);
  }

  private setTime(): void {
    this.ledger.setTime(this.clock.nowMs() + this.clockOffsetMs, Date.now());
  }
}

async function runWithoutJournal(work: Work): Promise<boolean> {
  for (const steps = work[Symbol.iterator](); !steps.next().done;) await turn();
  return true;
}
