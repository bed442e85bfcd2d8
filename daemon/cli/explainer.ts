import { Interpreter, type LineOptions, type LineSample } from '../../protocol/lines/interpreter.js';
import { parseStatsd, type StatsdLine } from '../../protocol/lines/statsd.js';
import type { MappingConfig, Rule } from '../../protocol/mapping/config.js';
import { type Candidate, type Mapped, Mapper } from '../../protocol/mapping/mapper.js';
import { KINDS } from '../../protocol/model/kinds/index.js';
import { labelText } from '../../protocol/model/label-text.js';
import { Refusal } from '../../protocol/model/refusal.js';
import type { Target } from '../../protocol/model/sample.js';
import type { Shape, StatType } from '../../protocol/model/shape.js';
import { formatDuration } from '../../protocol/model/units.js';
import { lineOptionsOf } from '../config/configuration.js';
import type { Settings } from '../config/settings.js';

type Fact = readonly [topic: string, text: string];

/** Puts into words what the daemon's own interpreter makes of a line. */
export class Explainer {
  private readonly options: LineOptions;
  private readonly mapper: Mapper;
  private readonly interpreter: Interpreter;

  constructor(
    private readonly settings: Settings,
    mapping: MappingConfig,
  ) {
    this.options = lineOptionsOf(settings);
    this.mapper = new Mapper(mapping);
    this.interpreter = new Interpreter(this.options, this.mapper);
  }

  explain(line: string | Refusal): { facts: Fact[]; refused: boolean } {
    if (line instanceof Refusal) return { facts: [refusalFact(line)], refused: true };
    const meaning = this.interpreter.interpret(line);
    const refused = meaning instanceof Refusal;
    const samples = refused ? [] : meaning.samples;
    const facts = line[0] === '{' ? this.eventFacts(samples) : this.statsdFacts(line, samples);
    if (refused) facts.push(refusalFact(meaning));
    else {
      for (const key of meaning.ignoredKeys) facts.push(['ignored', `key "${key}": not api, error, count or labels`]);
    }
    return { facts, refused };
  }

  private eventFacts(samples: readonly LineSample[]): Fact[] {
    return samples.length > 0 ? [['rule', 'none: JSON events are not mapped'], ...this.seriesFacts(samples)] : [];
  }

  /** A refused line has no samples, but its rule is shown, since that may be the cause. */
  private statsdFacts(line: string, samples: readonly LineSample[]): Fact[] {
    const statsd = parseStatsd(line, this.options.tagStyles);
    if (statsd instanceof Refusal) return [];
    const facts = [...new Set(statsd.samples.map(({ type }) => type))].flatMap((type): Fact[] => {
      const mapped = this.mapper.map(statsd.name, type);
      return [
        ['rule', mapped.rule ? this.nameOf(mapped.rule) : this.noRule(statsd.name, type)],
        ...this.lossFacts(statsd.name, type),
        ...this.seriesFacts(samples.filter((_, i) => statsd.samples[i].type === type)),
        ...(mapped.drop ? [] : labelFacts(statsd, mapped)),
      ];
    });
    for (const tag of statsd.tags.ignored) facts.push(['ignored', `tag "${tag}": it lacks a name or a value`]);
    const field = /\|#([^|]*)/.exec(line);
    if (field && !this.options.tagStyles.dogstatsd) {
      facts.push(['ignored', `tags "${field[1]}": --no-statsd.parse-dogstatsd-tags is set`]);
    }
    if (statsd.hasTimestamp) facts.push(['ignored', 'the timestamp: a line counts when it arrives']);
    return facts;
  }

  private nameOf({ line, matchType, match }: Rule): string {
    return `${this.settings['statsd.mapping-config']}:${line}, ${matchType} ${match}`;
  }

  private noRule(name: string, type: StatType): string {
    return this.settings['statsd.mapping-config']
      ? `none matches the ${type} ${name}`
      : 'none: there is no mapping file';
  }

  private lossFacts(name: string, type: StatType): Fact[] {
    return this.mapper
      .candidates(name, type)
      .flatMap(({ rule, outcome }) =>
        outcome === 'won' ? [] : [['lost', `${this.nameOf(rule)}: ${whyLost(rule, outcome)}`] as const],
      );
  }

  /** All of `samples` must go to the same series. */
  private seriesFacts(samples: readonly LineSample[]): Fact[] {
    if (samples.length === 0) return [];
    const { target } = samples[0];
    if (!target) return [['dropped', "the rule's action is drop"]];
    const setting = target.name === this.options.eventsMetric ? 'events.ttl' : 'statsd.ttl';
    const ttlMs = target.shape.ttlMs || this.settings[setting];
    return [
      ['series', seriesOf(target)],
      ['type', KINDS[target.shape.kind].describe(target.shape)],
      ...samples.map((sample): Fact => ['value', valueOf(sample, target.shape)]),
      ...(ttlMs > 0 ? [['expires', `after ${formatDuration(ttlMs)} of silence`] as const] : []),
    ];
  }
}

function refusalFact({ reason, message }: Refusal): Fact {
  return ['refused', `${reason}: ${message}`];
}

function whyLost(rule: Rule, outcome: Exclude<Candidate['outcome'], 'won'>): string {
  return {
    other_type: `its match_metric_type is ${rule.matchMetricType}`,
    later: 'it stands later in the file',
    less_exact: 'the winner is more exact, and glob_disable_ordering is set',
    glob_first: 'globs go before regular expressions',
  }[outcome];
}

function labelFacts({ tags }: StatsdLine, { labels, honorLabels }: Mapped): Fact[] {
  return labels.flatMap(([name, value]): Fact[] => {
    const tag = tags.labels.get(name);
    if (tag === undefined) return value === '' ? [['ignored', `the rule's label ${name}: its value is empty`]] : [];
    if (tag === value) return [];
    if (honorLabels) return [['ignored', `the rule's label ${name}="${value}": honor_labels lets the tag win`]];
    return [['ignored', `tag ${name}="${tag}": the rule's label overrides it; see honor_labels`]];
  });
}

function seriesOf({ name, labels }: Target): string {
  return labels.length > 0 ? `${name}{${labelText(labels)}}` : name;
}

function valueOf({ value, divisor, scale, weight, isRelative }: LineSample, shape: Shape): string {
  const kind = KINDS[shape.kind];
  const causes = [
    divisor !== 1 && (kind.statType === 'counter' ? `sampled at ${divisor}` : 'milliseconds become seconds'),
    scale !== 1 && `scaled by ${scale}`,
    weight !== 1 && `counted ${rounded(weight)} times`,
  ].filter(Boolean);
  return `${kind.verb(isRelative)} ${rounded(value)}${causes.length > 0 ? ` (${causes.join(', ')})` : ''}`;
}

/** Hides the last digit's noise, as in 0.30000000000000004. */
function rounded(value: number): number {
  return Number.isInteger(value) ? value : Number(value.toPrecision(15));
}
