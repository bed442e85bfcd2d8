import { RegexPool } from '../mapping/regex-pool.js';
import { DEFAULT_API_LABEL, DURATION_METRIC, escapeName } from '../model/names.js';
import { Refusal } from '../model/refusal.js';
import { makeTarget, type Target } from '../model/sample.js';
import { DURATION_SHAPE, METER_SHAPE, type Shape } from '../model/shape.js';
import { NAME_LABEL } from '../selector/selector.js';
import { applyAction } from './actions.js';
import { CompiledRule } from './compiled-rule.js';
import { type LabelRulesConfig, type MeterNames, NO_LABEL_RULES, type RelabelRule } from './config.js';
import { identifiesMeter, SeriesDraft } from './draft.js';

/** Unlike a sender, a rule may put colons in a name, as it may in Prometheus. */
const METRIC_NAME = /^[a-zA-Z_:][\w:]*$/;

/** Is told what the rules do, for `meterd explain`. Each `series` is borrowed for the call. */
export interface RuleWatcher {
  start(series: SeriesDraft): void;
  /** `series` is absent if the rule has dropped it. */
  after(step: RelabelRule | 'labels.drop', series: SeriesDraft | undefined): void;
}

/** The operator's rules for labels: the relabel file, then `--labels.drop`. Every reader gets its targets here. */
export class LabelRules {
  readonly isEmpty: boolean;
  private readonly rules: readonly CompiledRule[];
  private readonly droppedLabels: ReadonlySet<string>;

  constructor(
    private readonly meters: MeterNames,
    { rules, droppedLabels }: LabelRulesConfig = NO_LABEL_RULES,
    private readonly watcher?: RuleWatcher,
  ) {
    const pool = new RegexPool();
    this.rules = rules.map((rule) => new CompiledRule(rule, pool));
    this.droppedLabels = new Set(droppedLabels);
    this.isEmpty = rules.length + droppedLabels.length === 0;
  }

  /**
   * Applies the rules to a series and checks the result. Returns undefined if a rule drops the series. The arguments
   * are those of `makeTarget`, and `labels` is not changed.
   */
  targetOf(name: string, labels: Map<string, string>, shape: Shape, source: string): Target | Refusal | undefined {
    if (!this.isEmpty) {
      const series = this.apply(new SeriesDraft(name, new Map(labels), this.meters));
      if (series === undefined || series instanceof Refusal) return series;
      [name, labels] = [METRIC_NAME.test(series.name) ? series.name : escapeName(series.name), series.labels];
    }
    // Durations of requests are one histogram, also where they come as timers.
    if (name === DURATION_METRIC && shape.kind === 'summary') shape = DURATION_SHAPE;
    if (name !== this.meters.eventsMetric) return makeTarget(name, labels, shape, source);
    if (shape.kind !== 'counter') return new Refusal('conflict', 'the events metric is a counter', 'name');
    return makeTarget(name, labels, METER_SHAPE, '');
  }

  /** Returns true only if the label is removed from every series, and has no say in anything else that the rules do. */
  ignores(label: string): boolean {
    if (this.specialLabels.includes(label)) return false;
    for (const rule of this.rules) {
      if (rule.reads(label)) return false;
      if (!rule.isConditional && rule.removes(label)) return true;
    }
    return this.droppedLabels.has(label);
  }

  /**
   * If all that the rules can do to the metric's series is to remove some labels from each of them, returns those
   * labels, without the ones that `ignores` tells of. Otherwise, and when in doubt, returns undefined.
   */
  dropsFor(metric: string): readonly string[] | undefined {
    const drops = new Set(this.droppedLabels);
    for (const [index, rule] of this.rules.entries()) {
      if (!rule.mayChange(metric)) continue;
      if (!rule.isLabelFilter || !rule.takesAllOf(metric)) return undefined;
      const candidates = this.candidatesForRemoval(rule, index);
      if (!candidates) return undefined;
      for (const label of candidates) if (rule.removes(label)) drops.add(label);
    }
    const isMeter = metric === this.meters.eventsMetric;
    const stays = (label: string): boolean => label === NAME_LABEL || (isMeter && identifiesMeter(label, this.meters));
    return [...drops].filter((label) => label !== '' && !stays(label) && !this.ignores(label));
  }

  /** These labels mean something of their own to a meter or to the reader of events, so they are never ignored. */
  private get specialLabels(): readonly string[] {
    return [NAME_LABEL, 'error', this.meters.apiLabel, DEFAULT_API_LABEL];
  }

  /** Lists every label that the filter at `index` may remove though it is not ignored, if they can be listed. */
  private candidatesForRemoval(filter: CompiledRule, index: number): Iterable<string> | undefined {
    if (filter.config.action === 'labeldrop' && filter.pattern.alternatives) return filter.pattern.alternatives;
    const earlier = this.rules.slice(0, index);
    if (filter.isConditional || earlier.some(({ config }) => config.action === 'labelmap')) return undefined;
    return [...this.specialLabels, ...earlier.flatMap(({ namedLabels }) => [...namedLabels])];
  }

  private apply(series: SeriesDraft): SeriesDraft | Refusal | undefined {
    this.watcher?.start(series);
    for (const rule of this.rules) {
      const isTaken = rule.takes(series);
      // As in VictoriaMetrics, `keep` drops a series that fails its `if`. Every other action passes such a series by.
      if (!isTaken && rule.config.action !== 'keep') continue;
      const isKept = isTaken && applyAction(rule, series);
      if (series.refusal) return series.refusal;
      this.watcher?.after(rule.config, isKept ? series : undefined);
      if (!isKept) return undefined;
    }
    for (const label of series.labels.keys()) if (this.droppedLabels.has(label)) series.remove(label);
    this.watcher?.after('labels.drop', series);
    series.removeTemporaryLabels();
    return series;
  }
}
