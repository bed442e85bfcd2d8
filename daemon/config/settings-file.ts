import { dirname, isAbsolute, join } from 'node:path';
import {
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
  type Document,
  type YAMLMap,
} from 'yaml';
import { isNull, refuseDeepYaml } from '../../protocol/yaml/yaml.js';
import { findSetting, type Given, namesFor } from './setting-table.js';
import { suggestion } from './suggestion.js';
import { quoted, usageError } from './usage-error.js';
import * as types from './value-types.js';

const NAMES = namesFor('file');

/** The settings in the YAML `text` of the file at `path`. Keys are flat, or nested at any of their dots. */
export function parseSettingsFile(text: string, path: string): Given[] {
  // Text copied from a web page has no-break spaces, which look like the blanks that YAML needs around a key.
  const plain = text.replace(/^[ \u00a0]*(?:[\w.-]+:[ \u00a0]*)?/gm, (lead) => lead.replaceAll('\u00a0', ' '));
  refuseDeepYaml(plain, path);
  return new SettingsFile(path).parse(plain);
}

class SettingsFile {
  private readonly lines = new LineCounter();
  private readonly given: Given[] = [];
  private readonly firstLines = new Map<string, number>();
  private document!: Document;

  constructor(private readonly path: string) {}

  parse(text: string): Given[] {
    // The failsafe schema leaves every value as text, to be read as a flag's is: `0660` stays octal.
    const options = { schema: 'failsafe', lineCounter: this.lines, prettyErrors: false, uniqueKeys: false };
    for (const document of parseAllDocuments(text, options)) {
      this.document = document;
      const [error] = document.errors;
      if (error) {
        const { line } = this.lines.linePos(error.pos[0]);
        const hint = /: +\[[\w:.%]+\]:\d/.test(text.split('\n')[line - 1]) ? '; put an IPv6 address in quotes' : '';
        throw usageError(`${this.path}:${line}: not valid YAML: ${error.message}${hint}`);
      }
      this.readGroup(document.contents, '');
    }
    return this.given;
  }

  private readGroup(node: unknown, prefix: string): void {
    if (isNull(node)) return;
    if (!isMap(node)) {
      const what = prefix ? `${prefix.slice(0, -1)} must hold` : 'the file must hold';
      throw this.error(node, `${what} settings, one to a line, like "${firstKeyUnder(prefix)}: VALUE"`);
    }
    for (const { key, value } of node.items) {
      const name = prefix + this.textOf(key, 'a key');
      if (NAMES.includes(name)) this.readSetting(name, key, this.resolve(value));
      else if (NAMES.some((known) => known.startsWith(`${name}.`))) this.readGroup(this.resolve(value), `${name}.`);
      else throw this.unknownKey(name, key, value);
    }
  }

  private unknownKey(name: string, key: unknown, value: unknown): Error {
    if (findSetting(name) || name === 'config') return this.error(key, `${name} cannot be set in this file`);
    if (name === 'mappings' || name === 'defaults') {
      return this.error(key, `${name} belongs in a mapping file, which is named by --statsd.mapping-config`);
    }
    const groups = NAMES.map((known) => known.split('.', name.split('.').length).join('.'));
    return this.error(key, `unknown setting ${quoted(name)}${suggestion(name, isMap(value) ? groups : NAMES)}`);
  }

  private readSetting(name: string, key: unknown, value: unknown): void {
    const firstLine = this.firstLines.get(name);
    if (firstLine !== undefined) throw this.error(key, `${name} is already set on line ${firstLine}`);
    this.firstLines.set(name, this.lineOf(key));

    const setting = findSetting(name);
    if (isNull(value)) {
      // It could mean the default or "off", and for `data.dir` a wrong guess would lose every count.
      if (setting?.default && setting.type !== types.labels) {
        const off = setting.type.parse('') === undefined ? '' : ', write "" to turn it off';
        throw this.error(key, `${name} has no value; give it one${off}, or remove the line`);
      }
    } else if (setting?.type === types.labels && isMap(value)) {
      this.readLabels(name, value);
    } else if (setting?.type === types.labels && isSeq(value)) {
      for (const item of value.items) this.add(name, item, this.textOf(item, `each ${name}`));
    } else {
      const text = this.textOf(value, name);
      const isPath = setting?.type === types.path || (setting?.type === types.socketPath && !text.startsWith('@'));
      this.add(name, key, isPath && text !== '' && !isAbsolute(text) ? join(dirname(this.path), text) : text);
    }
  }

  private readLabels(name: string, labels: YAMLMap): void {
    const seen = new Set<string>();
    for (const { key, value } of labels.items) {
      const label = this.textOf(key, "a label's name");
      if (seen.has(label) || label.includes('=')) {
        throw this.error(key, `the label ${quoted(label)} is repeated or invalid`);
      }
      seen.add(label);
      this.add(name, key, `${label}=${isNull(value) ? '' : this.textOf(value, "a label's value")}`);
    }
  }

  private add(name: string, node: unknown, text: string): void {
    this.given.push({ name, text, where: `${this.path}:${this.lineOf(node)}: ${name}` });
  }

  private textOf(node: unknown, what: string): string {
    const scalar = this.resolve(node);
    if (!isScalar(scalar)) throw this.error(node, `${what} must be a single value`);
    return String(scalar.value).trim();
  }

  private resolve(node: unknown): unknown {
    if (!isAlias(node)) return node;
    const target = node.resolve(this.document);
    if (!target) throw this.error(node, `there is no anchor &${node.source}`);
    return target;
  }

  private lineOf(node: unknown): number {
    return this.lines.linePos(isNode(node) ? (node.range?.[0] ?? 0) : 0).line;
  }

  private error(node: unknown, message: string): Error {
    return usageError(`${this.path}:${this.lineOf(node)}: ${message}`);
  }
}

function firstKeyUnder(prefix: string): string | undefined {
  return NAMES.find((name) => name.startsWith(prefix))?.slice(prefix.length);
}
