import { compileRegex, type Regex } from '../mapping/regex.js';
import { parseRegexTemplate, type Template } from '../mapping/template.js';
import { messageOf } from '../model/error.js';
import { MAX_KEY_BYTES, MAX_LABELS } from '../model/limits.js';
import { isValidName } from '../model/names.js';
import { parseSelector } from '../selector/parser.js';
import { anchored } from '../selector/pattern.js';
import type { Selector } from '../selector/selector.js';
import { quote, readYaml, type YamlValue } from '../yaml/value.js';
import { RELABEL_ACTIONS, type RelabelAction, type RelabelRule } from './config.js';
import { DEFAULT_REGEX } from './pattern.js';
import { warnOfDoubts } from './warnings.js';

const MAX_RULES = 1000;
/** The limit for the compiled programs of all regular expressions together. Each worker holds a copy. */
const MAX_PROGRAM_MIB = 32;
const MAX_MODULUS = 2n ** 64n - 1n;

const LIST_KEY = 'metric_relabel_configs';
const KEYS = ['if', 'action', 'source_labels', 'separator', 'regex', 'target_label', 'replacement', 'modulus'] as const;
type RelabelKey = (typeof KEYS)[number];
type RelabelFields = Record<RelabelKey, YamlValue>;

const DEFAULTS = { separator: ';', regex: DEFAULT_REGEX, target_label: '', replacement: '$1', modulus: '0' };

/** Prometheus refuses these keys with these actions, unless they have their defaults. */
const FOREIGN_KEYS: Partial<Record<RelabelAction, readonly (keyof typeof DEFAULTS)[]>> = {
  lowercase: ['replacement'],
  uppercase: ['replacement'],
  keepequal: ['regex', 'modulus', 'separator', 'replacement'],
  dropequal: ['regex', 'modulus', 'separator', 'replacement'],
  labeldrop: ['target_label', 'modulus', 'separator', 'replacement'],
  labelkeep: ['target_label', 'modulus', 'separator', 'replacement'],
};
const ACTIONS_WITHOUT_TARGET: readonly RelabelAction[] = ['keep', 'drop', 'labelmap', 'labeldrop', 'labelkeep'];

/** A label's name in which references such as `${1}` may stand. */
const NAME_TEMPLATE = /^(?!\d)(?:\w|\$\{\w+\}|\$(?=\w))+$/;
const NAME_ADVICE = 'use letters, _, and digits after the start';

export interface ParsedRelabelFile {
  readonly rules: readonly RelabelRule[];
  /** Each warning reads `FILE:LINE: cause`. */
  readonly warnings: string[];
}

/** Reads a list of Prometheus' relabel rules. Throws a `usage` error, `FILE:LINE: cause`, if it is invalid. */
export function parseRelabelFile(text: string, path: string): ParsedRelabelFile {
  const [root] = readYaml(text, path, 'lenient');
  const list = root.isMap
    ? strictFields(root, [LIST_KEY], `write a list of rules, bare or under ${LIST_KEY}`)
    : undefined;
  const items = (list?.[LIST_KEY] ?? root).list('a rule');
  if (items.length > MAX_RULES) items[MAX_RULES].fail(`a file may have at most ${MAX_RULES} rules`);
  const reader = new RelabelRuleReader();
  const rules = items.map((item) => reader.read(item));
  warnOfDoubts(rules, root.file);
  return { rules, warnings: root.file.warnings };
}

/** Reads the rules of one file, and keeps count of the memory that their regular expressions take. */
class RelabelRuleReader {
  private programBytes = 0;

  read(value: YamlValue): RelabelRule {
    if (!value.isSet) value.fail('the rule is empty');
    const fields = strictFields(value, KEYS, `a rule may have ${KEYS.join(', ')}`);
    const action = readAction(fields.action);
    for (const key of FOREIGN_KEYS[action] ?? []) {
      if (textOf(fields, key) !== DEFAULTS[key]) fields[key].fail(`${key} cannot go with the action ${action}`);
    }
    checkNames(fields, action);
    const regex = textOf(fields, 'regex');
    const compiled = this.compile(regex, fields.regex);
    const templateOf = (key: 'target_label' | 'replacement', isExpanded: boolean): Template => {
      const text = textOf(fields, key);
      return isExpanded ? readTemplate(text, compiled, fields[key]) : [text];
    };
    return {
      line: value.line,
      action,
      selectors: (fields.if.isList ? fields.if.list('if') : [fields.if]).flatMap((each) => this.readSelector(each)),
      sourceLabels: readSourceLabels(fields.source_labels, action),
      separator: textOf(fields, 'separator'),
      regex,
      targetLabel: templateOf('target_label', action === 'replace'),
      replacement: templateOf('replacement', action === 'replace' || action === 'labelmap'),
      modulus: readModulus(fields.modulus, action),
    };
  }

