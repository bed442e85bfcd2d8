// Lets long jobs on the main thread share it with the acknowledging of batches, and the cores with the workers.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { waitFor } from '../../protocol/model/clock.js';

/** Other work waits no longer than this for a walk over the series. */
const TURN_MS = 3;
const ITEMS_PER_STEP = 32;
const MAX_PAUSE_MS = 20;

/** Walks take their slices one after another, so that many at once hold the thread no longer than one does. */
const sliceQueue = { last: Promise.resolve() };

/**
 * Runs a walk to its end in slices of `TURN_MS`, and returns its result. The walk must yield after each short step.
 * Series can come and go in the pauses.
 */
export async function runYielding<Result>(walk: Iterator<void, Result>): Promise<Result> {
  // The first slice is a single step, because the caller may have used up most of this turn.
  for (let sliceEndMs = 0; ;) {
    const step = walk.next();
    if (step.done) return step.value;
    if (performance.now() < sliceEndMs) continue;
    await (sliceQueue.last = sliceQueue.last.then(() => nextTurn()));
    sliceEndMs = performance.now() + TURN_MS;
  }
}

/** A walk over the numbers below `count`, which gives them to `visit` in ranges of `stepSize` at most. */
export function* inSteps(
  count: number,
  stepSize: number,
  visit: (start: number, end: number) => void,
): Generator<void> {
  for (let start = 0; start < count; start += stepSize) {
    if (start > 0) yield;
    visit(start, Math.min(start + stepSize, count));
  }
}

/** Visits every item, and lets other work in between. Series can come and go in those pauses. */
export function forEachYielding<Item>(items: Iterable<Item>, visit: (item: Item) => void): Promise<void> {
  return runYielding(visitAll(items, visit));
}

function* visitAll<Item>(items: Iterable<Item>, visit: (item: Item) => void): Generator<void> {
  let visited = 0;
  for (const item of items) {
    visit(item);
    if (++visited % ITEMS_PER_STEP === 0) yield;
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
