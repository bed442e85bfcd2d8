import type { Logger } from 'pino';
import { atMost, systemClock } from '../../../protocol/model/clock.js';
import { formatDuration } from '../../../protocol/model/units.js';
import type { RemoteWriteConfig } from '../../config/remote-write-config.js';
import type { Receiver, SendResult } from './receiver.js';
import type { CompressedRequest } from './request-builder.js';
import { WarningLimit } from './warning-limit.js';
import type { WriteStats } from './write-stats.js';

/** Charged for each request besides its body, so that the bound on bytes also bounds their number. */
const ENTRY_BYTES = 512;
const ATTEMPTS_WHILE_STOPPING = 3;
const BACKOFF_WHILE_STOPPING_MS = 50;

interface QueuedRequest extends CompressedRequest {
  readonly queuedAtMs: number;
}

/** Sends requests in order, one at a time, which keeps the samples of every series in order. */
export class SendQueue {
  sizeBytes = 0;
  /** Rises whenever the queue is emptied with requests unsent. */
  discards = 0;
  isClosed = false;
  /** The first is the one being sent. */
  private entries: QueuedRequest[] = [];
  private isSending = false;
  /** When the first entry became the first. */
  private movedAtMs = 0;
  private highestStoredId = 0;
  private latestAcceptedMs = 0;
  private failuresInARow = 0;
  private attemptsLeft = Infinity;
  private endBackoff: (() => void) | undefined;
  private waiters: (() => void)[] = [];
  private readonly warnings = new WarningLimit();
  private owesRecoveryNote = false;

  constructor(
    private readonly receiver: Receiver,
    private readonly config: RemoteWriteConfig,
    private readonly stats: WriteStats,
    private readonly log: Logger,
    private readonly onAttempt: (result: SendResult, queuedAtMs: number) => void,
  ) {}

  /** No series with a higher id is at the receiver or on its way there. */
  get highestId(): number {
    return this.entries.reduce((highest, entry) => Math.max(highest, entry.highestId), this.highestStoredId);
  }

  /** The time of the latest sample that was accepted or is on its way. */
  get latestMs(): number {
    return this.entries.at(-1)?.timeMs ?? this.latestAcceptedMs;
  }

  /** The queue has no limit of its own: the caller must watch `sizeBytes`, and wait with `shrunkTo`. */
  add(request: CompressedRequest): void {
    if (this.isClosed) return;
    if (this.entries.length === 0) this.movedAtMs = performance.now();
    this.entries.push({ ...request, queuedAtMs: performance.now() });
    this.sizeBytes += request.body.length + ENTRY_BYTES;
    if (!this.isSending) void this.sendAll();
  }

  async shrunkTo(sizeBytes: number): Promise<void> {
    while (this.sizeBytes > sizeBytes) await new Promise<void>((resolve) => this.waiters.push(resolve));
  }

  /** How long the request that is being sent has held up the others. */
  get stuckForMs(): number {
    return this.entries.length === 0 ? 0 : performance.now() - this.movedAtMs;
  }

  /** How long the oldest request has waited. */
  get ageMs(): number {
    return this.entries.length === 0 ? 0 : performance.now() - this.entries[0].queuedAtMs;
  }

  /** Like `shrunkTo`, but gives up once one request has held up the queue for `patienceMs`. */
  async shrunkOrStuck(sizeBytes: number, patienceMs: number): Promise<void> {
    while (this.sizeBytes > sizeBytes && this.stuckForMs < patienceMs) {
      const moved = new Promise<void>((resolve) => this.waiters.push(resolve));
      await atMost(systemClock, patienceMs - this.stuckForMs, moved);
    }
  }

  /** From now on it retries at once, and closes after a few failures: a dead receiver must not hold up a stop. */
  hurry(): void {
    this.attemptsLeft = ATTEMPTS_WHILE_STOPPING;
    this.endBackoff?.();
  }

  close(): void {
    this.isClosed = true;
    this.remove(this.entries.length);
    this.endBackoff?.();
  }

  private async sendAll(): Promise<void> {
    this.isSending = true;
    while (this.entries.length > 0) {
      const [entry] = this.entries;
      if (performance.now() - entry.queuedAtMs > this.config.maxAgeMs) {
        this.discard();
        continue;
      }
      const result = await this.receiver.send(entry.body);
      if (this.isClosed) break;
      this.record(entry, result);
      this.onAttempt(result, entry.queuedAtMs);
      if (result.outcome !== 'retry') this.remove(1);
      else if (--this.attemptsLeft === 0) this.close();
      else await this.backOff(result.retryAfterMs);
    }
    this.isSending = false;
  }

  /** Empties the queue. Newer requests go too, since they hold values of series whose first 0 is in older ones. */
  private discard(): void {
    const samples = this.entries.reduce((sum, entry) => sum + entry.samples, 0);
    this.stats.droppedSamples.too_old += samples;
    this.discards++;
    this.remove(this.entries.length);
    const age = formatDuration(this.config.maxAgeMs);
    this.log.warn({ url: this.receiver.name, samples }, `remote write is ${age} behind and starts again from now`);
  }

  private remove(count: number): void {
    this.movedAtMs = performance.now();
    for (const { body } of this.entries.splice(0, count)) this.sizeBytes -= body.length + ENTRY_BYTES;
    for (const resolve of this.waiters.splice(0)) resolve();
  }

  private record(entry: QueuedRequest, { outcome, mayBeStored, reason }: SendResult): void {
    const { stats, log } = this;
    const url = this.receiver.name;
    stats.requests[outcome]++;
    this.failuresInARow = outcome === 'retry' ? this.failuresInARow + 1 : 0;
    if (mayBeStored) this.highestStoredId = Math.max(this.highestStoredId, entry.highestId);

    if (outcome === 'accepted') {
      stats.samples += entry.samples;
      stats.sentBytes += entry.body.length;
      stats.lastSuccessMs = Date.now();
      this.latestAcceptedMs = entry.timeMs;
      if (this.owesRecoveryNote) log.info({ url }, 'remote write works again');
      this.owesRecoveryNote = false;
      return;
    }
    if (outcome === 'refused') stats.droppedSamples.refused += entry.samples;
    if (!this.warnings.admits(outcome)) return;
    this.owesRecoveryNote = true;
    log.warn({ url, reason }, outcome === 'retry' ? 'remote write failed and will retry' : 'remote write was refused');
  }

  private backOff(retryAfterMs = 0): Promise<void> {
    const { minBackoffMs, maxBackoffMs } = this.config;
    const doubledMs = Math.min(minBackoffMs * 2 ** (this.failuresInARow - 1), maxBackoffMs);
    // The random part keeps a fleet from coming back to a recovering receiver all at once.
    const waitMs = Math.max(doubledMs * (0.75 + Math.random() / 4), minBackoffMs, retryAfterMs);
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, this.attemptsLeft === Infinity ? waitMs : BACKOFF_WHILE_STOPPING_MS);
      this.endBackoff = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}
