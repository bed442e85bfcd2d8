export const STEP_MS = 5000;
const STEPS_PER_MINUTE = 60_000 / STEP_MS;
/** How far back a `RecentIncrease` can tell. */
export const KEPT_MINUTES = 5;

/** How much one of the daemon's own counters has grown lately. What it counted before it was followed is left out. */
export class RecentIncrease {
  /** The total at each step, oldest first. */
  private readonly totals: number[];

  constructor(private readonly total: () => number) {
    this.totals = [total()];
  }

  /** Call it every `STEP_MS`. */
  step(): void {
    if (this.totals.push(this.total()) > KEPT_MINUTES * STEPS_PER_MINUTE + 1) this.totals.shift();
  }

  /** It reaches back up to one step further, and is up to date. */
  inLast(minutes: number): number {
    return this.total() - this.totalBefore(minutes);
  }

  /** Whether it has grown in each of the last `KEPT_MINUTES`. */
  get isSteady(): boolean {
    for (let minutes = 1; minutes < KEPT_MINUTES; minutes++) {
      if (this.totalBefore(minutes) === this.totalBefore(minutes + 1)) return false;
    }
    return this.inLast(1) > 0;
  }

  private totalBefore(minutes: number): number {
    return this.totals[Math.max(0, this.totals.length - 1 - minutes * STEPS_PER_MINUTE)];
  }
}
