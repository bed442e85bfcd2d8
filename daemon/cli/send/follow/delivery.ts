import type { Acknowledgement, AttemptFailure } from '../../../../protocol/client/attempt.js';
import { NEWLINE } from '../../../../protocol/wire/bytes.js';
import { firstLineOf } from '../../line-cutter.js';
import { allSkippedWarning } from '../reading.js';
import { type BatchBody, describeRanges } from './body.js';
import { type Courier, newProducerId } from './courier.js';
import type { Notices } from './notices.js';
import type { FollowState, PendingBatch } from './state.js';

/** A format that has skipped this many lines and counted none is probably the wrong one. */
const MANY_SKIPPED = 100;

/**
 * Gets the pending batch counted once. Two rules make that hold through any crash:
 *
 * 1. Before lines are sent, the state on disk names them, their generation and their sequence, and says that they may
 *    have arrived.
 * 2. Lines that may have arrived are sent again only under the same generation and sequence.
 */
export class Delivery {
  /** After a start or a failure, the daemon is asked where the producer stands before anything is sent. */
  private mustAsk = true;
  /** Each 413 lowers this. */
  private maxRequestBytes = Infinity;
  private hasWarnedOfFormat = false;

  constructor(
    private readonly state: FollowState,
    private readonly save: () => void,
    private readonly courier: Courier,
    private readonly notices: Notices,
  ) {}

  /** It asks even without a batch, so that a wrong URL or format is told at the start. */
  get hasWork(): boolean {
    return this.mustAsk || this.state.pending !== null;
  }

  /** Takes the pending batch one step on. After a failure the caller should pause. It throws if a save fails. */
  async advance(body: BatchBody | undefined, nowMs: number): Promise<AttemptFailure | undefined> {
    const { producer, pending } = this.state;
    if (producer.generation === null) return this.courier.join();
    if (this.mustAsk || !pending || !body) return this.ask(pending);
    for (const { path, start, end } of body.gaps.splice(0)) {
      const lostBytes = end - Math.max(start, pending.from);
      if (lostBytes > 0) this.notices.lost(`${lostBytes} bytes of ${path} were gone before they could be sent`);
    }
    if (pending.from === pending.to && !pending.mayHaveArrived) return this.pass(pending);
    if (!pending.mayHaveArrived) this.shrink(pending, body);

    const wasInDoubt = pending.mayHaveArrived;
    pending.mayHaveArrived = true;
    try {
      this.save();
    } catch (error) {
      pending.mayHaveArrived = wasInDoubt;
      throw error;
    }
    const result = await this.courier.send(body.bytes.subarray(pending.from, pending.to));
    if (result.kind === 'counted' && (wasInDoubt || !result.isDuplicate)) {
      this.tell(result, pending, body, nowMs);
      producer.sequence++;
      return this.pass(pending);
    }
    pending.mayHaveArrived = wasInDoubt || result.kind === 'unknown';
    this.mustAsk = true;
    if (result.kind === 'counted') return undefined;
    return result.kind === 'too_large' ? this.halve(pending, body, result, nowMs) : result;
  }

  private async ask(pending: PendingBatch | null): Promise<AttemptFailure | undefined> {
    const { producer } = this.state;
    const expected = await this.courier.expectedSequence();
    if (typeof expected !== 'number' && expected.kind !== 'stale') return expected;
    this.mustAsk = false;
    if (!pending) this.notices.recovered();
    if (expected === producer.sequence) return undefined;
    if (expected === producer.sequence + 1 && pending?.mayHaveArrived) {
      this.notices.recovered();
      producer.sequence++;
      return this.pass(pending);
    }
    if (typeof expected === 'number' && expected > producer.sequence) {
      const cause = 'the daemon has had later batches than the state file knows, so that is a copy or a backup';
      this.notices.say(`warning: ${cause}; lines that were sent since it was made may count twice`);
    }
    if (pending?.mayHaveArrived) {
      const cause = 'the daemon no longer knows whether it counted the last batch, which is not sent again';
      this.notices.say(`in doubt: ${cause}: ${describeRanges(pending)}`);
      this.pass(pending);
    }
    // A new id, because whoever else uses the old one would shut this process out again.
    Object.assign(producer, { id: newProducerId(), generation: null });
    return undefined;
  }

  /** Leaves behind the part of the batch that was on its way. */
  private pass(pending: PendingBatch): undefined {
    Object.assign(pending, { from: pending.to, to: pending.bodyBytes, mayHaveArrived: false });
    if (pending.from === pending.bodyBytes) this.state.pending = null;
  }

  /** Ends the part at the last line that fits into a request, or else after its first line. */
  private shrink(pending: PendingBatch, { bytes }: BatchBody): void {
    if (pending.to - pending.from <= this.maxRequestBytes) return;
    const lastFitting = bytes.lastIndexOf(NEWLINE, pending.from + this.maxRequestBytes - 1);
    pending.to = Math.max(lastFitting, bytes.indexOf(NEWLINE, pending.from)) + 1;
  }

  private async halve(
    pending: PendingBatch,
    body: BatchBody,
    failure: AttemptFailure,
    nowMs: number,
  ): Promise<AttemptFailure | undefined> {
    // If the sequence is unused now it stays so, because a late copy of this request is too large as well.
    if (pending.mayHaveArrived && (await this.courier.expectedSequence()) !== this.state.producer.sequence)
      return failure;
    pending.mayHaveArrived = false;
    if (body.bytes.indexOf(NEWLINE, pending.from) + 1 < pending.to) {
      this.maxRequestBytes = (pending.to - pending.from) >> 1;
      return undefined;
    }
    this.notices.refusals(1, [`${body.pathOf(pending.from, 1)}: too_large: ${failure.message}`], nowMs);
    return this.pass(pending);
  }

  private tell(reply: Acknowledgement, { from }: PendingBatch, body: BatchBody, nowMs: number): void {
    const { notices } = this;
    notices.recovered();
    notices.accepted += reply.accepted;
    notices.skipped += reply.skipped;
    const texts = reply.rejects.map(({ line, reason, message }) => `${body.pathOf(from, line)}: ${reason}: ${message}`);
    notices.refusals(reply.rejected, texts, nowMs);
    if (notices.accepted === 0 && notices.skipped >= MANY_SKIPPED && !this.hasWarnedOfFormat) {
      this.hasWarnedOfFormat = true;
      notices.once(allSkippedWarning(this.courier.route.format!, 'any line so far', firstLineOf(body.bytes)));
    }
  }
}
