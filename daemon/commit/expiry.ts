import { KINDS } from '../../protocol/model/kinds/index.js';
import type { Shape } from '../../protocol/model/shape.js';
import type { SeriesReader } from '../series/series-reader.js';
import type { ZeroFirst } from '../series/zero-first.js';
import type { RemovalPace } from './removal-pace.js';

/** Says how long a series may be silent before it is removed. */
export class Expiry {
  constructor(
    private readonly eventsTtlMs: number,
    private readonly statsdTtlMs: number,
    private readonly series: SeriesReader,
    private readonly zeroFirst: ZeroFirst,
    private readonly pace: RemovalPace,
  ) {}

  mayExpire(shape: Shape): boolean {
    return shape.ttlMs + this.eventsTtlMs + this.statsdTtlMs > 0;
  }

  /** Whether one more series may expire now, when `count` are about to. */
  hasRoomAfter(count: number): boolean {
    return this.pace.follower?.hasRoomAfter(count) ?? true;
  }

  /** Returns Infinity for a series that never expires. */
  ttlMs(ref: number): number {
    const { eventsTtlMs, statsdTtlMs, series } = this;
    const byDefault = eventsTtlMs !== statsdTtlMs && series.isMeter(ref) ? eventsTtlMs : statsdTtlMs;
    return series.shape(ref).ttlMs || byDefault || Infinity;
  }

  /** Whether a scraper was shown 0 for the series, and has yet to see its true value. Until then it must stay. */
  isAwaited(ref: number): boolean {
    return KINDS[this.series.shape(ref).kind].isCumulative && this.zeroFirst.isAwaited(this.series.id(ref));
  }
}
