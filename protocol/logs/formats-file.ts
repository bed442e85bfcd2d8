import { compileRegex } from '../mapping/regex.js';
import { messageOf } from '../model/error.js';
import { MAX_LABELS } from '../model/limits.js';
import { isReservedLabel, isValidName } from '../model/names.js';
import { quote, readYaml, type YamlValue } from '../yaml/value.js';
import { ONLY_BUILT_IN } from './built-in.js';
import { type FieldNames, FORMAT_KEYS, type FormatKey, type FormatSpec } from './format.js';

const FORMAT_NAME = /^\w[\w.-]{0,63}$/;
const MAX_FORMATS = 100;
const MAX_PROGRAM_BYTES = 1024 * 1024;
const UNITS_PER_SECOND = { s: 1, ms: 1e3, us: 1e6, µs: 1e6, ns: 1e9 };

/** Reads the file of `--logs.config`. Its errors read `FILE:LINE: cause`. */
export function parseFormatsFile(text: string, path: string, apiLabel: string): FormatSpec[] {
  const formats: FormatSpec[] = [];
  for (const root of readYaml(text, path, 'standard')) {
    for (const entry of root.fields(['formats']).formats?.entries((key) => `the format ${quote(key)}`) ?? []) {
      const name = entry.key;
      if (!FORMAT_NAME.test(name)) throw entry.error('needs a name of up to 64 letters, digits and characters of _.-');
      if (ONLY_BUILT_IN.names.includes(name)) throw entry.error('is built in; give yours another name');
      if (formats.some((format) => format.name === name)) throw entry.error('is defined twice');
      if (formats.length === MAX_FORMATS) entry.fail(`the file may hold ${MAX_FORMATS} formats at most`);
      formats.push(readFormat(entry, apiLabel));
    }
  }
  return formats;
}

function readFormat(entry: YamlValue, apiLabel: string): FormatSpec {
  requireUniqueKeys(entry);
  const keys = entry.fields(['parser', ...FORMAT_KEYS, 'labels', 'duration']);
  if (!keys.parser) throw entry.error("needs a parser: json, logfmt or {regex: '...'}");
  const { parser, groups } = readParser(keys.parser);
  const fields: Partial<Record<FormatKey, FieldNames>> = {};
  for (const key of FORMAT_KEYS) {
    const value = keys[key];
    if (value) fields[key] = readFieldNames(value, groups);
    else if (groups?.includes(key)) fields[key] = [key];
  }
  if (!fields.api && !fields.path && !fields.route) throw entry.error('needs api, route or path');
  if (!fields.api && !fields.status && !fields.error)
    throw entry.error('needs status or error, or it skips every line');
  return {
    name: entry.key,
    parser,
    fields,
    labels: keys.labels ? readLabels(keys.labels, groups, apiLabel) : [],
    duration: keys.duration && readDuration(keys.duration, groups),
  };
}

/** `groups` are the names of a regular expression's groups, which are then the only fields. */
function readParser(value: YamlValue): { parser: FormatSpec['parser']; groups?: string[] } {
  const expected = "must be json, logfmt or {regex: '...'}";
  if (!value.isMap) {
    const name = value.text();
    if (name === 'json' || name === 'logfmt') return { parser: name };
    throw value.error(`${expected}, not ${quote(name)}`);
  }
  const { regex } = value.fields(['regex']);
  if (!regex) throw value.error(expected);
  // A block of YAML ends with a newline, which no line has.
  const source = regex.text().replace(/\n+$/, '');
  let compiled;
  try {
    compiled = compileRegex(source);
  } catch (error) {
    throw regex.error(`is not valid in RE2's syntax: ${messageOf(error)}`);
  }
  if (compiled.programBytes > MAX_PROGRAM_BYTES) throw regex.error('is too large; use fewer or smaller repeats');
  if (compiled.named.size === 0) throw regex.error('needs named groups, like (?P<path>\\S+)');
  return { parser: { regex: source }, groups: [...compiled.named.keys()] };
}

function readFieldNames(value: YamlValue, groups: string[] | undefined): FieldNames {
  const items = value.isList ? value.list() : [value];
  if (items.length === 0) throw value.error('must name a field');
  return items.map((item) => {
    const name = item.text().trim();
    if (name === '') throw item.error('must name a field');
    if (groups?.includes(name) === false)
      item.fail(`the regex has no group ${quote(name)}; it has ${groups.join(', ')}`);
    return name;
  });
}

function readLabels(value: YamlValue, groups: string[] | undefined, apiLabel: string): FormatSpec['labels'] {
  requireUniqueKeys(value);
  const entries = value.entries((key) => `the label ${quote(key)}`);
  if (entries.length > MAX_LABELS - 2) value.fail(`a format may have ${MAX_LABELS - 2} labels at most`);
  return entries.map((entry) => {
    const { key } = entry;
    if (!isValidName(key)) throw entry.error('needs a name of letters, digits and _, with no digit first');
    if (key === apiLabel || key === 'error' || isReservedLabel(key)) throw entry.error('is reserved');
    return [key, readFieldNames(entry, groups)];
  });
}

function readDuration(value: YamlValue, groups: string[] | undefined): FormatSpec['duration'] {
  const { field, unit } = value.isMap ? value.fields(['field', 'unit']) : {};
  if (!field || !unit) throw value.error('needs a field and a unit, like {field: took, unit: ms}');
  return { fields: readFieldNames(field, groups), unitsPerSecond: unit.lookUp(UNITS_PER_SECOND) };
}

function requireUniqueKeys(map: YamlValue): void {
  const lines = new Map<string, number>();
  for (const { key, line } of map.entries()) {
    if (lines.has(key)) throw map.file.error(line, `${quote(key)} is already set on line ${lines.get(key)}`);
    lines.set(key, line);
  }
}
