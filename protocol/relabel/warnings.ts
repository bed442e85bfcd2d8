// Finds rules that are valid, but that will hardly do what their author wants.
import { RegexPool } from '../mapping/regex-pool.js';
import { isReservedLabel } from '../model/names.js';
import { NAME_LABEL } from '../selector/selector.js';
import type { YamlFile } from '../yaml/file.js';
import { CompiledRule } from './compiled-rule.js';
import type { RelabelRule } from './config.js';

const ADDED_BY_SCRAPE = "Prometheus adds it later, so rules see it only where a sender's line has it";
const ADDED_FOR_TIMERS = "a timer's buckets and quantiles are made after the rules; choose them in the mapping file";

/** A rule that was copied from Prometheus' configuration may count on these labels. */
const LATER_LABELS = {
  job: ADDED_BY_SCRAPE,
  instance: ADDED_BY_SCRAPE,
  le: ADDED_FOR_TIMERS,
  quantile: ADDED_FOR_TIMERS,
};

const TIMER_SUFFIX = /_(?:bucket|sum|count)(?!\w)|_\((?:\?:)?(?:bucket|sum|count)[|)]/;

export function warnOfDoubts(rules: readonly RelabelRule[], file: YamlFile): void {
  const pool = new RegexPool();
  const written = new Set<string>();
  for (const config of rules) {
    const rule = new CompiledRule(config, pool);
    const { action, line, regex, sourceLabels, selectors } = config;
    for (const [label, reason] of Object.entries(LATER_LABELS)) {
      const isNamed = rule.namedLabels.has(label) || (action === 'labeldrop' && rule.pattern.alternatives?.has(label));
      if (isNamed && !written.has(label)) file.warn(line, `the rule counts on the label ${label}, but ${reason}`);
    }
    const nameTests = selectors.flat().flatMap(({ label, value }) => (label === NAME_LABEL ? [value] : []));
    if (sourceLabels.includes(NAME_LABEL)) nameTests.push(regex);
    if (nameTests.some((text) => TIMER_SUFFIX.test(text))) {
      file.warn(line, 'rules see a timer under its base name, without _bucket, _sum or _count');
    }
    if (isReservedLabel(rule.target) && !rule.target.startsWith('__')) {
      file.warn(line, `the label ${rule.target} is reserved, so lines that get it are refused`);
    }
    written.add(rule.target);
  }
}
