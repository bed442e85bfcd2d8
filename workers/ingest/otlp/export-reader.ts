import type { TransportName } from '../../../protocol/model/transports.js';
import { BadMessage } from '../../../protocol/otlp/limits.js';
import type { Signal } from '../../../protocol/otlp/signal.js';
import { WireReader } from '../../../protocol/otlp/wire-reader.js';
import type { Context } from '../context.js';
import { ExportBatch } from './export-batch.js';
import { Origins } from './origins.js';
import { PointCounter } from './point-counter.js';
import { SpanCounter } from './span-counter.js';

const MAX_CACHE_BYTES = 64 * 2 ** 20;

/** Reads OTLP requests into batches, with all that one worker remembers of earlier ones. */
export class ExportReader {
  private readonly origins: Origins;
  private readonly spans: SpanCounter;
  private readonly points: PointCounter;
  private mappingVersion = 0;

  /** With a `cacheBytes` of 0, everything goes the slow way, which defines what it means. */
  constructor(
    private readonly context: Context,
    cacheBytes = Math.min(context.table.budget.cacheBytes, MAX_CACHE_BYTES),
  ) {
    const { pipeline, table } = context;
    this.origins = new Origins(table.budget, cacheBytes / 8);
    this.spans = new SpanCounter(pipeline, table, this.origins, cacheBytes / 8);
    this.points = new PointCounter(pipeline, table, this.origins, (cacheBytes * 3) / 4);
  }

  /** How many spans and points have gone the slow way. */
  get misses(): number {
    return this.spans.misses + this.points.routes.misses;
  }

  /** A batch with a `fault` holds a part of the request, and must not count. */
  async read(signal: Signal, protobuf: Buffer, transport: TransportName): Promise<ExportBatch> {
    const { pipeline, fairQueue } = this.context;
    const batch = new ExportBatch(this.context.batchSink(transport));
    const slices = (signal === 'traces' ? this.spans : this.points).count(new WireReader(protobuf), batch);
    for (;;) {
      pipeline.enter();
      try {
        this.followRules();
        if (slices.next().done || batch.sink.hasTooManyChanges) return batch;
      } catch (error) {
        if (!(error instanceof BadMessage)) throw error;
        batch.fault = error;
        return batch;
      } finally {
        pipeline.leave();
      }
      await fairQueue.next();
    }
  }

  /** `tags` are the `refusedPoints` of the commit's reply. */
  refusePoints(protobuf: Buffer, tags: readonly number[], batch: ExportBatch): void {
    this.points.refuse(new WireReader(protobuf), tags, batch);
  }

  private followRules(): void {
    const { mappingVersion } = this.context.pipeline.mapping;
    if (mappingVersion === this.mappingVersion) return;
    this.mappingVersion = mappingVersion;
    this.origins.clear();
    this.spans.clear();
    this.points.routes.clear();
  }
}
