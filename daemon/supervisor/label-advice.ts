import type { LabelCardinality, MetricCardinality } from '../../protocol/api/web-port.js';
import type { Settings } from '../config/settings.js';

/** The label with the most values. One that is dropped and has no series left is only remembered, and is passed over. */
export function worstLabel({ labels }: MetricCardinality, settings: Settings): LabelCardinality | undefined {
  return labels.find(({ name, examples }) => examples.length > 0 || !settings['labels.drop'].includes(name));
}

/** Names the worst label of a large metric, and says what to do about it. */
export function adviceFor(large: MetricCardinality, settings: Settings): string {
  const worst = worstLabel(large, settings);
  if (!worst || worst.values < 2) return 'No label has many values: raise the limit.';
  const { name, values } = worst;
  const finding = `Its label ${name} has had about ${values} values`;
  if (large.metric === settings['events.metric'] && (name === 'error' || name === settings['events.api-label'])) {
    return `${finding}. A meter needs that label, so rewrite its values with a rule in --relabel.config.`;
  }
  if (settings['labels.drop'].includes(name)) {
    return `${finding}. --labels.drop stops new ones; for the old, run: meterd series --delete '${large.metric}{${name}!=""}'`;
  }
  return `${finding}: drop it with --labels.drop=${name}, then delete its series.`;
}
