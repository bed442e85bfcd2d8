import type { IncomingMessage } from 'node:http';
import { Problem } from '../../../../protocol/api/problem.js';
import { Reframer } from '../../../../protocol/lines/reframer.js';
import type { Origin } from '../../../messages/commit.js';
import { senderOf } from '../../../net/socket-address.js';
import { OpenBatches } from '../../../store/open-batches.js';
import type { Context } from '../../context.js';
import type { CoordinatorLink } from '../../coordinator-link.js';
import { type BatchSink, MAX_CHANGES } from '../../sinks/batch-sink.js';

/** Between two slices of a large body, the worker reads its other sockets. */
const SLICE_BYTES = 64 * 1024;
/** A batch is read again if a series of it was removed before its commit. Only deletions and reloads repeat that. */
const MAX_TRIES = 8;

/** `POST /v1/events`. */
export class EventsRoute {
  private readonly openBatches: OpenBatches;

  constructor(
    private readonly context: Context,
    private readonly link: CoordinatorLink,
    private readonly isDurable: boolean,
  ) {
    this.openBatches = new OpenBatches(context.table.memory, context.table.writer);
  }

  /** Returns the body of a 200. */
  post(request: IncomingMessage, body: Buffer, isPartial: boolean, origin: Origin | undefined): Promise<object> {
    return this.openBatches.during(async (open) => {
      for (let tries = 0; tries < MAX_TRIES; tries++) {
        const answer = await this.attempt(request, body, isPartial, origin);
        if (answer) return answer;
        this.openBatches.noteRetry(open);
      }
      throw new Problem('busy', 'series of the batch keep being removed');
    });
  }

  /** Returns nothing if a series of the batch was removed before its commit. */
  private async attempt(
    request: IncomingMessage,
    body: Buffer,
    isPartial: boolean,
    origin: Origin | undefined,
  ): Promise<object | undefined> {
    const durable = this.isDurable;
    this.link.requireRoom();
    const batch = await this.read(body);
    const { rejected, ignoredKeys, changes } = batch;
    const isRefused = batch.hasTooManyChanges || (rejected > 0 && !isPartial);
    const reply = await this.link.ask({ type: 'batch', changes, isRefused, origin });
    this.context.garbage.note(body.length + changes.byteLength);
    const describe = reply.describe || undefined;
    if (reply.outcome === 'stale') return undefined;
    if (reply.outcome === 'duplicate') return { accepted: 0, rejected: 0, durable, duplicate: true, describe };
    if (batch.hasTooManyChanges)
      throw new Problem('too_large', `a request may hold ${MAX_CHANGES} values of gauges and timers at most`);

    batch.account(!isRefused, this.context.stats, this.context.rejects, () => senderOf(request.socket));
    const rejects = rejected > 0 ? batch.listedRejects : undefined;
    if (isRefused) {
      const detail = `${rejected} of ${batch.lines} lines were refused, so none was counted; ?partial=true counts the others`;
      throw new Problem('bad_lines', detail, { members: { accepted: 0, rejected, rejects } });
    }
    const ignored = ignoredKeys.size > 0 ? [...ignoredKeys] : undefined;
    return { accepted: batch.lines - rejected, rejected, durable, rejects, ignored, describe };
  }

  private async read(body: Buffer): Promise<BatchSink> {
    const { pipeline } = this.context;
    const batch = this.context.batchSink('http');
    const reframer = new Reframer();
    let unfinished: Buffer[] = [];
    let lineNumber = 1;
    for (let start = 0; start < body.length && !batch.hasTooManyChanges; start += SLICE_BYTES) {
      if (body.length > SLICE_BYTES) await this.context.fairQueue.next();
      const isLast = start + SLICE_BYTES >= body.length;
      const text = join([
        reframer.push(body.subarray(start, start + SLICE_BYTES)),
        ...(isLast ? [reframer.end()] : []),
      ]);
      const end = isLast ? text.length : text.lastIndexOf(10) + 1;
      if (end > 0 || isLast) {
        pipeline.enter(lineNumber);
        try {
          batch.lines += pipeline.feed(join([...unfinished, text.subarray(0, end)]), batch);
        } finally {
          lineNumber = pipeline.leave();
        }
        unfinished = [];
      }
      unfinished.push(text.subarray(end));
    }
    return batch;
  }
}

/** Copies only if it must. */
function join(pieces: Buffer[]): Buffer {
  const filled = pieces.filter((piece) => piece.length > 0);
  return filled.length === 1 ? filled[0] : Buffer.concat(filled);
}
