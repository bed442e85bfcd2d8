import type { Label } from '../model/row.js';
import type { Mapper } from '../mapping/mapper.js';
import { type Shape, statTypeOf, type StatType } from '../model/shape.js';
import { parseJsonEvent } from './json-event.js';
import { MAX_COUNTER_STEP, MAX_KEY_BYTES, MAX_LABELS } from '../model/limits.js';
import { isReservedLabel, isReservedName } from '../model/names.js';
import { Refusal } from '../model/refusal.js';
import { parseStatsd, type StatsdLine, type StatsdSample } from './statsd.js';
import type { TagStyles } from './tags.js';

export interface LineOptions {
  readonly tagStyles: TagStyles;
  readonly eventsMetric: string;
  readonly apiLabel: string;
}

/** The series that a sample goes to. */
export interface Target {
  readonly name: string;
  /** Sorted by name. */
  readonly labels: readonly Label[];
  readonly shape: Shape;
  /** The StatsD name, if a rule mapped it; else empty. */
  readonly source: string;
}

/** One change to one series. */
export interface Step {
  /** Absent if a rule drops the sample. */
  readonly target: Target | undefined;
  /** The number as written, divided by `divisor`, times `scale`. */
  readonly value: number;
  readonly divisor: number;
  readonly scale: number;
  /** For how many observations a timer's value stands. */
  readonly weight: number;
  /** Whether a gauge is changed by the value, rather than set to it. */
  readonly relative: boolean;
}

export interface Meaning {
  readonly steps: readonly Step[];
  /** What a StatsD line was parsed as; absent for a JSON event. */
  readonly statsd?: StatsdLine;
  /** The keys of a JSON event that were not used. */
  readonly ignoredKeys: readonly string[];
}

const METER_SHAPE: Shape = { kind: 'counter', help: 'Events by API and error.', ttlMs: 0 };
const NO_KEYS: readonly string[] = [];

/** Says what a line means, by every rule that does not depend on what has been counted before. */
export class Interpreter {
  constructor(
    private readonly options: LineOptions,
    private readonly mapper: Mapper,
  ) {}

  /** `line` has no padding: see `decodeLine`. */
  interpret(line: string): Meaning | Refusal {
    return line[0] === '{' ? this.interpretEvent(line) : this.interpretStatsd(line);
  }

  interpretEvent(line: string): Meaning | Refusal {
    const event = parseJsonEvent(line);
    if (event instanceof Refusal) return event;
    const { eventsMetric, apiLabel } = this.options;
    const { labels, count, ignoredKeys } = event;
    if (labels.has(apiLabel)) return new Refusal('reserved_label', `"labels" may not hold "${apiLabel}"`);
    const target = makeTarget(eventsMetric, labels.set(apiLabel, event.api).set('error', event.error), METER_SHAPE, '');
    if (target instanceof Refusal) return target;
    const step = { target, value: count, divisor: 1, scale: 1, weight: 1, relative: false };
    return checkValue('counter', count) ?? { steps: [step], ignoredKeys };
  }

  private interpretStatsd(line: string): Meaning | Refusal {
    const statsd = parseStatsd(line, this.options.tagStyles);
    if (statsd instanceof Refusal) return statsd;
    const steps: Step[] = [];
    const routes: Partial<Record<StatType, Route | Refusal>> = {};
    for (const sample of statsd.samples) {
      const route = (routes[sample.type] ??= this.route(statsd, sample.type));
      if (route instanceof Refusal) return route;
      const step = makeStep(sample, route);
      const refusal = step.target && checkValue(sample.type, step.value);
      if (refusal) return refusal;
      steps.push(step);
    }
    if (!statsd.hasOneType && sharesAName(Object.values(routes) as Route[])) {
      return new Refusal('conflict', 'the line gives one metric two types');
    }
    return { steps, statsd, ignoredKeys: NO_KEYS };
  }

  private route(statsd: StatsdLine, type: StatType): Route | Refusal {
    const mapped = this.mapper.map(statsd.name, type);
    const { name, scale } = mapped;
    if (mapped.drop) return { target: undefined, scale };
    if (name === '') return new Refusal('malformed', 'the mapping rule makes an empty name');
    if (isReservedName(name)) return new Refusal('reserved_name', "the name belongs to the daemon's own metrics");
    const isMeter = name === this.options.eventsMetric;
    if (isMeter && type !== 'counter') return new Refusal('conflict', 'the events metric is a counter');

    const labels = mapped.labels.length > 0 ? new Map(statsd.tags.labels) : statsd.tags.labels;
    for (const [label, value] of mapped.labels) {
      if (mapped.honorLabels && labels.has(label)) continue;
      if (value === '') labels.delete(label);
      else labels.set(label, value);
    }
    const source = mapped.rule && !isMeter ? statsd.name : '';
    const target = makeTarget(name, labels, isMeter ? METER_SHAPE : mapped.shape, source);
    return target instanceof Refusal ? target : { target, scale };
  }
}

interface Route {
  readonly target: Target | undefined;
  readonly scale: number;
}

function sharesAName(routes: Route[]): boolean {
  const names = routes.flatMap(({ target }) => target?.name ?? []);
  return new Set(names).size < names.length;
}

function makeStep({ type, value, rate, inMilliseconds, signed }: StatsdSample, { target, scale }: Route): Step {
  const divisor = type === 'counter' ? rate : inMilliseconds ? 1000 : 1;
  const weight = type === 'observer' ? 1 / rate : 1;
  return { target, value: (value / divisor) * scale, divisor, scale, weight, relative: signed && type === 'gauge' };
}

function checkValue(type: StatType, value: number): Refusal | undefined {
  if (type !== 'counter') {
    return Number.isFinite(value) ? undefined : new Refusal('bad_value', 'the scaled value is not finite');
  }
  if (value < 0) return new Refusal('negative_counter', 'a counter cannot go down');
  return value <= MAX_COUNTER_STEP ? undefined : new Refusal('bad_value', 'a counter step may be 2^48 at most');
}

function makeTarget(name: string, labels: Map<string, string>, shape: Shape, source: string): Target | Refusal {
  if (labels.size > MAX_LABELS) return new Refusal('too_large', `a series may have ${MAX_LABELS} labels at most`);
  const isObserver = statTypeOf(shape.kind) === 'observer';
  const sorted: Label[] = [];
  let characters = name.length;
  for (const label of labels) {
    const key = label[0];
    if (isReservedLabel(key)) return new Refusal('reserved_label', 'labels named __* or meterd_overflow are reserved');
    if (isObserver && (key === 'le' || key === 'quantile')) {
      return new Refusal('reserved_label', 'a timer needs the labels le and quantile for itself');
    }
    characters += key.length + label[1].length;
    let at = sorted.length;
    for (; at > 0 && sorted[at - 1][0] > key; at--) sorted[at] = sorted[at - 1];
    sorted[at] = label;
  }
  const mayBeTooLong = characters * 3 > MAX_KEY_BYTES;
  if (
    source.length > MAX_KEY_BYTES ||
    (mayBeTooLong && Buffer.byteLength(name + sorted.flat().join('')) > MAX_KEY_BYTES)
  ) {
    return new Refusal('too_large', `name and labels may take ${MAX_KEY_BYTES} bytes at most`);
  }
  return { name, labels: sorted, shape, source };
}
