import { setImmediate as nextTurn } from 'node:timers/promises';

/** This thread also acknowledges batches, which wait no longer than this for a walk over the series. */
const TURN_MS = 3;
const ITEMS_PER_CLOCK_READ = 128;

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
