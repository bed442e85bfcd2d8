// The values that both forms of JSON line have.
import { parseDecimal } from '../model/decimal.js';
import { escapeName } from '../model/names.js';
import { type Culprit, Refusal } from '../model/refusal.js';

/** Text without the blanks around it, or a number as text. */
export function readText(key: string, value: unknown): string | Refusal {
  if (typeof value === 'string') return wellFormed(value.trim(), { key });
  if (Number.isFinite(value)) return String(value);
  return new Refusal('bad_value', `"${key}" must be text or a number`, { key });
}

/** A number, or one written as text. The result is not finite for anything else. */
export function readNumber(value: unknown): number {
  const number = typeof value === 'string' ? parseDecimal(value) : value;
  return typeof number === 'number' ? number : NaN;
}

/** The names of the result are escaped, and no value is empty. */
export function readLabels(object: unknown, reserved: readonly string[]): Map<string, string> | Refusal {
  if (!isObject(object)) return new Refusal('bad_value', '"labels" must be an object', { key: 'labels' });
  const labels = new Map<string, string>();
  for (const [key, value] of Object.entries(object)) {
    if (value === null || value === undefined || value === '' || key === '') continue;
    const label = escapeName(key);
    if (typeof value !== 'string' && typeof value !== 'boolean' && !Number.isFinite(value)) {
      return new Refusal('bad_value', 'the value of a label must be text, a number or a boolean', { label });
    }
    if (reserved.includes(key)) return new Refusal('reserved_label', `"labels" may not hold "${key}"`, { label });
    const text = wellFormed(`${value as string | number | boolean}`, { label });
    if (text instanceof Refusal) return text;
    labels.set(label, text);
  }
  return labels;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function wellFormed(text: string, culprit: Culprit): string | Refusal {
  return text.isWellFormed() ? text : new Refusal('bad_encoding', 'a text holds half of a surrogate pair', culprit);
}
