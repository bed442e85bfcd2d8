import type { Mapper } from '../mapping/mapper.js';
import { Refusal } from '../model/refusal.js';
import { checkValue, makeTarget, type Sample, type Target } from '../model/sample.js';
import type { Shape, StatType } from '../model/shape.js';
import { parseJsonEvent } from './json-event.js';
import { parseStatsd, type StatsdLine, type StatsdSample } from './statsd.js';
import type { TagStyles } from './tags.js';

export interface LineOptions {
  readonly tagStyles: TagStyles;
  readonly eventsMetric: string;
  readonly apiLabel: string;
}

/** A sample, and how its value came from the number in the line: that was divided by `divisor`, times `scale`. */
export interface LineSample extends Sample {
  readonly divisor: number;
  readonly scale: number;
}

/** What one line means. */
export interface Meaning {
  readonly samples: readonly LineSample[];
  /** What a StatsD line was parsed as; absent for a JSON event. */
  readonly statsd?: StatsdLine;
  /** The keys of a JSON event that were not used. */
  readonly ignoredKeys: readonly string[];
}

const METER_SHAPE: Shape = { kind: 'counter', help: 'Events by API and error.', ttlMs: 0 };
const NO_KEYS: readonly string[] = [];

/** The reader of lines. It applies every rule that does not depend on what has been counted before. */
export class Interpreter {
  constructor(
    private readonly options: LineOptions,
    private readonly mapper: Mapper,
  ) {}

  /** `line` must have no blanks or line breaks around it, as `decodeLine` returns it. */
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
    const sample = { target, value: count, divisor: 1, scale: 1, weight: 1, isRelative: false };
    return checkValue(sample) ?? { samples: [sample], ignoredKeys };
  }

  private interpretStatsd(line: string): Meaning | Refusal {
    const statsd = parseStatsd(line, this.options.tagStyles);
    if (statsd instanceof Refusal) return statsd;
    const samples: LineSample[] = [];
    const routes: Partial<Record<StatType, Routing | Refusal>> = {};
    for (const written of statsd.samples) {
      const route = (routes[written.type] ??= this.route(statsd, written.type));
      if (route instanceof Refusal) return route;
      const sample = makeSample(written, route);
      const refusal = checkValue(sample);
      if (refusal) return refusal;
      samples.push(sample);
    }
    if (!statsd.hasOneType && sharesAName(Object.values(routes) as Routing[])) {
      return new Refusal('conflict', 'the line gives one metric two types');
    }
    return { samples, statsd, ignoredKeys: NO_KEYS };
  }

  private route(statsd: StatsdLine, type: StatType): Routing | Refusal {
    const mapped = this.mapper.map(statsd.name, type);
    const { name, scale } = mapped;
    if (mapped.drop) return { target: undefined, scale };
    if (name === '') return new Refusal('malformed', 'the mapping rule makes an empty name');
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

/** Where the mapping sends a line's values of one type. */
interface Routing {
  readonly target: Target | undefined;
  readonly scale: number;
}

function sharesAName(routes: Routing[]): boolean {
  const names = routes.flatMap(({ target }) => target?.name ?? []);
  return new Set(names).size < names.length;
}

function makeSample(
  { type, value, rate, inMilliseconds, signed }: StatsdSample,
  { target, scale }: Routing,
): LineSample {
  const divisor = type === 'counter' ? rate : inMilliseconds ? 1000 : 1;
  const weight = type === 'observer' ? 1 / rate : 1;
  return { target, value: (value / divisor) * scale, divisor, scale, weight, isRelative: signed && type === 'gauge' };
}
