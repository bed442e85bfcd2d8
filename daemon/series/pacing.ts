// Lets long jobs on the main thread share it with the acknowledging of batches, and the cores with the workers.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { waitFor } from '../../protocol/model/clock.js';

/** Other work waits no longer than this for a walk over the series. */
const TURN_MS = 3;
const ITEMS_PER_CLOCK_READ = 128;
const MAX_PAUSE_MS = 20;

/** Visits every item, and lets other work in between. Series can come and go in those pauses. */
export async function forEachYielding<Item>(items: Iterable<Item>, visit: (item: Item) => void): Promise<void> {
  let turnEndMs = performance.now() + TURN_MS;
  let visited = 0;
  for (const item of items) {
    visit(item);
    if (++visited % ITEMS_PER_CLOCK_READ !== 0 || performance.now() < turnEndMs) continue;
    await nextTurn();
    turnEndMs = performance.now() + TURN_MS;
  }
}

/**
 * Makes the pause between two slices of a long job. It lasts one turn of the event loop; but while datagrams pile up
 * it leaves the cores to the workers, for `budgetMs` in all. That makes the job late, rather than lose datagrams.
 */
export function pausesFor(hasBacklog: () => boolean, budgetMs: number): () => Promise<void> {
  return async () => {
    await nextTurn();
    const startedMs = performance.now();
    await waitFor(() => !hasBacklog(), Math.min(MAX_PAUSE_MS, budgetMs));
    budgetMs -= performance.now() - startedMs;
  };
}

/** Runs work to its end, with a turn of the event loop wherever it yields. */
export async function runInTurns(work: Iterator<void>): Promise<void> {
  while (!work.next().done) await nextTurn();
}
