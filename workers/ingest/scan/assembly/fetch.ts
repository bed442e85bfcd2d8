/*
 * A worker sleeps between its reads, so it finds most of the tables gone from the processor's caches, and a line would wait
 * for memory several times in a row. These loops are so short that the processor runs ahead, and waits for all lines at once.
 */
import { CutLine } from './line';

/** What was read is stored here, or the compiler would drop the reads. */
const FETCHED = memory.data(4, 4);

/** Gives each line of a list its `guess`, and reads that entry. */
export function fetchEntries(first: usize, end: usize): void {
  let sum: u32 = 0;
  for (let at = first; at != end; at += 4) {
    const line = load<CutLine>(at);
    line.guess = line.index.guess(line.hash);
  }
  if (end - first <= 4) return;
  for (let at = first; at != end; at += 4) sum ^= load<CutLine>(at).guess.fetch();
  store<u32>(FETCHED, sum);
}
