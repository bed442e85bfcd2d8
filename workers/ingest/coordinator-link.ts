import type { MessagePort } from 'node:worker_threads';
import { Problem } from '../../protocol/api/problem.js';
import type { CommitReply, CommitRequest } from '../messages/commit.js';
import type { FromWorker } from '../messages/port.js';
import { bundle } from '../messages/request-bundle.js';

/** How many requests of one worker may wait for the coordinator. Their bytes count as in flight meanwhile. */
const MAX_WAITING = 512;

/** A worker's end of its queue to the coordinator. */
export class CoordinatorLink {
  private readonly waiting = new Map<number, { resolve(reply: CommitReply): void; reject(problem: Problem): void }>();
  /** The requests of this turn of the event loop, which have the latest tickets. */
  private unsent: CommitRequest[] = [];
  private tickets = 0;

  constructor(private readonly port: MessagePort) {}

  /** Throws if too many requests wait. Call it before the work that leads to a request, which would be wasted. */
  requireRoom(): void {
    if (this.waiting.size >= MAX_WAITING) throw new Problem('busy', 'too many batches are waiting for the disk');
  }

  /** Rejects with a `Problem` for each reply that the sender must get as an error. */
  ask(request: CommitRequest): Promise<CommitReply> {
    return new Promise((resolve, reject) => {
      this.requireRoom();
      this.waiting.set(this.tickets++, { resolve, reject });
      if (this.unsent.push(request) === 1) setImmediate(() => this.send());
    });
  }

  settle(ticket: number, reply: CommitReply): void {
    const waiter = this.waiting.get(ticket);
    this.waiting.delete(ticket);
    const problem = problemOf(reply);
    if (problem) waiter?.reject(problem);
    else waiter?.resolve(reply);
  }

  private send(): void {
    const firstTicket = this.tickets - this.unsent.length;
    // Changes are copied, never transferred: once a buffer is detached, V8 slows every typed array with a check.
    this.port.postMessage({ type: 'requests', firstTicket, requests: bundle(this.unsent) } satisfies FromWorker);
    this.unsent = [];
  }
}

function problemOf({ outcome, expected }: CommitReply): Problem | undefined {
  switch (outcome) {
    case 'sequence_gap':
      return new Problem(outcome, `the next sequence is ${expected}`, { members: { expected } });
    case 'fenced':
      return new Problem(outcome, 'this generation is not the current one: join again');
    case 'unknown_producer':
      return new Problem(outcome, 'join first, with POST /v1/producers/ID');
    case 'too_many_producers':
      return new Problem(outcome, '--limits.max-producers is reached');
    case 'journal_unavailable':
      return new Problem(outcome, "nothing was counted; the daemon's log has the cause");
    case 'journal_in_doubt':
      return new Problem(outcome, 'the batch was counted, but may not be on disk: send it here again');
    default:
      return undefined;
  }
}
