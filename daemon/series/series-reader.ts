import type { Label, Reading, Row } from '../../protocol/model/row.js';
import type { Shape } from '../../protocol/model/shape.js';
import type { Span } from '../../protocol/wire/span.js';

/** The series that were shown at one moment, those of one metric together. Check each with `isIn` before use. */
export interface Listing {
  readonly refs: Int32Array;
  readonly lastId: number;
}

export interface SeriesWatcher {
  shown?(ref: number): void;
  /** The series can still be read during the call. */
  removed?(ref: number): void;
}

/**
 * A read-only view of the series, for all who show them. A series is named by a `ref`, a small number that passes to
 * another series some time after a removal. Its `id` rises with each new series, and is never used again.
 */
export interface SeriesReader {
  /** How many series are shown, without the overflow series. */
  readonly count: number;
  /** Every ref is below this. */
  readonly refLimit: number;
  /** Series with ids up to this came from the journal. */
  readonly lastRestoredId: number;
  /** This holds the thread for tens of milliseconds at a million series. Use `listYielding` where a pause is safe. */
  list(): Listing;
  /** Lists the series that are shown at the call, and lets other work in meanwhile. */
  listYielding(): Promise<Listing>;
  /** False once the series is removed, even if its ref has passed to another. */
  isIn(listing: Listing, ref: number): boolean;
  isShown(ref: number): boolean;
  /** Whether the series counts the events of an (API, error) pair. */
  isMeter(ref: number): boolean;
  /** Whether the series holds lines that found no room for their own. The meters in the reserve are such series. */
  isOverflow(ref: number): boolean;
  id(ref: number): number;
  /** The Unix time at which it appeared. */
  createdMs(ref: number): number;
  /** A number that the series of one metric share. */
  metricOf(ref: number): number;
  name(ref: number): string;
  /** `metric` is what `metricOf` gives for a series that is shown. */
  metricName(metric: number): string;
  labels(ref: number): Label[];
  /** The labels as the text format spells them between its braces. */
  labelText(ref: number): string;
  shape(ref: number): Shape;
  /** A counter's or a gauge's value, or the sum of a summary or a histogram. */
  value(ref: number): number;
  /** `value` with what the workers have counted since the last commit. A crash can take that part back. */
  liveValue(ref: number): number;
  /** The series' numbers, without native buckets. */
  reading(ref: number): Reading;
  row(ref: number): Row;
  /** The bytes of the name, and of the labels as the text format spells them. Each is borrowed until the next call. */
  nameBytes(ref: number): Span;
  labelBytes(ref: number): Span;
  watch(watcher: SeriesWatcher): void;
}
