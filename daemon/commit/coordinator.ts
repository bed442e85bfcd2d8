import type { Logger } from 'pino';
import { FORMAT_VERSION } from '../../protocol/journal/frames.js';
import { atMost, type Clock, systemClock } from '../../protocol/model/clock.js';
import { assertThat } from '../../protocol/model/error.js';
import type { CommitReply, CommitRequest } from '../../workers/messages/commit.js';
import { CellsByShape } from '../../workers/store/kinds/index.js';
import { Lanes } from '../../workers/store/lanes.js';
import type { SharedMemory } from '../../workers/store/memory.js';
import type { Quota } from '../../workers/store/quota.js';
import { Reclaimer } from '../../workers/store/reclaimer.js';
import { SlotTable } from '../../workers/store/slot-table.js';
import { TurnedAway } from '../../workers/store/turned-away.js';
import { type ReleaseMemory, Upkeep } from '../../workers/store/upkeep.js';
import type { Journal } from '../journal/journal.js';
import { Recorder } from '../journal/recorder.js';
import type { SegmentRecorder } from '../journal/segment-recorder.js';
import type { Segment } from '../journal/segments.js';
import { runInTurns } from '../series/pacing.js';
import type { SeriesReader } from '../series/series-reader.js';
import { VisibleSeries } from '../series/visible-series.js';
import { ZeroFirst } from '../series/zero-first.js';
import { BufferPool } from './buffer-pool.js';
import { CommitLoop } from './commit-loop.js';
import { CommitState } from './commit-state.js';
import { Committer, type Work } from './committer.js';
import { Digests } from './digests.js';
import { Expiry } from './expiry.js';
import { JournalClock } from './journal-clock.js';
import { Ledger } from './ledger.js';
import { Producers } from './producers.js';
import type { RecordKeeper } from './record-keeper.js';
import { RemovalPace } from './removal-pace.js';
import type { StorageFigures } from './report.js';
import { type Removal, Requests } from './requests.js';
import { restore } from './restore.js';
import { Runs } from './runs.js';
import { Staging } from './staging.js';
import { StreamsOnDemand } from './streams/on-demand.js';
import { Sweeper } from './sweeper.js';

export interface CoordinatorOptions {
  readonly memory: SharedMemory;
  /** Absent to keep everything in memory. */
  readonly journal?: Journal;
  readonly log: Logger;
  readonly eventsMetric: string;
  readonly eventsTtlMs: number;
  readonly statsdTtlMs: number;
  readonly streamTtlMs: number;
  readonly zeroFirstMs: number;
  readonly maxProducers: number;
  readonly producerSilenceMs: number;
  /** Asked at each use, so that a reload acts at once. */
  readonly intervalMs: () => number;
  readonly lingerMs: () => number;
  readonly maxBufferBytes: () => number;
  /** Called when the disk is in an unknown state. The process must end, and answer nobody. */
  readonly onFatal: (error: unknown) => void;
  /** Absent where memory cannot be handed back to the system. */
  readonly releaseMemory?: ReleaseMemory;
  readonly clock?: Clock;
}

const SCRAPE_WAIT_MS = 1000;
const MIN_HEAL_PAUSE_MS = 1000;
/** While requests wait, a commit takes this many slices of a sweep, and leaves the rest to the next commits. */
const SLICES_PER_COMMIT = 4;

/**
 * Orders all that changes the totals on disk into commits, one at a time: a sweep of the lanes, then every request
 * that has arrived, one sync, and only then the answers. While the journal cannot be written, requests are refused and
 * readers see live values, until a checkpoint succeeds.
 */
