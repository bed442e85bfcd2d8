// Prometheus' default translation of OpenTelemetry's names, which it calls UnderscoreEscapingWithSuffixes.
import type { Attribute } from './attributes.js';

/** `tibibytes` is how Prometheus spells it. */
const UNITS = tableOf(`d days, h hours, min minutes, s seconds, ms milliseconds, us microseconds, ns nanoseconds,
  By bytes, KiBy kibibytes, MiBy mebibytes, GiBy gibibytes, TiBy tibibytes,
  kBy kilobytes, KBy kilobytes, MBy megabytes, GBy gigabytes, TBy terabytes,
  m meters, V volts, A amperes, J joules, W watts, g grams, Cel celsius, Hz hertz, % percent`).set('1', '');
/** What stands after the slash of a unit such as `By/s`. */
const PERIODS = tableOf('s second, m minute, h hour, d day, w week, mo month, y year');

/** `counter` is a monotonic sum. A sum that can fall is shown as a gauge, but is not named as one. */
export type NamingKind = 'counter' | 'gauge' | 'other';

/** Returns an empty name if `name` has no letter or digit. */
export function metricNameOf(name: string, unit: string, kind: NamingKind): string {
  let words = wordsOf(name);
  if (words.length === 0) return '';
  const slash = unit.includes('/') ? unit.indexOf('/') : unit.length;
  const main = spellUnit(unit.slice(0, slash), UNITS);
  const period = spellUnit(unit.slice(slash + 1), PERIODS);
  if (main !== '' && !words.includes(main)) words.push(main);
  if (period !== '') words.push('per', period);
  const last = kind === 'counter' ? 'total' : kind === 'gauge' && unit === '1' ? 'ratio' : undefined;
  if (last) words = [...words.filter((word) => word !== last), last];
  return words.join('_').replace(/^\d/, '_$&');
}

export function labelNameOf(key: string): string {
  const name = key.replace(/\W/gu, '_');
  if (/^\d/.test(name)) return `key_${name}`;
  return /^_(?!_)/.test(name) ? `key${name}` : name;
}

/** `attributes` must be sorted by key. Where several keys give one name, their values are joined with `;`. */
export function labelsOf(attributes: readonly Attribute[]): Map<string, string> {
  const labels = new Map<string, string>();
  for (const { key, text } of attributes) {
    if (key === '' || text === '') continue;
    const name = labelNameOf(key);
    labels.set(name, labels.has(name) ? `${labels.get(name)};${text}` : text);
  }
  return labels;
}

function wordsOf(text: string): string[] {
  return text.match(/[a-zA-Z0-9:]+/g) ?? [];
}

/** Braces hold a remark, such as `{request}`, which is no unit. */
function spellUnit(unit: string, known: ReadonlyMap<string, string>): string {
  return /[{}]/.test(unit) ? '' : (known.get(unit.trim()) ?? wordsOf(unit).join('_'));
}

function tableOf(pairs: string): Map<string, string> {
  return new Map(pairs.split(',').map((pair) => pair.trim().split(' ') as [string, string]));
}
