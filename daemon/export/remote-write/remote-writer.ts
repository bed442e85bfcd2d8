import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf } from '../../../protocol/model/error.js';
import { KINDS } from '../../../protocol/model/kinds/index.js';
import type { Row } from '../../../protocol/model/row.js';
import { SeriesEncoder } from '../../../protocol/remote-write/series-encoder.js';
import type { BufferPool } from '../../commit/buffer-pool.js';
import type { RemoteWriteConfig } from '../../config/remote-write-config.js';
import { pausesFor } from '../../series/pacing.js';
import type { Health, HealthCheck } from '../../telemetry/health.js';
import { Receiver } from './receiver.js';
import { RemovalBacklog } from './removal-backlog.js';
import { RequestBuilder } from './request-builder.js';
import { SampleClock } from './sample-clock.js';
import { SendQueue } from './send-queue.js';
import { Timeline } from './timeline.js';
import { WarningLimit } from './warning-limit.js';
import { WriteHealth } from './write-health.js';
import { WriteStats } from './write-stats.js';

/** A push waits while the queue is larger than this. */
const MAX_QUEUE_BYTES = 16 * 1024 * 1024;
/** Removals wait too, unless one request has taken this long: a dead receiver must not keep series from ending. */
const REMOVAL_PATIENCE_MS = 10_000;
/** Removed series that do not wait have some more room, and are left out beyond it. */
const MAX_QUEUE_BYTES_FOR_REMOVED = MAX_QUEUE_BYTES + 4 * 1024 * 1024;
/** A push pauses after this much work, because the same thread acknowledges batches. */
const SLICE_MS = 2;
const ROWS_PER_CLOCK_READ = 16;
/** The share of the interval that a push may spend waiting while datagrams pile up. */
const GIVE_WAY_SHARE = 0.2;
const STOP_TIMEOUT_MS = 4000;
const DROPPED = 'remote write has no room for the last values and stale markers of removed series, and drops them';
const CROWDED = 'too many series ended at once: a receiver that deduplicates may lose their last values';

export interface SeriesSource {
  /** Brings the disk up to date, and with it what `rows` gives. */
  refresh(): Promise<void>;
  /** The series that clients have made when the first row is read. The reader may pause for any time between rows. */
  rows(): Iterable<Row>;
  /** The daemon's own metrics, with id 0. */
  ownRows(): Row[];
  /**
   * Ids up to this came from the journal and are never new. Every id below the highest that a whole pass of `rows`
   * gave was in that pass or is gone.
   */
  readonly lastRestoredId: number;
  /** Calls `listener` when a series stops being shown. The same name and labels may come back under a new id. */
  onRemoved(listener: (row: Row) => void): void;
}

export interface RemoteWriterOptions {
  url: string;
  intervalMs: number;
  /** The labels added to every series, `job` and `instance` among them. */
  labels: Record<string, string>;
  zeroFirst: boolean;
  config: RemoteWriteConfig;
  source: SeriesSource;
  pool: BufferPool;
  /** Whether datagrams pile up, so that a push should give way. */
  hasBacklog?: () => boolean;
  removalPatienceMs?: number;
  log: Logger;
}

/**
 * Pushes every series' total at each interval. Because they are totals, a push that is skipped or refused costs a
 * point on a graph and never a count.
 */
export class RemoteWriter {
  readonly removals: RemovalBacklog;
  private readonly stats = new WriteStats();
  private readonly clock = new SampleClock();
  private readonly receiver: Receiver;
  private readonly queue: SendQueue;
  private readonly health: WriteHealth;
  private readonly builder: RequestBuilder;
  private readonly timeline: Timeline;
  private readonly warnings = new WarningLimit();
  private highestPushedId = 0;
  private removalSliceEndMs = 0;
  private timer: NodeJS.Timeout | undefined;
  private pushing: Promise<void> | undefined;
  private stopping: Promise<void> | undefined;

  constructor(private readonly options: RemoteWriterOptions) {
    const { url, intervalMs, labels, config, source, pool, log } = options;
    const encoder = new SeriesEncoder(labels, config.sendNativeHistograms);
    this.receiver = new Receiver(url, config);
    this.health = new WriteHealth({ intervalMs, maxQueueBytes: MAX_QUEUE_BYTES, maxAgeMs: config.maxAgeMs });
    this.queue = new SendQueue(this.receiver, config, this.stats, log, (...attempt) => this.health.note(...attempt));
    this.timeline = new Timeline(intervalMs, () => this.warnSeldom(CROWDED));
    this.builder = new RequestBuilder(encoder, this.clock, this.timeline, pool, config.maxSamplesPerSend, (request) =>
      this.queue.add(request),
    );
    this.removals = new RemovalBacklog({
      write: (row) => this.addRemoved(row),
      pause: () => this.pauseForRemovals(),
      onEmpty: (wasFull) => {
        this.builder.endRound();
        // The next sweep expires the series that had to wait.
        if (wasFull && !this.stopping) void source.refresh();
      },
    });
    source.onRemoved((row) => this.removals.add(row));
  }

  start(): void {
    this.timer = setInterval(() => this.tick(), this.options.intervalMs);
    this.tick();
  }

