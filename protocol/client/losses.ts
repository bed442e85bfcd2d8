import { messageOf } from '../model/error.js';
import { type LossCode, LossError } from './loss-error.js';

/** Losses are summed by their code, and only the first cause is kept, so many losses take no more memory than one. */
type LossTotals = Map<LossCode, { events: number; readonly cause: string }>;

/** Reports every loss twice: to `onError` as soon as possible, and as the rejection of the next `flush` or `close`. */
export class Losses {
  private readonly forListener: LossTotals = new Map();
  private readonly forFlush: LossTotals = new Map();
  private lastThrown: LossError | undefined;
  private notice: NodeJS.Immediate | undefined;
  private isNotifying = false;
  private hasWarned = false;

  constructor(private readonly onError: ((error: LossError) => void) | undefined) {}

  add(code: LossCode, events: number, cause: string): void {
    enter(this.forListener, code, events, cause);
    enter(this.forFlush, code, events, cause);
    // If `onError` marks and that mark is lost, calling it again would loop. Such a loss waits for the next report.
    if (!this.isNotifying) this.notice ??= setImmediate(() => this.notify());
  }

  /**
   * Waits for `work`, and throws the losses that no call has thrown yet. If there are none, it throws what another call
   * threw during the wait, because that may concern the same marks.
   */
  async throwAfter(work: Promise<void>): Promise<void> {
    const thrownBefore = this.lastThrown;
    await work;
    if (this.onError) this.notify();
    else this.forListener.clear();
    if (this.forFlush.size > 0) this.lastThrown = toError(this.forFlush);
    this.forFlush.clear();
    if (this.lastThrown && this.lastThrown !== thrownBefore) throw this.lastThrown;
  }

  private notify(): void {
    clearImmediate(this.notice);
    this.notice = undefined;
    const errors = [...this.forListener].map((entry) => toError(new Map([entry])));
    this.forListener.clear();
    this.isNotifying = true;
    for (const error of errors) {
      try {
        if (this.onError) this.onError(error);
        else this.warnOnce(`${error.message}. Pass onError to hear of every loss.`);
      } catch (thrown) {
        this.warnOnce(`onError threw: ${messageOf(thrown)}`);
      }
    }
    this.isNotifying = false;
  }

  private warnOnce(message: string): void {
    if (!this.hasWarned) process.emitWarning(message, 'MeterdWarning');
    this.hasWarned = true;
  }
}

function enter(totals: LossTotals, code: LossCode, events: number, cause: string): void {
  const entry = totals.get(code);
  if (entry) entry.events += events;
  else totals.set(code, { events, cause });
}

function toError(totals: LossTotals): LossError {
  const parts = [...totals].map(([code, { events, cause }]) => {
    const fate = code === 'in_doubt' ? 'in doubt' : 'not counted';
    return `${events} ${events === 1 ? 'event' : 'events'} ${fate}: ${cause}`;
  });
  return new LossError(parts.join('; '), Object.fromEntries([...totals].map(([code, { events }]) => [code, events])));
}
