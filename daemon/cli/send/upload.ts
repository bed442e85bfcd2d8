import type { Batch } from '../../../protocol/client/batch.js';
import { Dispatcher, type BatchOutcome, type DispatchListener } from '../../../protocol/client/dispatcher.js';
import { NodeDriver } from '../../../protocol/client/http/node-driver.js';
import type { ClientSettings } from '../../../protocol/client/options.js';
import type { AttemptFailure } from '../../../protocol/client/attempt.js';
import { systemClock } from '../../../protocol/model/clock.js';
import { VERSION } from '../../config/version.js';
import type { Lines } from '../line-cutter.js';
import type { Input } from './input.js';
import { LineBatch, receiptOf } from './line-batch.js';
import type { Report } from './report.js';

/** A gap names the first line that was not sent, and says why. */
export interface Gap {
  readonly line: number;
  readonly message: string;
}

/** Sends one batch at a time. That keeps a gauge's values in order, and a failure leaves at most one batch in doubt. */
export class Upload {
  private readonly dispatcher: Dispatcher;
  private serial = 0;
  private input!: Input;
  private gap: Gap | undefined;
  /** After this time, a daemon that has never answered is given up. */
  private contactDeadlineMs: number | undefined;
  private hasContact = false;
  private isGivingUp = false;
  private isRetrying = false;

  constructor(
    private readonly settings: ClientSettings,
    private readonly report: Report,
    private readonly firstContactMs: number,
  ) {
    const listener: DispatchListener = {
      settled: (batch, outcome) => this.settled(batch, outcome),
      description: () => ({ client: `meterd send ${VERSION}`, settings: { compression: settings.compression } }),
      failed: (failure) => this.failed(failure),
    };
    this.dispatcher = new Dispatcher(settings, systemClock, listener, NodeDriver);
  }

  async send(input: Input, { bytes, count: lineCount }: Lines, firstLine: number): Promise<Gap | undefined> {
    const serial = ++this.serial;
    const openedAtMs = systemClock.nowMs();
    const deadlineMs = openedAtMs + this.settings.deliveryTimeoutMs;
    const facts = { firstSerial: serial, lastSerial: serial, firstLine, lineCount, openedAtMs, deadlineMs };
    this.input = input;
    this.contactDeadlineMs ??= openedAtMs + this.firstContactMs;
    this.dispatcher.enqueue(new LineBatch(bytes, facts, this.isLog));
    await this.dispatcher.settledUpTo(serial);
    return this.gap;
  }

  /** Stops retrying batches that are known to be uncounted. One that may have arrived is still followed up. */
  giveUpWaiting(): void {
    this.isGivingUp = true;
    this.dispatcher.abandonQueue();
  }

  close(): Promise<void> {
    return this.dispatcher.close();
  }

  private get isLog(): boolean {
    return this.input.reading.format !== undefined;
  }

  private settled(batch: Batch, outcome: BatchOutcome): void {
    const { firstLine, lineCount } = batch.facts;
    this.isRetrying = false;
    if (outcome.kind === 'counted') {
      this.hasContact = true;
      if (outcome.isDuplicate) this.report.replyLost(this.input, batch.facts);
      this.report.counted(this.input, batch.facts, receiptOf(batch, outcome, this.isLog));
    } else if (outcome.kind === 'too_large') {
      const named = [{ line: 1, reason: 'too_large', message: outcome.message }];
      this.report.counted(this.input, batch.facts, { accepted: 0, skipped: 0, named, unnamed: 0 });
    } else if (!this.gap) {
      const isInDoubt = outcome.kind === 'in_doubt';
      if (isInDoubt) this.report.inDoubt(this.input, batch.facts);
      this.gap = { line: isInDoubt ? firstLine + lineCount : firstLine, message: outcome.message };
      // If the batch was split, its other half is still in the queue, and must not be sent after the gap.
      this.dispatcher.abandonQueue();
    }
  }

  private failed(failure: AttemptFailure): void {
    this.hasContact ||= failure.code !== undefined;
    const isHopeless = !this.hasContact && systemClock.nowMs() > this.contactDeadlineMs!;
    if (isHopeless || this.isGivingUp) this.dispatcher.abandonQueue();
    else if (!this.isRetrying && failure.kind !== 'refused') this.report.retrying(failure.message);
    this.isRetrying = true;
  }
}
