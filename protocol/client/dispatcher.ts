import { hostname } from 'node:os';
import type { Cancel, Clock } from '../model/clock.js';
import { Batch } from './batch.js';
import { BatchQueue } from './batch-queue.js';
import { backoffMs, Destination } from './destination.js';
import { usualDriver } from './http/http-client.js';
import type { ClientSettings } from './options.js';
import type { Session } from './session.js';
import type { Acknowledgement, AttemptFailure, AttemptResult } from './attempt.js';

/** A daemon answers 503 after waiting half this long for its disk, so a daemon that is alive answers in time. */
const MAX_REQUEST_MS = 10_000;
/** A request gets this long even past its batch's deadline. Hanging up early would leave the batch in doubt. */
const MIN_REQUEST_MS = 1000;

export interface Loss {
  /** `too_large` means that the batch is down to one line, and the daemon still finds it too large. */
  readonly kind: 'refused' | 'too_large' | 'undelivered' | 'in_doubt';
  readonly message: string;
}

export type BatchOutcome = Acknowledgement | Loss;

export interface DispatchListener {
  /** Reports a batch's final outcome. Each line is reported once, perhaps in a batch that was merged or split. */
  settled(batch: Batch, outcome: BatchOutcome): void;
  /** Returns what the producer tells a daemon about itself. The dispatcher adds the host and the process. */
  description(): object;
  /** The queue is empty and a request could go now. */
  free?(): void;
  /** The memory that batches hold has grown by `changeBytes`, or has shrunk if that is negative. */
  held?(changeBytes: number): void;
  failed?(failure: AttemptFailure): void;
  retried?(): void;
}

/**
 * Delivers batches exactly once. A daemon is chosen for a batch only when it leaves the queue. The batch returns to the
 * queue, and so may go to another daemon, only if it is certain that the first did not count it.
 */
export class Dispatcher {
  private readonly destinations: Destination[];
  private readonly queue: BatchQueue;
  private readonly inFlight = new Set<Batch>();
  private turn: number;
  private abortedFor: string | undefined;
  /** Each ends the wait of a batch that is to be repeated. */
  private readonly sleepers = new Set<() => void>();
  private expiry: { readonly atMs: number; readonly cancel: Cancel } | undefined;
  /** These are sorted by serial, so the ones to wake next stand at the front. */
  private readonly waiters: { readonly serial: number; readonly resolve: () => void }[] = [];

  constructor(
    private readonly settings: ClientSettings,
    private readonly clock: Clock,
    private readonly listener: DispatchListener,
    Driver = usualDriver(),
  ) {
    const resume = (): void => this.advance();
    this.destinations = settings.endpoints.map(
      (endpoint) => new Destination(endpoint, settings, clock, resume, Driver),
    );
    this.queue = new BatchQueue(settings.deliveryTimeoutMs / 10);
    // Short-lived producers must not all start at the same daemon.
    this.turn = Math.floor(Math.random() * this.destinations.length);
  }

  /** This is true if a batch that was enqueued now would be sent at once. */
  get isFree(): boolean {
    return !this.queue.first && this.destinations.some((destination) => destination.freeSession());
  }

  enqueue(batch: Batch): void {
    this.listener.held?.(batch.heldBytes);
    this.queue.push(batch);
    this.dispatch();
  }

  /** Resolves when every batch up to `serial` is settled. `serial` must not fall from call to call. */
  settledUpTo(serial: number): Promise<void> {
    return new Promise((resolve) => {
      this.waiters.push({ serial, resolve });
      this.wakeWaiters();
    });
  }

  /** Gives up every batch in the queue as undelivered. Batches that are being sent are not affected. */
  abandonQueue(): void {
    this.expire(Infinity);
  }

  /** Settles every batch at once, as undelivered or in doubt, and sends nothing more. */
  abort(reason: string): void {
    this.abortedFor = reason;
    for (const destination of this.destinations) destination.abort(reason);
    for (const wake of this.sleepers) wake();
    this.advance();
  }

  /** Ends the sessions with all daemons. Call it only when every batch is settled. */
  async close(): Promise<void> {
    await Promise.all(this.destinations.map((destination) => destination.close()));
  }

  private expire(nowMs: number): void {
    this.giveUpQueued(nowMs);
    this.advance();
  }

  private giveUpQueued(nowMs: number): void {
    const causes = this.destinations.flatMap(({ failure }) => failure?.message ?? []);
    const message = causes.join('; ') || this.abortedFor || 'no request was free to take it in time';
    for (const batch of this.queue.takeExpired(nowMs)) this.settle(batch, { kind: 'undelivered', message });
  }

  private advance(): void {
    this.dispatch();
    this.wakeWaiters();
    if (this.isFree) this.listener.free?.();
  }

  private dispatch(): void {
    if (this.abortedFor) this.giveUpQueued(Infinity);
    while (this.queue.first) {
      const free = this.nextFree();
      if (!free) break;
      const run = this.queue.takeRun(free.destination.maxRequestBytes);
      const batch = Batch.merge(run);
      this.replace(run, [batch]);
      void this.carry(batch, free.destination, free.session);
    }
    this.watchDeadline();
  }

  /** The daemons take turns, and one that cannot take a batch now is passed over. */
  private nextFree(): { destination: Destination; session: Session } | undefined {
    const { destinations } = this;
    for (let asked = 0; asked < destinations.length; asked++) {
      const destination = destinations[this.turn];
      this.turn = (this.turn + 1) % destinations.length;
      const session = destination.freeSession();
      if (session) return { destination, session };
    }
    return undefined;
  }

