import type { Rates } from '../../protocol/api/web-port.js';
import type { Label } from '../../protocol/model/row.js';
import { runInTurns } from '../series/pacing.js';
import type { SeriesReader } from '../series/series-reader.js';
import type { MeterSource } from './meter-list.js';
import { MeterRates, RATE_BYTES, TICK_MS } from './meter-rates.js';

/** Memory is counted for this many meters at a time. */
const CHARGE_STEP = 64;

/** Follows the series of the events metric as they come and go, and keeps their rates. */
export class Meters implements MeterSource {
  size = 0;
  private readonly rates: MeterRates;
  private chargedSize = 0;
  private restoredAtMs: number | undefined;
  private isRestoring = true;

  /** Construct it before the journal is restored, so that it sees the restored meters appear. */
  constructor(
    private readonly series: SeriesReader,
    readonly apiLabel: string,
    /** Counts bytes toward the memory limit. */
    charge: (bytes: number) => void,
  ) {
    this.rates = new MeterRates(series.refLimit);
    series.watch({
      shown: (ref) => {
        if (!series.isMeter(ref)) return;
        if (this.isRestoring) this.rates.start(ref, series.value(ref), (this.restoredAtMs ??= performance.now()));
        else this.rates.start(ref, 0, performance.now());
        // The rates lie side by side, so their memory follows the most meters that there have been.
        if (++this.size <= this.chargedSize) return;
        this.chargedSize += CHARGE_STEP;
        charge(CHARGE_STEP * RATE_BYTES);
      },
      removed: (ref) => {
        if (!series.isMeter(ref)) return;
        this.rates.stop(ref);
        this.size--;
      },
    });
  }

  /** Meters that appear from here on are new, and all their events count toward their rates. */
  start(): void {
    this.isRestoring = false;
    // Rates use live values, since what is shown can be a whole --journal.interval behind.
    const countOf = (ref: number): number => this.series.liveValue(ref);
    const tick = (): void => void runInTurns(this.rates.tick(performance.now(), countOf)).then(() => timer.refresh());
    const timer = setTimeout(tick, TICK_MS).unref();
  }

  refs(): Iterable<number> {
    return this.rates.refs();
  }

  countOf(ref: number): number {
    return this.series.isShown(ref) ? this.series.value(ref) : 0;
  }

  ratesOf(ref: number): Rates {
    return this.rates.read(ref, this.countOf(ref), performance.now());
  }

  labelsOf(ref: number): readonly Label[] {
    const { series } = this;
    return series.isShown(ref) && series.isMeter(ref) ? series.labels(ref) : [];
  }
}
