import type { IncomingMessage } from 'node:http';
import { Problem } from '../../../../protocol/api/problem.js';
import { Reframer } from '../../../../protocol/lines/reframer.js';
import { logFormChooser } from '../../../../protocol/logs/body-form.js';
import type { CommitReply, Origin } from '../../../messages/commit.js';
import { senderOf } from '../../../net/socket-address.js';
import type { Context } from '../../context.js';
import type { CoordinatorLink } from '../../coordinator-link.js';
import { LogInput } from '../../log-input.js';
import { type BatchSink, MAX_CHANGES } from '../../sinks/batch-sink.js';
import { BatchReader } from './batch-reader.js';
import type { LogQuery } from './log-query.js';

/** Between two slices of a large body, the worker reads its other sockets. */
const SLICE_BYTES = 64 * 1024;

/** `POST /v1/events`. */
export class EventsRoute {
  constructor(
    private readonly context: Context,
    private readonly link: CoordinatorLink,
    private readonly isDurable: boolean,
  ) {}

  /** Returns the body of a 200. `body` is in blocks, of which none is much larger than a slice. */
  async post(
    request: IncomingMessage,
    body: Buffer[],
    isPartial: boolean,
    origin?: Origin,
    logQuery?: LogQuery,
  ): Promise<object> {
    const { context, link } = this;
    const bytes = body.reduce((sum, block) => sum + block.length, 0);
    const [{ batch, isRefused, log }, reply] = await context.untilNotStale(async () => {
      link.requireRoom();
      const log = logQuery && new LogInput(logQuery.format, logQuery.labels);
      const reframer = new Reframer(log && logFormChooser(body));
      const reader = new BatchReader(context.pipeline, context.batchSink('http'), log, reframer);
      if (bytes > SLICE_BYTES) await this.readInSlices(body, reader);
      else for (const block of body) reader.push(block);
      const batch = reader.end();
      const { changes } = batch;
      const isRefused = batch.hasTooManyChanges || (batch.rejected > 0 && !isPartial);
      const reply = await link.ask({ type: 'batch', changes, isRefused, origin });
      context.garbage.note(bytes + changes.byteLength);
      return [{ batch, isRefused, log }, reply];
    });
    return this.answer(request, batch, isRefused, reply, log);
  }

  private async readInSlices(body: Buffer[], reader: BatchReader): Promise<void> {
    let sliceBytes = Infinity;
    for (const block of body) {
      if (reader.batch.hasTooManyChanges) return;
      if ((sliceBytes += block.length) > SLICE_BYTES) {
        await this.context.fairQueue.next();
        sliceBytes = block.length;
      }
      reader.push(block);
    }
  }

  private answer(
    request: IncomingMessage,
    batch: BatchSink,
    isRefused: boolean,
    reply: CommitReply,
    log?: LogInput,
  ): object {
    const durable = this.isDurable;
    const { rejected, ignoredKeys } = batch;
    const describe = reply.describe || undefined;
    if (reply.outcome === 'duplicate')
      return { accepted: 0, rejected: 0, skipped: log && 0, durable, duplicate: true, describe };
    if (batch.hasTooManyChanges)
      throw new Problem('too_large', `a request may hold ${MAX_CHANGES} values of gauges and timers at most`);

    const skipped = log?.skipped;
    if (log) this.context.logTally.collect(log);
    batch.account(!isRefused, this.context.stats, this.context.rejects, () => senderOf(request.socket));
    const rejects = rejected > 0 ? batch.listedRejects : undefined;
    if (isRefused) {
      const detail = `${rejected} of ${batch.lines} lines were refused, so none was counted; ?partial=true counts the others`;
      throw new Problem('bad_lines', detail, { members: { accepted: 0, rejected, rejects } });
    }
    const ignored = ignoredKeys.size > 0 ? [...ignoredKeys] : undefined;
    return {
      accepted: batch.lines - rejected - (skipped ?? 0),
      rejected,
      skipped,
      durable,
      rejects,
      ignored,
      describe,
    };
  }
}
