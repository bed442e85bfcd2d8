import { systemClock } from '../model/clock.js';
import { type ProducerOptions, resolveOptions } from './options.js';
import { Sender } from './sender.js';
import type { ProducerStats } from './stats.js';

/** A null, undefined or empty value is no label. */
export type Labels = Readonly<Record<string, string | number | boolean | null | undefined>>;

/** Counts events at meterd daemons, in batches and exactly once. */
export class Producer {
  readonly #sender: Sender;

  /** Throws if an option is invalid. It connects only when there is something to send. */
  constructor(options: ProducerOptions = {}) {
    this.#sender = new Sender(resolveOptions(options), systemClock);
  }

  /**
   * Adds `count` to a meter; an `error` of null is a success. It never blocks or throws, and returns false for an
   * invalid event, a full buffer or a closed producer.
   */
  mark(api: string | number, error: string | number | null, count = 1, labels?: Labels): boolean {
    return this.#sender.mark(api, error, count, labels);
  }

  /** Resolves when the buffer has room for a mark. */
  ready(): Promise<void> {
    return this.#sender.ready();
  }

  /** Waits until each mark so far is counted or lost. Rejects with a `LossError` for losses since the last flush. */
  flush(): Promise<void> {
    return this.#sender.flush();
  }

  /** Flushes, and then ends the sessions with the daemons. */
  close(): Promise<void> {
    return this.#sender.close();
  }

  stats(): ProducerStats {
    return this.#sender.stats();
  }
}
