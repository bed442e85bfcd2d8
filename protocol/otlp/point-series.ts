// From a point's metric, attributes and resource to the name and labels of its series.
import { SERVICE_LABEL } from '../model/names.js';
import { PointKind } from '../model/point.js';
import { Refusal } from '../model/refusal.js';
import type { Label } from '../model/row.js';
import type { Attribute } from './attributes.js';
import { labelsOf, metricNameOf } from './names.js';

const NO_NAME = new Refusal('missing_field', "a metric's name must have a letter or a digit");

export function seriesNameOf(name: string, unit: string, kind: PointKind): string | Refusal {
  const naming = kind === PointKind.Counter ? 'counter' : kind === PointKind.Gauge ? 'gauge' : 'other';
  return metricNameOf(name, unit, naming) || NO_NAME;
}

/**
 * As in Prometheus, a point's attribute wins over its resource's. But `service` always names the sender, so an attribute
 * of that name gets the prefix that Prometheus gives a scraped label which clashes with one of its own.
 */
export function seriesLabelsOf(attributes: readonly Attribute[], ofResource: readonly Label[]): Map<string, string> {
  const labels = labelsOf(attributes);
  for (const [name, value] of ofResource) {
    const own = labels.get(name);
    if (own === undefined || name === SERVICE_LABEL) labels.set(name, value);
    if (own !== undefined && name === SERVICE_LABEL && own !== value) labels.set(`exported_${name}`, own);
  }
  return labels;
}
