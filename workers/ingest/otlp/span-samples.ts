import { isFailing } from '../../../protocol/model/error-pair.js';
import { type EventDetails, READ_MESSAGE_CHARS } from '../../../protocol/model/evidence.js';
import { labelText } from '../../../protocol/model/label-text.js';
import { Refusal } from '../../../protocol/model/refusal.js';
import type { Target } from '../../../protocol/model/sample.js';
import type { ByteKey } from '../../../protocol/otlp/byte-key.js';
import type { SpanReader } from '../../../protocol/otlp/span-reader.js';
import type { Pipeline } from '../pipeline.js';
import type { Sink } from '../sinks/sink.js';
import type { KeyCache } from './key-cache.js';
import type { KnownResource } from './origins.js';

/** The meter in which the spans of one key would count, if meters came from spans. */
export interface UncountedRoute {
  /** Absent unless it is a failing meter. */
  readonly target: Target | undefined;
  dueAtMs: number;
}

/** Such a meter may have no slot that could rest, so the worker keeps the pace itself. */
const UNCOUNTED_EVERY_MS = 1000;

/** Gives failing spans to the witness. */
export class SpanSamples {
  constructor(
    private readonly pipeline: Pipeline,
    private readonly uncounted: KeyCache<UncountedRoute>,
  ) {}

  clear(): void {
    this.uncounted.clear();
  }

  /** For a span that has counted in the slot. Ask `Slots.isSampleDue` first. */
  offer(span: SpanReader, slot: number, weight: number, sink: Sink): void {
    const { witness } = this.pipeline;
    const labels = witness.consider(slot, weight, sink);
    if (labels !== undefined) witness.take(slot, labels, weight, detailsOf(span), sink);
  }

  /** For a span of a service whose meters come from its histograms. It makes no meter. */
  offerUncounted(span: SpanReader, key: ByteKey, resource: KnownResource, sink: Sink): void {
    const { witness, samples } = this.pipeline;
    let route = this.uncounted.get(key);
    if (!route) this.uncounted.set(key, (route = { target: this.failingMeterOf(span, resource), dueAtMs: 0 }));
    if (!route.target || performance.now() < route.dueAtMs) return;
    route.dueAtMs = performance.now() + UNCOUNTED_EVERY_MS;
    const labels = labelText(route.target.labels);
    if (witness.admits(labels)) witness.take(samples.find(route.target), labels, 1, detailsOf(span), sink);
  }

  private failingMeterOf(span: SpanReader, { labels }: KnownResource): Target | undefined {
    const request = span.request();
    if (labels instanceof Refusal || request instanceof Refusal) return undefined;
    const samples = this.pipeline.requests.sampler.sample({ ...request, labels });
    const target = samples instanceof Refusal ? undefined : samples.meter.target;
    return target && isFailing(labelText(target.labels)) ? target : undefined;
  }
}

function detailsOf(span: SpanReader): EventDetails {
  return { traceId: span.traceId, message: span.message(READ_MESSAGE_CHARS) };
}
