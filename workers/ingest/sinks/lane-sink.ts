import type { Refusal } from '../../../protocol/model/refusal.js';
import type { TransportName } from '../../../protocol/model/transports.js';
import type { Cells } from '../../store/kinds/cells.js';
import type { Lanes } from '../../store/lanes.js';
import { currentTick } from '../../store/pages.js';
import { rejectedStat, Stat, type Stats, transportStat, TransportStat } from '../../store/stats.js';
import type { RejectLog } from './reject-log.js';
import type { Remarks, Sink } from './sink.js';

/** Counts input that gets no acknowledgement, such as UDP and TCP lines, straight into the worker's lane. */
export class LaneSink implements Sink {
  readonly writesNow = true;
  /** Who sent what is being counted. It is asked only for a line that is refused. */
  sender: () => string | null = () => null;
  private readonly own: Float64Array;
  private readonly linesStat: number;
  private nowTick = 0;

  constructor(
    private readonly transport: TransportName,
    private readonly lanes: Lanes,
    private readonly stats: Stats,
    private readonly rejects: RejectLog,
  ) {
    this.own = lanes.own;
    this.linesStat = transportStat(transport, TransportStat.Lines);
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

  remark({ isOverflow, isDropped, ignoredTags }: Remarks): void {
    this.stats.add(Stat.Overflowed, +isOverflow);
    this.stats.add(Stat.DroppedByRule, +isDropped);
    this.stats.add(Stat.TagsIgnored, ignoredTags);
  }

  reject(refusal: Refusal, line: Buffer): void {
    this.stats.add(rejectedStat(refusal.reason), 1);
    this.rejects.add(this.transport, this.sender(), refusal, line);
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
