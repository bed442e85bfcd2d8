import { ErrorReply, read } from './request.js';

const MIN_PAUSE_MS = 3000;
const MAX_PAUSE_MS = 60_000;
/** The pause is this many times what the answers took, so that a page left open costs a large daemon little. */
const PAUSE_FACTOR = 20;
const TIMEOUT_MS = 30_000;

/** The latest answer of a route. If the daemon then fails to answer, `body` stays and `error` says why. */
export interface Answer<Body> {
  readonly body?: Body;
  readonly error?: Error;
}

interface WatchedRoute {
  readonly path: string;
  readonly show: (answer: Answer<never>) => void;
  /** Ends the read that is under way. */
  cancel?: AbortController;
  answer?: Answer<never>;
  /** How long the last two reads took. The shorter counts, so that one stall does not slow the page for a minute. */
  tookMs: [number, number];
}

/** Reads the routes of the present view again and again: one at a time, and only while the tab is visible. */
export class Poller {
  /** When the figures on the screen were last read in full. */
  updatedMs: number | undefined;
  /** The daemon's time in its latest answer. */
  answeredAtMs: number | undefined;
  isPaused = false;
  private readonly routes = new Set<WatchedRoute>();
  private readonly due = new Set<WatchedRoute>();
  private isReading = false;

  private timer: number | undefined;

  constructor() {
    document.addEventListener('visibilitychange', () => this.refresh());
  }

  /** Returns a function that ends the watch. */
  watch<Body>(path: string, show: (answer: Answer<Body>) => void): () => void {
    const route: WatchedRoute = { path, show, tookMs: [0, 0] };
    this.routes.add(route);
    this.due.add(route);
    void this.readDue();
    return () => {
      route.cancel?.abort();
      this.routes.delete(route);
      this.due.delete(route);
    };
  }

  /** While paused, a route is read once, when the reader opens its view. */
  pause(isPaused: boolean): void {
    this.isPaused = isPaused;
    this.refresh();
  }

  refresh(): void {
    if (!this.isPaused) for (const route of this.routes) this.due.add(route);
    void this.readDue();
  }

  private async readDue(): Promise<void> {
    if (this.isReading || this.due.size === 0) return;
    this.isReading = true;
    clearTimeout(this.timer);
    // This loop also meets the routes that are added while it waits.
    for (const route of this.due) {
      if (document.hidden) break;
      await this.readOne(route);
      this.due.delete(route);
    }
    this.isReading = false;
    const routes = [...this.routes];
    const isAnswered = routes.every(({ answer }) => answer && (!answer.error || isRefusal(answer.error)));
    // Routes are still due if the tab is hidden.
    if (isAnswered && this.due.size === 0) this.updatedMs = Date.now();
    const pauseMs = PAUSE_FACTOR * routes.reduce((total, { tookMs }) => total + Math.min(...tookMs), 0);
    this.timer = setTimeout(() => this.refresh(), Math.min(Math.max(pauseMs, MIN_PAUSE_MS), MAX_PAUSE_MS));
  }

  private async readOne(route: WatchedRoute): Promise<void> {
    const startMs = performance.now();
    route.cancel = new AbortController();
    try {
      const { body, timeMs } = await read<never>(route.path, TIMEOUT_MS, route.cancel);
      route.answer = { body };
      this.answeredAtMs = timeMs;
    } catch (error) {
      route.answer = { body: isRefusal(error) ? undefined : route.answer?.body, error: error as Error };
    }
    route.tookMs = [route.tookMs[1], performance.now() - startMs];
    if (this.routes.has(route)) route.show(route.answer);
  }
}

/** The daemon will not answer this question, as for a bad selector. Other errors pass. */
function isRefusal(error: unknown): boolean {
  return error instanceof ErrorReply && error.status < 429;
}
