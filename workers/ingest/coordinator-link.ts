import type { MessagePort } from 'node:worker_threads';
import { Problem } from '../../protocol/api/problem.js';
import type { CommitReply, CommitRequest } from '../messages/commit.js';
import type { FromWorker } from '../messages/port.js';

/** How many requests of one worker may wait for the coordinator. Their bytes count as in flight meanwhile. */
const MAX_WAITING = 512;

/** A worker's end of its queue to the coordinator. */
export class CoordinatorLink {
  private readonly waiting = new Map<number, (reply: CommitReply) => void>();
  private tickets = 0;

  constructor(private readonly port: MessagePort) {}

  /** Throws if too many requests wait. Call it before the work that leads to a request, which would be wasted. */
  requireRoom(): void {
    if (this.waiting.size >= MAX_WAITING) throw new Problem('busy', 'too many batches are waiting for the disk');
  }

  /** Throws a `Problem` for each reply that the sender must get as an error. */
  async ask(request: CommitRequest): Promise<CommitReply> {
    this.requireRoom();
    const ticket = this.tickets++;
    // Changes are copied, never transferred: once a buffer is detached, V8 slows every typed array with a check.
    this.port.postMessage({ type: 'request', ticket, request } satisfies FromWorker);
    const reply = await new Promise<CommitReply>((resolve) => this.waiting.set(ticket, resolve));
    const { outcome, expected } = reply;
    switch (outcome) {
      case 'sequence_gap':
        throw new Problem(outcome, `the next sequence is ${expected}`, { members: { expected } });
      case 'fenced':
        throw new Problem(outcome, 'this generation is not the current one: join again');
      case 'unknown_producer':
        throw new Problem(outcome, 'join first, with POST /v1/producers/ID');
      case 'too_many_producers':
        throw new Problem(outcome, '--limits.max-producers is reached');
      case 'journal_unavailable':
        throw new Problem(outcome, "nothing was counted; the daemon's log has the cause");
      case 'journal_in_doubt':
        throw new Problem(outcome, 'the batch was counted, but may not be on disk: send it here again');
      default:
        return reply;
    }
  }

  settle(ticket: number, reply: CommitReply): void {
    this.waiting.get(ticket)?.(reply);
    this.waiting.delete(ticket);
  }
}
