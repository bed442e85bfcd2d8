/*
 * The entries that lead from a key, or from its context alone, to a meter. `extra` has the `LogFate`. A detail follows
 * each, which leads to the series of the duration, and for a context holds the worker's note.
 */
import { Area } from '../../layout';
import { LogFate } from '../../logs/layout';
import { copyOver } from '../bytes';
import { usedBytes } from '../footprint';
import { hashString } from '../hash';
import { wasSeen } from '../seen';
import { findHashed, findString, hasString, internString } from '../strings';
import { addEntry, Holds, isPastLast, TableEntry } from '../table';
import { CutRequest } from './record';

/** While the tables take less, a key is learned at first sight. That halves the plain reader's work after a start. */
const EAGER_BYTES: u32 = 512 << 10;

/** Returns the number of the source whose text stands in `Area.Note`, or 0 if it has none. */
export function findLogSource(length: u32, mayAdd: bool): u32 {
  return changetype<u32>(
    mayAdd ? internString(Holds.LogSource, Area.Note, length) : findString(Holds.LogSource, Area.Note, length),
  );
}

/** Completes a record that has a key. */
export function identifyRequest(record: CutRequest): void {
  let entry: TableEntry | null = record.guess;
  if (!hasString(record.guess, Holds.Request, record.keyAt, record.keyLength))
    entry = findHashed(Holds.Request, record.keyAt, record.keyLength, record.hash);
  if ((!entry || entry.extra == LogFate.New) && record.routeAt != 0) entry = findKey(record, true);
  if (!entry || (entry.extra == LogFate.Skipped && record.hasFallback)) return;
  record.fate = entry.extra;
  record.slot = entry.first;
  record.generation = entry.second;
  record.durationSlot = 0;
  if (!record.hasDuration && record.fate != LogFate.Guarded) return;
  const detail = entry.next;
  record.durationSlot = detail.first;
  record.durationGeneration = detail.second;
  record.noteAt = detail.bytes;
  record.noteEnd = detail.bytes + detail.length;
}

function holdsOf(isContext: bool): Holds {
  return isContext ? Holds.RequestContext : Holds.Request;
}

function lengthOf(record: CutRequest, isContext: bool): u32 {
  return isContext ? <u32>(record.routeAt - record.keyAt) : record.keyLength;
}

function findKey(record: CutRequest, isContext: bool): TableEntry | null {
  return findString(holdsOf(isContext), record.keyAt, lengthOf(record, isContext));
}

/** Whether what the plain reader made of the line holds for its key, or its context, and that is likely to come again. */
export function isWorthLearning(record: CutRequest, isContext: bool): bool {
  if (record.hasFallback || (isContext && record.routeAt == 0)) return false;
  if (usedBytes() < EAGER_BYTES || findKey(record, isContext)) return true;
  return wasSeen(hashString(holdsOf(isContext), record.keyAt, lengthOf(record, isContext)));
}

/** Learns the fate and the slots that the worker has put in the record. A context's note stands in `Area.Note`. */
export function learnRequest(record: CutRequest, noteLength: u32): void {
  const isContext = record.fate == LogFate.Guarded;
  const entry = internString(holdsOf(isContext), record.keyAt, lengthOf(record, isContext));
  if (!entry) return;
  if (isPastLast(entry.next)) copyOver(addEntry(Holds.RouteDetail, noteLength).bytes, Area.Note, noteLength);
  entry.leadTo(record.slot, record.generation, record.fate);
  entry.next.leadTo(record.durationSlot, record.durationGeneration, 0);
}

/** Makes the line go by its context from now on, as if its key had never been learned. */
export function forgetRequest(record: CutRequest): void {
  const entry = findKey(record, false);
  if (entry) entry.leadTo(0, 0, LogFate.New);
}
