import { KINDS } from '../../../protocol/model/kinds/index.js';
import type { Row } from '../../../protocol/model/row.js';
import type { SampleTimes } from '../../../protocol/remote-write/series-encoder.js';
import { fingerprintOf, RecentTimes } from './recent-times.js';

/** With a longer gap, a 0 would lie outside the usual window of `increase()`, or a marker too far in the future. */
const MAX_GAP_MS = 2 * 60_000;
/** A timer can fire a little early, and the daemon's previous run ended longer ago than this. */
const START_SLACK_MS = 50;
/** The milliseconds that a row's samples span when they have no gaps: its 0, its value and its stale marker. */
export const REPORT_SPAN_MS = 3;

/** What is said of a series besides its value. */
export interface SeriesNews {
  /** The receiver has no sample of this life of the series, so it starts with a 0. */
  readonly isNew: boolean;
  readonly isRemoved: boolean;
  /** No later push will carry the value, because the daemon is stopping. */
  readonly isLastPush?: boolean;
}

/**
 * Chooses the times of a series' samples. The 0 lies a gap of one push interval before the first value, and the stale
 * marker as long after the last. Closer samples would be merged by a receiver that deduplicates, and would inflate
 * `irate()`.
 *
 * A receiver also refuses a whole request if one sample is older than the last of its series. So this remembers the
 * series whose last sample is a marker or a lone 0, and puts what follows after it.
 */
export class Timeline {
  private readonly gapMs: number;
  private recent = new RecentTimes();
  /** A series that is not in `recent` may still have a sample as late as this, such as from the previous run. */
  private floorMs = Infinity;
  private nowMs = 0;

  /** `onCrowded` is called for each stale marker that gets no gap, because too many series were removed at once. */
  constructor(
    intervalMs: number,
    private readonly onCrowded: () => void,
  ) {
    this.gapMs = Math.min(Math.ceil(intervalMs), MAX_GAP_MS);
  }

  /** Sets the time of the rows that follow. It goes back only if the receiver never took the later samples. */
  moveTo(nowMs: number): void {
    if (nowMs < this.nowMs) [this.recent, this.floorMs] = [new RecentTimes(), Infinity];
    if (this.floorMs === Infinity) this.floorMs = nowMs - Math.min(START_SLACK_MS, this.gapMs >> 1) - 1;
    this.nowMs = nowMs;
    this.recent.forgetUpTo(nowMs - this.gapMs - 1);
  }

  /** Call it for a series that ends untold, so that a successor's 0 does not go before its last sample. */
  noteUntoldEnd(): void {
    this.floorMs = Math.max(this.floorMs, this.nowMs);
  }

  /** Returns no times at all for a row that must wait for a later push. */
  place(row: Row, { isNew, isRemoved, isLastPush = false }: SeriesNews): SampleTimes {
    const { recent, nowMs, gapMs } = this;
    const { isCumulative } = KINDS[row.shape.kind];
    const lastMs = recent.isEmpty ? 0 : recent.get(fingerprintOf(row));
    const zeroMs = isNew && isCumulative ? Math.max(nowMs - gapMs, lastMs + 1, this.floorMs + 1) : undefined;
    const beforeMs = zeroMs ?? lastMs;
    const idealMs = Math.max(nowMs, beforeMs + (isCumulative ? gapMs : 1));

    if (isRemoved) return this.placeEnd(row, zeroMs, beforeMs, idealMs);
    if (idealMs === nowMs) return { zeroMs, valueMs: nowMs };
    if (isLastPush) return { zeroMs, valueMs: Math.max(nowMs, beforeMs + 1) };
    // There is no room for a gap yet, so the 0 goes alone. If it cannot be remembered, it is not in the future.
    if (zeroMs !== undefined) recent.set(fingerprintOf(row), zeroMs);
    return { zeroMs };
  }

  /** A series that keeps ending and coming back gets smaller gaps, so that it stays within two gaps of now. */
  private placeEnd(row: Row, zeroMs: number | undefined, beforeMs: number, idealMs: number): SampleTimes {
    const { nowMs, gapMs } = this;
    const staleMs = Math.max(Math.min(idealMs, nowMs + gapMs) + gapMs, beforeMs + 2);
    const valueMs = staleMs - idealMs >= gapMs ? idealMs : Math.floor((beforeMs + staleMs) / 2);
    if (this.recent.set(fingerprintOf(row), staleMs)) return { zeroMs, valueMs, staleMs };
    this.onCrowded();
    this.floorMs = nowMs + 1;
    return { zeroMs: zeroMs && Math.min(zeroMs, nowMs - 1), valueMs: nowMs, staleMs: nowMs + 1 };
  }
}
