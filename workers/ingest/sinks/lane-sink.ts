import type { Reason, Refusal } from '../../../protocol/model/refusal.js';
import type { TransportName } from '../../../protocol/model/transports.js';
import type { SampledEvent } from '../../messages/sampled-event.js';
import type { Cells } from '../../store/kinds/cells.js';
import type { Lanes } from '../../store/lanes.js';
import { currentTick } from '../../store/pages.js';
import { rejectedStat, Stat, type Stats, transportStat, TransportStat } from '../../store/stats.js';
import type { Witness } from '../witness.js';
import type { RejectLog } from './reject-log.js';
import type { Remarks, Sink, Unexplained } from './sink.js';

/** Counts input that gets no acknowledgement, such as UDP and TCP lines, straight into the worker's lane. */
export class LaneSink implements Sink {
  readonly writesNow = true;
  readonly wantsRefusedLine = true;
  readonly showsLatestRefusals = true;
  readonly wantsIgnoredKeys = false;
  /** Who sent a line. It is asked only for one that is refused, or is a sample. */
  sender: (line: Buffer) => string | null = () => null;
  private readonly own: Float64Array;
  private readonly linesStat: number;
  private nowTick = 0;

  constructor(
    private readonly transport: TransportName,
    private readonly lanes: Lanes,
    private readonly stats: Stats,
    private readonly rejects: RejectLog,
    private readonly witness: Pick<Witness, 'confirm'>,
  ) {
    this.own = lanes.own;
    this.linesStat = transportStat(transport, TransportStat.Lines);
  }

  get isFloodedWithRefusals(): boolean {
    return this.rejects.isFlooded;
  }

  /** Call it before each run of values, which all count as of this moment. */
  readClock(): void {
    this.nowTick = currentTick();
  }

  add(slot: number, cell: number, value: number): void {
    const before = this.own[cell];
    if ((this.own[cell] = before + value) === before) this.lanes.touch(slot);
  }

  write(
    slot: number,
    cell: number,
    cells: Cells,
    values: Float64Array,
    count: number,
    weight: number,
    isRelative: boolean,
  ): void {
    if (!cells.write(cell, values, count, weight, isRelative, this.nowTick)) this.lanes.touch(slot);
  }

  level(_: number, cell: number): number {
    return this.lanes.total(cell);
  }

  remark({ isOverflow, isDropped, ignoredTags, isUnmapped }: Remarks): void {
    this.stats.add(Stat.Overflowed, +isOverflow);
    this.stats.add(Stat.DroppedByRule, +isDropped);
    this.stats.add(Stat.Unmapped, +isUnmapped);
    this.stats.add(Stat.TagsIgnored, ignoredTags);
  }

  takeEvent(event: SampledEvent, line: Buffer | undefined): void {
    this.witness.confirm(event, line ? this.sender(line) : null);
  }

  holdsEventOf(): boolean {
    return false;
  }

  reject(refusal: Refusal | Unexplained, line: Buffer): void {
    this.countRefusals(refusal.reason, 1);
    this.rejects.add(this.transport, this.sender(line), refusal, line);
  }

  countRefusals(reason: Reason, lines: number): void {
    this.stats.add(rejectedStat(reason), lines);
  }

  /** Refuses, and counts as received, a piece of input that never reaches the pipeline. */
  rejectUnread(refusal: Refusal, line: Buffer): void {
    this.stats.add(this.linesStat, 1);
    this.reject(refusal, line);
  }

  /** Counts one datagram, or one read of a stream, with its lines. */
  noteReceived(lines: number): void {
    this.stats.addBatch(this.linesStat, lines);
  }
}
