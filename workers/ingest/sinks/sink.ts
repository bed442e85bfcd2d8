import type { Refusal } from '../../../protocol/model/refusal.js';
import type { Cells } from '../../store/kinds/cells.js';

/** Adding less than this to a finite number leaves it finite, whatever the weight. */
export const HARMLESS = 1e280;

/** What a reader left out of an input that it accepted. */
export interface Ignored {
  readonly ignoredTags: number;
  readonly ignoredKeys: readonly string[];
}

/** What the daemon's own metrics, or a reply, tell of an accepted input besides its count. */
export interface Remarks extends Ignored {
  readonly isOverflow: boolean;
  readonly isDropped: boolean;
}

/** Where values go once their series is known: into the worker's lane, or into a batch that will be acknowledged. */
export interface Sink {
  /** Whether values go to their series at once, so that the series must be exposed first. */
  readonly writesNow: boolean;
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
  /** `line` is borrowed for the call. Lines are numbered from 1, blank ones too. */
  reject(refusal: Refusal, line: Buffer, lineNumber: number): void;
}
