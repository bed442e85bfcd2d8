/** What is handed out stays within these shares of the limit, however much or little the series leave. */
const [LEAST_SHARE, MOST_SHARE] = [5 / 256, 5 / 32];
/** Both come and go all the time, so with garbage and gaps they cost about twice what they hold. */
const COST_FACTOR = 2;
/** Samples get this part of it, and recent counts the rest. */
const SAMPLES_PART = 1 / 5;
const MAX_SAMPLE_BYTES = 16 * 2 ** 20;

/**
 * Divides what the series leave of the memory limit between recent counts and samples. Neither is charged to the limit,
 * so that no series is refused for their sake. They shrink instead.
 */
export class SpareMemory {
  /** `series.shownBytes` is how much of the limit the series take now. */
  constructor(
    private readonly limitBytes: number,
    private readonly series: { readonly shownBytes: number },
  ) {}

  get forCounts(): number {
    return (1 - SAMPLES_PART) * this.bytes;
  }

  get forSamples(): number {
    return Math.min(SAMPLES_PART * this.bytes, MAX_SAMPLE_BYTES);
  }

  private get bytes(): number {
    const { limitBytes } = this;
    const affordableBytes = (limitBytes - this.series.shownBytes) / COST_FACTOR;
    return Math.min(Math.max(affordableBytes, LEAST_SHARE * limitBytes), MOST_SHARE * limitBytes);
  }
}
