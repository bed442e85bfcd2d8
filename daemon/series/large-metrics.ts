import { Ranking } from './ranking.js';
import type { SeriesReader } from './series-reader.js';

/** At most this many metrics are named in the daemon's own metrics, in its log and in its health. */
const MAX_NAMED = 10;

export interface LargeMetric {
  readonly name: string;
  /** Without its overflow series. */
  readonly series: number;
}

/** Follows the size of each metric as series come and go, so that the large ones are known without a walk. */
export class LargeMetrics {
  /** By `SeriesReader.metricOf`. Only the entries of metrics are written, so that the others take no memory. */
  private readonly sizes: Int32Array;
  /** How many metrics are large. */
  private count = 0;
  /** It is dropped whenever the size of a large metric changes. */
  private cached: readonly LargeMetric[] | undefined;

  /** Construct it before the journal is restored. A metric is large from `minSeries` on, which is at least 1. */
  constructor(
    private readonly series: SeriesReader,
    private readonly minSeries: number,
  ) {
    this.sizes = new Int32Array(series.refLimit);
    series.watch({ shown: (ref) => this.change(ref, 1), removed: (ref) => this.change(ref, -1) });
  }

  /** The largest of the large metrics, largest first. */
  list(): readonly LargeMetric[] {
    return (this.cached ??= this.rank());
  }

  private change(ref: number, step: 1 | -1): void {
    if (this.series.isOverflow(ref)) return;
    const metric = this.series.metricOf(ref);
    const wasLarge = this.sizes[metric] >= this.minSeries;
    const isLarge = (this.sizes[metric] += step) >= this.minSeries;
    this.count += +isLarge - +wasLarge;
    if (wasLarge || isLarge) this.cached = undefined;
  }

  private rank(): LargeMetric[] {
    const { sizes, minSeries } = this;
    const ranking = new Ranking<number>(MAX_NAMED, (a, b) => sizes[b] - sizes[a] || a - b);
    for (let metric = 0, left = this.count; left > 0 && metric < sizes.length; metric++) {
      if (sizes[metric] < minSeries) continue;
      ranking.offer(metric);
      left--;
    }
    return [...ranking.drain()]
      .reverse()
      .map((metric) => ({ name: this.series.metricName(metric), series: sizes[metric] }));
  }
}
