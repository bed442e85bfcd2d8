import type { Logger } from 'pino';
import type { Rates } from '../../protocol/api/web-port.js';
import type { Coordinator } from '../commit/coordinator.js';
import { runInTurns, runYielding } from '../series/pacing.js';
import type { SeriesReader } from '../series/series-reader.js';
import { HourlyWarnings } from './hourly-warnings.js';
import { MeterRates, RATE_BYTES, TICK_MS } from './meter-rates.js';
import { type MeterSource, timeText } from './meter-source.js';
import { minuteStart, RecentCounts, STEP_MS, STEPS_PER_MINUTE } from './recent-counts.js';
import { RecentView } from './recent-view.js';
import type { SpareMemory } from './spare-memory.js';

/** Memory is counted for this many meters at a time. */
const CHARGE_STEP = 64;
/** Few, because a search through a meter's labels can take tens of microseconds. */
const REFS_PER_STEP = 32;

/** Follows the series of the events metric as they come and go, and keeps their rates and recent counts. */
export class Meters implements MeterSource {
  size = 0;
  private readonly series: SeriesReader;
  private readonly rates: MeterRates;
  private readonly counts = new RecentCounts();
  private readonly warnings: HourlyWarnings;
  private startedAtMs = performance.now();
  private chargedSize = 0;
  private restoredAtMs: number | undefined;
  private isRestoring = true;

  /** Construct it before the journal is restored, so that it sees the restored meters appear. */
  constructor(
    private readonly coordinator: Pick<Coordinator, 'series' | 'charge' | 'lastWriteMs'>,
    readonly apiLabel: string,
    private readonly spare: SpareMemory,
    log: Logger,
  ) {
    const series = (this.series = coordinator.series);
    this.rates = new MeterRates(series.refLimit);
    this.warnings = new HourlyWarnings(log);
    series.watch({
      shown: (ref) => {
        if (!series.isMeter(ref)) return;
        if (this.isRestoring) this.rates.start(ref, series.value(ref), (this.restoredAtMs ??= performance.now()));
        else this.rates.start(ref, 0, performance.now());
        // The rates lie side by side, so their memory follows the most meters that there have been.
        if (++this.size <= this.chargedSize) return;
        this.chargedSize += CHARGE_STEP;
        coordinator.charge(CHARGE_STEP * RATE_BYTES);
      },
      removed: (ref) => {
        if (!series.isMeter(ref)) return;
        this.rates.stop(ref);
        this.counts.remove(ref);
        this.size--;
      },
    });
  }

  /** Meters that appear from here on are new, and all their events count toward their rates. */
  start(): void {
    this.isRestoring = false;
    this.startedAtMs = performance.now();
    const schedule = (): void => {
      // Ticks fall on the borders of the steps. A timer can fire a little early, which must not give a second tick.
      const delayMs = TICK_MS - (steadyUnixMs() % TICK_MS);
      setTimeout(
        () => void runInTurns(this.tick()).then(schedule),
        delayMs < 100 ? delayMs + TICK_MS : delayMs,
      ).unref();
    };
    schedule();
  }

  /** Takes in the events since the last tick. It yields after each slice. */
  *tick(): Generator<void> {
    const step = Math.floor((steadyUnixMs() - TICK_MS / 2) / STEP_MS);
    yield* this.rates.tick(
      performance.now(),
      // What is shown can be a whole --journal.interval behind.
      (ref) => this.series.liveValue(ref),
      (page, events) => this.counts.add(page, step, events),
    );
    this.giveWay();
  }

  recent(): RecentView {
    const { rates } = this;
    const step = Math.floor(steadyUnixMs() / STEP_MS);
    const pendingOf = (ref: number): number => (rates.has(ref) ? rates.untickedOf(ref, this.series.value(ref)) : 0);
    const minuteEndMs = wallMs((minuteStart(step) + STEPS_PER_MINUTE) * STEP_MS);
    return new RecentView(this.counts, step, pendingOf, this.sinceMs, minuteEndMs);
  }

  firstSeenMs(ref: number): number {
    return this.series.createdMs(ref);
  }

  lastSeenMs(ref: number): number | undefined {
    const writtenMs = this.coordinator.lastWriteMs(ref);
    // That time is rounded down to a second.
    return writtenMs && Math.max(writtenMs, this.firstSeenMs(ref));
  }

  forEach(visit: (ref: number) => void, isAbandoned?: () => boolean): Promise<void> {
    return runYielding(this.walk(visit, isAbandoned));
  }

  countOf(ref: number): number {
    return this.series.isShown(ref) ? this.series.value(ref) : 0;
  }

  rateOf(ref: number, rate: keyof Rates): number {
    // Only the mean depends on the count and on the clock, which takes longer to read than all the rest.
    if (rate === 'meanRate') return this.rates.read(ref, this.countOf(ref), performance.now()).meanRate;
    return this.rates.read(ref, 0, 0)[rate];
  }

  labelTextOf(ref: number): string | undefined {
    const { series } = this;
    return series.isShown(ref) && series.isMeter(ref) ? series.labelText(ref) : undefined;
  }

  private *walk(visit: (ref: number) => void, isAbandoned?: () => boolean): Generator<void> {
    const { rates } = this;
    for (let start = 0, end = rates.refEnd; start < end && !isAbandoned?.(); start += REFS_PER_STEP) {
      for (let ref = start; ref < start + REFS_PER_STEP; ref++) if (rates.has(ref)) visit(ref);
      yield;
    }
  }

  private get sinceMs(): number {
    return wallMs(Math.max(performance.timeOrigin + this.startedAtMs, this.counts.keptFromStep * STEP_MS));
  }

  private giveWay(): void {
    const maxBytes = this.spare.forCounts;
    if (this.counts.bytes <= maxBytes) return;
    this.counts.shrinkTo(maxBytes);
    this.warnings.warn(
      { since: timeText(this.sinceMs) },
      'recent counts and history cover less than an hour, for lack of memory: see --limits.max-memory',
    );
  }
}

/** Unix time by a clock that never steps, and so can part from the system's. */
function steadyUnixMs(): number {
  return performance.timeOrigin + performance.now();
}

/** What the system's clock, as it is set now, says of a moment of `steadyUnixMs`. It ignores less than a second. */
function wallMs(steadyMs: number): number {
  return Math.floor(steadyMs) + 1000 * Math.round((Date.now() - steadyUnixMs()) / 1000);
}
