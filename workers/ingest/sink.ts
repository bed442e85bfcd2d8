import { REASONS, type Refusal } from '../../protocol/model/refusal.js';
import type { Lanes, Timer } from '../store/lanes.js';
import { currentTick } from '../store/pages.js';
import { Stat, type Stats } from '../store/stats.js';
import type { Remarks } from './scan/line-cache.js';
import type { TransportName } from '../messages/messages.js';
import type { RejectLog } from './reject-log.js';

/** Where the pipeline puts what it reads. */
export interface Sink {
  /** Whether values go to their series at once, so that the series must be exposed first. */
  readonly writesNow: boolean;
  add(slot: number, cell: number, value: number): void;
  gauge(slot: number, cell: number, value: number, isRelative: boolean): void;
  /** Takes the first `count` of `values`, which are borrowed. A lone fraction would be boxed for the call. */
  observe(slot: number, cell: number, timer: Timer, values: Float64Array, count: number, weight: number): void;
  /** A gauge's value or a timer's sum, with all that the sink has taken. */
  level(slot: number, cell: number, isGauge: boolean): number;
  remark(remarks: Remarks): void;
  /** `line` is borrowed. Lines count from 1 in each call of the pipeline, blank ones too. */
  reject(refusal: Refusal, line: Buffer, lineNumber: number): void;
}

/** Counts lines that get no acknowledgement, straight into the worker's lane. */
export class LaneSink implements Sink {
  readonly writesNow = true;
  /** Asked only for a line that is refused. */
  sender: () => string | null = () => null;
  private readonly own: Float64Array;
  private nowTick = 0;

  constructor(
    private readonly transport: TransportName,
    private readonly lanes: Lanes,
    private readonly stats: Stats,
    private readonly rejects: RejectLog,
  ) {
    this.own = lanes.own;
  }

  /** Call it for each batch. */
  readClock(): void {
    this.nowTick = currentTick();
  }

  add(slot: number, cell: number, value: number): void {
    const before = this.own[cell];
    if ((this.own[cell] = before + value) === before) this.lanes.touch(slot);
  }

  gauge(slot: number, cell: number, value: number, isRelative: boolean): void {
    this.lanes.writeGauge(cell, value, isRelative);
    this.lanes.touch(slot);
  }

  observe(_: number, cell: number, timer: Timer, values: Float64Array, count: number, weight: number): void {
    for (let i = 0; i < count; i++) {
      if (timer.isSummary) this.lanes.sketch(cell, timer, values[i], weight, this.nowTick);
      this.lanes.observe(cell, timer, values[i], weight);
    }
  }

  level(_: number, cell: number, isGauge: boolean): number {
    return isGauge ? this.lanes.readGauge(cell) : this.lanes.total(cell);
  }

  remark({ isOverflow, isDropped, ignoredTags }: Remarks): void {
    this.stats.add(Stat.Overflowed, +isOverflow);
    this.stats.add(Stat.DroppedByRule, +isDropped);
    this.stats.add(Stat.TagsIgnored, ignoredTags);
  }

  reject(refusal: Refusal, line: Buffer): void {
    this.stats.add(Stat.Rejected + REASONS.indexOf(refusal.reason), 1);
    this.rejects.add(this.transport, this.sender(), refusal, line);
  }
}
