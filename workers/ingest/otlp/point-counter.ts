import { checkPoint, Point } from '../../../protocol/model/point.js';
import { Refusal } from '../../../protocol/model/refusal.js';
import { Envelope } from '../../../protocol/otlp/envelope.js';
import { MAX_NAME_BYTES } from '../../../protocol/otlp/limits.js';
import { MetricReader } from '../../../protocol/otlp/metric-reader.js';
import type { WireReader } from '../../../protocol/otlp/wire-reader.js';
import { NO_ROOM_FOR_STREAM } from '../../messages/points.js';
import type { SlotTable } from '../../store/slot-table.js';
import type { Slots } from '../../store/slots.js';
import type { Pipeline } from '../pipeline.js';
import type { ExportBatch } from './export-batch.js';
import type { KnownResource, Origins } from './origins.js';
import { PointRoutes } from './point-routes.js';
import { ServerDurations } from './server-durations.js';

const NO_TEMPORALITY = new Refusal('missing_field', 'a sum or a histogram must be a delta or cumulative');
const LONG_NAME = new Refusal('too_large', `a metric's name and unit may take ${MAX_NAME_BYTES} bytes at most`);
const NO_VALUE = new Refusal('missing_field', 'the point has no value');

/** Where the reading of one request stands. */
interface MetricPlace {
  readonly wire: WireReader;
  readonly metric: MetricReader;
  readonly batch: ExportBatch;
  readonly resource: KnownResource;
  /** The halves of the hash of resource and scope. */
  readonly origin: [high: number, low: number];
  /** Where the metric starts in the request. It comes back if one of its points finds no room. */
  tag: number;
  hasMeter: boolean;
  tally: number;
}

/** Gives the points of metrics to a batch. What they add is worked out in the commit. */
export class PointCounter {
  readonly routes: PointRoutes;
  private readonly durations = new ServerDurations();
  private readonly point = new Point();
  private readonly slots: Slots;

  constructor(
    private readonly pipeline: Pipeline,
    table: SlotTable,
    private readonly origins: Origins,
    cacheBytes: number,
  ) {
    this.routes = new PointRoutes(pipeline, table, cacheBytes);
    this.slots = table.slots;
  }

  /** Reads a request, and pauses after each slice of it. */
  *count(wire: WireReader, batch: ExportBatch): Generator<void> {
    const envelope = new Envelope(wire);
    const metric = new MetricReader(wire);
    while (envelope.nextResource()) {
      const resource = this.origins.resource(wire, envelope.resource, this.pipeline.mapping.otlpRules);
      while (envelope.nextScope()) {
        const scope = this.origins.scope(wire, envelope.scope);
        const origin: MetricPlace['origin'] = [resource.hash.high ^ scope.high, resource.hash.low ^ scope.low];
        const place = { wire, metric, batch, resource, origin, tag: 0, hasMeter: false, tally: 0 };
        while (envelope.nextItem()) {
          this.beginMetric(envelope, place);
          while (!this.countSlice(place)) yield;
          if (batch.endsSlice(wire)) yield;
        }
        if (batch.endsSlice(wire)) yield;
      }
      if (batch.endsSlice(wire)) yield;
    }
  }

  /** Lists the points that the commit has found no room for. `tags` say where their metrics start in the request. */
  refuse(wire: WireReader, tags: readonly number[], batch: ExportBatch): void {
    const counts = new Map<number, number>();
    for (const tag of tags) counts.set(tag, (counts.get(tag) ?? 0) + 1);
    const [envelope, metric] = [new Envelope(wire), new MetricReader(wire)];
    while (envelope.nextResource()) {
      let service: string | undefined;
      while (envelope.nextScope()) {
        while (envelope.nextItem()) {
          const count = counts.get(envelope.item.start);
          if (!count) continue;
          service ??= this.origins.resource(wire, envelope.resource, this.pipeline.mapping.otlpRules).service;
          metric.read(envelope.item);
          batch.refuse(NO_ROOM_FOR_STREAM, service, 'metric', wire, metric.name);
          batch.sink.countRefusals(NO_ROOM_FOR_STREAM.reason, count - 1);
        }
      }
    }
  }

  private beginMetric(envelope: Envelope, place: MetricPlace): void {
    const { wire, metric, resource, batch } = place;
    metric.read(envelope.item);
    const countsRequests = this.durations.countsRequests(wire, envelope, metric, place.origin);
    place.tag = envelope.item.start;
    place.hasMeter = countsRequests && resource.meterSource === 'metrics';
    place.tally = countsRequests && resource.meterSource === 'spans' ? batch.tallyOf(resource.service) : 0;
  }

  /** Returns whether it has come to the end of the metric. */
  private countSlice(place: MetricPlace): boolean {
    const { wire, metric, batch } = place;
    while (metric.nextPoint(this.point)) {
      if (metric.isMarkedAbsent || !Number.isFinite(this.point.value)) batch.skipped++;
      else {
        batch.sink.lines++;
        const refusal = this.countPoint(place);
        if (refusal) refuse(refusal, place);
      }
      if (batch.endsSlice(wire)) return false;
    }
    return true;
  }

  private countPoint(place: MetricPlace): Refusal | undefined {
    const { point, routes } = this;
    const { metric, batch, resource, hasMeter, origin } = place;
    if (!metric.hasTemporality) return NO_TEMPORALITY;
    if (metric.name.length + metric.unit.length > MAX_NAME_BYTES) return LONG_NAME;
    if (metric.lacksValue) return NO_VALUE;
    // A point that will be refused must not claim a name, or give a metric its bounds.
    const route =
      routes.known(metric, resource, hasMeter) ??
      checkPoint(point) ??
      routes.find(place.wire, metric, point, resource, hasMeter);
    if (route instanceof Refusal) return route;
    point.streamHigh = origin[0] ^ route.high;
    point.streamLow = origin[1] ^ route.low;
    point.resourceHigh = resource.hash.high;
    point.resourceLow = resource.hash.low;
    point.tally = place.tally;
    const { series, meter } = route;
    const refusal = batch.sink.point(point, series.slot, meter.slot, place.tag);
    if (refusal) return refusal;
    // Two deltas without a time may be equal and yet be two.
    if (point.isDelta && point.timeHigh + point.timeLow > 0) batch.needsDigest = true;
    if (route.refusal) return route.refusal;
    if (series.isRemarkable) batch.noteSlot(this.slots, series.slot);
    else if (meter.isRemarkable && hasMeter) batch.noteSlot(this.slots, meter.slot);
    return undefined;
  }
}

function refuse(refusal: Refusal, { wire, metric, resource, batch }: MetricPlace): void {
  batch.refuse(refusal, resource.service, 'metric', wire, metric.name);
}
