import { systemClock } from '../model/clock.js';
import { COUNTER_CALL, GAUGE_CALL, type Labels, TIMER_CALL } from './calls.js';
import { checkCloseTimeout, type ProducerOptions, resolveOptions } from './options.js';
import { Outcomes } from './outcomes.js';
import { Sender } from './sender.js';
import type { ProducerStats } from './stats.js';

/** @internal The key under which `watchRequests` finds a producer's `Outcomes`. */
export const OUTCOMES = Symbol('outcomes');

/**
 * Counts events and metrics at meterd daemons, in batches and exactly once. `mark`, `count`, `gauge` and `observe` never
 * block or throw. They return false for invalid arguments, a full buffer or a closed producer.
 */
export class Producer {
  readonly #sender: Sender;
  readonly #outcomes: Outcomes;

  /** Throws if an option is invalid. It connects only when there is something to send. */
  constructor(options: ProducerOptions = {}) {
    this.#sender = new Sender(resolveOptions(options), systemClock);
    this.#outcomes = new Outcomes(this.#sender);
  }

  /** @internal */
  get [OUTCOMES](): Outcomes {
    return this.#outcomes;
  }

  /** Adds `count` to a meter. An `error` of null is a success; an Error gives its code if that is text, else its name. */
  mark(api: string | number, error: string | number | Error | null, count = 1, labels?: Labels): boolean {
    return this.#sender.mark(api, error, count, labels);
  }

  /** Adds to a counter. */
  count(metric: string, value = 1, labels?: Labels): boolean {
    return this.#sender.record(COUNTER_CALL, metric, value, labels);
  }

  /** Sets a gauge, at the first of the daemons. */
  gauge(metric: string, value: number, labels?: Labels): boolean {
    return this.#sender.record(GAUGE_CALL, metric, value, labels);
  }

  /** Adds a value, such as a time in seconds, to a summary or a histogram. */
  observe(metric: string, value: number, labels?: Labels): boolean {
    return this.#sender.record(TIMER_CALL, metric, value, labels);
  }

  /** Runs `work`, marks its outcome and its duration, and returns or throws as `work` does. */
  measure<Result>(api: string | number, work: () => PromiseLike<Result>, labels?: Labels): Promise<Result>;
  measure<Result>(api: string | number, work: () => Result, labels?: Labels): Result;
  measure(api: string | number, work: () => unknown, labels?: Labels): unknown {
    return this.#outcomes.measure(api, work, labels);
  }

  /** Resolves when the buffer has room for a call. */
  ready(): Promise<void> {
    return this.#sender.ready();
  }

  /** Waits until each call so far is counted or lost. Rejects with a `LossError` for losses since the last flush. */
  flush(): Promise<void> {
    return this.#sender.flush();
  }

  /** Flushes, and then ends the sessions with the daemons. What is not counted after `timeoutMs` is given up as lost. */
  async close(options?: { timeoutMs?: number }): Promise<void> {
    if (options?.timeoutMs !== undefined) checkCloseTimeout(options.timeoutMs);
    return this.#sender.close(options?.timeoutMs);
  }

  stats(): ProducerStats {
    return this.#sender.stats();
  }
}
