import type { Mapper } from '../mapping/mapper.js';
import { DURATION_METRIC, SERVICE_LABEL } from '../model/names.js';
import { Refusal } from '../model/refusal.js';
import type { Label } from '../model/row.js';
import { checkValue, type Sample, type Target } from '../model/sample.js';
import { DURATION_SHAPE, METER_SHAPE, type Shape } from '../model/shape.js';
import type { MeterNames } from '../relabel/config.js';
import type { LabelRules } from '../relabel/label-rules.js';
import { type RequestName, RequestNamer } from './namer.js';
import { OTHER_API, type RequestRules, type ServedRequest } from './request.js';

/** Remembers which APIs each service has. `service` is empty for meters without one. */
export interface ApiGuard {
  /** Whether the API is known, or is known from now on because `mayAdd` is set and its service has room. */
  admit(service: string, api: string, mayAdd: boolean): boolean;
}

/** What one request counts as. */
export interface RequestSamples {
  /** What the namer made of the request, before the guard and the label rules. */
  readonly name: RequestName;
  /** If false, the samples have the API `(other)`. A later request of the same name may be admitted. */
  readonly isAdmitted: boolean;
  readonly meter: Sample;
  /** Absent if the request has no duration, or one that cannot be recorded. */
  readonly duration: Sample | undefined;
}

/** Turns requests into samples, under one version of the rules. */
export class RequestSampler {
  private readonly namer: RequestNamer;
  private readonly durationShape: Shape;

  constructor(
    private readonly meters: MeterNames,
    readonly rules: RequestRules,
    mapper: Mapper,
    private readonly labelRules: LabelRules,
    private readonly guard: ApiGuard,
  ) {
    this.namer = new RequestNamer(rules);
    // The mapping may choose the buckets, as it does for durations that come as timers.
    const { shape } = mapper.map(DURATION_METRIC, 'observer');
    this.durationShape = shape.kind === 'histogram' ? shape : DURATION_SHAPE;
  }

  sample(request: ServedRequest): RequestSamples | Refusal {
    const { eventsMetric, apiLabel } = this.meters;
    const { weight = 1, durationSeconds } = request;
    const name = this.namer.name(request);
    const labels = new Map(request.labels);
    if (labels.has(apiLabel) || labels.has('error')) {
      return new Refusal('reserved_label', `a request's own labels may not be named "${apiLabel}" or "error"`);
    }
    if (request.service) labels.set(SERVICE_LABEL, request.service.toWellFormed());
    labels.set(apiLabel, name.api).set('error', name.error);

    let target = this.labelRules.targetOf(eventsMetric, labels, METER_SHAPE, '');
    if (target instanceof Refusal) return target;
    // The guard goes by the labels after the rules, because those are the ones that are stored and removed.
    const guarded = target?.labels ?? (durationSeconds === undefined ? undefined : [...labels]);
    const isAdmitted = name.standing === 'given' || !guarded || this.admit(guarded, name.standing === 'guessed');
    if (!isAdmitted) target = this.labelRules.targetOf(eventsMetric, labels.set(apiLabel, OTHER_API), METER_SHAPE, '');
    if (target instanceof Refusal) return target;

    const meter = { target, value: weight, weight: 1, isRelative: false };
    labels.delete('error');
    return checkValue(meter) ?? { name, isAdmitted, meter, duration: this.durationOf(labels, durationSeconds, weight) };
  }

  private admit(labels: Target['labels'], mayAdd: boolean): boolean {
    return this.guard.admit(labelIn(labels, SERVICE_LABEL), labelIn(labels, this.meters.apiLabel), mayAdd);
  }

  private durationOf(labels: Map<string, string>, seconds: number | undefined, weight: number): Sample | undefined {
    if (seconds === undefined || !(seconds >= 0) || weight === 0) return undefined;
    const target = this.labelRules.targetOf(DURATION_METRIC, labels, this.durationShape, '');
    if (!target || target instanceof Refusal) return undefined;
    const sample = { target, value: seconds, weight, isRelative: false };
    return checkValue(sample) ? undefined : sample;
  }
}

/** The label's value, which is empty if there is no such label. */
export function labelIn(labels: readonly Label[], name: string): string {
  return labels.find((label) => label[0] === name)?.[1] ?? '';
}
