import { setTimeout as sleep } from 'node:timers/promises';

const STEP_MS = 2;

/** Resolves once `isDone` holds, or the time is up. For stops and reloads, which go on either way. */
export async function waitFor(isDone: () => boolean, timeoutMs: number): Promise<void> {
  const untilMs = performance.now() + timeoutMs;
  while (!isDone() && performance.now() < untilMs) await sleep(STEP_MS);
}