  private readSelector(value: YamlValue): Selector[] {
    if (!value.isSet) return [];
    if (value.isMap) value.fail('put a selector that starts with { in single quotes');
    const text = value.text();
    let selector: Selector;
    try {
      selector = parseSelector(text);
    } catch (error) {
      value.fail(messageOf(error));
    }
    for (const { operator, value: regex } of selector) if (operator.endsWith('~')) this.compile(regex, value);
    return [selector];
  }

  private compile(regex: string, holder: YamlValue): Regex {
    let compiled: Regex;
    try {
      compiled = compileRegex(anchored(regex));
    } catch (error) {
      holder.fail(`${quote(regex)} is not a regular expression in Go's syntax: ${messageOf(error).slice(0, 200)}`);
    }
    this.programBytes += compiled.programBytes;
    if (this.programBytes > MAX_PROGRAM_MIB * 1024 * 1024) {
      holder.fail(
        `the regular expressions up to here take over ${MAX_PROGRAM_MIB} MiB when compiled: ` +
          'use + or * in place of long repeats such as {1000}',
      );
    }
    return compiled;
  }
}

/** Reads a map as Prometheus does, to which an unknown or repeated key is an error. */
function strictFields<Key extends string>(
  map: YamlValue,
  known: readonly Key[],
  advice: string,
): Record<Key, YamlValue> {
  const seen = new Set<string>();
  for (const entry of map.entries()) {
    if (seen.has(entry.key)) entry.fail(`the key ${quote(entry.key)} is repeated; does a rule lack its "-"?`);
    seen.add(entry.key);
  }
  for (const [key, entry] of map.mergedEntries()) {
    if (!known.includes(key as Key)) entry.fail(`unknown key ${quote(key)}: ${advice}`);
  }
  return map.mergedFields(known);
}

/** As in Go, a key that stands there without a value has the empty text, and only an absent key has its default. */
function textOf(fields: RelabelFields, key: keyof typeof DEFAULTS): string {
  const value = fields[key];
  const text = value.isSet || (value.isPresent && key !== 'modulus') ? value.text() : DEFAULTS[key];
  if (key !== 'regex' && text.length > MAX_KEY_BYTES) value.fail(`${key} may have at most ${MAX_KEY_BYTES} characters`);
  return text;
}

function readAction(value: YamlValue): RelabelAction {
  const text = value.isPresent ? value.text() : 'replace';
  const action = RELABEL_ACTIONS.find((each) => each === text.toLowerCase());
  return action ?? value.fail(`unknown action ${quote(text)}: use one of ${RELABEL_ACTIONS.join(', ')}`);
}

function checkNames(fields: RelabelFields, action: RelabelAction): void {
  if (action === 'labelmap' && !NAME_TEMPLATE.test(textOf(fields, 'replacement'))) {
    fields.replacement.fail(`the replacement of labelmap must make a label name: ${NAME_ADVICE}`);
  }
  if (ACTIONS_WITHOUT_TARGET.includes(action)) return;
  const target = textOf(fields, 'target_label');
  if (target === '') fields.target_label.fail(`the action ${action} needs a target_label`);
  if (!(action === 'replace' ? NAME_TEMPLATE.test(target) : isValidName(target))) {
    fields.target_label.fail(`${quote(target)} is not a label name: ${NAME_ADVICE}`);
  }
}

function readTemplate(text: string, { groups, named }: Regex, holder: YamlValue): Template {
  const { template, dangling } = parseRegexTemplate(text, groups, named);
  for (const reference of dangling) {
    const advice = /^\$\d+\D/.test(reference) ? `; braces end a number, as in \${${parseInt(reference.slice(1))}}` : '';
    holder.warn(`${quote(reference)} refers to no group of the regex and is left empty${advice}`);
  }
  return template;
}

function readSourceLabels(value: YamlValue, action: RelabelAction): string[] {
  if (value.isSet && (action === 'labeldrop' || action === 'labelkeep')) {
    value.fail(`source_labels cannot go with the action ${action}, whose regex is matched against the names of labels`);
  }
  const items = value.list('a source label');
  if (items.length > MAX_LABELS) value.fail(`a rule may have at most ${MAX_LABELS} source labels`);
  return items.map((item) =>
    isValidName(item.text()) ? item.text() : item.fail(`${quote(item.text())} is not a label name: ${NAME_ADVICE}`),
  );
}

function readModulus(value: YamlValue, action: RelabelAction): string {
  // A large modulus would lose digits as a number.
  const modulus = /^[1-9]\d{0,19}$/.test(value.text()) ? BigInt(value.text()) : value.count(Number.MAX_SAFE_INTEGER);
  if (modulus > MAX_MODULUS) value.fail(`the modulus may be at most ${MAX_MODULUS}`);
  if (action === 'hashmod' && modulus < 1) value.fail('the action hashmod needs a modulus of 1 or more');
  return String(modulus);
}
