import { formatDuration } from '../../../protocol/model/units.js';
import { KEPT_MINUTES } from '../../telemetry/recent-increase.js';
import { counted, type Diagnosis, type Health, type HealthCheck } from '../../telemetry/health.js';
import type { SendResult } from './receiver.js';
import type { SendQueue } from './send-queue.js';
import type { WriteStats } from './write-stats.js';

/** A failure that the next attempt mends is no problem. It is one after so many attempts, or this long. */
const MANY_ATTEMPTS = 3;
const LONG_FAILURE_MS = 5000;
const NEARLY_FULL_QUEUE = 0.75;
/** These statuses are about what one request holds, so the receiver may take others and go on refusing its like. */
const ABOUT_CONTENT = new Set([400, 409, 413, 422]);

interface WriteBounds {
  readonly intervalMs: number;
  readonly maxQueueBytes: number;
  readonly maxAgeMs: number;
}

/** Judges remote write by how its latest attempts ended, and by its queue. */
export class WriteHealth {
  /** The latest attempt, if it must be repeated. */
  private failure: SendResult | undefined;
  private failuresInARow = 0;
  /** It stands until a request that was queued after `untilMs` is accepted. */
  private refusal: { readonly result: SendResult; readonly untilMs: number } | undefined;

  constructor(private readonly bounds: WriteBounds) {}

  /** Takes the end of an attempt to send a request. */
  note(result: SendResult, queuedAtMs: number): void {
    this.failure = result.outcome === 'retry' ? result : undefined;
    this.failuresInARow = this.failure ? this.failuresInARow + 1 : 0;
    if (result.outcome === 'refused') {
      // Only a whole further push shows that no part of one is refused any more.
      const proofMs = ABOUT_CONTENT.has(result.status) ? 1.5 * this.bounds.intervalMs : 0;
      this.refusal = { result, untilMs: queuedAtMs + proofMs };
    } else if (result.outcome === 'accepted' && this.refusal && queuedAtMs >= this.refusal.untilMs) {
      this.refusal = undefined;
    }
  }

  check(health: Health, queue: SendQueue, stats: WriteStats): HealthCheck {
    const dropped = health.follow(() => stats.droppedSamples.too_old + stats.droppedSamples.queue_full);
    const skipped = health.follow(() => stats.skippedPushes);
    // The window holds a few pushes, however far apart they are.
    const minutes = Math.min(KEPT_MINUTES, Math.ceil((4 * this.bounds.intervalMs) / 60_000));
    return () => [
      ...this.failing(queue),
      ...this.behind(queue, skipped.inLast(minutes)),
      ...dropping(dropped.inLast(1)),
    ];
  }

  private failing(queue: SendQueue): Diagnosis[] {
    const isLasting = this.failuresInARow >= MANY_ATTEMPTS || queue.stuckForMs >= LONG_FAILURE_MS;
    const result = this.failure && isLasting ? this.failure : this.refusal?.result;
    if (!result) return [];
    const { status, outcome, reason } = result;
    const what = status === 0 ? 'cannot reach its receiver' : `gets HTTP ${status} from its receiver`;
    const fate = outcome === 'retry' ? 'its pushes wait in memory' : 'those pushes are lost';
    const detail = reason === `HTTP ${status}` ? undefined : reason;
    return [{ code: 'remote_write_failing', message: `Remote write ${what}, so ${fate}. ${cureFor(status)}`, detail }];
  }

  private behind({ sizeBytes, ageMs }: SendQueue, skippedPushes: number): Diagnosis[] {
    const { intervalMs, maxQueueBytes, maxAgeMs } = this.bounds;
    // One push of many series may fill the queue, which is fine if it is sent before the next.
    const isNearlyFull = sizeBytes > NEARLY_FULL_QUEUE * maxQueueBytes && ageMs > intervalMs;
    let finding: string;
    if (isNearlyFull || ageMs > maxAgeMs / 2) {
      const percent = Math.min(100, Math.round((100 * sizeBytes) / maxQueueBytes));
      finding =
        `is ${formatDuration(1000 * Math.ceil(ageMs / 1000))} behind, and its queue is ${percent}% full. ` +
        `It skips pushes at 100%, and drops the queue at ${formatDuration(maxAgeMs)}.`;
    } else if (skippedPushes > 1) finding = `has lately skipped ${skippedPushes} pushes, because each takes too long.`;
    else return [];
    const cure = 'Check the receiver and the way to it, or raise --remote-write.interval.';
    return [{ code: 'remote_write_behind', message: `Remote write ${finding} ${cure}` }];
  }
}

function dropping(samples: number): Diagnosis[] {
  if (samples === 0) return [];
  const message =
    `In the last minute remote write dropped ${counted(samples, 'sample')} from a queue that was too old or full, ` +
    'so graphs have a gap. Check the receiver; the next push that it takes has the right totals.';
  return [{ code: 'remote_write_dropping', message }];
}

function cureFor(status: number): string {
  if (status === 0) return 'Check that the receiver runs at --remote-write.url, and the network and TLS between them.';
  if (status === 401 || status === 403 || status === 407) {
    return 'Check the credentials in --remote-write.config.file or --remote-write.url.';
  }
  if (status < 400 || status === 404 || status === 405) {
    return 'Check the path in --remote-write.url. Prometheus needs --web.enable-remote-write-receiver.';
  }
  if (status === 413) return 'Lower max_samples_per_send in --remote-write.config.file.';
  if (status === 429) return "Raise the receiver's limits, or --remote-write.interval.";
  return status >= 500
    ? "See the receiver's log."
    : "See the receiver's log, and check the clock and that no other daemon pushes with the same labels.";
}
