import { MAX_REJECTS, type Refusal } from '../../../protocol/model/refusal.js';
import type { TransportName } from '../../../protocol/model/transports.js';
import type { RefusedLine } from '../../messages/port.js';

const MAX_SHOWN_BYTES = 256;
const POST_EVERY_MS = 50;

/** Returns the start of a refused line, as people are shown it. */
export function excerptOf(line: Buffer): string {
  return line.toString('utf8', 0, MAX_SHOWN_BYTES) + (line.length > MAX_SHOWN_BYTES ? '…' : '');
}

/** Tells the main thread of the latest refused lines, a bounded number at a bounded rate. */
export class RejectLog {
  private latest: RefusedLine[] = [];
  private isDue = false;
  private postedAtMs = -Infinity;

  constructor(private readonly post: (rejects: RefusedLine[]) => void) {}

  add(transport: TransportName, sender: string | null, { reason, message }: Refusal, line: Buffer | string): void {
    const text = typeof line === 'string' ? line : excerptOf(line);
    if (this.latest.push({ timeMs: Date.now(), transport, sender, reason, message, line: text }) > 2 * MAX_REJECTS) {
      this.latest = this.latest.slice(-MAX_REJECTS);
    }
    if (this.isDue) return;
    this.isDue = true;
    const waitMs = this.postedAtMs + POST_EVERY_MS - performance.now();
    if (waitMs > 0) setTimeout(() => this.flush(), waitMs);
    else queueMicrotask(() => this.flush());
  }

  flush(): void {
    if (this.latest.length > 0) this.post(this.latest.slice(-MAX_REJECTS));
    this.latest = [];
    this.isDue = false;
    this.postedAtMs = performance.now();
  }
}
