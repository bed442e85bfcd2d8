import type { Logger } from 'pino';
import type { CardinalityList, HealthProblem, MetricCardinality } from '../../protocol/api/web-port.js';
import { atMost, systemClock } from '../../protocol/model/clock.js';
import { messageOf } from '../../protocol/model/error.js';
import type { Row } from '../../protocol/model/row.js';
import type { Coordinator } from '../commit/coordinator.js';
import { NEARLY_FULL } from '../commit/report.js';
import type { Settings } from '../config/settings.js';
import { Cardinality } from '../series/cardinality.js';
import { type LargeMetric, LargeMetrics } from '../series/large-metrics.js';
import { metric, type Values } from '../telemetry/own-metrics.js';
import { adviceFor, worstLabel } from './label-advice.js';

const TICK_MS = 1000;
/** While a metric stays near its limit, its labels are counted again this often, in case another has become the worst. */
const RECOUNT_MS = 5 * 60_000;
/** A count is reused for a millisecond for each so many series, so that asking often takes a few percent of a core. */
const SERIES_PER_FRESH_MS = 10;
/** The health goes by the count before if a new one takes longer, so that a large daemon does not look frozen. */
const COUNT_PATIENCE_MS = 1000;

/** A count of the labels of the metrics that are near their limit. */
interface LabelCount {
  readonly names: string;
  readonly metrics: Promise<readonly MetricCardinality[]>;
  /** It is infinite while the count is under way. */
  endedAtMs: number;
}

/** Watches for metrics that near their limit of series, and names the label to blame in the log and in the health. */
export class LimitWatch {
  private readonly large: LargeMetrics;
  private readonly labels: Cardinality;
  /** The most series that one metric can have. */
  private readonly limit: number;
  /** By metric, the label that the log has blamed. A metric is forgotten, and can be logged again, once it is not large. */
  private readonly blamed = new Map<string, string | undefined>();
  private latest: LabelCount | undefined;
  /** The result of the latest count that has ended. */
  private counted: readonly MetricCardinality[] = [];
  private shortageLoggedAtMs = -Infinity;

  /** Construct it before the journal is restored, so that it sees the restored series appear. */
  constructor(
    private readonly coordinator: Coordinator,
    private readonly settings: () => Settings,
    private readonly log: Logger,
  ) {
    const { 'limits.max-series': maxSeries, 'limits.max-series-per-metric': maxSeriesPerMetric } = settings();
    this.limit = Math.min(maxSeries, maxSeriesPerMetric);
    this.large = new LargeMetrics(coordinator.series, Math.max(1, this.limit / 2));
    this.labels = new Cardinality(coordinator.series, coordinator.turnedAway, maxSeriesPerMetric);
  }

  start(): void {
    setInterval(() => this.tick(), TICK_MS).unref();
  }

  /** Answers `GET /v1/cardinality`. */
  cardinality(limit: number, names?: readonly string[], isAbandoned?: () => boolean): Promise<CardinalityList> {
    this.freeTallies();
    return this.labels.list(limit, names, isAbandoned);
  }

  async problems(): Promise<HealthProblem[]> {
    await atMost(
      systemClock,
      COUNT_PATIENCE_MS,
      this.countLabels().then(() => undefined),
    );
    const problems = this.nearlyFull().map(({ name, series }): HealthProblem => {
      const counted = this.counted.find(({ metric }) => metric === name);
      const advice = counted
        ? adviceFor(counted, this.settings())
        : 'Run meterd cardinality to find the label to drop.';
      return {
        code: 'metric_near_limit',
        message: `${name} has ${series} of the ${this.limit} series that it may have. ${advice}`,
      };
    });
    const { meters, size, shareSize, isLow } = this.coordinator.quota.reserve;
    if (isLow) {
      const use = `${meters} of the ${size} meters in the reserve are in use${meters < shareSize ? ', and its memory is short' : ''}`;
      problems.push({
        code: 'reserve_low',
        message:
          `${use}, so new errors may be counted as OVERFLOW. ` +
          `Make room, then delete ${this.settings()['events.metric']}{meterd_overflow="true"}.`,
      });
    }
    return problems;
  }