export class Coordinator {
  readonly producers: Producers;
  readonly zeroFirst: ZeroFirst;
  readonly pool: BufferPool;
  readonly removalPace = new RemovalPace();
  readonly turnedAway: TurnedAway;
  private readonly table: SlotTable;
  private readonly cells: CellsByShape;
  private readonly upkeep: Upkeep;
  private readonly reclaimer: Reclaimer;
  private readonly visible: VisibleSeries;
  private readonly ledger: Ledger;
  private readonly sweeper: Sweeper;
  private readonly requests: Requests;
  private readonly streams: StreamsOnDemand;
  private readonly digests: Digests;
  private readonly runs: Runs;
  private readonly keepers: RecordKeeper[];
  private readonly state: CommitState;
  private readonly recorder: Recorder | undefined;
  private readonly committer: Committer | undefined;
  private readonly loop: CommitLoop;
  private readonly clock: Clock;
  private readonly journalClock: JournalClock;
  /** When a checkpoint is next tried, after a failure. */
  private healAtMs = 0;
  /** The sweep that is under way, and who waits for it. */
  private sweeping: { slices: Iterator<void>; waiters: (() => void)[] } | undefined;
  private tidying: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly options: CoordinatorOptions) {
    const { memory, journal, log, eventsTtlMs, statsdTtlMs, onFatal } = options;
    const clock = (this.clock = options.clock ?? systemClock);
    const journalClock = (this.journalClock = new JournalClock(clock));
    const table = (this.table = new SlotTable(memory, memory.limits.workers));
    this.turnedAway = new TurnedAway(memory, table.slots);
    const lanes = new Lanes(table);
    const cells = (this.cells = new CellsByShape(table.slots, lanes));
    this.upkeep = new Upkeep(table, lanes, cells, options.releaseMemory);
    const reclaimer = (this.reclaimer = new Reclaimer(table, cells));
    const visible = (this.visible = new VisibleSeries(table, lanes, cells, options.eventsMetric, log));
    const ledger = (this.ledger = new Ledger(table, lanes, cells, reclaimer, visible, journalClock));
    const staging = new Staging(table, lanes, cells, ledger);
    this.zeroFirst = new ZeroFirst(options.zeroFirstMs, () => clock.nowMs());
    const expiry = new Expiry(eventsTtlMs, statsdTtlMs, visible, this.zeroFirst, this.removalPace);
    this.sweeper = new Sweeper(table, lanes, reclaimer, ledger, staging, expiry, journalClock, log);
    this.producers = new Producers(options, journalClock, log);
    const recordBytes = (): number => this.keepers.reduce((sum, { storedBytes }) => sum + storedBytes, 0);
    const recorder = (this.recorder =
      journal && new Recorder(table.slots, memory.slotCapacity, (slot) => ledger.createdMs(slot), recordBytes));
    const runs = (this.runs = new Runs(journalClock, recorder));
    const streams = (this.streams = new StreamsOnDemand(({ GaugeSeries, Streams }) => {
      const gaugeSeries = new GaugeSeries(table.slots, lanes, cells, ledger, reclaimer, expiry, recorder);
      return new Streams(table, cells, staging, journalClock, gaugeSeries, options.streamTtlMs, runs);
    }));
    const digests = (this.digests = new Digests(journalClock, table.budget));
    this.keepers = [runs, streams, digests];
    const isIntact = (): boolean => journal?.isIntact ?? true;
    this.requests = new Requests(ledger, staging, this.producers, streams, digests, this.sweeper, isIntact);
    this.pool = new BufferPool(options.maxBufferBytes);
    this.state = new CommitState(log);
    if (journal && recorder) {
      this.committer = new Committer(journal, recorder, this.pool, this.state, clock, log, {
        onStall: () => this.bypassJournal(),
        fill: (segment) => this.copyTo(segment),
        onCheckpointWritten: () => this.loop.kick(),
        onFatal,
      });
      reclaimer.onFree((slot) => recorder.forget(slot));
    }
    const commits = {
      areRequestsWaiting: () => this.requests.areWaiting,
      isUnfinished: () => this.sweeping !== undefined || this.committer?.hasWrittenCheckpoint === true,
      lingerMs: () => (journal ? options.lingerMs() : 0),
      commit: () => this.commit(),
      onFatal,
    };
    this.loop = new CommitLoop(commits, clock);
  }

  get series(): SeriesReader {
    return this.visible;
  }

  /** How much of the room for series is taken, with series that are not shown yet. */
  get quota(): Pick<Quota, 'series' | 'seriesOf' | 'hasRoom' | 'reserve'> {
    return this.table.quota;
  }

  /** For a part that hears from workers of slots, which may not be shown yet. */
  get slotView(): Pick<SlotTable, 'slots' | 'top'> {
    return this.table;
  }

  get isHealthy(): boolean {
    return this.state.isHealthy;
  }

  /** How long the commit under way has taken so far. */
  get busyForMs(): number {
    return this.loop.busyForMs;
  }

  get figures(): StorageFigures {
    const { journal } = this.options;
    const { sizeBytes = 0, syncs = 0, checkpoints = 0 } = journal ?? {};
    return {
      series: this.visible.count,
      removed: this.ledger.removed,
      memoryUsedBytes: this.table.budget.shownBytes,
      saturatedCounters: this.visible.saturated.size,
      producers: this.producers.size,
      otlp: { ...this.streams.figures, digests: this.digests.size, evictedDigests: this.digests.evictions },
      batches: this.requests.batches,
      journal: { enabled: journal !== undefined, healthy: this.isHealthy, sizeBytes, syncs, checkpoints },
      writeFailures: this.committer?.writeFailures ?? 0,
      journalFailure: this.state.cause,
      checkpointFailure: this.committer?.checkpointFailure,
      neededDiskBytes: journal?.neededBytes ?? 0,
    };
  }

  /** Has a part's records restored, swept and copied with the totals. Call it before `open`. */
  register(keeper: RecordKeeper): void {
    this.keepers.push(keeper);
  }

  /** Takes over what the journal holds, and goes on in its segment. The segment's source is closed afterwards. */
  async open(segment: Segment | undefined): Promise<void> {
    const { visible, committer, recorder } = this;
    let needsCheckpoint = true;
    if (segment) {
      const { snapshot } = segment;
      this.journalClock.resumeFrom(snapshot.clockSeconds);
      const isWhole = this.table.restoring(() => restore(snapshot, this.table, this.cells, this.ledger, recorder));
      needsCheckpoint = !isWhole || segment.version < FORMAT_VERSION;
      this.producers.restore(snapshot.producers);
      recorder?.resume(segment);
      this.publish();
      for (const keeper of this.keepers) keeper.restore(snapshot);
    }
    await committer?.journal.reserve.open();
    const isResumed = segment && (await committer?.resume(segment));
    await segment?.source.close();
    if (committer && (needsCheckpoint || !isResumed)) await this.checkpoint(committer, false);
    // This removes what expired or gave way, before a reader can see it.
    else if (committer) await this.sweep();
    visible.lastRestoredId = visible.lastShownId;
    this.zeroFirst.releaseUpTo(visible.lastRestoredId);
  }

  /** Starts the sweeps on a timer, or starts the timer anew after a reload. */
  schedule(): void {
    clearTimeout(this.timer);
    const intervalMs = this.options.intervalMs();
    let sweptAtMs = this.clock.nowMs();
    const tick = (): void => {
      const isDue =
        this.clock.nowMs() - sweptAtMs >= intervalMs - 1 || this.journalClock.liveMs >= this.sweeper.dueAtMs;
      if ((isDue || !this.isHealthy || !this.committer) && !this.loop.isSweepWanted) {
        sweptAtMs = this.clock.nowMs();
        void this.sweep();
      }
      void this.tidy();
      this.timer = setTimeout(tick, intervalMs / Math.ceil(intervalMs / 1000)).unref();
    };
    tick();
  }

  /** Resolves once all that the lanes hold now is shown. */
  sweep(): Promise<void> {
    return this.state.name === 'stalled' ? Promise.resolve(this.showLiveValues()) : this.loop.askForSweep();
  }

  /** Like `sweep`, but waits a second at most: for a reader, older values are better than a late answer. */
  refresh(): Promise<void> {
    return atMost(this.clock, SCRAPE_WAIT_MS, this.sweep());
  }

  /** The Unix time of the second in which a series that is shown was last written, if that is known. */
  lastWriteMs(ref: number): number | undefined {
    return this.runs.unixMsOf(this.ledger.activeAtMs(ref));
  }

  /** Gives back the memory that series no longer need. */
  tidy(): Promise<void> {
    return (this.tidying ??= runInTurns(this.upkeep.run()).then(
      () => (this.tidying = undefined),
      this.options.onFatal,
    ));
  }

  /** Counts memory that a part keeps for series toward the limit, in multiples of 16 bytes. */
  charge(bytes: number): void {
    this.table.budget.charge(bytes);
  }

  submit(request: CommitRequest | Removal): Promise<CommitReply> {
    return new Promise((answer) => {
      if (this.requests.add({ request, answer }, this.isHealthy)) this.loop.kick();
    });
  }

  /** Undoes what a worker left half done. Call it only once its thread has ended. */
  buryWorker(worker: number): void {
    this.reclaimer.buryWorker(worker);
  }

  /** Writes the last counts, using the reserved disk space if need be, and says whether they are on disk. */
  async close(): Promise<boolean> {
    const { committer } = this;
    clearTimeout(this.timer);
    await this.sweep();
    await this.loop.end();
    if (!committer) return true;
    const isSaved = this.isHealthy || (await this.checkpoint(committer, true));
    await committer.close(isSaved);
    return isSaved;
  }

  private async commit(): Promise<void> {
    const { committer } = this;
    let waiters: (() => void)[] = [];
    if (this.isHealthy) {
      waiters = await this.append();
    } else if (committer && this.clock.nowMs() >= this.healAtMs) {
      waiters = this.loop.takeSweepWaiters();
      await this.checkpoint(committer, committer.journal.isWorthTheReserve);
    }
    if (!this.isHealthy) this.bypassJournal();
    for (const resolve of waiters) resolve();
    committer?.topUpReserve();
  }

  /** Returns those who waited for a sweep that this commit has ended. */
  private async append(): Promise<(() => void)[]> {
    const waiters: (() => void)[] = [];
    const work: Work = (journal) => this.changes(journal, waiters);
    if (await (this.committer?.append(work) ?? runInTurns(work(undefined)).then(() => true))) {
      this.requests.confirm(!this.isHealthy);
    } else {
      this.healAtMs = this.clock.nowMs() + MIN_HEAL_PAUSE_MS;
      this.requests.refuse();
    }
    // Answers are promises, so nobody hears one before the batch is shown.
    this.publish();
    return waiters;
  }

  private async checkpoint(committer: Committer, onReserve: boolean): Promise<boolean> {
    const startedMs = this.clock.nowMs();
    const isDone = await committer.checkpoint((journal) => this.everything(journal), onReserve);
    // Attempts on a full disk take a tenth of the time at most.
    const pauseMs = Math.max(MIN_HEAL_PAUSE_MS, 10 * (this.clock.nowMs() - startedMs));
    this.healAtMs = isDone ? 0 : this.clock.nowMs() + pauseMs;
    if (isDone) this.publish();
    else this.showLiveValues(true);
    return isDone;
  }

  /** If a sweep comes to its end, it adds those who wait for that to `served`. */
  private *changes(journal: Recorder | undefined, served: (() => void)[]): Generator<void> {
    this.advanceClock();
    if (this.loop.isSweepWanted)
      this.sweeping ??= { slices: this.wholeSweep(journal), waiters: this.loop.takeSweepWaiters() };
    for (let slices = 0; this.sweeping && (slices < SLICES_PER_COMMIT || !this.requests.areWaiting); slices++) {
      if (this.sweeping.slices.next().done) {
        served.push(...this.sweeping.waiters);
        this.sweeping = undefined;
        this.producers.forgetSilent(journal);
      } else yield;
    }
    this.requests.stage(journal);
  }

  private *copyTo(segment: SegmentRecorder): Generator<void> {
    yield* this.ledger.copyTo(segment);
    yield* this.producers.copyTo(segment);
    for (const keeper of this.keepers) yield* keeper.copyTo(segment);
  }

  private *everything(journal: Recorder | undefined): Generator<void> {
    yield* this.sweepSlices(true, journal);
    if (journal) yield* this.copyTo(journal.live);
  }

  private *wholeSweep(journal: Recorder | undefined): Generator<void> {
    yield* this.sweepSlices(false, journal);
    for (const keeper of this.keepers) yield* keeper.sweep(journal);
  }

  /** Advances the clock before each slice, so that a wait for the disk does not make a series seem older. */
  private *sweepSlices(all: boolean, journal: Recorder | undefined): Generator<void> {
    this.advanceClock();
    for (const slices = this.sweeper.sweep(all, journal); !slices.next().done; this.advanceClock()) yield;
  }

  /** Refuses the waiting requests and shows live values, so that nobody waits for a journal that is failing. */
  private bypassJournal(): void {
    this.requests.turnAwayWaiting();
    this.showLiveValues();
    for (const resolve of [...(this.sweeping?.waiters ?? []), ...this.loop.takeSweepWaiters()]) resolve();
    this.sweeping = undefined;
  }

  private showLiveValues(all = false): void {
    assertThat(!this.isHealthy, 'a healthy daemon shows only what is on disk');
    Array.from(this.sweepSlices(all, undefined));
    this.publish();
  }

  private publish(): void {
    this.ledger.publish();
    this.zeroFirst.note(this.visible.lastShownId);
  }

  private advanceClock(): void {
    this.journalClock.advance();
    this.recorder?.setClock(this.journalClock.nowMs);
    this.runs.follow();
  }
}
