import { REASONS, type Reason, type Refusal } from '../../protocol/model/refusal.js';
import { Change, seriesOf } from '../messages/changes.js';
import type { Timer } from '../store/lanes.js';
import { Stat, Transport } from '../store/stats.js';
import type { Context } from './context.js';
import type { Remarks } from './scan/line-cache.js';
import { HARMLESS } from './miss-path.js';
import { excerptOf } from './reject-log.js';
import type { Sink } from './sink.js';

/** For the values of gauges and timers, which cannot be summed, and the counters of one request. */
export const MAX_CHANGES = 2 ** 21;
const MAX_LISTED_REJECTS = 20;
const MAX_LISTED_KEYS = 20;
const MAX_KEY_CHARS = 100;

/** By a slot's low bits, where some batch last put a counter. It is only a hint, so all batches share it. */
const positions = new Int32Array(1 << 18);

/** Reduces the lines of one request to changes, which touch no series until the coordinator has them on disk. */
export class BatchSink implements Sink {
  readonly writesNow = false;
  /** Lines that were not blank. */
  lines = 0;
  rejected = 0;
  hasTooManyChanges = false;
  readonly ignoredKeys = new Set<string>();
  private numbers = new Float64Array(256 * Change.Numbers);
  private length = 0;
  private readonly rejects: { line: number; refusal: Refusal; text: string }[] = [];
  private readonly rejectedBy = new Map<Reason, number>();
  /** By slot: the value that a gauge will have, and how far huge values move a timer's sum. */
  private readonly levels = new Map<number, number>();
  private overflowed = 0;
  private dropped = 0;
  private ignoredTags = 0;

  constructor(private readonly context: Context) {}

  get listedRejects(): { line: number; reason: Reason; message: string }[] {
    return this.rejects.map(({ line, refusal: { reason, message } }) => ({ line, reason, message }));
  }

  get changes(): Float64Array {
    return this.numbers.slice(0, this.length);
  }

  add(slot: number, _: number, value: number): void {
    const series = seriesOf(this.context.table.slots, slot);
    const at = positions[slot & (positions.length - 1)];
    if (at < this.length && this.numbers[at + Change.Series] === series) this.numbers[at + Change.Value] += value;
    else positions[slot & (positions.length - 1)] = this.push(series, value, 0);
  }

  gauge(slot: number, cell: number, value: number, isRelative: boolean): void {
    this.levels.set(slot, isRelative ? this.level(slot, cell, true) + value : value);
    this.push(seriesOf(this.context.table.slots, slot), value, +isRelative);
  }

  observe(slot: number, _: number, __: Timer, values: Float64Array, count: number, weight: number): void {
    for (let i = 0; i < count; i++) {
      if (Math.abs(values[i]) >= HARMLESS) this.levels.set(slot, (this.levels.get(slot) ?? 0) + values[i] * weight);
      this.push(seriesOf(this.context.table.slots, slot), values[i], weight);
    }
  }

  level(slot: number, cell: number, isGauge: boolean): number {
    const { lanes } = this.context;
    return isGauge
      ? (this.levels.get(slot) ?? lanes.readGauge(cell))
      : lanes.total(cell) + (this.levels.get(slot) ?? 0);
  }

  remark({ isOverflow, isDropped, ignoredTags, ignoredKeys }: Remarks): void {
    this.overflowed += +isOverflow;
    this.dropped += +isDropped;
    this.ignoredTags += ignoredTags;
    for (const key of ignoredKeys)
      if (this.ignoredKeys.size < MAX_LISTED_KEYS) this.ignoredKeys.add(key.slice(0, MAX_KEY_CHARS));
  }

  reject(refusal: Refusal, line: Buffer, lineNumber: number): void {
    this.rejectedBy.set(refusal.reason, (this.rejectedBy.get(refusal.reason) ?? 0) + 1);
    if (this.rejected++ < MAX_LISTED_REJECTS) this.rejects.push({ line: lineNumber, refusal, text: excerptOf(line) });
  }

  /** Adds the batch to the daemon's own counts. Of a batch that was refused, only the bad lines count as received. */
  account(isCounted: boolean, sender: () => string | null): void {
    const { stats, rejects } = this.context;
    stats.addBatch(Transport.Http, isCounted ? this.lines : this.rejected);
    for (const [reason, count] of this.rejectedBy) stats.add(Stat.Rejected + REASONS.indexOf(reason), count);
    for (const { refusal, text } of this.rejects) rejects.add('http', sender(), refusal, text);
    if (this.rejected > 0) rejects.flush();
    if (!isCounted) return;
    stats.add(Stat.Overflowed, this.overflowed);
    stats.add(Stat.DroppedByRule, this.dropped);
    stats.add(Stat.TagsIgnored, this.ignoredTags);
  }

  private push(series: number, value: number, detail: number): number {
    if (this.length === this.numbers.length) {
      this.hasTooManyChanges = this.length >= MAX_CHANGES * Change.Numbers;
      if (this.hasTooManyChanges) return 0;
      const grown = new Float64Array(this.length * 2);
      grown.set(this.numbers);
      this.numbers = grown;
    }
    const at = this.length;
    this.numbers[at + Change.Series] = series;
    this.numbers[at + Change.Value] = value;
    this.numbers[at + Change.Detail] = detail;
    this.length += Change.Numbers;
    return at;
  }
}
