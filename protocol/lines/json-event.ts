import { NO_ERROR } from '../model/names.js';
import { Refusal } from '../model/refusal.js';
import { readLabels, readNumber, readText } from './json-values.js';

export interface JsonEvent {
  readonly api: string;
  readonly error: string;
  readonly count: number;
  /** The names are escaped, and no value is empty. */
  readonly labels: Map<string, string>;
  readonly ignoredKeys: string[];
}

const OWN_LABELS = ['api', 'error'];

/** Applies the rules for events to an object, whether it came from JSON or from a caller. */
export function readEvent(object: Record<string, unknown>, keepsMessages = false): JsonEvent | Refusal {
  const fields: { api?: unknown; error?: unknown; count?: unknown; labels?: unknown } = {};
  const ignoredKeys: string[] = [];
  for (const key of Object.keys(object)) {
    const field = key.toLowerCase();
    if (field === 'api' || field === 'error' || field === 'count' || field === 'labels') fields[field] = object[key];
    else if (field !== 'trace_id' && !(keepsMessages && field === 'message')) ignoredKeys.push(key);
  }

  const api = readText('api', fields.api ?? '');
  if (api instanceof Refusal) return api;
  if (api === '') return new Refusal('missing_field', '"api" is missing or empty', { key: 'api' });
  if (fields.error === undefined) return new Refusal('missing_field', '"error" is missing; send null for a success');
  const error = readText('error', fields.error ?? '');
  if (error instanceof Refusal) return error;
  const count = readCount(fields.count ?? 1);
  if (count instanceof Refusal) return count;
  const labels = readLabels(fields.labels ?? {}, OWN_LABELS);
  if (labels instanceof Refusal) return labels;
  return { api, error: error || NO_ERROR, count, labels, ignoredKeys };
}

function readCount(value: unknown): number | Refusal {
  const count = readNumber(value);
  if (!Number.isFinite(count)) return new Refusal('bad_value', '"count" must be a finite decimal number', 'value');
  return count < 0 ? new Refusal('negative_counter', '"count" must be 0 or more', 'value') : count;
}
