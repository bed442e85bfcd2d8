import type { Cancel, Clock } from '../model/clock.js';
import type { Endpoint } from './endpoint.js';
import type { DriverClass } from './http/driver.js';
import { Link } from './link.js';
import type { ClientSettings } from './options.js';
import { Session } from './session.js';
import type { AttemptFailure } from './attempt.js';

const FIRST_BACKOFF_MS = 50;
const MAX_BACKOFF_MS = 2000;
const MAX_RETRY_AFTER_MS = 30_000;
const CROWDED_PAUSE_MS = 30_000;
/** This is a sixteenth of the daemon's default limit on a request. A larger request would be no more efficient. */
const MAX_MERGED_BYTES = 1024 * 1024;
const LEAVE_TIMEOUT_MS = 2000;

/** Returns a pause that doubles with each failure. Jitter spreads out producers that failed at the same time. */
export function backoffMs(failures: number, retryAfterMs: number): number {
  const ceilingMs = Math.min(FIRST_BACKOFF_MS * 2 ** (failures - 1), MAX_BACKOFF_MS);
  return Math.max(0, Math.min(retryAfterMs, MAX_RETRY_AFTER_MS)) + (ceilingMs * (1 + Math.random())) / 2;
}

/** Holds the sessions with one daemon, and pauses them after a failure. */
export class Destination {
  /** Batches for this daemon are merged up to this size. Each reply of 413 (too large) lowers it. */
  maxRequestBytes = MAX_MERGED_BYTES;
  /** This is the latest failure. It is cleared when the daemon counts a batch. */
  failure: AttemptFailure | undefined;
  private failures = 0;
  private cancelPause: Cancel | undefined;
  private crowdedUntilMs = -Infinity;
  private readonly sessions: Session[] = [];

  constructor(
    private readonly endpoint: Endpoint,
    private readonly settings: ClientSettings,
    private readonly clock: Clock,
    private readonly onResume: () => void,
    private readonly Driver: DriverClass,
  ) {}

  /** Returns a session that can send now. A daemon that has failed gets one batch at a time until it counts one. */
  freeSession(): Session | undefined {
    const { sessions, settings, clock, endpoint } = this;
    if (this.cancelPause || (this.failure && sessions.some((session) => session.isBusy))) return undefined;
    const joined = sessions.find((session) => !session.isBusy && session.isJoined);
    if (joined) return joined;
    if (clock.nowMs() < this.crowdedUntilMs && this.hasJoined) return undefined;
    if (sessions.length < settings.maxInFlight && sessions.every((session) => session.isBusy)) {
      const link = new Link(endpoint, settings.tls, clock, this.Driver);
      sessions.push(new Session(`${settings.id}-${sessions.length}`, endpoint.url, link, endpoint.query));
    }
    return sessions.find((session) => !session.isBusy);
  }

  succeeded(): void {
    this.failure = undefined;
    this.failures = 0;
    this.endPause();
  }

  failed(failure: AttemptFailure): void {
    if (failure.kind === 'crowded' && this.hasJoined) {
      this.crowdedUntilMs = this.clock.nowMs() + CROWDED_PAUSE_MS;
      return;
    }
    this.failure = failure;
    if (this.cancelPause) return;
    const resume = (): void => {
      this.cancelPause = undefined;
      this.onResume();
    };
    this.cancelPause = this.clock.after(backoffMs(++this.failures, failure.retryAfterMs), resume, true);
  }

  /** Ends every session. Call it only when none of them is busy. */
  async close(): Promise<void> {
    this.endPause();
    await Promise.all(this.sessions.map((session) => session.leave(LEAVE_TIMEOUT_MS)));
  }

  abort(reason: string): void {
    for (const session of this.sessions) session.abort(reason);
  }

  private get hasJoined(): boolean {
    return this.sessions.some((session) => session.isJoined);
  }

  private endPause(): void {
    this.cancelPause?.();
    this.cancelPause = undefined;
  }
}
