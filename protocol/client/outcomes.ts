import type { RequestName } from '../request/namer.js';
import { MAX_GUESSED_APIS, OTHER_API } from '../request/request.js';
import { DURATION_CALL, type Labels, nameOfError, UNNAMED_ERROR } from './calls.js';
import { intern } from './line-cache.js';
import type { Pace } from './options.js';
import type { Sender } from './sender.js';

/** Counts how a piece of work has ended, in its meter, and how long it took, in the histogram of durations. */
export class Outcomes {
  /** The APIs that requests have made, each with a copy that is quick to compare. A producer stands for one service. */
  private readonly apis = new Map<string, string>();
  private readonly apiCounts = { given: 0, guessed: 0 };

  constructor(private readonly sender: Sender) {}

  measure(api: string | number, work: () => unknown, labels: Labels | undefined): unknown {
    const startMs = performance.now();
    const succeed = (result: unknown): unknown => {
      this.count(api, null, startMs, labels);
      return result;
    };
    const fail = (thrown: unknown): never => {
      this.count(api, nameOfThrown(thrown) ?? UNNAMED_ERROR, startMs, labels);
      throw thrown;
    };
    let result: unknown;
    try {
      result = work();
    } catch (thrown) {
      return fail(thrown);
    }
    const isPending = typeof (result as PromiseLike<unknown> | undefined)?.then === 'function';
    return isPending ? Promise.resolve(result).then(succeed, fail) : succeed(result);
  }

  /** Counts a request that a server has just ended. */
  countRequest(name: RequestName, startMs: number): void {
    this.count(this.admit(name), name.error, startMs, undefined, this.sender.settings.requestPace);
  }

  private admit({ api, standing }: RequestName): string {
    const known = this.apis.get(api);
    if (known !== undefined) return known;
    if (standing === 'doubted' || this.apiCounts[standing] >= MAX_GUESSED_APIS)
      return standing === 'given' ? api : OTHER_API;
    this.apiCounts[standing]++;
    const kept = intern(api);
    this.apis.set(kept, kept);
    return kept;
  }

  private count(api: unknown, error: string | null, startMs: number, labels?: Labels, pace?: Pace): void {
    // Whole microseconds take half the digits.
    const seconds = Math.round((performance.now() - startMs) * 1000) / 1e6;
    if (this.sender.mark(api, error, 1, labels, pace)) this.sender.record(DURATION_CALL, api, seconds, labels, pace);
  }
}

/** As `nameOfError`, but it never throws, so that the caller gets what its own work threw. */
export function nameOfThrown(thrown: unknown): string | undefined {
  try {
    return nameOfError(thrown);
  } catch {
    return UNNAMED_ERROR;
  }
}
