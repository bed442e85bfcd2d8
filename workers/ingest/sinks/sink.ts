import type { Reason, Refusal } from '../../../protocol/model/refusal.js';
import type { SampledEvent } from '../../messages/sampled-event.js';
import type { Cells } from '../../store/kinds/cells.js';
import type { Slots } from '../../store/slots.js';

/** Adding less than this to a finite number leaves it finite, whatever the weight. */
export const HARMLESS = 1e280;

/** A longer line is never refused as `Unexplained`. */
export const MAX_UNEXPLAINED_BYTES = 1024;

/** A refusal whose message takes a run of the parser, and so is made only if it will be shown. */
export interface Unexplained {
  readonly reason: Reason;
  explain(line: Buffer): Refusal;
}

/** What a reader left out of an input that it accepted, and whether the mapping's rules passed it by. */
export interface Ignored {
  readonly ignoredTags: number;
  readonly ignoredKeys: readonly string[];
  readonly isUnmapped: boolean;
}

/** What the daemon's own metrics, or a reply, tell of an accepted input besides its count. */
export interface Remarks extends Ignored {
  readonly isOverflow: boolean;
  readonly isDropped: boolean;
}

const NO_KEYS: readonly string[] = [];
const OVERFLOWED: Remarks = {
  isOverflow: true,
  isDropped: false,
  ignoredTags: 0,
  ignoredKeys: NO_KEYS,
  isUnmapped: false,
};

/** The remarks on a line with no ignored keys to tell of, or nothing if there are none. */
export function remarksOf(
  isOverflow: boolean,
  isDropped: boolean,
  ignoredTags: number,
  isUnmapped: boolean,
): Remarks | undefined {
  if (isDropped || isUnmapped || ignoredTags > 0)
    return { isOverflow, isDropped, ignoredTags, ignoredKeys: NO_KEYS, isUnmapped };
  return isOverflow ? OVERFLOWED : undefined;
}

/** Whether the slot is still the series that it was in `generation`. It exposes the series, if the sink needs that. */
export function isWritable(slots: Slots, slot: number, generation: number, sink: Sink): boolean {
  if (slots.isExposed(slot, generation)) return true;
  return sink.writesNow ? slots.expose(slot, generation) : slots.isAlive(slot, generation);
}

/** Where values go once their series is known: into the worker's lane, or into a batch that will be acknowledged. */
export interface Sink {
  /** Whether values go to their series at once, so that the series must be exposed first. */
  readonly writesNow: boolean;
  /** Whether another refused line would be shown to somebody. If not, `countRefusals` will do for it. */
  readonly wantsRefusedLine: boolean;
  /** Whether the lines that are shown are the latest, without their numbers. Else they are the first. */
  readonly showsLatestRefusals: boolean;
  /** Whether so many lines are being refused that one of each reason and sender will do. */
  readonly isFloodedWithRefusals: boolean;
  /** Whether the ignored keys of events are told to the sender. Each must then be in some `remark` of the batch. */
  readonly wantsIgnoredKeys: boolean;
  /** Adds to a counter. It is the hot loop's shortcut for `write`. */
  add(slot: number, cell: number, value: number): void;
  /** Takes the first `count` of `values`, which are borrowed for the call. */
  write(
    slot: number,
    cell: number,
    cells: Cells,
    values: Float64Array,
    count: number,
    weight: number,
    isRelative: boolean,
  ): void;
  /** A series' value or sum, with all that the sink has taken. */
  level(slot: number, cell: number): number;
  remark(remarks: Remarks): void;
  /** Gives the event to `Witness.confirm` once it has counted. `line` is borrowed for the call. */
  takeEvent(event: SampledEvent, line: Buffer | undefined): void;
  /** Whether it has taken an event of the series that has yet to count. */
  holdsEventOf(slot: number): boolean;
  /** `line` is borrowed for the call. Lines are numbered from 1, blank ones too. */
  reject(refusal: Refusal | Unexplained, line: Buffer, lineNumber: number): void;
  countRefusals(reason: Reason, lines: number): void;
}
