import { dirname, isAbsolute, join } from 'node:path';
import { MeterdError } from '../../protocol/model/error.js';
import { readYaml, type YamlValue } from '../../protocol/yaml/value.js';
import { findSetting, type Given, namesFor } from './setting-table.js';
import { suggestion } from './suggestion.js';
import { quoted, usageError } from './usage-error.js';
import * as types from './value-types.js';

const NAMES = namesFor('file');

/** Returns the settings in the YAML `text` of the file at `path`. Keys are flat, or nested at any of their dots. */
export function parseSettingsFile(text: string, path: string): Given[] {
  // Text copied from a web page has no-break spaces, which look like the blanks that YAML needs around a key.
  const plain = text.replace(/^[ \u00a0]*(?:[\w.-]+:[ \u00a0]*)?/gm, (lead) => lead.replaceAll('\u00a0', ' '));
  const firstLines = new Map<string, number>();
  try {
    return readYaml(plain, path, 'standard').flatMap((root) => readGroup(root, '', firstLines));
  } catch (error) {
    // A message may quote a URL from the file, and `usageError` hides its password.
    throw error instanceof MeterdError ? usageError(error.message) : error;
  }
}

/** `firstLines` holds the line of each setting that was read so far, to refuse one that is set twice. */
function readGroup(group: YamlValue, prefix: string, firstLines: Map<string, number>): Given[] {
  if (group.isSet && !group.isMap) {
    const example = NAMES.find((name) => name.startsWith(prefix))?.slice(prefix.length);
    throw group.error(`must hold settings, one to a line, like "${example}: VALUE"`);
  }
  return group
    .entries((key) => prefix + key.trim())
    .flatMap((value) => {
      const { name } = value;
      if (!NAMES.includes(name)) {
        const isGroup = NAMES.some((known) => known.startsWith(`${name}.`));
        return isGroup ? readGroup(value, `${name}.`, firstLines) : value.fail(whyUnknown(value));
      }
      if (firstLines.has(name)) throw value.error(`is already set on line ${firstLines.get(name)}`);
      firstLines.set(name, value.line);
      return readSetting(value);
    });
}

function whyUnknown({ name, isMap }: YamlValue): string {
  if (findSetting(name) || name === 'config') return `${name} cannot be set in this file`;
  if (name === 'mappings' || name === 'defaults') {
    return `${name} belongs in a mapping file, which is named by --statsd.mapping-config`;
  }
  if (name === 'metric_relabel_configs') return `${name} belongs in a relabel file, which is named by --relabel.config`;
  const groups = NAMES.map((known) => known.split('.', name.split('.').length).join('.'));
  return `unknown setting ${quoted(name)}${suggestion(name, isMap ? groups : NAMES)}`;
}

function readSetting(value: YamlValue): Given[] {
  const { name, file } = value;
  const setting = findSetting(name);
  const given = (text: string, { line } = value): Given => ({ name, text, where: `${file.path}:${line}: ${name}` });
  if (!value.isSet) {
    if (!setting?.default || setting.type === types.labels) return [];
    // No value could mean the default or "off", and for `data.dir` a wrong guess would lose every count.
    const off = setting.type.parse('') === undefined ? '' : ', write "" to turn it off';
    throw value.error(`has no value; give it one${off}, or remove the line`);
  }
  if ((setting?.type === types.labels || setting?.type.isList) && value.isList) {
    return value.list(`each ${name}`).map((item) => given(item.text().trim(), item));
  }
  if (setting?.type === types.labels && value.isMap) {
    const seen = new Set<string>();
    return value
      .entries(() => "a label's value")
      .map((entry) => {
        const label = entry.key.trim();
        if (seen.has(label) || label.includes('=')) entry.fail(`the label ${quoted(label)} is repeated or invalid`);
        seen.add(label);
        return given(`${label}=${entry.text().trim()}`, entry);
      });
  }
  const text = value.text().trim();
  const isPath = setting?.type === types.path || (setting?.type === types.socketPath && !text.startsWith('@'));
  return [given(isPath && text !== '' && !isAbsolute(text) ? join(dirname(file.path), text) : text)];
}
