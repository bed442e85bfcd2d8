import type { BriefStatus } from '../../../protocol/api/web-port.js';
import { read } from './request.js';

const PAUSE_MS = 1500;
/** A daemon with a slow disk waits up to a second before it answers. One that takes this long is frozen. */
const PATIENCE_MS = 2500;
const TIMEOUT_MS = 15_000;
/** Totals reach the page in steps, at the pace of the journal: over a shorter time a steady rate would jitter. */
const RATE_SECONDS = 10;

export interface Heartbeat {
  /** The latest status. */
  readonly status: BriefStatus;
  /** When it was read, by the daemon's clock. */
  readonly timeMs: number;
  /** A status of the same process from about ten seconds before, to compute rates from. */
  readonly earlier?: BriefStatus;
}

export interface PulseState {
  readonly beat?: Heartbeat;
  /** Why the daemon is taken not to answer, if it is. */
  readonly failure?: string;
}

/** Asks for the daemon's status while the tab is visible. It does not queue behind the slower routes of a view. */
export class Pulse {
  private state: PulseState = {};
  private past: BriefStatus[] = [];
  private isAsking = false;
  private timer: number | undefined;

  constructor(private readonly show: (state: PulseState) => void) {}

  start(): void {
    document.addEventListener('visibilitychange', () => void this.ask());
    void this.ask();
  }

  private async ask(): Promise<void> {
    if (this.isAsking || document.hidden) return;
    this.isAsking = true;
    clearTimeout(this.timer);
    // The request stays open after that, so that the page recovers as soon as the daemon does.
    this.timer = setTimeout(() => this.fail('it is frozen, overloaded or still starting'), PATIENCE_MS);
    try {
      const { body: status, timeMs } = await read<BriefStatus>('v1/status?brief=true', TIMEOUT_MS);
      const isRecent = ({ startedAt, uptimeSeconds }: BriefStatus): boolean =>
        startedAt === status.startedAt && status.uptimeSeconds - uptimeSeconds <= RATE_SECONDS;
      this.past = this.past.filter(isRecent);
      this.show((this.state = { beat: { status, timeMs, earlier: this.past[0] } }));
      this.past.push(status);
    } catch (error) {
      const { name, message } = error as Error;
      if (name !== 'AbortError') this.fail(name === 'TypeError' ? 'it is stopped or out of reach' : message);
    }
    clearTimeout(this.timer);
    this.isAsking = false;
    this.timer = setTimeout(() => void this.ask(), PAUSE_MS);
  }

  private fail(failure: string): void {
    this.show((this.state = { beat: this.state.beat, failure }));
  }
}
