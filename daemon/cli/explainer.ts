import { Interpreter, type LineOptions, type LineSample } from '../../protocol/lines/interpreter.js';
import { parseJsonLine } from '../../protocol/lines/json-line.js';
import { parseStatsd, type StatsdLine } from '../../protocol/lines/statsd.js';
import type { MappingConfig, Rule } from '../../protocol/mapping/config.js';
import { type Candidate, type Mapped, Mapper } from '../../protocol/mapping/mapper.js';
import { KINDS } from '../../protocol/model/kinds/index.js';
import { labelText } from '../../protocol/model/label-text.js';
import { Refusal } from '../../protocol/model/refusal.js';
import type { Target } from '../../protocol/model/sample.js';
import type { Shape, StatType } from '../../protocol/model/shape.js';
import { formatDuration } from '../../protocol/model/units.js';
import type { LabelRulesConfig } from '../../protocol/relabel/config.js';
import { LabelRules } from '../../protocol/relabel/label-rules.js';
import { lineOptionsOf } from '../config/configuration.js';
import type { Settings } from '../config/settings.js';
import { RuleTrace } from './explain-rules.js';

export type Fact = readonly [topic: string, text: string];

/** Puts into words what the daemon's own interpreter makes of a line. */
export class Explainer {
  private readonly options: LineOptions;
  private readonly mapper: Mapper;
  private readonly interpreter: Interpreter;
  private readonly trace: RuleTrace;

  constructor(
    private readonly settings: Settings,
    mapping: MappingConfig,
    labelRules: LabelRulesConfig,
  ) {
    this.options = lineOptionsOf(settings);
    this.mapper = new Mapper(mapping);
    this.trace = new RuleTrace(settings['relabel.config']);
    const rules = new LabelRules(this.options, labelRules, this.trace);
    this.interpreter = new Interpreter(this.options, this.mapper, rules);
  }

  explain(line: string | Refusal): { facts: Fact[]; refused: boolean } {
    if (line instanceof Refusal) return { facts: [refusalFact(line)], refused: true };
    this.trace.clear();
    const meaning = this.interpreter.interpret(line);
    const refused = meaning instanceof Refusal;
    const samples = refused ? [] : meaning.samples;
    const statsd = this.statsdOf(line);
    const facts = statsd ? this.statsdFacts(line, statsd, samples) : this.eventFacts(samples);
    if (refused) facts.push(refusalFact(meaning));
    else {
      for (const key of meaning.ignoredKeys)
        facts.push(['ignored', `key "${key}": not a key of ${statsd ? 'a metric' : 'an event'}`]);
    }
    return { facts, refused };
  }

  /** What the mapping gets to see of the line, if anything. */
  private statsdOf(line: string): StatsdLine | undefined {
    const parsed = line[0] === '{' ? parseJsonLine(line) : parseStatsd(line, this.options);
    if (parsed instanceof Refusal || 'api' in parsed) return undefined;
    return 'statsd' in parsed ? parsed.statsd : parsed;
  }

  private eventFacts(samples: readonly LineSample[]): Fact[] {
    const facts = [...this.relabelFacts(), ...this.seriesFacts(samples)];
    return facts.length > 0 ? [['rule', 'none: JSON events are not mapped'], ...facts] : [];
  }

  /** A refused line has no samples, but its rule is shown, since that may be the cause. */
  private statsdFacts(line: string, statsd: StatsdLine, samples: readonly LineSample[]): Fact[] {
    const facts = [...new Set(statsd.samples.map(({ type }) => type))].flatMap((type): Fact[] => {
      const mapped = this.mapper.map(statsd.name, type);
      return [
        ['rule', mapped.rule ? this.nameOf(mapped.rule) : this.noRule(statsd.name, type)],
        ...this.lossFacts(statsd.name, type),
        ...(mapped.drop ? [] : this.relabelFacts()),
        ...this.seriesFacts(samples.filter((_, i) => statsd.samples[i].type === type)),
        ...(mapped.drop ? [] : labelFacts(statsd, mapped)),
      ];
    });
    for (const tag of statsd.tags.ignored) facts.push(['ignored', `tag "${tag}": it lacks a name or a value`]);
    const field = /\|#([^|]*)/.exec(line);
    if (field && line[0] !== '{' && !this.options.tagStyles.dogstatsd) {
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

  /** Each call tells of the next series that the line has put through the label rules. */
  private relabelFacts(): Fact[] {
    return this.trace.takeNext().map((change) => ['relabel', change]);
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

export function refusalFact({ reason, message }: Refusal): Fact {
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

export function seriesOf({ name, labels }: Target): string {
  return labels.length > 0 ? `${name}{${labelText(labels)}}` : name;
}

function valueOf({ value, divisor, scale, weight, isRelative }: LineSample, shape: Shape): string {
  const kind = KINDS[shape.kind];
  const causes = [
    divisor !== 1 && (kind.statType === 'observer' ? 'milliseconds become seconds' : `sampled at ${divisor}`),
    scale !== 1 && `scaled by ${scale}`,
    weight !== 1 && `counted ${rounded(weight)} times`,
  ].filter(Boolean);
  return `${kind.verb(isRelative)} ${rounded(value)}${causes.length > 0 ? ` (${causes.join(', ')})` : ''}`;
}

/** Hides the last digit's noise, as in 0.30000000000000004. */
function rounded(value: number): number {
  return Number.isInteger(value) ? value : Number(value.toPrecision(15));
}