  ownRows(): Row[] {
    return this.stats.rows(this.queue.sizeBytes);
  }

  healthCheck(health: Health): HealthCheck {
    return this.health.check(health, this.queue, this.stats);
  }

  /** Makes a last push, for a few seconds at most. It marks nothing stale: the series go on after a restart. */
  stop(): Promise<void> {
    return (this.stopping ??= this.finish());
  }

  private async finish(): Promise<void> {
    const { queue, receiver } = this;
    const hasStarted = this.timer !== undefined;
    clearInterval(this.timer);
    queue.hurry();
    let deadline: NodeJS.Timeout | undefined;
    const timeout = new Promise<false>((resolve) => (deadline = setTimeout(resolve, STOP_TIMEOUT_MS, false)));
    if (hasStarted && !(await Promise.race([this.pushLast(), timeout]))) {
      this.options.log.warn({ url: receiver.name }, 'remote write could not finish its last push');
    }
    clearTimeout(deadline);
    queue.close();
    receiver.close();
  }

  private async pushLast(): Promise<boolean> {
    await this.pushing;
    if (!this.queue.isClosed) await this.push(true);
    await this.queue.shrunkTo(0);
    return !this.queue.isClosed;
  }

  private tick(): void {
    if (this.pushing) this.stats.skippedPushes++;
    else this.pushing = this.push(false).finally(() => (this.pushing = undefined));
  }

  private async push(isLastPush: boolean): Promise<void> {
    const { builder, queue } = this;
    try {
      await queue.shrunkTo(MAX_QUEUE_BYTES);
      await this.options.source.refresh();
      await this.addRows(isLastPush);
      builder.endRound();
    } catch (error) {
      builder.endRound();
      this.options.log.error({ reason: messageOf(error) }, 'remote write could not read the series');
    }
  }

  private async addRows(isLastPush: boolean): Promise<void> {
    const { builder, queue } = this;
    const { source, zeroFirst, intervalMs, hasBacklog = () => false } = this.options;
    // A series that has come back must follow the end of its earlier life, so nothing pauses from here to the listing.
    while (!this.removals.isEmpty) await this.removals.caughtUp();
    builder.endRound();
    this.clock.forgetFutureAfter(queue.latestMs);
    // A 0 after a stored value would read as a reset, so it goes only to series that the receiver cannot have.
    // That includes those whose first request was turned away or discarded: they get their 0 again.
    const lastKnownId = zeroFirst ? Math.max(source.lastRestoredId, queue.highestId) : Infinity;
    const { discards } = queue;
    let sliceEndMs = performance.now() + SLICE_MS;
    let count = 0;
    const pause = pausesFor(hasBacklog, GIVE_WAY_SHARE * intervalMs);

    for (const row of source.ownRows()) builder.add(row, { isNew: false, isRemoved: false, isLastPush });
    // Pauses come after a row is written and before the next is read, so that no row follows its own stale marker.
    for (const row of source.rows()) {
      builder.add(row, { isNew: row.id > lastKnownId, isRemoved: false, isLastPush });
      this.highestPushedId = Math.max(this.highestPushedId, row.id);
      const isFull = queue.sizeBytes > MAX_QUEUE_BYTES;
      const isSliceOver = ++count % ROWS_PER_CLOCK_READ === 0 && performance.now() > sliceEndMs;
      if (!isFull && !isSliceOver) continue;
      if (isFull) builder.flush();
      await (isFull ? queue.shrunkTo(MAX_QUEUE_BYTES / 2) : pause());
      if (queue.isClosed || queue.discards !== discards) return;
      sliceEndMs = performance.now() + SLICE_MS;
    }
  }

  /** The last value goes with the stale marker, so a series that lived between two pushes is counted too. */
  private addRemoved(row: Row): void {
    const { builder, queue } = this;
    const { source, zeroFirst } = this.options;
    if (queue.isClosed) return;
    const isNew = zeroFirst && row.id > Math.max(this.highestPushedId, source.lastRestoredId);
    if (queue.sizeBytes <= MAX_QUEUE_BYTES_FOR_REMOVED) return builder.add(row, { isNew, isRemoved: true });
    this.stats.droppedSamples.queue_full += 2 * KINDS[row.shape.kind].pointValues(row).length;
    this.timeline.noteUntoldEnd();
    this.warnSeldom(DROPPED);
  }

  private pauseForRemovals(): Promise<void> | undefined {
    const { queue } = this;
    const { removalPatienceMs = REMOVAL_PATIENCE_MS } = this.options;
    const mustWait = queue.sizeBytes > MAX_QUEUE_BYTES && queue.stuckForMs < removalPatienceMs;
    if (!mustWait && performance.now() < this.removalSliceEndMs) return undefined;
    return (mustWait ? queue.shrunkOrStuck(MAX_QUEUE_BYTES / 2, removalPatienceMs) : nextTurn()).then(() => {
      this.removalSliceEndMs = performance.now() + 2 * SLICE_MS;
    });
  }

  private warnSeldom(message: string): void {
    if (this.warnings.admits(message)) this.options.log.warn({ url: this.receiver.name }, message);
  }
}
