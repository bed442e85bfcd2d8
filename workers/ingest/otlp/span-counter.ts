import { KINDS } from '../../../protocol/model/kinds/index.js';
import { Refusal } from '../../../protocol/model/refusal.js';
import { ByteKey } from '../../../protocol/otlp/byte-key.js';
import { Envelope } from '../../../protocol/otlp/envelope.js';
import { mayFoldIds } from '../../../protocol/otlp/path-key.js';
import { SpanReader } from '../../../protocol/otlp/span-reader.js';
import type { WireReader } from '../../../protocol/otlp/wire-reader.js';
import type { SlotTable } from '../../store/slot-table.js';
import type { Slots } from '../../store/slots.js';
import type { Pipeline } from '../pipeline.js';
import type { ExportBatch } from './export-batch.js';
import { KeyCache } from './key-cache.js';
import { type KeptSlot, KeptSlots } from './kept-slots.js';
import type { KnownResource, Origins } from './origins.js';
import { SpanSamples } from './span-samples.js';

/** Where the spans of one key count. */
interface SpanRoute {
  readonly meter: KeptSlot;
  readonly duration: KeptSlot;
}

const ROUTE_BYTES = 128;
const UNCOUNTED_ROUTE_BYTES = 512;

/** Counts server and consumer spans in their meters. A span like an earlier one costs no string and no object. */
export class SpanCounter {
  /** How many spans were named the slow way. */
  misses = 0;
  private readonly routes: KeyCache<SpanRoute>;
  private readonly kept: KeptSlots;
  private readonly samples: SpanSamples;
  private readonly slots: Slots;
  private readonly key = new ByteKey();
  private readonly oneValue = new Float64Array(1);
  private foldsIds = false;

  constructor(
    private readonly pipeline: Pipeline,
    { slots, budget }: SlotTable,
    private readonly origins: Origins,
    cacheBytes: number,
  ) {
    this.slots = slots;
    this.routes = new KeyCache(budget, cacheBytes, ROUTE_BYTES);
    this.samples = new SpanSamples(pipeline, new KeyCache(budget, cacheBytes / 2, UNCOUNTED_ROUTE_BYTES));
    this.kept = new KeptSlots(pipeline.samples, slots);
  }

  /** Call it before the first request, and when the rules have changed. */
  clear(): void {
    this.routes.clear();
    this.samples.clear();
    this.foldsIds = mayFoldIds(this.pipeline.requests.rules.routes);
  }

  /** Reads a request, and pauses after each slice of it. */
  *count(wire: WireReader, batch: ExportBatch): Generator<void> {
    const envelope = new Envelope(wire);
    const span = new SpanReader(wire);
    while (envelope.nextResource()) {
      const resource = this.origins.resource(wire, envelope.resource, this.pipeline.mapping.otlpRules);
      while (envelope.nextScope()) {
        while (!this.countSlice(envelope, span, resource, batch)) yield;
        if (batch.endsSlice(wire)) yield;
      }
      if (batch.endsSlice(wire)) yield;
    }
  }

  /** Returns whether it has come to the end of the scope. */
  private countSlice(envelope: Envelope, span: SpanReader, resource: KnownResource, batch: ExportBatch): boolean {
    let served = 0;
    let hasMore: boolean;
    while ((hasMore = envelope.nextItem())) {
      span.read(envelope.item);
      batch.needsDigest = true;
      if (span.isRequest && resource.meterSource === 'spans') {
        const { weight } = span;
        if (span.isServer) served += weight;
        this.countSpan(span, weight, resource, batch);
      } else {
        batch.skipped++;
        if (span.isRequest && resource.meterSource === 'metrics' && this.pipeline.witness.isOn)
          this.samples.offerUncounted(span, this.keyOf(span, resource), resource, batch.sink);
      }
      if (batch.endsSlice(span.wire)) break;
    }
    if (served > 0) batch.spanCounts.set(resource.service, (batch.spanCounts.get(resource.service) ?? 0) + served);
    return !hasMore;
  }

  private countSpan(span: SpanReader, weight: number, resource: KnownResource, batch: ExportBatch): void {
    const { kept } = this;
    const { sink } = batch;
    sink.lines++;
    if (weight > KINDS.counter.maxValue) return refuse(KINDS.counter.refuseValue(weight), span, resource, batch);
    let route = this.routes.get(this.keyOf(span, resource));
    if (!route || !kept.isValid(route.meter) || !kept.isValid(route.duration)) {
      const found = this.findRoute(span, resource);
      if (found instanceof Refusal) return refuse(found, span, resource, batch);
      route = found;
    }
    const { slot, isRemarkable } = route.meter;
    if (slot !== 0) sink.add(slot, 0, weight);
    if (slot !== 0 && this.slots.isSampleDue(slot)) this.samples.offer(span, slot, weight, sink);
    if (isRemarkable) batch.noteSlot(this.slots, slot);
    if (route.duration.slot !== 0) this.observe(route.duration.slot, span.durationSeconds, weight, batch);
  }

  /** The key is borrowed until the next call. */
  private keyOf(span: SpanReader, resource: KnownResource): ByteKey {
    this.key.begin(resource.labelsNumber);
    span.addToKey(this.key, this.foldsIds);
    return this.key;
  }

  private observe(slot: number, seconds: number, weight: number, batch: ExportBatch): void {
    if (Number.isNaN(seconds)) return;
    this.oneValue[0] = seconds;
    batch.sink.write(slot, this.slots.cellOf(slot), this.pipeline.cells.of(slot), this.oneValue, 1, weight, false);
  }

  private findRoute(span: SpanReader, { labels }: KnownResource): SpanRoute | Refusal {
    const { kept } = this;
    const { sampler } = this.pipeline.requests;
    this.misses++;
    if (labels instanceof Refusal) return labels;
    const request = span.request();
    if (request instanceof Refusal) return request;
    // Any duration will do to find its series.
    const samples = sampler.sample({ ...request, labels, durationSeconds: sampler.rules.hasDurations ? 0 : undefined });
    if (samples instanceof Refusal) return samples;
    const meter = kept.slotFor(samples.meter.target);
    if (meter instanceof Refusal) return meter;
    const duration = kept.slotFor(samples.duration?.target);
    const route = { meter, duration: duration instanceof Refusal ? kept.none : duration };
    const isSettled = samples.isAdmitted && kept.isSettled(meter) && kept.isSettled(duration);
    if (isSettled) this.routes.set(this.key, route);
    return route;
  }
}

function refuse(refusal: Refusal, span: SpanReader, { service }: KnownResource, batch: ExportBatch): void {
  batch.refuse(refusal, service, 'span', span.wire, span.name);
}
