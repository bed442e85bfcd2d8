import type { Clock } from '../../protocol/model/clock.js';

/**
 * The time for which daemons have run on this journal, in all. Series and producers age by it, so downtime does not
 * age them. It stands still between two calls of `advance`, so that all the entries of a slice of work agree.
 */
export class JournalClock {
  nowMs = 0;
  /** The Unix time of the same moment. */
  wallMs = 0;
  /** Where this daemon took the clock over. */
  resumedAtMs = 0;
  private offsetMs: number;

  constructor(private readonly source: Clock) {
    this.offsetMs = -source.nowMs();
  }

  /** What `nowMs` would be after `advance`. */
  get liveMs(): number {
    return this.source.nowMs() + this.offsetMs;
  }

  /** Goes on from the second after the one that the last daemon stored, so that each second belongs to one daemon. */
  resumeFrom(seconds: number): void {
    this.resumedAtMs = (seconds + 1) * 1000;
    this.offsetMs += this.resumedAtMs;
    this.advance();
  }

  advance(): void {
    [this.nowMs, this.wallMs] = [this.liveMs, Date.now()];
  }
}
