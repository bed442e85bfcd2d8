export type Cancel = () => void;

/** Time, passed in so that a test can move it. */
export interface Clock {
  nowMs(): number;
  /** The wait keeps the process alive unless it is in the `background`. */
  after(delayMs: number, action: () => void, background?: boolean): Cancel;
}

export const systemClock: Clock = {
  nowMs: () => performance.now(),

  after(delayMs, action, background = false) {
    // `setTimeout` would wait at least a millisecond.
    if (delayMs <= 0) {
      const immediate = setImmediate(action);
      return () => clearImmediate(immediate);
    }
    const timer = setTimeout(action, delayMs);
    if (background) timer.unref();
    return () => clearTimeout(timer);
  },
};

/** Waits for `event`, but no longer than `waitMs`. */
export async function atMost(clock: Clock, waitMs: number, event: Promise<void>): Promise<void> {
  let cancel!: () => void;
  await Promise.race([event, new Promise<void>((resolve) => (cancel = clock.after(waitMs, resolve)))]);
  cancel();
}

/** Resolves once `isDone` holds, which it asks every 2 ms, or once the time is up. */
export async function waitFor(isDone: () => boolean, timeoutMs: number): Promise<void> {
  const untilMs = performance.now() + timeoutMs;
  while (!isDone() && performance.now() < untilMs) await new Promise((resolve) => setTimeout(resolve, 2));
}
