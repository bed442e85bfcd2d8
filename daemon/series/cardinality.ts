import type { CardinalityList, LabelCardinality, MetricCardinality } from '../../protocol/api/web-port.js';
import type { TurnedAway } from '../../workers/store/turned-away.js';
import { LabelValues } from './label-values.js';
import { runYielding } from './pacing.js';
import type { Listing, SeriesReader } from './series-reader.js';
import { longestRuns, type MetricRun } from './top-metrics.js';

/** An id in the labels' names gives a metric any number of labels, and each takes memory while it is counted. */
const MAX_COUNTED_LABELS = 1024;
const MAX_LISTED_LABELS = 64;
const REFS_PER_STEP = 32;

/** Finds out how many values each label of a metric has. It keeps nothing between calls. */
export class Cardinality {
  constructor(
    private readonly series: SeriesReader,
    private readonly turnedAway: Pick<TurnedAway, 'hashOf' | 'read'>,
    private readonly maxSeriesPerMetric: number,
  ) {}

  /** The `limit` largest metrics, of all or of those in `names`. The metrics are walked one at a time. */
  async list(limit: number, names?: readonly string[], isAbandoned?: () => boolean): Promise<CardinalityList> {
    const { series } = this;
    const listing = await series.listYielding();
    const { runs, total } = await longestRuns(
      series,
      listing,
      limit,
      names && ((ref) => names.includes(series.name(ref))),
    );
    const metrics = await runYielding(this.measureAll(listing, runs, isAbandoned));
    return { metrics: metrics.sort((a, b) => b.series - a.series || (a.metric < b.metric ? -1 : 1)), total };
  }

  private *measureAll(
    listing: Listing,
    runs: readonly MetricRun[],
    isAbandoned?: () => boolean,
  ): Generator<void, MetricCardinality[]> {
    const metrics: MetricCardinality[] = [];
    for (const run of runs) {
      if (isAbandoned?.()) break;
      const metric = yield* this.measure(listing, run);
      if (metric) metrics.push(metric);
      yield;
    }
    return metrics;
  }

  /** Returns nothing if the metric's series have all been removed meanwhile. */
  private *measure(listing: Listing, run: MetricRun): Generator<void, MetricCardinality | undefined> {
    const { series, turnedAway } = this;
    const valuesByLabel = new Map<string, LabelValues>();
    const valuesOf = (label: string): LabelValues => {
      let values = valuesByLabel.get(label);
      if (!values) valuesByLabel.set(label, (values = new LabelValues((escaped) => turnedAway.hashOf(escaped))));
      return values;
    };
    let found: { name: string; tallies: Map<string, Uint8Array> } | undefined;
    let count = 0;
    for (let at = run.first; at <= run.last; at++) {
      if (at % REFS_PER_STEP === 0) yield;
      const ref = listing.refs[at];
      if (!series.isIn(listing, ref)) continue;
      found ??= { name: series.name(ref), tallies: turnedAway.read(series.metricOf(ref)) };
      // The lines in an overflow series are in the tallies, with the labels that they really had.
      if (series.isOverflow(ref)) continue;
      count++;
      for (const [label, value] of series.labels(ref)) {
        if (valuesByLabel.size < MAX_COUNTED_LABELS || valuesByLabel.has(label)) valuesOf(label).add(value);
      }
    }
    if (!found) return undefined;
    for (const [label, registers] of found.tallies) {
      valuesOf(label).merge(registers);
      yield;
    }
    const labels: LabelCardinality[] = [];
    for (const [name, values] of valuesByLabel) {
      labels.push({ name, values: values.count(), examples: values.examples });
      yield;
    }
    labels.sort((a, b) => b.values - a.values || (a.name < b.name ? -1 : 1));
    return {
      metric: found.name,
      series: count,
      limit: this.maxSeriesPerMetric,
      labels: labels.slice(0, MAX_LISTED_LABELS),
      ...(labels.length > MAX_LISTED_LABELS && { hasMoreLabels: true }),
    };
  }
}
