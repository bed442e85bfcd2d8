import { parseDecimal } from '../model/decimal.js';
import { MAX_JSON_DEPTH } from '../model/limits.js';
import { escapeName, NO_ERROR } from '../model/names.js';
import { Refusal } from '../model/refusal.js';

export interface JsonEvent {
  readonly api: string;
  readonly error: string;
  readonly count: number;
  /** The names are escaped, and no value is empty. */
  readonly labels: Map<string, string>;
  readonly ignoredKeys: string[];
}

export function parseJsonEvent(line: string): JsonEvent | Refusal {
  if (nestsTooDeep(line)) return new Refusal('too_large', `JSON may be nested ${MAX_JSON_DEPTH} deep at most`);
  let value: unknown;
  // A stack trace would be most of the cost of a broken line.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    value = JSON.parse(line);
  } catch {
    return new Refusal('malformed', 'not valid JSON');
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
  return isObject(value) ? readEvent(value) : new Refusal('malformed', 'an event must be a JSON object');
}

/** Applies the rules for events to an object, whether it came from JSON or from a caller. */
export function readEvent(object: Record<string, unknown>): JsonEvent | Refusal {
  const fields: { api?: unknown; error?: unknown; count?: unknown; labels?: unknown } = {};
  const ignoredKeys: string[] = [];
  for (const key of Object.keys(object)) {
    const field = key.toLowerCase();
    if (field === 'api' || field === 'error' || field === 'count' || field === 'labels') fields[field] = object[key];
    else ignoredKeys.push(key);
  }

  const api = readName('api', fields.api ?? '');
  if (api instanceof Refusal) return api;
  if (api === '') return new Refusal('missing_field', '"api" is missing or empty');
  if (fields.error === undefined) return new Refusal('missing_field', '"error" is missing; send null for a success');
  const error = readName('error', fields.error ?? '');
  if (error instanceof Refusal) return error;
  const count = readCount(fields.count ?? 1);
  if (count instanceof Refusal) return count;
  const labels = readLabels(fields.labels ?? {});
  if (labels instanceof Refusal) return labels;
  return { api, error: error || NO_ERROR, count, labels, ignoredKeys };
}

function readName(key: string, value: unknown): string | Refusal {
  if (typeof value === 'string') return wellFormed(value.trim());
  if (Number.isFinite(value)) return String(value);
  return new Refusal('bad_value', `"${key}" must be text or a number`);
}

function readCount(value: unknown): number | Refusal {
  const count = typeof value === 'string' ? parseDecimal(value) : value;
  if (typeof count !== 'number' || !Number.isFinite(count)) {
    return new Refusal('bad_value', '"count" must be a finite decimal number');
  }
  return count < 0 ? new Refusal('negative_counter', '"count" must be 0 or more') : count;
}

function readLabels(object: unknown): Map<string, string> | Refusal {
  if (!isObject(object)) return new Refusal('bad_value', '"labels" must be an object');
  const labels = new Map<string, string>();
  for (const [key, value] of Object.entries(object)) {
    if (value === null || value === undefined || value === '' || key === '') continue;
    if (typeof value !== 'string' && typeof value !== 'boolean' && !Number.isFinite(value)) {
      return new Refusal('bad_value', 'the value of a label must be text, a number or a boolean');
    }
    if (key === 'api' || key === 'error') return new Refusal('reserved_label', `"labels" may not hold "${key}"`);
    const text = wellFormed(`${value as string | number | boolean}`);
    if (text instanceof Refusal) return text;
    labels.set(escapeName(key), text);
  }
  return labels;
}

function wellFormed(text: string): string | Refusal {
  return text.isWellFormed() ? text : new Refusal('bad_encoding', 'a text holds half of a surrogate pair');
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function nestsTooDeep(json: string): boolean {
  let depth = 0;
  let inText = false;
  for (let i = 0; i < json.length; i++) {
    const char = json[i];
    if (inText) {
      if (char === '\\') i++;
      else if (char === '"') inText = false;
    } else if (char === '"') inText = true;
    else if (char === '}' || char === ']') depth--;
    else if ((char === '{' || char === '[') && ++depth > MAX_JSON_DEPTH) return true;
  }
  return false;
}
