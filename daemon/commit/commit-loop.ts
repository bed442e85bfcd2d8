import { setImmediate as turn } from 'node:timers/promises';
import { atMost, type Clock } from '../../protocol/model/clock.js';

export interface Commits {
  areRequestsWaiting(): boolean;
  /** Whether a sweep or a checkpoint needs another commit to come to its end. */
  isUnfinished(): boolean;
  /** How long a request waits for others to share its commit. */
  lingerMs(): number;
  commit(): Promise<void>;
  onFatal(error: unknown): void;
}

/** Decides when a commit runs: one at a time, for as long as a request or a sweep waits. */
export class CommitLoop {
  private readonly sweepWaiters: (() => void)[] = [];
  private running: Promise<void> | undefined;
  private endLinger: (() => void) | undefined;
  private startedMs: number | undefined;

  constructor(
    private readonly commits: Commits,
    private readonly clock: Clock,
  ) {}

  get isSweepWanted(): boolean {
    return this.sweepWaiters.length > 0;
  }

  /** How long the commit under way has taken so far. */
  get busyForMs(): number {
    return this.startedMs === undefined ? 0 : this.clock.nowMs() - this.startedMs;
  }

  /** Call it when a request has begun to wait. */
  kick(): void {
    this.running ??= this.run().catch((error) => {
      this.commits.onFatal(error);
      // The process must end now. No commit may follow, and a stop must not go on to a checkpoint.
      return new Promise<void>(() => {});
    });
  }

  /** Resolves after the next sweep. It ends the wait of --journal.linger, which must not delay a scrape. */
  askForSweep(): Promise<void> {
    return new Promise((resolve) => {
      this.sweepWaiters.push(resolve);
      this.endLinger?.();
      this.kick();
    });
  }

  /** Takes the callbacks of all who have asked for a sweep. Call them after a sweep that begins later. */
  takeSweepWaiters(): (() => void)[] {
    return this.sweepWaiters.splice(0);
  }

  /** Resolves when no commit runs. No commit starts after that, so later requests get no answer. */
  async end(): Promise<void> {
    while (this.running) await this.running;
    this.running = Promise.resolve();
  }

  private async run(): Promise<void> {
    const { commits, clock } = this;
    do {
      const lingerMs =
        commits.areRequestsWaiting() && !this.isSweepWanted && !commits.isUnfinished() ? commits.lingerMs() : 0;
      await (lingerMs > 0 ? atMost(clock, lingerMs, new Promise((resolve) => (this.endLinger = resolve))) : turn());
      this.startedMs = clock.nowMs();
      await commits.commit();
      this.startedMs = undefined;
    } while (commits.areRequestsWaiting() || this.isSweepWanted || commits.isUnfinished());
    this.running = undefined;
  }
}
