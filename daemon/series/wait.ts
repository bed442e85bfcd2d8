import { setImmediate as turn, setTimeout as sleep } from 'node:timers/promises';

const STEP_MS = 2;
const MAX_PAUSE_MS = 20;

/** Resolves once `isDone` holds, or the time is up. The caller goes on either way. */
export async function waitFor(isDone: () => boolean, timeoutMs: number): Promise<void> {
  const untilMs = performance.now() + timeoutMs;
  while (!isDone() && performance.now() < untilMs) await sleep(STEP_MS);
}

/**
 * Gives the pause between two slices of a long job. It lasts one turn of the event loop; but while datagrams pile up
 * it leaves the cores to the workers, for `budgetMs` in all. The job is then late, where a datagram would be lost.
 */
export function pausesFor(hasBacklog: () => boolean, budgetMs: number): () => Promise<void> {
  return async () => {
    await turn();
    const startedMs = performance.now();
    await waitFor(() => !hasBacklog(), Math.min(MAX_PAUSE_MS, budgetMs));
    budgetMs -= performance.now() - startedMs;
  };
}
