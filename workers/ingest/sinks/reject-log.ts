import { bytesForExcerpt, excerptOf } from '../../../protocol/lines/excerpt.js';
import { MAX_REJECTS, Refusal } from '../../../protocol/model/refusal.js';
import type { TransportName } from '../../../protocol/model/transports.js';
import { FairRejects, sourceOf } from '../../messages/fair-rejects.js';
import type { RefusedLine } from '../../messages/port.js';
import { MAX_UNEXPLAINED_BYTES, type Unexplained } from './sink.js';

/** So many lines between two posts are a flood. */
const FLOOD_LINES = 5 * MAX_REJECTS;
const POST_EVERY_MS = 50;
/** After a full list the next one waits longer, because a line that is shown costs many times one that is only kept. */
const POST_IN_FLOOD_MS = 500;
/** Finding the faults in long lines is slow. Each post earns a rest this many times as long as it took. */
const REST_FACTOR = 100;
/** So much rest may be put off, so that a few posts need none. No more than twice as much is ever due. */
const REST_CREDIT_MS = 3000;

/** A refused line that may yet be pushed out by later ones. The object is then used again. */
interface KeptLine {
  timeMs: number;
  transport: TransportName;
  sender: string | null;
  refusal: Refusal | Unexplained;
  length: number;
  bytes: Buffer;
}

/** Copies as much of a refused line as `RejectLog.add` looks at. */
export function copyToShow(refusal: Refusal, line: Buffer): Buffer {
  return Buffer.from(line.subarray(0, bytesForExcerpt(refusal.culprit)));
}

export function explained(refusal: Refusal | Unexplained, line: Buffer): Refusal {
  return refusal instanceof Refusal ? refusal : refusal.explain(line);
}

/** Tells the main thread of the latest refused lines of each reason and sender, a bounded number at a bounded rate. */
export class RejectLog {
  /** The lines since the last post. */
  private kept = new FairRejects<KeptLine>();
  private spares: KeptLine[] = [];
  /** A sender of bad lines tends to send many, so its source is kept. */
  private latest: { transport: TransportName; sender: string | null; source: string } | undefined;
  private nextPostMs = -Infinity;
  private restedAtMs = -Infinity;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly post: (rejects: RefusedLine[]) => void) {}

  /** Until the next post, a line is then kept only if its reason and sender have too few, and not for being the latest. */
  get isFlooded(): boolean {
    return this.kept.added >= FLOOD_LINES;
  }

  /** `line` is borrowed for the call. */
  add(transport: TransportName, sender: string | null, refusal: Refusal | Unexplained, line: Buffer): void {
    if (this.latest?.sender !== sender || this.latest.transport !== transport) {
      this.latest = { transport, sender, source: sourceOf(transport, sender) };
    }
    if (this.isFlooded && !this.kept.lacks(refusal.reason, this.latest.source)) return;
    const kept = this.spares.pop() ?? {
      timeMs: 0,
      transport,
      sender,
      refusal,
      length: 0,
      bytes: Buffer.alloc(MAX_UNEXPLAINED_BYTES),
    };
    kept.timeMs = Date.now();
    kept.transport = transport;
    kept.sender = sender;
    kept.refusal = refusal;
    kept.length = refusal instanceof Refusal ? Math.min(line.length, bytesForExcerpt(refusal.culprit)) : line.length;
    if (kept.length > kept.bytes.length) kept.bytes = Buffer.alloc(kept.length);
    kept.bytes.set(line.length > kept.length ? line.subarray(0, kept.length) : line);
    const pushedOut = this.kept.add(refusal.reason, this.latest.source, kept);
    if (pushedOut) this.spares.push(pushedOut);
    if (this.kept.added > 1) return;
    const waitMs = this.nextPostMs - performance.now();
    if (waitMs > 0) this.timer = setTimeout(() => this.flush(), waitMs);
    else queueMicrotask(() => this.flush());
  }

  /** Posts now, so that a sender who gets a reply finds its lines listed, unless that has become too costly. */
  hurry(): void {
    if (performance.now() >= this.restedAtMs - REST_CREDIT_MS) this.flush();
  }

  flush(): void {
    if (this.kept.added === 0) return;
    const startMs = performance.now();
    const lines = this.kept.list();
    this.kept = new FairRejects();
    clearTimeout(this.timer);
    this.post(lines.map(describe));
    // The buffers of long lines are let go.
    this.spares = [...this.spares, ...lines].filter(({ bytes }) => bytes.length === MAX_UNEXPLAINED_BYTES);

    const nowMs = performance.now();
    const restedAtMs = Math.max(this.restedAtMs, nowMs) + REST_FACTOR * (nowMs - startMs);
    this.restedAtMs = Math.min(restedAtMs, nowMs + 2 * REST_CREDIT_MS);
    const pauseMs = lines.length < MAX_REJECTS ? POST_EVERY_MS : POST_IN_FLOOD_MS;
    this.nextPostMs = Math.max(nowMs + pauseMs, this.restedAtMs - REST_CREDIT_MS);
  }
}

function describe({ timeMs, transport, sender, refusal, length, bytes }: KeptLine): RefusedLine {
  const line = bytes.subarray(0, length);
  const { reason, message, culprit } = explained(refusal, line);
  return { timeMs, transport, sender, reason, message, ...excerptOf(line, culprit) };
}
