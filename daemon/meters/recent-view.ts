import { type RecentWindow, WINDOW_MS } from '../../protocol/api/web-port.js';
import {
  HISTORY_MINUTES,
  hourStart,
  PAGE_REFS,
  type RecentCounts,
  STEP_MS,
  STEPS_PER_MINUTE,
} from './recent-counts.js';

/** The sums of one page: `columns` of them for each of its meters. */
interface PageSums {
  readonly fromStep: number;
  readonly columns: number;
  readonly sums: Float64Array;
  page: number;
  /** `RecentCounts.removals` when they were added up. */
  removals: number;
}

/**
 * The recent counts for one request, in windows that end with the step under way. It adds up a page of meters at a
 * time, so ask for refs in rising order.
 */
export class RecentView {
  private readonly kept: Partial<Record<RecentWindow | 'minutes', PageSums>> = {};

  constructor(
    private readonly counts: RecentCounts,
    private readonly nowStep: number,
    /** The events of a meter that `counts` has not been given yet; 0 for a ref that is no meter. */
    private readonly pendingOf: (ref: number) => number,
    /** The Unix time from which events are counted, and that at which the minute under way ends. */
    readonly sinceMs: number,
    readonly minuteEndMs: number,
  ) {}

  countOf(ref: number, window: RecentWindow): number {
    const kept = (this.kept[window] ??= emptySums(this.firstStepOf(window), 1));
    return this.sumsAround(ref, kept)[ref % PAGE_REFS];
  }

  /** Adds the meter's events in each minute of the last hour to `minutes`, oldest first. */
  addMinutes(ref: number, minutes: number[]): void {
    const sums = this.sumsAround(ref, (this.kept.minutes ??= emptySums(hourStart(this.nowStep), HISTORY_MINUTES)));
    for (let i = 0, at = (ref % PAGE_REFS) * HISTORY_MINUTES; i < HISTORY_MINUTES; i++) minutes[i] += sums[at + i];
  }

  private firstStepOf(window: RecentWindow): number {
    if (window === '1h') return hourStart(this.nowStep);
    return this.nowStep + 1 - WINDOW_MS[window] / STEP_MS;
  }

  private sumsAround(ref: number, kept: PageSums): Float64Array {
    const { fromStep, columns, sums } = kept;
    const page = Math.floor(ref / PAGE_REFS);
    if (kept.page === page && kept.removals === this.counts.removals) return sums;
    [kept.page, kept.removals] = [page, this.counts.removals];
    sums.fill(0);
    this.counts.read(page, fromStep, (place, count, step) => {
      sums[place * columns + Math.min(Math.floor((step - fromStep) / STEPS_PER_MINUTE), columns - 1)] += count;
    });
    for (let place = 0; place < PAGE_REFS; place++)
      sums[(place + 1) * columns - 1] += this.pendingOf(page * PAGE_REFS + place);
    return sums;
  }
}

function emptySums(fromStep: number, columns: number): PageSums {
  return { fromStep, columns, sums: new Float64Array(PAGE_REFS * columns), page: -1, removals: 0 };
}
