/** While the sample clock is ahead of the wall clock, it runs at this pace so that the wall clock catches up. */
const CATCH_UP_PACE = 0.9;
/** Prometheus and Mimir refuse samples from further in the future. */
const MAX_LEAD_MS = 10 * 60_000;

/** Unix time that never goes back: a receiver refuses a sample that is older than the last of its series. */
export class SampleClock {
  private lastMs = 0;
  private lastSteadyMs: number;

  constructor(
    private readonly wallMs: () => number = () => Date.now(),
    private readonly steadyMs: () => number = () => performance.now(),
  ) {
    this.lastSteadyMs = steadyMs();
  }

  /** Returns the time in whole milliseconds, at least `gapMs` after the one before. */
  next(gapMs: number): number {
    const steadyMs = this.steadyMs();
    const stepMs = Math.max(gapMs, (steadyMs - this.lastSteadyMs) * CATCH_UP_PACE);
    this.lastMs = Math.max(this.wallMs(), this.lastMs + stepMs);
    this.lastSteadyMs = steadyMs;
    return Math.floor(this.lastMs);
  }

  /**
   * Forgets the times after `usedMs`, the latest that the receiver has or will get, if they are far ahead. Without
   * this, a wall clock that was once set to next year would have every later sample refused.
   */
  forgetFutureAfter(usedMs: number): void {
    if (this.lastMs > this.wallMs() + MAX_LEAD_MS) this.lastMs = Math.min(this.lastMs, usedMs);
  }
}
