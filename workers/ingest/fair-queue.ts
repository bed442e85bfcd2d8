/** Work that has held the thread this long lets the worker's other sockets go first. */
export const LONG_WORK_MS = 5;

/**
 * Lets one costly piece of work go on in each turn of the event loop. A bad line costs a hundred times what a known
 * one does, so without this a few megabytes of them would shut out every other sender and look like a stuck worker.
 * Each connection waits here once at most.
 */
export class FairQueue {
  private readonly waiting: (() => void)[] = [];

  next(): Promise<void> {
    return new Promise((resolve) => {
      if (this.waiting.push(resolve) === 1) setImmediate(() => this.give());
    });
  }

  private give(): void {
    this.waiting.shift()!();
    if (this.waiting.length > 0) setImmediate(() => this.give());
  }
}
