import type { Mapper } from '../mapping/mapper.js';
import { DEFAULT_API_LABEL, DURATION_METRIC } from '../model/names.js';
import { Refusal } from '../model/refusal.js';
import { checkValue, type Sample, type Target } from '../model/sample.js';
import { METER_SHAPE, type StatType } from '../model/shape.js';
import { LabelRules } from '../relabel/label-rules.js';
import type { JsonEvent } from './json-event.js';
import { parseJsonLine } from './json-line.js';
import type { JsonMetric } from './json-metric.js';
import { parseStatsd, type StatsdLine, type StatsdSample } from './statsd.js';
import type { StatsdSyntax } from './tags.js';

export interface LineOptions extends StatsdSyntax {
  readonly eventsMetric: string;
  readonly apiLabel: string;
  /** Whether an event's `message` is used, and so is no ignored key. */
  readonly keepsMessages?: boolean;
}

/** What the mapping says of all the values that lines of one name and type have, besides where they go. */
export interface Treatment {
  readonly scale: number;
  /** Whether each value moves a gauge though it has no sign, as a counter's does with `counter_type: gauge`. */
  readonly isAlwaysRelative: boolean;
  /** Whether the mapping has rules, and none of them matched. */
  readonly isUnmapped: boolean;
}

export const AS_WRITTEN: Treatment = { scale: 1, isAlwaysRelative: false, isUnmapped: false };

/** A sample, and how its value came from the number in the line: that was divided by `divisor`, times `scale`. */
export interface LineSample extends Sample, Treatment {
  readonly divisor: number;
  /** The metric's name after the mapping and before the label rules. It is empty if the mapping drops the sample. */
  readonly mappedName: string;
}

/** What one line means. */
export interface Meaning {
  readonly samples: readonly LineSample[];
  /** What a StatsD line or a JSON metric was parsed as; absent for a JSON event. */
  readonly statsd?: StatsdLine;
  /** The keys of a JSON line that were not used. */
  readonly ignoredKeys: readonly string[];
}

const NO_KEYS: readonly string[] = [];

/** The reader of lines. It applies every rule that does not depend on what has been counted before. */
export class Interpreter {
  constructor(
    private readonly options: LineOptions,
    private readonly mapper: Mapper,
    private readonly labelRules = new LabelRules(options),
  ) {}

  /** `line` must have no blanks or line breaks around it, as `decodeLine` returns it. */
  interpret(line: string): Meaning | Refusal {
    if (line[0] === '{') return this.interpretJson(line);
    const statsd = parseStatsd(line, this.options);
    return statsd instanceof Refusal ? statsd : this.interpretStatsd(statsd, NO_KEYS);
  }

  private interpretJson(line: string): Meaning | Refusal {
    const json = parseJsonLine(line, this.options.keepsMessages);
    if (json instanceof Refusal) return json;
    return 'statsd' in json ? this.interpretMetric(json) : this.interpretEvent(json);
  }

  private interpretMetric({ statsd, ignoredKeys }: JsonMetric): Meaning | Refusal {
    const { labels } = statsd.tags;
    // A client cannot know what this daemon calls the API's label, and a duration must have the labels of its meter.
    const api = statsd.name === DURATION_METRIC ? labels.get(DEFAULT_API_LABEL) : undefined;
    if (api !== undefined && labels.delete(DEFAULT_API_LABEL)) labels.set(this.options.apiLabel, api);
    return this.interpretStatsd(statsd, ignoredKeys);
  }

  private interpretEvent(event: JsonEvent): Meaning | Refusal {
    const { eventsMetric, apiLabel } = this.options;
    const { labels, count, ignoredKeys } = event;
    if (labels.has(apiLabel))
      return new Refusal('reserved_label', `"labels" may not hold "${apiLabel}"`, { label: apiLabel });
    labels.set(apiLabel, event.api).set('error', event.error);
    const target = this.labelRules.targetOf(eventsMetric, labels, METER_SHAPE, '');
    if (target instanceof Refusal) return target;
    const sample = {
      target,
      value: count,
      divisor: 1,
      ...AS_WRITTEN,
      weight: 1,
      isRelative: false,
      mappedName: eventsMetric,
    };
    return checkValue(sample) ?? { samples: [sample], ignoredKeys };
  }

  private interpretStatsd(statsd: StatsdLine, ignoredKeys: readonly string[]): Meaning | Refusal {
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
    return { samples, statsd, ignoredKeys };
  }

  private route(statsd: StatsdLine, type: StatType): Routing | Refusal {
    const mapped = this.mapper.map(statsd.name, type);
    const { name, scale } = mapped;
    if (mapped.drop) return { ...AS_WRITTEN, target: undefined, mappedName: '' };
    if (name === '') return new Refusal('malformed', 'the mapping rule makes an empty name', 'name');

    const labels = mapped.labels.length > 0 ? new Map(statsd.tags.labels) : statsd.tags.labels;
    for (const [label, value] of mapped.labels) {
      if (mapped.honorLabels && labels.has(label)) continue;
      if (value === '') labels.delete(label);
      else labels.set(label, value);
    }
    const target = this.labelRules.targetOf(name, labels, mapped.shape, mapped.rule ? statsd.name : '');
    if (target instanceof Refusal) return target;
    const isAlwaysRelative = type === 'counter' && mapped.shape.kind === 'gauge';
    return { target, mappedName: name, scale, isAlwaysRelative, isUnmapped: !mapped.rule && this.mapper.hasRules };
  }
}

/** Where the mapping sends a line's values of one type. */
interface Routing extends Treatment {
  readonly target: Target | undefined;
  readonly mappedName: string;
}

function sharesAName(routes: Routing[]): boolean {
  const names = routes.flatMap(({ target }) => target?.name ?? []);
  return new Set(names).size < names.length;
}

function makeSample(
  { type, value, rate, inMilliseconds, signed }: StatsdSample,
  { target, scale, mappedName, isAlwaysRelative, isUnmapped }: Routing,
): LineSample {
  const divisor = type === 'counter' ? rate : inMilliseconds ? 1000 : 1;
  const weight = type === 'observer' ? 1 / rate : 1;
  return {
    target,
    value: (value / divisor) * scale,
    divisor,
    scale,
    weight,
    mappedName,
    isRelative: isAlwaysRelative || (signed && type === 'gauge'),
    isAlwaysRelative,
    isUnmapped,
  };
}
