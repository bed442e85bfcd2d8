import type { Logger } from 'pino';
import type { Reject } from '../../protocol/api/web-port.js';
import { FairRejects, sourceOf } from '../../workers/messages/fair-rejects.js';
import type { RefusedLine } from '../../workers/messages/port.js';

/** The latest refused lines of all workers, with some for each reason and sender. */
export class RecentRejects {
  private readonly kept = new FairRejects<RefusedLine>();

  constructor(private readonly log: Logger) {}

  add(rejects: readonly RefusedLine[]): void {
    for (const each of rejects) this.kept.add(each.reason, sourceOf(each.transport, each.sender), each);
    const [{ transport, sender, reason, message, line }] = rejects;
    this.log.warn({ transport, sender, reason, cause: message, line }, 'refused a line; /v1/rejects lists the latest');
  }

  /** Newest first. A line can hold anything that its sender got wrong, secrets too. */
  list(isTrusted: boolean): Reject[] {
    const newestFirst = this.kept
      .list()
      .reverse()
      .sort((a, b) => b.timeMs - a.timeMs);
    return newestFirst.map(({ timeMs, transport, sender, reason, message, ...excerpt }) => {
      const time = new Date(timeMs).toISOString();
      return isTrusted
        ? { time, transport, sender, reason, message, ...excerpt }
        : { time, transport, reason, message };
    });
  }
}
