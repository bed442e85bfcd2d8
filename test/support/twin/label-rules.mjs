// Label rules for the names and tags of statsd-forms.mjs and event-forms.mjs.
import { parseRelabelFile } from '../../../protocol/relabel/parser.ts';

/** The label rules of a relabel file's text, and of the names that `--labels.drop` would have. */
export function labelRulesOf(text, droppedLabels = []) {
  return { rules: parseRelabelFile(text, 'relabel.yml').rules, droppedLabels };
}

export const LABEL_RULES = [
  labelRulesOf('', ['k', 'container_id']),
  labelRulesOf('', ['zone', 'a_b', 'error', 'api', 'le', '__x', 'meterd_overflow', 'service']),
  labelRulesOf(`- {action: labeldrop, regex: 'k.*|t1.|p+a'}`),
  labelRulesOf(`- {action: labelkeep, regex: 'j|zone'}`),
  labelRulesOf(`
- {if: [a, hits, api_events_total], action: labeldrop, regex: 'k|zone|error'}
- {if: 'b{j="v"}', action: drop}
- {source_labels: [__name__, k], regex: 'size;(.+)', target_label: j}
- {source_labels: [__name__], regex: 'noise.*', action: drop}
- {action: labeldrop, regex: j}`),
  labelRulesOf(
    `
- {source_labels: [k], action: hashmod, modulus: 3, target_label: __shard}
- {source_labels: [__shard], regex: '0', action: drop}
- {source_labels: [zone], regex: '(v|w)', target_label: __name__, replacement: '$1'}
- {source_labels: [j], regex: '1', target_label: __name__, replacement: api_events_total}
- {action: labelmap, regex: 'a_(.)'}
- {source_labels: [error], action: lowercase, target_label: error}`,
    ['k', 'K'],
  ),
];
