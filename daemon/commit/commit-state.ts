import type { Logger } from 'pino';
import { assertThat } from '../../protocol/model/error.js';

/** For each state, the events that can happen in it and the states that they lead to. */
const TRANSITIONS = {
  /** The journal holds all that is shown, and nothing is being written. */
  ready: { begin: 'writing', close: 'closed' },
  writing: { end: 'ready', fail: 'aborting', stall: 'stalled' },
  /** A write has failed, and what it left in the file is being removed. */
  aborting: { end: 'failed', stall: 'stalled' },
  /** The work under way has waited too long for the disk. It may yet succeed, but readers no longer wait for it. */
  stalled: { end: 'failed', fail: 'stalled', stall: 'stalled' },
  /** More is shown than the journal holds, so only a whole checkpoint can follow. */
  failed: { begin: 'healing', close: 'closed' },
  healing: { end: 'ready', fail: 'aborting', stall: 'stalled' },
  /** The daemon is stopping. Only the mark of a clean stop is still written, and no count depends on it. */
  closed: { fail: 'closed', stall: 'closed' },
} as const;

export type CommitStateName = keyof typeof TRANSITIONS;
export type CommitEvent = 'begin' | 'end' | 'fail' | 'stall' | 'close';

/** Where the writing of the journal stands. Only `move` changes it. */
export class CommitState {
  /** Why the journal last became unhealthy. */
  cause: string | undefined;
  private current: CommitStateName = 'ready';

  constructor(private readonly log: Logger) {}

  get name(): CommitStateName {
    return this.current;
  }

  /** Whether batches are taken, and readers are shown only what is on disk. */
  get isHealthy(): boolean {
    return this.current === 'ready' || this.current === 'writing';
  }

  /** `cause` says why a write failed or stalled. */
  move(event: CommitEvent, cause?: string): void {
    const { isHealthy: wasHealthy } = this;
    const moves: Partial<Record<CommitEvent, CommitStateName>> = TRANSITIONS[this.current];
    const next = moves[event];
    assertThat(next, `no ${event} in the state ${this.current}`);
    this.current = next;
    if (cause !== undefined && (wasHealthy || this.current === 'closed')) {
      this.cause = cause;
      this.log.error({ cause }, 'the journal cannot be written: batches get 503, and scrapes show live values');
    }
    if (this.isHealthy && !wasHealthy) this.log.info('the journal is written again');
  }
}
