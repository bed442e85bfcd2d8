import type { Logger } from 'pino';
import { MAX_REJECTS } from '../../protocol/model/refusal.js';
import type { RejectedLine } from '../../workers/messages/messages.js';
import type { Reject } from '../../protocol/api/web-port.js';

/** The latest refused lines of all workers. */
export class RecentRejects {
  /** Oldest first. */
  private kept: RejectedLine[] = [];

  constructor(private readonly log: Logger) {}

  add(rejects: readonly RejectedLine[]): void {
    this.kept = [...this.kept, ...rejects].sort((a, b) => a.timeMs - b.timeMs).slice(-MAX_REJECTS);
    const [{ transport, sender, reason, message, line }] = rejects;
    this.log.warn({ transport, sender, reason, cause: message, line }, 'refused a line; /v1/rejects lists the latest');
  }

  /** Newest first. A line can hold anything that its sender got wrong, secrets too. */
  list(isTrusted: boolean): Reject[] {
    return this.kept.toReversed().map(({ timeMs, transport, sender, reason, message, line }) => {
      const time = new Date(timeMs).toISOString();
      return isTrusted ? { time, transport, sender, reason, message, line } : { time, transport, reason, message };
    });
  }
}