  /** Sets a timer for the first deadline in the queue. The timer also keeps the process alive while batches wait. */
  private watchDeadline(): void {
    const atMs = this.queue.first?.facts.deadlineMs;
    if (atMs === this.expiry?.atMs) return;
    this.expiry?.cancel();
    this.expiry = undefined;
    if (atMs === undefined) return;
    this.expiry = { atMs, cancel: this.clock.after(atMs - this.clock.nowMs(), () => this.expire(atMs)) };
  }

  private async carry(batch: Batch, destination: Destination, session: Session): Promise<void> {
    session.isBusy = true;
    this.inFlight.add(batch);
    batch.sentAtMs = this.clock.nowMs();
    const result = await this.deliver(batch, destination, session);
    if (result.kind === 'counted') {
      destination.succeeded();
      this.settle(batch, result);
      if (result.wantsDescription) await session.describe(this.description(), MIN_REQUEST_MS);
    } else if (result.kind === 'unknown') {
      session.reset();
      this.settle(batch, { kind: 'in_doubt', message: result.message });
    } else if (result.kind === 'too_large') this.halve(batch, destination, result);
    else this.takeBack(batch, destination, result);
    this.inFlight.delete(batch);
    session.isBusy = false;
    this.advance();
  }

  /** Sends a batch in one session. The result is `unknown` if an attempt may have been counted without a reply. */
  private async deliver(batch: Batch, destination: Destination, session: Session): Promise<AttemptResult> {
    if (batch.attempts++ > 0) this.listener.retried?.();
    const failure = session.isJoined ? undefined : await session.join(this.description(), this.timeoutMs(batch));
    if (failure) return failure;
    if (this.settings.compression === 'gzip' && !batch.isCompressed) {
      const { heldBytes } = batch;
      await batch.compress();
      this.listener.held?.(batch.heldBytes - heldBytes);
    }
    const result = await session.send(batch, this.timeoutMs(batch));
    return result.kind === 'unknown' ? this.repeat(batch, destination, session, result) : result;
  }

  /**
   * Sends a batch that may have been counted again, as it was and in the same session. A failure now says nothing of
   * the earlier attempt, so the batch stays here until it is counted, proved uncounted, or given up as `unknown`.
   */
  private async repeat(
    batch: Batch,
    destination: Destination,
    session: Session,
    first: AttemptFailure,
  ): Promise<AttemptResult> {
    const { clock } = this;
    let result: AttemptResult = first;
    for (let failures = 1; result.kind !== 'counted'; failures++) {
      if (result.kind === 'too_large' && (await session.isSequenceUnused(this.timeoutMs(batch)))) return result;
      const remainingMs = batch.facts.deadlineMs - clock.nowMs();
      this.noteFailure(destination, result);
      if (result.kind === 'stale' || remainingMs <= 0 || this.abortedFor) return { ...result, kind: 'unknown' };
      await this.sleep(Math.min(backoffMs(failures, result.retryAfterMs), remainingMs));
      this.listener.retried?.();
      result = await session.send(batch, this.timeoutMs(batch));
    }
    return result;
  }

  private sleep(waitMs: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        cancel();
        this.sleepers.delete(wake);
        resolve();
      };
      const cancel = this.clock.after(waitMs, wake);
      this.sleepers.add(wake);
    });
  }

  private halve(batch: Batch, destination: Destination, { message }: AttemptFailure): void {
    if (batch.facts.lineCount === 1) return this.settle(batch, { kind: 'too_large', message });
    destination.maxRequestBytes = Math.min(destination.maxRequestBytes, batch.sizeBytes >> 1);
    const halves = batch.split();
    this.replace([batch], halves);
    this.queue.putBack(...halves);
  }

  private takeBack(batch: Batch, destination: Destination, failure: AttemptFailure): void {
    this.queue.putBack(batch);
    this.noteFailure(destination, failure);
    if (this.destinations.every((other) => other.failure?.kind === 'refused')) {
      const loss = { kind: 'refused', message: failure.message } as const;
      for (const queued of this.queue.takeExpired(Infinity)) this.settle(queued, loss);
    } else if (batch.facts.deadlineMs <= this.clock.nowMs()) this.expire(this.clock.nowMs());
  }

  private noteFailure(destination: Destination, failure: AttemptFailure): void {
    destination.failed(failure);
    this.listener.failed?.(failure);
  }

  private settle(batch: Batch, outcome: BatchOutcome): void {
    this.listener.settled(batch, outcome);
    this.replace([batch], []);
  }

  /** Keeps the account of held bytes when batches are merged, split or settled. */
  private replace(before: readonly Batch[], after: readonly Batch[]): void {
    const held = (batches: readonly Batch[]): number => batches.reduce((sum, batch) => sum + batch.heldBytes, 0);
    this.listener.held?.(held(after) - held(before));
  }

  private wakeWaiters(): void {
    if (this.waiters.length === 0) return;
    let oldest = this.queue.first?.facts.firstSerial ?? Infinity;
    for (const batch of this.inFlight) oldest = Math.min(oldest, batch.facts.firstSerial);
    let due = 0;
    while (due < this.waiters.length && this.waiters[due].serial < oldest) due++;
    for (const { resolve } of this.waiters.splice(0, due)) resolve();
  }

  /** Returns the timeout of one request, which is short enough to leave time for several attempts. */
  private timeoutMs(batch: Batch): number {
    const remainingMs = batch.facts.deadlineMs - this.clock.nowMs();
    const limitMs = Math.min(MAX_REQUEST_MS, this.settings.deliveryTimeoutMs / 10, remainingMs);
    return Math.round(Math.max(MIN_REQUEST_MS, limitMs));
  }

  private description(): object {
    return { host: hostname(), pid: process.pid, node: process.version, ...this.listener.description() };
  }
}
