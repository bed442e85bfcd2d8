// Interns strings: equal bytes that hold the same thing have one entry.
import { ScanLimit } from '../layout';
import { copyOver } from './bytes';
import { hashString, hashWindow, maskFor, WINDOW_BYTES, windowsDiffer } from './hash';
import { nextNumber } from './marks';
import {
  addEntry,
  candidate,
  candidates,
  endsSearch,
  firstEntry,
  Holds,
  isPastLast,
  MAX_PROBE_WORDS,
  stringIndex,
  TableEntry,
} from './table';

/** Finds the usual string, which is short and the first candidate, with no loop. That takes half the instructions. */
export function findString(holds: Holds, at: usize, length: u32): TableEntry | null {
  if (length <= WINDOW_BYTES) {
    const head = (length << 8) | holds;
    const guess = stringIndex.guess(hashWindow(head, at));
    if (isShortString(guess, head, at)) return guess;
  }
  return searchString(holds, at, length);
}

/** Whether the entry has the string at `at`, which must fit in a window. */
export function isShortString(entry: TableEntry, head: u32, at: usize): bool {
  return entry.has(head) && !windowsDiffer(entry.bytes, at, maskFor(head >> 8));
}

function searchString(holds: Holds, at: usize, length: u32): TableEntry | null {
  if (length > <u32>ScanLimit.StringBytes) return null;
  return findHashed(holds, at, length, hashString(holds, at, length));
}

/** For a string that is not too long, and whose hash is known. */
export function findHashed(holds: Holds, at: usize, length: u32, hash: u32): TableEntry | null {
  const home = stringIndex.home(hash);
  for (let words = home; words < home + 4 * MAX_PROBE_WORDS; words += 16) {
    for (let bits = candidates(words, hash); bits != 0; bits &= bits - 1) {
      const entry = candidate(words, bits);
      if (hasString(entry, holds, at, length)) return entry;
    }
    if (endsSearch(words)) break;
  }
  return null;
}

/** Finds or adds the string. Returns null if it is too long, or if the index takes no more. */
export function internString(holds: Holds, at: usize, length: u32): TableEntry | null {
  const known = searchString(holds, at, length);
  if (known || length > <u32>ScanLimit.StringBytes) return known;
  if (stringIndex.hasLostEntry) return null;
  if (stringIndex.isCrowded) growIndex();
  const entry = addEntry(holds, length);
  copyOver(entry.bytes, at, length);
  stringIndex.link(entry, hashString(holds, at, length));
  stringIndex.count++;
  return entry;
}

/** Like `internString`, for what has a number. */
export function internNumbered(holds: Holds, at: usize, length: u32): TableEntry | null {
  const entry = internString(holds, at, length);
  if (entry && entry.number == 0) entry.leadTo(nextNumber(entry), hashString(holds, at, length), 0);
  return entry;
}

export function hasString(entry: TableEntry, holds: Holds, at: usize, length: u32): bool {
  if (!entry.is(holds, length)) return false;
  for (let done: u32 = 0; done < length; done += WINDOW_BYTES) {
    if (windowsDiffer(entry.bytes + done, at + done, maskFor(min(length - done, WINDOW_BYTES)))) return false;
  }
  return true;
}

function growIndex(): void {
  stringIndex.resize(2 * (stringIndex.mask + 1));
  for (let entry = firstEntry(); !isPastLast(entry); entry = entry.next) {
    if (entry.holds < Holds.NarrowSeries) stringIndex.link(entry, hashString(entry.holds, entry.bytes, entry.length));
  }
}