  /** Whether less than half of each limit on series and memory is taken. */
  get hasAmpleRoom(): boolean {
    const { series, memoryUsedBytes } = this.coordinator.figures;
    const { 'limits.max-series': maxSeries, 'limits.max-memory': maxMemoryBytes } = this.settings();
    return this.large.list().length === 0 && 2 * series < maxSeries && 2 * memoryUsedBytes < maxMemoryBytes;
  }

  rows(): Row[] {
    const { meters, size } = this.coordinator.quota.reserve;
    const sizes: Values = this.large.list().map(({ name, series }) => [{ metric: name }, series]);
    return [
      metric('meterd_metric_series', 'Series of the 10 largest metrics that have half their limit or more.', sizes),
      metric('meterd_metric_series_limit', 'The most series that one metric may have.', this.limit),
      metric('meterd_reserve_meters', 'Meters that kept only their API, error and service at a limit.', meters),
      metric('meterd_reserve_meters_limit', 'How many such meters there is room for.', size),
    ].flat();
  }

  private tick(): void {
    const { blamed, log } = this;
    const nowMs = performance.now();
    this.freeTallies();
    if (nowMs - this.shortageLoggedAtMs > RECOUNT_MS && this.coordinator.turnedAway.takeShortage()) {
      this.shortageLoggedAtMs = nowMs;
      log.warn('too many labels, or too long a name, in lines that found no room: some counts of values are too low');
    }
    for (const known of blamed.keys()) if (!this.large.list().some(({ name }) => name === known)) blamed.delete(known);
    const isDue = nowMs - (this.latest?.endedAtMs ?? 0) > RECOUNT_MS;
    if (this.latest?.endedAtMs !== Infinity && this.nearlyFull().some(({ name }) => isDue || !blamed.has(name))) {
      this.countLabels().catch((error) => log.error({ cause: messageOf(error) }, 'counting labels failed'));
    }
  }

  private nearlyFull(): LargeMetric[] {
    return this.large.list().filter(({ series }) => series > NEARLY_FULL * this.limit);
  }

  /** All who ask during a count, or soon after it, share it. */
  private async countLabels(): Promise<readonly MetricCardinality[]> {
    const full = this.nearlyFull();
    if (full.length === 0) return [];
    const names = full.map(({ name }) => name).sort();
    const freshMs = full.reduce((sum, { series }) => sum + series, 0) / SERIES_PER_FRESH_MS;
    if (this.latest?.names === names.join() && performance.now() - this.latest.endedAtMs < freshMs)
      return this.latest.metrics;
    const count: LabelCount = (this.latest = {
      names: names.join(),
      endedAtMs: Infinity,
      metrics: this.cardinality(names.length, names)
        .then(({ metrics }) => (this.counted = metrics))
        .finally(() => (count.endedAtMs = performance.now())),
    });
    for (const counted of await count.metrics) this.blame(counted);
    return count.metrics;
  }

  private blame(full: MetricCardinality): void {
    const { metric, series } = full;
    const label = worstLabel(full, this.settings())?.name;
    if (this.blamed.has(metric) && this.blamed.get(metric) === label) return;
    this.blamed.set(metric, label);
    const advice = adviceFor(full, this.settings());
    this.log.warn({ metric, series, limit: this.limit, label, advice }, 'a metric is near its limit of series');
  }

  /** A tally is kept while room is scarce, and not only while there is none, since expiry frees a little all the time. */
  private freeTallies(): void {
    const { quota, turnedAway } = this.coordinator;
    const isAllNearlyFull = quota.series > NEARLY_FULL * this.settings()['limits.max-series'];
    turnedAway.keepOnly(
      (metric) => isAllNearlyFull || quota.seriesOf(metric) > NEARLY_FULL * this.limit || !quota.hasRoom(metric),
    );
  }
}
