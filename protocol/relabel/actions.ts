// What each action does, as Prometheus defines it.
import { expand } from '../mapping/template.js';
import { isValidName } from '../model/names.js';
import { NAME_LABEL } from '../selector/selector.js';
import type { CompiledRule } from './compiled-rule.js';
import type { SeriesDraft } from './draft.js';

/** Applies the rule's action, and returns whether the series is kept. */
export function applyAction(rule: CompiledRule, series: SeriesDraft): boolean {
  const { pattern, target } = rule;
  const { action, sourceLabels, separator, modulus } = rule.config;
  const text = series.join(sourceLabels, separator);
  switch (action) {
    case 'keep':
    case 'drop':
      return (pattern.match(text) !== undefined) === (action === 'keep');
    case 'keepequal':
    case 'dropequal':
      return (series.get(target) === text) === (action === 'keepequal');
    case 'replace':
      replace(rule, text, series);
      return true;
    case 'lowercase':
    case 'uppercase':
      if (isValidName(target)) series.set(target, action === 'lowercase' ? lowerCase(text) : upperCase(text));
      return true;
    case 'hashmod':
      series.set(target, String(hashOf(text) % BigInt(modulus)));
      return true;
    case 'labelmap':
      mapLabels(rule, series);
      return true;
    case 'labeldrop':
    case 'labelkeep':
      for (const label of series.labels.keys()) if (rule.removes(label)) series.remove(label);
      return true;
  }
}

function replace({ pattern, config }: CompiledRule, text: string, series: SeriesDraft): void {
  const captures = pattern.match(text);
  if (!captures) return;
  const label = expand(config.targetLabel, captures);
  if (isValidName(label)) series.set(label, expand(config.replacement, captures));
}

/** If two labels map to one name, the later one in the alphabet wins, so the order of a line's tags means nothing. */
function mapLabels({ pattern, config }: CompiledRule, series: SeriesDraft): void {
  const before = new Map(series.labels).set(NAME_LABEL, series.name);
  for (const label of [...before.keys()].sort()) {
    const captures = pattern.match(label);
    const copy = captures ? expand(config.replacement, captures) : '';
    if (isValidName(copy)) series.set(copy, before.get(label)!);
  }
}

/** Returns the last 8 bytes of the text's MD5 sum. */
function hashOf(text: string): bigint {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- a worker without this action never pays for it
  const { createHash } = require('node:crypto') as typeof import('node:crypto');
  return createHash('md5').update(text).digest().readBigUInt64BE(8);
}

/** Go changes each character by itself and into one character, where JavaScript looks at the whole word. */
function lowerCase(text: string): string {
  return text.replace(/[A-Z]+|\P{ASCII}/gu, (part) => (part === 'İ' ? 'i' : part.toLowerCase()));
}

/** A character such as ß, whose capital is two letters, stays as it is. */
function upperCase(text: string): string {
  return text.replace(/[a-z]+|\P{ASCII}/gu, (part) => {
    const upper = part.toUpperCase();
    return upper.length === part.length ? upper : part;
  });
}
