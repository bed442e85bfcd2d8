import { backoffMs } from '../../../../protocol/client/destination.js';
import { messageOf, MeterdError } from '../../../../protocol/model/error.js';
import type { Wrapper } from '../unwrapper.js';
import { Batcher } from './batcher.js';
import type { BatchBody } from './body.js';
import { Courier, newProducerId, type DaemonRoute } from './courier.js';
import { Delivery } from './delivery.js';
import { FileLister } from './listing.js';
import type { Notices } from './notices.js';
import type { FollowState } from './state.js';
import type { StateFile } from './state-file.js';
import { Tracker } from './tracker.js';

const MIN_SCAN_PAUSE_MS = 250;
const MAX_SCAN_PAUSE_MS = 5000;
/** With thousands of files, the pause between scans is this many times as long as a scan. */
const PAUSE_PER_SCAN_TIME = 20;
/** Each scan that finds lines writes the state. A large one makes the pause longer, so as not to wear the disk out. */
const STATE_BYTES_PER_MS = 256;

export interface FollowOptions {
  /** Absolute paths or globs. */
  readonly patterns: readonly string[];
  readonly isFromStart: boolean;
  readonly wrapper: Wrapper | undefined;
  readonly maxOpenFiles: number;
  readonly route: DaemonRoute;
}

/**
 * Follows files, one step at a time. It holds one batch, and the files are its queue: while the daemon is away it reads
 * no further, but goes on scanning, so that each generation of a log is open before it can be deleted.
 */
export class Follower {
  private readonly state: FollowState;
  private readonly isFirstStart: boolean;
  private readonly tracker: Tracker;
  private readonly batcher: Batcher;
  private readonly delivery: Delivery;
  private body: BatchBody | undefined;
  private nextScanMs = 0;
  private nextAttemptMs = 0;
  private failures = 0;

  constructor(
    private readonly options: FollowOptions,
    private readonly stateFile: StateFile,
    private readonly notices: Notices,
    private readonly nowMs: () => number,
  ) {
    const stored = stateFile.load();
    const state = (this.state = stored ?? newState());
    const lister = new FileLister(new Set(options.patterns), (path) => stateFile.owns(path), notices);
    const openFiles = { count: 0, limit: options.maxOpenFiles };
    this.isFirstStart = !stored;
    this.tracker = new Tracker({ state, lister, notices, openFiles, scratchPath: stateFile.scratchPath }, nowMs());
    this.batcher = new Batcher(state, options.wrapper, notices);
    this.delivery = new Delivery(state, () => this.save(), new Courier(state.producer, options.route), notices);
  }

  /** Finds the files, and returns how many logs they are. From then on, no line that is written to them is missed. */
  async start(): Promise<number> {
    const { state, tracker } = this;
    const { isFromStart, patterns } = this.options;
    const known = new Set(state.patterns);
    const newPatterns = new Set(patterns.filter((pattern) => !known.has(pattern)));
    await tracker.catchUp(this.nowMs(), { isFirst: this.isFirstStart, isFromStart, newPatterns });
    state.patterns = patterns;
    if (newPatterns.size > 0) this.save();
    return tracker.files.filter((file) => file.isCurrent).length;
  }

  /** Does what is due, and returns how long to wait before the next step. */
  async step(): Promise<number> {
    const { state, delivery } = this;
    const isScanDue = this.nowMs() >= this.nextScanMs;
    if (isScanDue) await this.scan();
    if (!state.pending) this.body = this.batcher.read(this.tracker.files, this.nowMs());
    else this.body ??= this.batcher.readAgain(state.pending, this.tracker.files);
    if (state.pending && !this.body) return Math.max(0, this.nextScanMs - this.nowMs());
    try {
      if (delivery.hasWork && this.nowMs() >= this.nextAttemptMs) {
        const failure = await delivery.advance(this.body, this.nowMs());
        if (!delivery.hasWork) this.failures = 0;
        if (!failure) return 0;
        // That the daemon has forgotten the producer is put right by the next steps.
        this.pause(failure.kind === 'stale' ? undefined : failure.message, failure.retryAfterMs);
        this.save();
      } else if (isScanDue) this.save();
    } catch (error) {
      if (!(error instanceof MeterdError)) throw error;
      this.pause(error.message, 0);
    }
    return Math.max(0, Math.min(this.nextScanMs, delivery.hasWork ? this.nextAttemptMs : Infinity) - this.nowMs());
  }

  /** A save that is missed does no harm: the next start asks the daemon about the batch that the old state names. */
  save(): void {
    try {
      this.stateFile.save(this.state);
    } catch (cause) {
      throw new MeterdError('state', `cannot write ${this.stateFile.path}: ${messageOf(cause)}`, { cause });
    }
  }

  close(): void {
    this.tracker.close();
  }

  private async scan(): Promise<void> {
    const startMs = this.nowMs();
    await this.tracker.catchUp(startMs);
    const pauseMs = Math.max(
      (this.nowMs() - startMs) * PAUSE_PER_SCAN_TIME,
      this.stateFile.sizeBytes / STATE_BYTES_PER_MS,
    );
    this.nextScanMs = this.nowMs() + Math.min(Math.max(pauseMs, MIN_SCAN_PAUSE_MS), MAX_SCAN_PAUSE_MS);
  }

  private pause(trouble: string | undefined, retryAfterMs: number): void {
    if (trouble !== undefined) this.notices.retrying(trouble);
    this.nextAttemptMs = this.nowMs() + backoffMs(++this.failures, retryAfterMs);
  }
}

function newState(): FollowState {
  const producer = { id: newProducerId(), generation: null, sequence: 1 };
  return {
    firstStartMs: Date.now(),
    patterns: [],
    producer,
    nextFileId: 1,
    files: [],
    backups: {},
    carries: {},
    pending: null,
  };
}
