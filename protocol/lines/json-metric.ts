import { Refusal } from '../model/refusal.js';
import type { StatType } from '../model/shape.js';
import { readLabels, readNumber, readText } from './json-values.js';
import type { StatsdLine } from './statsd-line.js';

/** A JSON line with `metric` and without `api`. It means what a StatsD line does, and can hold any text in its labels. */
export interface JsonMetric {
  readonly statsd: StatsdLine;
  readonly ignoredKeys: string[];
}

const TYPES = new Map<string, StatType>([
  ['counter', 'counter'],
  ['gauge', 'gauge'],
  ['timer', 'observer'],
]);

export function isMetric(object: Record<string, unknown>): boolean {
  const keys = Object.keys(object).map((key) => key.toLowerCase());
  return keys.includes('metric') && !keys.includes('api');
}

/** Applies the rules for metric lines to an object, whether it came from JSON or from a caller. */
export function readMetric(object: Record<string, unknown>): JsonMetric | Refusal {
  const fields: { metric?: unknown; type?: unknown; value?: unknown; labels?: unknown } = {};
  const ignoredKeys: string[] = [];
  for (const key of Object.keys(object)) {
    const field = key.toLowerCase();
    if (field === 'metric' || field === 'type' || field === 'value' || field === 'labels') fields[field] = object[key];
    else ignoredKeys.push(key);
  }

  const name = readText('metric', fields.metric ?? '');
  if (name instanceof Refusal) return name;
  if (name === '') return new Refusal('missing_field', '"metric" is missing or empty', { key: 'metric' });
  const type = readType(fields.type);
  if (type instanceof Refusal) return type;
  const values = readValues(fields.value, type);
  if (values instanceof Refusal) return values;
  const labels = readLabels(fields.labels ?? {}, []);
  if (labels instanceof Refusal) return labels;
  const samples = values.map((value) => ({ type, value, signed: false, inMilliseconds: false, rate: 1 }));
  const statsd = { name, tags: { labels, ignored: [] }, samples, hasOneType: true, hasTimestamp: false };
  return { statsd, ignoredKeys };
}

function readType(type: unknown): StatType | Refusal {
  const reason = type === undefined ? 'missing_field' : 'unsupported_type';
  const known = typeof type === 'string' ? TYPES.get(type.trim().toLowerCase()) : undefined;
  return known ?? new Refusal(reason, '"type" must be counter, gauge or timer', { key: 'type' });
}

function readValues(value: unknown, type: StatType): number[] | Refusal {
  if (value === undefined) return new Refusal('missing_field', '"value" is missing');
  const values = (type === 'observer' && Array.isArray(value) ? value : [value]).map(readNumber);
  if (values.length > 0 && values.every(Number.isFinite)) return values;
  return new Refusal('bad_value', '"value" must be a finite decimal number, or for a timer a list of them', {
    key: 'value',
  });
}
