import type { Rates } from '../../protocol/api/web-port.js';
import { PAGE_REFS } from './recent-counts.js';

export const TICK_MS = 5000;
/** What the rates of one meter take. */
export const RATE_BYTES = 40;
const WINDOWS_MS = [60_000, 300_000, 900_000];
/** The least age used for a mean rate. Without it, a new meter's first events would be divided by almost 0. */
const MIN_MEAN_AGE_MS = 1000;
const NO_RATES: Rates = { meanRate: 0, m1Rate: 0, m5Rate: 0, m15Rate: 0 };

/**
 * The rates of Dropwizard's `Meter`, derived from totals so that counting an event costs nothing here.
 *
 * As there, the first five seconds of a meter set its three averages, and each later five move an average toward
 * their own rate by `1 - exp(-5 s / window)`. But all meters share one clock, whose ticks can be late and do not
 * fall on a meter's fifth second. So the events between two ticks are taken as evenly spread, and weighed by the time
 * that really passed: with punctual ticks that is the same arithmetic, and a stall shows no spike.
 *
 * Times come from a clock that never steps back.
 */
export class MeterRates {
  /** Every meter's ref is below this. */
  refEnd = 0;
  private size = 0;
  private lastTickMs = -Infinity;
  /** By ref: 1 + the meter's place in the arrays below, which have no gaps; 0 for none. */
  private readonly places: Uint32Array;
  private readonly refAt: Uint32Array;
  private readonly startMs: Float64Array;
  private readonly startCount: Float64Array;
  private readonly tickedCount: Float64Array;
  /** Three for each meter: the averages over 1, 5 and 15 minutes. */
  private readonly averages: Float32Array;
  private readonly events = new Float64Array(PAGE_REFS);

  constructor(refLimit: number) {
    this.places = new Uint32Array(refLimit);
    this.refAt = new Uint32Array(refLimit);
    this.startMs = new Float64Array(refLimit);
    this.startCount = new Float64Array(refLimit);
    this.tickedCount = new Float64Array(refLimit);
    this.averages = new Float32Array(3 * refLimit);
  }

  /** `count` is what the meter had before this process: those events are in no rate. */
  start(ref: number, count: number, nowMs: number): void {
    if (this.places[ref] === 0) this.places[ref] = ++this.size;
    this.refEnd = Math.max(this.refEnd, ref + 1);
    const place = this.places[ref] - 1;
    this.refAt[place] = ref;
    this.startMs[place] = nowMs;
    // Most meters start at 0, and a page that is never written takes no memory.
    if (this.startCount[place] !== count) this.startCount[place] = count;
    this.tickedCount[place] = count;
    this.averages.fill(0, 3 * place, 3 * place + 3);
  }

  /** Does nothing for a ref that is no meter. */
  stop(ref: number): void {
    const place = this.places[ref] - 1;
    if (place < 0) return;
    this.move(--this.size, place);
    this.places[ref] = 0;
  }

  /**
   * To be called about every `TICK_MS`. It gives `onPage` the events of each page of refs since the last tick, in a
   * borrowed array. It yields after each page, and meters may come and go meanwhile.
   */
  *tick(
    nowMs: number,
    countOf: (ref: number) => number,
    onPage: (page: number, events: Float64Array) => void,
  ): Generator<void> {
    if (nowMs <= this.lastTickMs) return;
    const usualWeights = weightsFor(nowMs - this.lastTickMs);
    const { places, events } = this;
    for (let start = 0; start < this.refEnd; start += PAGE_REFS) {
      events.fill(0);
      for (let ref = start, end = Math.min(start + PAGE_REFS, this.refEnd); ref < end; ref++) {
        const place = places[ref] - 1;
        if (place >= 0 && this.startMs[place] <= nowMs)
          events[ref - start] = this.tickOne(place, nowMs, countOf(ref), usualWeights);
      }
      onPage(start / PAGE_REFS, events);
      yield;
    }
    this.lastTickMs = nowMs;
  }

  read(ref: number, count: number, nowMs: number): Rates {
    const place = this.places[ref] - 1;
    if (place < 0) return NO_RATES;
    const ageMs = Math.max(nowMs - this.startMs[place], MIN_MEAN_AGE_MS);
    return {
      meanRate: (Math.max(count - this.startCount[place], 0) * 1000) / ageMs,
      m1Rate: this.averages[3 * place],
      m5Rate: this.averages[3 * place + 1],
      m15Rate: this.averages[3 * place + 2],
    };
  }

  /** How much of `count` no tick has taken yet. */
  untickedOf(ref: number, count: number): number {
    return Math.max(count - this.tickedCount[this.places[ref] - 1], 0);
  }

  has(ref: number): boolean {
    return ref < this.refEnd && this.places[ref] !== 0;
  }

  /** Returns the meter's events since its last tick. */
  private tickOne(place: number, nowMs: number, count: number, usualWeights: number[]): number {
    const { averages, tickedCount } = this;
    const startMs = this.startMs[place];
    const fromMs = Math.max(startMs, this.lastTickMs);
    // At least 1 ms, so that the events of a meter that starts at this very tick still count.
    const elapsedMs = Math.max(nowMs - fromMs, 1);
    const events = Math.max(count - tickedCount[place], 0);
    tickedCount[place] += events;
    const rate = (events * 1000) / elapsedMs;

    const firstMs = Math.min(Math.max(startMs + TICK_MS - fromMs, 0), elapsedMs);
    const weights = firstMs === 0 ? usualWeights : weightsFor(elapsedMs - firstMs);
    for (let i = 0; i < 3; i++) {
      const average = averages[3 * place + i] + (rate * firstMs) / TICK_MS;
      averages[3 * place + i] = average + weights[i] * (rate - average);
    }
    return events;
  }

  private move(from: number, to: number): void {
    if (from === to) return;
    for (const column of [this.refAt, this.startMs, this.startCount, this.tickedCount]) column[to] = column[from];
    this.averages.copyWithin(3 * to, 3 * from, 3 * from + 3);
    this.places[this.refAt[to]] = to + 1;
  }
}

function weightsFor(elapsedMs: number): number[] {
  return WINDOWS_MS.map((windowMs) => -Math.expm1(-elapsedMs / windowMs));
}
