import { checkPoint, type Point } from '../../../protocol/model/point.js';
import type { Reason, Refusal } from '../../../protocol/model/refusal.js';
import { levelAfter } from '../../../protocol/model/sample.js';
import type { TransportName } from '../../../protocol/model/transports.js';
import { Change, inSlotOrder, seriesOf, slotOf } from '../../messages/changes.js';
import { PointList } from '../../messages/points.js';
import type { SampledEvent } from '../../messages/sampled-event.js';
import type { Cells } from '../../store/kinds/cells.js';
import type { Lanes } from '../../store/lanes.js';
import type { Slots } from '../../store/slots.js';
import { rejectedStat, Stat, type Stats, transportStat, TransportStat } from '../../store/stats.js';
import type { Witness } from '../witness.js';
import { copyToShow, explained, type RejectLog } from './reject-log.js';
import { HARMLESS, type Remarks, type Sink, type Unexplained } from './sink.js';

/** The most changes in one request. Each value of a gauge or a timer is a change; all steps of one counter are one. */
export const MAX_CHANGES = 2 ** 21;
/** A batch starts with room for this many changes: V8 makes a typed array of up to 64 bytes far more cheaply. */
const FIRST_CHANGES = 2;
const NEXT_CHANGES = 256;
const MAX_LISTED_REJECTS = 20;
const MAX_LISTED_KEYS = 20;
const MAX_KEY_CHARS = 100;

/** Collects the values of one request as changes, which touch no series until the coordinator has them on disk. */
export class BatchSink implements Sink {
  readonly writesNow = false;
  readonly showsLatestRefusals = false;
  readonly isFloodedWithRefusals = false;
  /** How many lines were not blank. */
  lines = 0;
  rejected = 0;
  hasTooManyChanges = false;
  readonly ignoredKeys = new Set<string>();
  private numbers = new Float64Array(FIRST_CHANGES * Change.Numbers);
  private length = 0;
  private pointList: PointList | undefined;
  private readonly rejects: { line: number; refusal: Refusal; text: Buffer }[] = [];
  private readonly rejectedBy = new Map<Reason, number>();
  /** By slot: what `level` gives, for gauges and for sums that got a huge value. */
  private levels: Map<number, number> | undefined;
  /** The samples that wait for the commit, and their slots. The witness bounds them. */
  private held: { events: SampledEvent[]; slots: Set<number> } | undefined;
  private overflowed = 0;
  private dropped = 0;
  private unmapped = 0;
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
    private readonly witness: Pick<Witness, 'confirm' | 'flush'>,
  ) {}

  get wantsRefusedLine(): boolean {
    return this.rejects.length < MAX_LISTED_REJECTS;
  }

  get wantsIgnoredKeys(): boolean {
    return this.ignoredKeys.size < MAX_LISTED_KEYS;
  }

  get listedRejects(): { line: number; reason: Reason; message: string }[] {
    return this.rejects.map(({ line, refusal: { reason, message } }) => ({ line, reason, message }));
  }

  get changes(): Float64Array {
    return inSlotOrder(this.numbers, this.length);
  }

  get points(): Float64Array | undefined {
    return this.pointList?.packed;
  }

  /**
   * Takes a copy of the point, or says why not. `meterSlot` gets the growth of its count; either slot may be 0. `tag` is
   * in the commit's reply if the point's stream finds no room.
   */
  point(point: Point, slot: number, meterSlot: number, tag: number): Refusal | undefined {
    const refusal = checkPoint(point);
    if (refusal || !Number.isFinite(point.value)) return refusal;
    const series = slot && seriesOf(this.slots, slot);
    const meter = meterSlot && seriesOf(this.slots, meterSlot);
    if (!(this.pointList ??= new PointList()).push(point, series, meter, tag)) this.hasTooManyChanges = true;
    return undefined;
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
        (this.levels ??= new Map()).set(slot, levelAfter(kind, this.level(slot, cell), value, weight, isRelative));
      }
      if (kind.isSummable) this.add(slot, cell, value);
      else this.push(seriesOf(this.slots, slot), value, isRelative ? -weight : weight);
    }
  }

  level(slot: number, cell: number): number {
    return this.levels?.get(slot) ?? this.lanes.total(cell);
  }

  remark({ isOverflow, isDropped, ignoredTags, ignoredKeys, isUnmapped }: Remarks): void {
    this.overflowed += +isOverflow;
    this.dropped += +isDropped;
    this.unmapped += +isUnmapped;
    this.ignoredTags += ignoredTags;
    for (const key of ignoredKeys)
      if (this.ignoredKeys.size < MAX_LISTED_KEYS) this.ignoredKeys.add(key.slice(0, MAX_KEY_CHARS));
  }

  takeEvent(event: SampledEvent): void {
    this.held ??= { events: [], slots: new Set() };
    this.held.events.push(event);
    this.held.slots.add(slotOf(event.series));
  }

  holdsEventOf(slot: number): boolean {
    return this.held?.slots.has(slot) === true;
  }

  reject(refusal: Refusal | Unexplained, line: Buffer, lineNumber: number): void {
    this.countRefusals(refusal.reason, 1);
    if (!this.wantsRefusedLine) return;
    const whole = explained(refusal, line);
    this.rejects.push({ line: lineNumber, refusal: whole, text: copyToShow(whole, line) });
  }

  countRefusals(reason: Reason, lines: number): void {
    this.rejectedBy.set(reason, (this.rejectedBy.get(reason) ?? 0) + lines);
    this.rejected += lines;
  }

  /** Adds the batch to the daemon's own counts. Of a batch that was refused, only the bad lines count as received. */
  account(isCounted: boolean, stats: Stats, rejects: RejectLog, sender: () => string | null): void {
    stats.addBatch(transportStat(this.transport, TransportStat.Lines), isCounted ? this.lines : this.rejected);
    for (const [reason, count] of this.rejectedBy) stats.add(rejectedStat(reason), count);
    for (const { refusal, text } of this.rejects) rejects.add(this.transport, sender(), refusal, text);
    if (this.rejected > 0) rejects.hurry();
    if (!isCounted) return;
    stats.add(Stat.Overflowed, this.overflowed);
    stats.add(Stat.DroppedByRule, this.dropped);
    stats.add(Stat.Unmapped, this.unmapped);
    stats.add(Stat.TagsIgnored, this.ignoredTags);
    if (!this.held) return;
    const from = sender();
    for (const event of this.held.events) this.witness.confirm(event, from);
    // A sender who gets a reply must find its samples listed.
    this.witness.flush();
  }

  private push(series: number, value: number, weight: number): number {
    if (this.length === this.numbers.length) {
      this.hasTooManyChanges ||= this.length >= MAX_CHANGES * Change.Numbers;
      if (this.hasTooManyChanges) return 0;
      const grown = new Float64Array(Math.max(this.length * 2, NEXT_CHANGES * Change.Numbers));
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
