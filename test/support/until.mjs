import { setTimeout as sleep } from 'node:timers/promises';

/** Returns the first truthy result of `condition`. */
export async function until(condition, what = String(condition), timeoutMs = 30_000) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const result = await condition();
    if (result) return result;
    if (performance.now() > deadline) throw new Error(`waited ${timeoutMs} ms for ${what}`);
    await sleep(20);
  }
}
