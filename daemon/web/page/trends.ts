export type Point = readonly [timeMs: number, value: number];

/** Totals reach the page in steps, at the pace of the journal: over a shorter time a steady rate would jitter. */
const SMOOTHING_MS = 10_000;
export const HISTORY_MS = 600_000;
const MAX_TRENDS = 500;

/** Turns the totals that the page has read, each under a key, into rates over time. */
export class Trends {
  /** Least recently recorded first. */
  private readonly totals = new Map<string, Point[]>();

  record(key: string, timeMs: number, total: number): void {
    let points = this.totals.get(key) ?? [];
    // A total that fell belongs to a new process or a new meter.
    if (total < (points.at(-1)?.[1] ?? 0)) points = [];
    points = points.filter(([pastMs]) => pastMs >= timeMs - HISTORY_MS - SMOOTHING_MS);
    // Typing in the filter reads far more often than totals move.
    if (timeMs - (points.at(-1)?.[0] ?? 0) >= 1000) points.push([timeMs, total]);
    this.totals.delete(key);
    this.totals.set(key, points);
    if (this.totals.size > MAX_TRENDS) this.totals.delete(this.totals.keys().next().value!);
  }

  /** The rate per second at each reading but the first. */
  rates(key: string): Point[] {
    const points = this.totals.get(key) ?? [];
    let from = 0;
    return points.slice(1).map(([timeMs, total], previous) => {
      while (from < previous && timeMs - points[from + 1][0] >= SMOOTHING_MS) from++;
      return [timeMs, ((total - points[from][1]) * 1000) / (timeMs - points[from][0])];
    });
  }

  /** The latest of `rates`, once there is one. */
  rate(key: string): number | undefined {
    return this.rates(key).at(-1)?.[1];
  }
}
