import type { PointKind } from '../../../protocol/model/point.js';
import { PointAt } from '../../../workers/messages/points.js';
import { mixBits } from '../../../workers/store/keyed-blocks.js';

const NONE: Float64Array = new Float64Array(0);

/** Steps through the packed points of a batch, and works out the keys of their streams. */
export class PointCursor {
  numbers = NONE;
  at = 0;
  kind = 0 as PointKind;
  isDelta = false;
  /** The key of the point's stream if its start is unknown. `startKeyHigh` and `startKeyLow` add a start to it. */
  idHigh = 0;
  idLow = 0;
  /** Nanoseconds, as signed halves. The start is 0 for a delta, whose start moves with each point. */
  startHigh = 0;
  startLow = 0;
  timeHigh = 0;
  timeLow = 0;
  hasKnownStart = false;
  private end = 0;
  private lastArrivalNs = 0n;

  open(numbers = NONE): void {
    this.numbers = numbers;
    this.end = 0;
  }

  get(field: PointAt): number {
    return this.numbers[this.at + field];
  }

  next(): boolean {
    const { numbers } = this;
    const at = (this.at = this.end);
    if (at >= numbers.length) return false;
    this.end += numbers[at + PointAt.Length] | 0;
    this.kind = numbers[at + PointAt.Kind] | 0;
    this.isDelta = numbers[at + PointAt.IsDelta] !== 0;
    this.idHigh = numbers[at + PointAt.StreamHigh] ^ mixBits(2 * this.kind + +this.isDelta);
    this.idLow = numbers[at + PointAt.StreamLow] | 0;
    this.timeHigh = numbers[at + PointAt.TimeHigh] | 0;
    this.timeLow = numbers[at + PointAt.TimeLow] | 0;
    if ((this.timeHigh | this.timeLow) === 0) this.useArrivalTime();
    this.startHigh = this.isDelta ? 0 : numbers[at + PointAt.StartHigh] | 0;
    this.startLow = this.isDelta ? 0 : numbers[at + PointAt.StartLow] | 0;
    this.hasKnownStart = (this.startHigh | this.startLow) !== 0 && !this.startsAtItsTime;
    return true;
  }

  get startsAtItsTime(): boolean {
    return this.startHigh === this.timeHigh && this.startLow === this.timeLow;
  }

  /** The time that a delta covers, if it says so; else 0. */
  get deltaMs(): number {
    const startNs = this.get(PointAt.StartHigh) * 2 ** 32 + this.get(PointAt.StartLow);
    const timeNs = this.get(PointAt.TimeHigh) * 2 ** 32 + this.get(PointAt.TimeLow);
    return this.isDelta && startNs > 0 ? Math.round((timeNs - startNs) / 1e6) : 0;
  }

  /** Above 0 if the point is newer than the time that stands in two words from `at` on. */
  nanosecondsAfter(words: Int32Array, at: number): number {
    return ((this.timeHigh >>> 0) - (words[at] >>> 0)) * 2 ** 32 + ((this.timeLow >>> 0) - (words[at + 1] >>> 0));
  }

  writeTime(words: Int32Array, at: number): void {
    words[at] = this.timeHigh;
    words[at + 1] = this.timeLow;
  }

  /** Points without a time are each newer than the one before. */
  private useArrivalTime(): void {
    const nowNs = BigInt(Date.now()) * 1_000_000n;
    const timeNs = (this.lastArrivalNs = nowNs > this.lastArrivalNs ? nowNs : this.lastArrivalNs + 1n);
    this.timeHigh = Number(BigInt.asIntN(32, timeNs >> 32n));
    this.timeLow = Number(BigInt.asIntN(32, timeNs));
  }
}

/** The halves of the key of a stream with a known start. No two starts give the same key. */
export const startKeyHigh = (idHigh: number, high: number, low: number): number =>
  idHigh ^ mixBits(high ^ mixBits(low));
export const startKeyLow = (idLow: number, low: number): number => idLow ^ mixBits(low);
