import { setTimeout as sleep } from 'node:timers/promises';

/** Returns the first truthy result of `condition`. It asks less often as the wait grows, to spare the other tests. */
export async function until(condition, what = String(condition), timeoutMs = 30_000) {
  const startedMs = performance.now();
  for (;;) {
    const result = await condition();
    if (result) return result;
    const waitedMs = performance.now() - startedMs;
    if (waitedMs > timeoutMs) throw new Error(`waited ${timeoutMs} ms for ${what}`);
    await sleep(Math.min(5 + waitedMs / 20, 100));
  }
}
