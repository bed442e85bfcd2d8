/** Past this many, the scraper that has been silent longest is forgotten. */
const MAX_SCRAPERS = 256;

interface Scraper {
  scrapedAtMs: number;
  /** It was served every series up to this id, if only as 0. */
  servedId: number;
  /** It was served the true value of every series up to this id. */
  trueId: number;
}

export interface HeldScrape {
  /** Counters and timers with higher ids read 0. */
  readonly releasedId: number;
  /** `servedId` is the last id that the scrape had; leave it out if it did not reach the scraper whole. */
  end(servedId?: number): void;
}

/**
 * Holds new series at 0 until each Prometheus has seen them so, since `increase()` needs two samples. Ids rise with
 * age, so one id divides the released series from the held ones, and nothing is kept for each series.
 */
export class ZeroFirst {
  private releasedId = 0;
  private awaitedAbove = Infinity;
  private readonly scrapers = new Map<string, Scraper>();
  /** Each mark says that all ids up to `id` existed at `atMs`. Marks start a thousandth of the window apart or more. */
  private readonly marks: { atMs: number; id: number; sinceMs: number }[] = [];

  constructor(
    private readonly windowMs: number,
    private readonly nowMs: () => number,
  ) {}

  /** Stops holding the series with ids up to `id`, such as those that came from the journal. */
  releaseUpTo(id: number): void {
    this.releasedId = Math.max(this.releasedId, id);
  }

  /** Call it whenever series may have appeared. */
  note(lastId: number): void {
    const atMs = this.nowMs();
    const last = this.marks.at(-1);
    if (lastId > (last?.id ?? this.releasedId)) {
      if (last && atMs - last.sinceMs < this.windowMs / 1000) Object.assign(last, { atMs, id: lastId });
      else this.marks.push({ atMs, id: lastId, sinceMs: atMs });
    }
    this.age(atMs);
  }

  begin(name: string): HeldScrape {
    if (this.windowMs === 0) return { releasedId: Infinity, end: () => undefined };
    const scraper = this.scrapers.get(name) ?? { scrapedAtMs: 0, servedId: 0, trueId: this.releasedId };
    scraper.scrapedAtMs = this.nowMs();
    this.scrapers.delete(name);
    this.scrapers.set(name, scraper);
    this.age(scraper.scrapedAtMs);
    this.releaseUpTo(this.least('servedId'));
    const { releasedId } = this;
    return {
      releasedId,
      end: (servedId = 0) => {
        scraper.servedId = Math.max(scraper.servedId, servedId);
        scraper.trueId = Math.max(scraper.trueId, releasedId);
        this.age(this.nowMs());
      },
    };
  }

  /** Whether an active scraper has yet to see the series' true value. Such a series must not expire. */
  isAwaited(id: number): boolean {
    return id > this.awaitedAbove;
  }

  private age(nowMs: number): void {
    while (this.marks.length > 0 && nowMs - this.marks[0].atMs >= this.windowMs)
      this.releaseUpTo(this.marks.shift()!.id);
    for (const [name, { scrapedAtMs }] of this.scrapers) {
      if (nowMs - scrapedAtMs < this.windowMs && this.scrapers.size <= MAX_SCRAPERS) break;
      this.scrapers.delete(name);
    }
    this.awaitedAbove = this.least('trueId');
  }

  private least(key: 'servedId' | 'trueId'): number {
    let least = Infinity;
    for (const scraper of this.scrapers.values()) least = Math.min(least, scraper[key]);
    return least;
  }
}
