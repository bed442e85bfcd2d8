import { DEFAULT_HELP, type Shape, type StatType } from '../model/shape.js';
import type { Template } from './template.js';

export const STAT_TYPES = ['counter', 'gauge', 'observer'] as const;

/** The kind and options of the metric that each type of StatsD line gives. */
export type Shapes = Readonly<Record<StatType, Shape>>;

export interface Rule {
  /** The line at which the rule starts in its file, counted from 1. */
  readonly line: number;
  readonly match: string;
  readonly matchType: 'glob' | 'regex';
  /** If it is undefined, the rule takes lines of every type. */
  readonly matchMetricType: StatType | undefined;
  readonly drop: boolean;
  readonly name: Template;
  readonly labels: readonly (readonly [name: string, value: Template])[];
  readonly honorLabels: boolean;
  readonly scale: number;
  readonly shapes: Shapes;
}

/** A mapping file with its defaults applied. It is plain data, so workers get it by message and load no parser. */
export interface MappingConfig {
  readonly rules: readonly Rule[];
  /** If true, the first glob in the file that matches wins. Otherwise the most exact one does. */
  readonly ordered: boolean;
  /** These apply to lines that no rule matches. */
  readonly shapes: Shapes;
}

export const DEFAULT_SUMMARY = { quantiles: [0.5, 0.9, 0.99], maxAgeMs: 600_000, ageBuckets: 5 } as const;

export const NO_MAPPING: MappingConfig = {
  rules: [],
  ordered: true,
  shapes: {
    counter: { kind: 'counter', help: DEFAULT_HELP, ttlMs: 0 },
    gauge: { kind: 'gauge', help: DEFAULT_HELP, ttlMs: 0 },
    observer: { kind: 'summary', help: DEFAULT_HELP, ttlMs: 0, ...DEFAULT_SUMMARY },
    set: { kind: 'set', help: DEFAULT_HELP, ttlMs: 0 },
  },
};

/** A set is shown as a gauge, so the rules for gauges take it. */
export function takesType(rule: Rule, type: StatType): boolean {
  return rule.matchMetricType === undefined || rule.matchMetricType === (type === 'set' ? 'gauge' : type);
}
