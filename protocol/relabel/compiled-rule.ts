import type { RegexPool } from '../mapping/regex-pool.js';
import { expand } from '../mapping/template.js';
import { SelectorMatcher } from '../selector/matcher.js';
import { NAME_LABEL } from '../selector/selector.js';
import type { RelabelRule } from './config.js';
import type { SeriesDraft } from './draft.js';
import { RulePattern } from './pattern.js';

/** A relabel rule that is ready to run, and what can be told of it without a series. */
export class CompiledRule {
  readonly pattern: RulePattern;
  /** The target label, for the actions that expand no references in it. */
  readonly target: string;
  /** The labels that the rule reads by name. */
  readonly namedLabels: ReadonlySet<string>;
  /** A series must match one of these, if there are any. */
  private readonly selectors: readonly SelectorMatcher[];

  constructor(
    readonly config: RelabelRule,
    pool: RegexPool,
  ) {
    this.pattern = new RulePattern(config.regex, pool);
    this.target = expand(config.targetLabel, []);
    this.selectors = config.selectors.map((selector) => new SelectorMatcher(selector, pool));
    const compared = config.action === 'keepequal' || config.action === 'dropequal' ? [this.target] : [];
    const tested = config.selectors.flat().map(({ label }) => label);
    this.namedLabels = new Set([...config.sourceLabels, ...compared, ...tested]);
  }

  get isConditional(): boolean {
    return this.selectors.length > 0;
  }

  /** Whether the rule's action is to remove labels by their names. */
  get isLabelFilter(): boolean {
    return this.config.action === 'labeldrop' || this.config.action === 'labelkeep';
  }

  /** Whether the series passes the rule's `if`. */
  takes(series: SeriesDraft): boolean {
    return !this.isConditional || this.selectors.some((each) => each.matches((label) => series.get(label)));
  }

  /** Whether every series of the metric passes the rule's `if`, whatever its labels. */
  takesAllOf(metric: string): boolean {
    return !this.isConditional || this.selectors.some((each) => !each.needsLabels && each.matchesName(metric));
  }

  /** Whether the rule removes this label from a series that it takes. */
  removes(label: string): boolean {
    return this.isLabelFilter && (this.pattern.match(label) !== undefined) === (this.config.action === 'labeldrop');
  }

  /** Whether the label's value may decide what the rule does. */
  reads(label: string): boolean {
    return this.namedLabels.has(label) || (this.config.action === 'labelmap' && !!this.pattern.match(label));
  }

  /** Returns false only if the rule leaves every series of the metric as it is. */
  mayChange(metric: string): boolean {
    const { action, sourceLabels, separator } = this.config;
    const readsOnlyName = sourceLabels.every((label) => label === NAME_LABEL);
    const isMatch = readsOnlyName && !!this.pattern.match(sourceLabels.map(() => metric).join(separator));
    if (action === 'keep') return !isMatch || !this.takesAllOf(metric);
    if (this.isConditional && !this.selectors.some((each) => each.matchesName(metric))) return false;
    if (action !== 'drop' && action !== 'replace') return true;
    if (readsOnlyName) return isMatch;
    return sourceLabels[0] !== NAME_LABEL || this.pattern.mayMatchAfter(metric + separator);
  }
}
