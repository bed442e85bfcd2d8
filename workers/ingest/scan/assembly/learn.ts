// Fills the tables. The worker first calls `study` with a line, and then says what the line turned out to mean.
import { Area, ScanLimit, Verdict } from '../layout';
import { cutLine, skipPadding } from './cut';
import { cutDropped, forgetDroppedKeys, learnDroppedKeys } from './dropped';
import { gatherLabels, internLabel, labels } from './labels';
import { CutLine, CutPiece, FORGOTTEN, LINE_BYTES, PIECE_BYTES } from './line';
import { clearNumbers } from './marks';
import { addRoute, addRouteLabel, findRoute } from './route';
import { internSeries } from './series';
import { settings } from './settings';
import { hasBrackets } from './statsd';
import { clearTables, TableEntry } from './table';

/** The line that was studied last. It has places of its own, because the worker may still need the records. */
const line = changetype<CutLine>(memory.data(LINE_BYTES, 8));
const VALUES = memory.data(8 * ScanLimit.LineValues, 8);
const PIECES = memory.data(PIECE_BYTES * (ScanLimit.Pieces + 1), 16);

/** Forgets all that was learned. `styles` are `Style`s. */
export function reset(styles: u32): void {
  settings.styles = styles;
  clearTables();
  clearNumbers();
  forgetDroppedKeys();
}

/**
 * Cuts a line that the parser would take, and learns its keys: the ignored ones of an event too, unless `keysBatch` is 0.
 * Returns whether more can be learned from it.
 */
export function study(start: usize, newline: usize, keysBatch: u32): bool {
  settings.keysBatch = keysBatch;
  line.valuesAt = VALUES;
  line.name = changetype<CutPiece>(PIECES);
  settings.learnsKeys = true;
  const verdict = cutLine(line, skipPadding(start), newline);
  settings.learnsKeys = false;
  if (verdict != Verdict.Cut || !gatherLabels(line, null)) return false;
  learnDroppedKeys(line);
  cutDropped(line);
  return true;
}

export function learnSeries(slot: u32, generation: u32, recipe: u32): void {
  if (labels.hasRepeats) return;
  const series = internSeries(line);
  if (series) series.leadTo(slot, generation, recipe);
}

/** Makes the line go by its route from now on, as if its series had never been learned. */
export function forgetSeries(): void {
  learnSeries(0, FORGOTTEN, 0);
}

/** Interns the label's name that stands in `Area.Note`. Returns what `learnRouteLabel` takes, or 0. */
export function learnLabel(length: u32): TableEntry | null {
  return internLabel(length);
}

/** Returns whether the route is new. Then, and before all else, call `learnRouteLabel` for each label of its rule. */
export function learnRoute(metric: u32, generation: u32, recipe: u32, kindBit: u32, metricBytes: u32): bool {
  if (hasBrackets(line.name.at, line.name.at + line.name.length)) return false;
  const known = findRoute(line);
  const route = known ? known : addRoute(line, kindBit, metricBytes);
  if (route) route.leadTo(metric, generation, recipe);
  return route != known;
}

/** The value stands in `Area.Note`. With `yields`, the line's own label of that name wins. */
export function learnRouteLabel(name: TableEntry, valueLength: u32, yields: bool): void {
  addRouteLabel(name, Area.Note, valueLength, yields);
}
