import type { ServerResponse } from 'node:http';
import { Problem } from '../../protocol/api/problem.js';

/** At the limit, a reader whose reply has not moved for this long gives way to a new one. */
const STALLED_MS = 2000;

/** Limits the large replies that are under way. A client that stops reading cannot keep others out. */
export class Readers {
  refusals = 0;
  /** How much each reply had sent when that was last seen to change. It is looked at only when room is needed. */
  private readonly replies = new Map<ServerResponse, { sentBytes: number; sinceMs: number }>();

  constructor(
    private readonly limit: number,
    private readonly timeoutMs: number,
  ) {}

  /** Counts the reply until it closes, or throws a `Problem`. */
  admit(response: ServerResponse): void {
    const { replies } = this;
    if (replies.size >= this.limit && !this.makeRoom()) {
      this.refusals++;
      throw new Problem('busy', 'too many readers at once: see --limits.max-scrapes');
    }
    if (response.destroyed) return;
    replies.set(response, { sentBytes: 0, sinceMs: performance.now() });
    response.once('close', () => replies.delete(response));
    response.setTimeout(this.timeoutMs);
  }

  private makeRoom(): boolean {
    const nowMs = performance.now();
    for (const [response, seen] of this.replies) {
      const sentBytes = response.socket?.bytesWritten ?? 0;
      if (sentBytes !== seen.sentBytes) this.replies.set(response, { sentBytes, sinceMs: nowMs });
      else if (nowMs - seen.sinceMs >= STALLED_MS && response.socket?.writableLength) {
        this.replies.delete(response);
        response.destroy();
        return true;
      }
    }
    return false;
  }
}
