import type { Logger } from 'pino';
import type { Reject } from '../../protocol/api/web-port.js';
import { MAX_REJECTS } from '../../protocol/model/refusal.js';
import type { RefusedLine } from '../../workers/messages/port.js';

/** The latest refused lines of all workers. */
export class RecentRejects {
  /** Oldest first. */
  private kept: RefusedLine[] = [];

  constructor(private readonly log: Logger) {}

  add(rejects: readonly RefusedLine[]): void {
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
