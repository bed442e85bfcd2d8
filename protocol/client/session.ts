import { randomBytes, randomUUID } from 'node:crypto';
import { PRODUCER_HEADERS } from '../api/producer-headers.js';
import type { Batch } from './batch.js';
import type { HttpRequest } from './http/driver.js';
import type { Link, LinkReply, NoReply } from './link.js';
import { type AttemptFailure, failureOf, type AttemptResult, resultOf } from './attempt.js';

/** A session is one producer id at one daemon. It numbers its batches, and sends one at a time. */
export class Session {
  isBusy = false;
  private id: string;
  private generation: number | undefined;
  private sequence = 1;
  /** Retries of a join share this token, so the daemon does not take one that arrives late for a new join. */
  private joinToken = randomUUID();

  constructor(
    private readonly firstId: string,
    private readonly url: string,
    private readonly link: Link,
    private readonly query = '',
  ) {
    this.id = firstId;
  }

  get isJoined(): boolean {
    return this.generation !== undefined;
  }

  /** Gets a new generation from the daemon. A failure is never `unknown`, because no batch was sent. */
  async join(description: object, timeoutMs: number): Promise<AttemptFailure | undefined> {
    const headers = { 'content-type': 'application/json', [PRODUCER_HEADERS.joinToken]: this.joinToken };
    const body = JSON.stringify(description);
    const answer = await this.link.exchange({ method: 'POST', path: this.path, headers, body }, timeoutMs);
    if (answer.status === 200 && Number.isSafeInteger(answer.body.generation)) {
      this.generation = answer.body.generation as number;
      this.sequence = 1;
      this.joinToken = randomUUID();
      return undefined;
    }
    const failure = failureOf(answer, this.url);
    if (answer.status === 200 || failure.kind === 'too_large') return { ...failure, kind: 'refused' };
    return failure.kind === 'unknown' || failure.kind === 'stale' ? { ...failure, kind: 'later' } : failure;
  }

  async send(batch: Batch, timeoutMs: number): Promise<AttemptResult> {
    const result = resultOf(await this.post(batch.body, batch.isCompressed, this.sequence, timeoutMs), this.url);
    if (result.kind === 'counted') this.sequence++;
    else if (result.kind === 'stale') this.reset();
    // Another process joined with this id. If this one joined again, the two would shut each other out for ever.
    if (result.kind === 'stale' && result.code === 'fenced') {
      this.id = `${this.firstId}-${randomBytes(4).toString('hex')}`;
    }
    return result;
  }

  /**
   * Returns whether the daemon still expects the current sequence number. That proves that the batch was not counted
   * only if no copy of it can still be accepted. The probe is an empty batch with a number that is never expected: if
   * the daemon could count the probe, even late, it would take the real batch for a duplicate.
   */
  async isSequenceUnused(timeoutMs: number): Promise<boolean> {
    const answer = await this.post('\n', false, Number.MAX_SAFE_INTEGER, timeoutMs);
    return answer.status === 409 && answer.body.expected === this.sequence;
  }

  /** Sends the producer's description. A failure is ignored, because the daemon will ask again. */
  async describe(description: object, timeoutMs: number): Promise<void> {
    const headers = { 'content-type': 'application/json' };
    const path = `${this.path}/description`;
    await this.exchange({ method: 'PUT', path, headers, body: JSON.stringify(description) }, timeoutMs);
  }

  /** Makes the next batch join first, so that a sequence number that may have been counted is never reused. */
  reset(): void {
    this.generation = undefined;
  }

  /** Ends the session. A failure is ignored, because the daemon forgets a silent producer by itself. */
  async leave(timeoutMs: number): Promise<void> {
    if (this.isJoined) await this.exchange({ method: 'DELETE', path: this.path, headers: {} }, timeoutMs);
    this.reset();
    this.link.close();
  }

  abort(reason: string): void {
    this.link.end(reason);
  }

  private get path(): string {
    return `/v1/producers/${this.id}`;
  }

  private post(
    body: Buffer | string,
    isGzip: boolean,
    sequence: number,
    timeoutMs: number,
  ): Promise<LinkReply | NoReply> {
    const headers: Record<string, string> = {
      'content-type': 'application/x-ndjson',
      [PRODUCER_HEADERS.producer]: this.id,
      [PRODUCER_HEADERS.sequence]: String(sequence),
    };
    if (isGzip) headers['content-encoding'] = 'gzip';
    return this.exchange({ method: 'POST', path: `/v1/events?partial=true${this.query}`, headers, body }, timeoutMs);
  }

  private exchange(request: HttpRequest, timeoutMs: number): Promise<LinkReply | NoReply> {
    request.headers[PRODUCER_HEADERS.generation] = String(this.generation);
    return this.link.exchange(request, timeoutMs);
  }
}
