// A route says where the mapping sends a name: to which metric, and with which labels of the rule's own.
import { copyOver } from './bytes';
import { labelNamed, labels } from './labels';
import { CutLine } from './line';
import { findString, internString } from './strings';
import { addEntry, Holds, isPastLast, TableEntry } from './table';

/*
 * A route's entry is followed by details. The first has the length of the metric's name, a hint for `gatherLabels`, and the
 * bit of the metric's kind. Each further one has a label of the rule, whether the line's own label of that name wins, and
 * the value as its bytes.
 */

export function findRoute(line: CutLine): TableEntry | null {
  return findString(Holds.Route + line.type, line.name.at, line.name.length);
}

export function kindBitOf(route: TableEntry): u32 {
  return route.next.extra;
}

export function metricBytesOf(route: TableEntry): u32 {
  return route.next.first;
}

export function firstKeyHint(route: TableEntry): TableEntry {
  return route.next;
}

/** Adds a route for the line's name, which must have none. Its labels must be added before any other entry. */
export function addRoute(line: CutLine, kindBit: u32, metricBytes: u32): TableEntry | null {
  const route = internString(Holds.Route + line.type, line.name.at, line.name.length);
  if (route) addEntry(Holds.RouteDetail, 0).leadTo(metricBytes, 0, kindBit);
  return route;
}

/** Adds a label to the route that was added last. */
export function addRouteLabel(name: TableEntry, valueAt: usize, valueLength: u32, yields: bool): void {
  const detail = addEntry(Holds.RouteDetail, valueLength);
  detail.leadTo(changetype<u32>(name), <u32>yields, 0);
  copyOver(detail.bytes, valueAt, valueLength);
}

/** Sets the rule's labels over those that were gathered from the line. */
export function applyRouteLabels(route: TableEntry): void {
  for (let detail = route.next.next; !isPastLast(detail) && detail.holds == Holds.RouteDetail; detail = detail.next) {
    const label = labelNamed(changetype<TableEntry>(detail.first));
    if (label.valueLength > 0 && detail.second != 0) continue;
    if (label.valueLength > 0) labels.hasIdlePieces = true;
    label.valueAt = detail.bytes;
    label.valueLength = detail.length;
  }
}
