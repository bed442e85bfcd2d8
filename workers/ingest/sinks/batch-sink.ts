import type { Reason, Refusal } from '../../../protocol/model/refusal.js';
import { levelAfter } from '../../../protocol/model/sample.js';
import type { TransportName } from '../../../protocol/model/transports.js';
import { Change, seriesOf } from '../../messages/changes.js';
import type { Cells } from '../../store/kinds/cells.js';
import type { Lanes } from '../../store/lanes.js';
import type { Slots } from '../../store/slots.js';
import { rejectedStat, Stat, type Stats, transportStat, TransportStat } from '../../store/stats.js';
import { excerptOf, type RejectLog } from './reject-log.js';
import { HARMLESS, type Remarks, type Sink } from './sink.js';

/** The most changes in one request. Each value of a gauge or a timer is a change; all steps of one counter are one. */
export const MAX_CHANGES = 2 ** 21;
const MAX_LISTED_REJECTS = 20;
const MAX_LISTED_KEYS = 20;
const MAX_KEY_CHARS = 100;

/** Collects the values of one request as changes, which touch no series until the coordinator has them on disk. */
export class BatchSink implements Sink {
  readonly writesNow = false;
  /** How many lines were not blank. */
  lines = 0;
  rejected = 0;
  hasTooManyChanges = false;
  readonly ignoredKeys = new Set<string>();
  private numbers = new Float64Array(256 * Change.Numbers);
  private length = 0;
  private readonly rejects: { line: number; refusal: Refusal; text: string }[] = [];
  private readonly rejectedBy = new Map<Reason, number>();
  /** By slot: what `level` gives, for gauges and for sums that got a huge value. */
  private readonly levels = new Map<number, number>();
  private overflowed = 0;
  private dropped = 0;
  private ignoredTags = 0;

  /**
   * `positions` has a power of two for its length, and holds by a slot's low bits where a batch last put that counter.
   * That is only a hint, so all batches of a worker share one array.
   */
  constructor(
    private readonly transport: TransportName,
    private readonly slots: Slots,
    private readonly lanes: Lanes,
    private readonly positions: Int32Array,
  ) {}

  get listedRejects(): { line: number; reason: Reason; message: string }[] {
    return this.rejects.map(({ line, refusal: { reason, message } }) => ({ line, reason, message }));
  }

  get changes(): Float64Array {
    return this.numbers.slice(0, this.length);
  }

  add(slot: number, _: number, value: number): void {
    const { positions } = this;
    const series = seriesOf(this.slots, slot);
    const at = positions[slot & (positions.length - 1)];
    if (at < this.length && this.numbers[at + Change.Series] === series) this.numbers[at + Change.Value] += value;
    else positions[slot & (positions.length - 1)] = this.push(series, value, 1);
  }

  write(
    slot: number,
    cell: number,
    { kind }: Cells,
    values: Float64Array,
    count: number,
    weight: number,
    isRelative: boolean,
  ): void {
    for (let i = 0; i < count; i++) {
      const value = values[i];
      if (!kind.isCumulative || Math.abs(value) >= HARMLESS) {
        this.levels.set(slot, levelAfter(kind, this.level(slot, cell), value, weight, isRelative));
      }
      if (kind.isSummable) this.add(slot, cell, value);
      else this.push(seriesOf(this.slots, slot), value, isRelative ? -weight : weight);
    }
  }

  level(slot: number, cell: number): number {
    return this.levels.get(slot) ?? this.lanes.total(cell);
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
  account(isCounted: boolean, stats: Stats, rejects: RejectLog, sender: () => string | null): void {
    stats.addBatch(transportStat(this.transport, TransportStat.Lines), isCounted ? this.lines : this.rejected);
    for (const [reason, count] of this.rejectedBy) stats.add(rejectedStat(reason), count);
    for (const { refusal, text } of this.rejects) rejects.add(this.transport, sender(), refusal, text);
    if (this.rejected > 0) rejects.flush();
    if (!isCounted) return;
    stats.add(Stat.Overflowed, this.overflowed);
    stats.add(Stat.DroppedByRule, this.dropped);
    stats.add(Stat.TagsIgnored, this.ignoredTags);
  }

  private push(series: number, value: number, weight: number): number {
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
    this.numbers[at + Change.Weight] = weight;
    this.length += Change.Numbers;
    return at;
  }
}
