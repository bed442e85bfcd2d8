import { Problem } from '../../../protocol/api/problem.js';
import { Refusal } from '../../../protocol/model/refusal.js';
import type { TransportName } from '../../../protocol/model/transports.js';
import { digestOf } from '../../../protocol/otlp/identity.js';
import { jsonToProtobuf } from '../../../protocol/otlp/json.js';
import { BadMessage, TOO_MANY_NUMBERS } from '../../../protocol/otlp/limits.js';
import type { OtlpEncoding, PartialSuccess } from '../../../protocol/otlp/replies.js';
import type { Signal } from '../../../protocol/otlp/signal.js';
import type { CommitReply } from '../../messages/commit.js';
import { OtlpStat, otlpStat, Stat } from '../../store/stats.js';
import type { Context } from '../context.js';
import type { CoordinatorLink } from '../coordinator-link.js';
import { BodyBuffers } from './body-buffers.js';
import type { ExportBatch } from './export-batch.js';
import { ExportReader } from './export-reader.js';

/** After these, an exporter drops its request. */
const FINAL_STATUSES = [400, 413, 415];

/** One OTLP request, however it came. */
export interface ExportCall {
  readonly signal: Signal;
  readonly encoding: OtlpEncoding;
  readonly transport: TransportName;
  readonly sender: () => string | null;
  /** Gives the body, decompressed, in blocks. */
  readonly readBody: () => Promise<Buffer[]>;
}

/** Takes OTLP requests from their bytes to the disk, for both HTTP and gRPC. */
export class OtlpIntake {
  private readonly bodies: BodyBuffers;

  constructor(
    private readonly context: Context,
    private readonly link: CoordinatorLink,
    private readonly reader = new ExportReader(context),
  ) {
    this.bodies = new BodyBuffers(context.garbage);
  }

  /** Resolves when the request is on disk, to what was refused of it. If it throws a `Problem`, nothing has counted. */
  async take(call: ExportCall): Promise<PartialSuccess | undefined> {
    const { context } = this;
    try {
      return await this.bodies.lend(await call.readBody(), (body) => this.commit(call, body));
    } catch (error) {
      context.stats.add(otlpStat(call.signal, OtlpStat.FailedRequests), 1);
      throw this.explain(error, call);
    }
  }

  private async commit(call: ExportCall, body: Buffer): Promise<PartialSuccess | undefined> {
    const { context, link, reader } = this;
    link.requireRoom();
    const protobuf = call.encoding === 'json' ? await this.rewrite(body, call.signal) : body;
    const [batch, reply] = await context.untilNotStale(async () => {
      const missesBefore = reader.misses;
      const batch = await reader.read(call.signal, protobuf, call.transport);
      context.stats.add(Stat.Parsed, reader.misses - missesBefore);
      const { changes, points, hasTooManyChanges } = batch.sink;
      if (hasTooManyChanges) batch.fault ??= TOO_MANY_NUMBERS;
      const isRefused = batch.fault !== undefined;
      const digest = batch.needsDigest && !isRefused ? digestOf(body) : undefined;
      context.garbage.note(changes.byteLength + (points?.byteLength ?? 0));
      return [batch, await link.ask({ type: 'batch', changes, points, digest, isRefused })];
    });
    if (batch.fault) throw batch.fault;
    if (reply.refusedPoints) reader.refusePoints(protobuf, reply.refusedPoints, batch);
    if (reply.outcome === 'duplicate') context.stats.add(otlpStat(call.signal, OtlpStat.RepeatedRequests), 1);
    else this.account(call, batch, reply);
    return batch.partialSuccess;
  }

  private async rewrite(json: Buffer, signal: Signal): Promise<Buffer> {
    const slices = jsonToProtobuf(json, signal);
    let slice: IteratorResult<void, Buffer>;
    while (!(slice = slices.next()).done) await this.context.fairQueue.next();
    this.context.garbage.note(slice.value.buffer.byteLength);
    return slice.value;
  }

  private account({ signal, sender }: ExportCall, batch: ExportBatch, { tallies }: CommitReply): void {
    const { stats, rejects } = this.context;
    const { sink, spanCounts, tallied } = batch;
    sink.account(true, stats, rejects, sender);
    stats.add(otlpStat(signal, OtlpStat.CountedRequests), 1);
    stats.add(otlpStat(signal, OtlpStat.Counted), sink.lines - sink.rejected);
    stats.add(otlpStat(signal, OtlpStat.Skipped), batch.skipped);
    stats.add(otlpStat(signal, OtlpStat.Refused), sink.rejected);
    const counts =
      signal === 'traces'
        ? [...spanCounts]
        : [...tallied].map(([service, tally]) => [service, tallies?.[tally] ?? 0] as const);
    if (counts.some(([, count]) => count > 0)) this.context.post({ type: 'served', signal, counts });
  }

  /** An exporter seldom shows why it has failed, so a bad request is also listed for the operator. */
  private explain(cause: unknown, { signal, transport, sender }: ExportCall): unknown {
    const error = cause instanceof BadMessage ? new Problem(cause.code, cause.message) : cause;
    if (error instanceof Problem && FINAL_STATUSES.includes(error.status)) {
      const refusal = new Refusal(error.code === 'too_large' ? 'too_large' : 'malformed', error.message);
      this.context.rejects.add(transport, sender(), refusal, Buffer.from(`a request with OTLP ${signal}`));
      this.context.rejects.hurry();
    }
    // An exporter never retries a 500. Its retry is safe, because the digest or the stream tells it from a new request.
    const isInDoubt = error instanceof Problem && error.code === 'journal_in_doubt';
    return isInDoubt ? new Problem('journal_unavailable', error.message) : error;
  }
}
