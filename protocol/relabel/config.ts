import type { Template } from '../mapping/template.js';
import type { Selector } from '../selector/selector.js';

export const RELABEL_ACTIONS = [
  'replace',
  'keep',
  'drop',
  'keepequal',
  'dropequal',
  'hashmod',
  'labelmap',
  'labeldrop',
  'labelkeep',
  'lowercase',
  'uppercase',
] as const;

export type RelabelAction = (typeof RELABEL_ACTIONS)[number];

/** One `relabel_config` of Prometheus, with its defaults applied. */
export interface RelabelRule {
  /** The line at which the rule starts in its file, counted from 1. */
  readonly line: number;
  readonly action: RelabelAction;
  /** The selectors of `if`, of which a series must match one. If there are none, the rule takes every series. */
  readonly selectors: readonly Selector[];
  readonly sourceLabels: readonly string[];
  readonly separator: string;
  /** As it was written. It must match a whole text. */
  readonly regex: string;
  /** Only the action `replace` expands references in it. */
  readonly targetLabel: Template;
  readonly replacement: Template;
  /** In decimal, because it may need all of 64 bits. */
  readonly modulus: string;
}

/** The relabel file and `--labels.drop`. It is plain data, so workers get it by message and load no YAML parser. */
export interface LabelRulesConfig {
  readonly rules: readonly RelabelRule[];
  /** These labels are removed after the rules have run. */
  readonly droppedLabels: readonly string[];
}

export const NO_LABEL_RULES: LabelRulesConfig = { rules: [], droppedLabels: [] };

/** The names that tell a meter from any other series. */
export interface MeterNames {
  readonly eventsMetric: string;
  readonly apiLabel: string;
}
