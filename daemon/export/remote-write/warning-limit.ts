const INTERVAL_MS = 60_000;

/** Lets each kind of warning through once a minute. */
export class WarningLimit {
  private readonly warnedAtMs = new Map<string, number>();

  /** If it returns true, it takes the warning as given. */
  admits(kind: string): boolean {
    if (performance.now() - (this.warnedAtMs.get(kind) ?? -Infinity) < INTERVAL_MS) return false;
    this.warnedAtMs.set(kind, performance.now());
    return true;
  }
}
