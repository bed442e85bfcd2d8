import { isMap, isScalar, isSeq, type Node } from 'yaml';
import { isDecimal } from '../model/decimal.js';
import type { MeterdError } from '../model/error.js';
import { parseDuration } from '../model/units.js';
import { type YamlDialect, YamlFile } from './file.js';

const MAX_MERGE_DEPTH = 100;
const MAX_QUOTED_LENGTH = 80;

/** The entries of a map by their keys. A key that is absent or has no value is left out. */
export type YamlFields<Key extends string = string> = Partial<Record<Key, YamlValue>>;

/** Returns the top value of each document, and at least one. Errors call it `name`, such as "the file". */
export function readYaml(text: string, path: string, dialect: YamlDialect, name = 'the file'): YamlValue[] {
  const file = new YamlFile(text, path, dialect);
  const roots = file.roots.length > 0 ? file.roots : [null];
  return roots.map((root) => new YamlValue(file, root, name, file.lineAt(root?.range?.[0])));
}

/**
 * One value of a YAML file. Each method reads it as one type, or throws an error with its line. As in Go, whose file
 * formats meterd shares, any scalar is text where text is wanted, and a value that is not set is its type's zero.
 */
export class YamlValue {
  private readonly node: Node | null;
  /** What the same key held before, if it was repeated or came with a merge. */
  private earlier?: YamlValue;
  /** `fields` keeps these, so that reading them again and again does not exhaust the file's limit on values. */
  private members?: YamlValue[];

  /** `name` is what errors call the value. `key` is set for an entry of a map, and `line` is then the key's. */
  constructor(
    readonly file: YamlFile,
    node: unknown,
    readonly name: string,
    readonly line: number,
    readonly key = '',
  ) {
    this.node = file.resolve(node as Node | null, line);
  }

  /** False if the value is absent or null, or is empty text in a file of secrets. */
  get isSet(): boolean {
    const { node, file } = this;
    if (!isScalar(node)) return node !== null;
    if (file.dialect === 'secret' && node.source === '') return false;
    if (file.dialect === 'lenient' && node.tag?.endsWith(':str')) return true;
    return node.type !== 'PLAIN' || !/^(|~|null|Null|NULL)$/.test(node.source ?? '');
  }

  /** False only if the value is absent. A key with nothing after it is present. */
  get isPresent(): boolean {
    return this.node !== null;
  }

  get isMap(): boolean {
    return isMap(this.node);
  }

  get isList(): boolean {
    return isSeq(this.node);
  }

  /** Returns an error in which `complaint` follows the value's name. */
  error(complaint: string): MeterdError {
    return this.file.error(this.line, `${this.name} ${complaint}`);
  }

  /** Throws an error that gives the value's line and `cause`, without its name. */
  fail(cause: string): never {
    throw this.file.error(this.line, cause);
  }

  warn(cause: string): void {
    this.file.warn(this.line, cause);
  }

  text(): string {
    return this.isSet ? this.scalar() : '';
  }

  /** Takes the words of YAML 1.1, as Prometheus and its exporters do. */
  boolean(): boolean {
    if (/^(y|yes|true|on)$/i.test(this.text())) return true;
    return !this.isSet || /^(n|no|false|off)$/i.test(this.text()) ? false : this.expected('true or false');
  }

  /** The result may be infinite, but is never NaN. */
  number(): number {
    return this.isSet ? (parseNumber(this.text()) ?? this.expected('a number')) : 0;
  }

  count(max: number): number {
    const count = Math.trunc(this.number());
    return count >= 0 && count <= max ? count : this.expected(`a number from 0 to ${max}`);
  }

  /** Whole milliseconds, rounded away from 0 because 0 means "not set". As in Go, a bare number is nanoseconds. */
  durationMs(): number {
    if (!this.isSet) return 0;
    const bare = parseNumber(this.text());
    const ms = bare === undefined ? parseDuration(this.text()) : bare / 1e6;
    if (ms === undefined || Math.abs(ms) > Number.MAX_SAFE_INTEGER) this.expected('a duration such as 90s or 1h30m');
    if (bare) this.warn(`${this.name} has no unit and so counts nanoseconds; for seconds write ${bare}s`);
    return ms < 0 ? Math.floor(ms) : Math.ceil(ms);
  }

  /** `synonyms` are further spellings, which the message for a wrong one does not offer. */
  choice<Choice extends string>(choices: readonly Choice[], synonyms: Record<string, Choice> = {}): Choice | undefined {
    if (!this.isSet) return undefined;
    const text = this.text();
    if (Object.hasOwn(synonyms, text)) return synonyms[text];
    return choices.find((choice) => choice === text) ?? this.expected(choices.join(' or '));
  }

  /** Returns what `table` holds under the value's text. */
  lookUp<Result>(table: Record<string, Result>): Result {
    const text = this.text();
    return Object.hasOwn(table, text) ? table[text] : this.expected(`one of ${Object.keys(table).join(', ')}`);
  }

  list(itemName = `this entry of ${this.name}`): YamlValue[] {
    if (!this.isSet) return [];
    if (!isSeq(this.node)) throw this.error('must be a list');
    return this.node.items.map((item) => new YamlValue(this.file, item, itemName, this.lineOf(item)));
  }

  /** The entries of a map as they were written, repeated keys included. `nameOf` gives their names for errors. */
  entries(
    nameOf = (key: string) => (this.file.dialect === 'secret' ? `this entry of ${this.name}` : key),
  ): YamlValue[] {
    if (!this.isSet) return [];
    if (!isMap(this.node)) {
      if (this.file.dialect === 'secret') throw this.error('must hold "key: value" lines');
      throw this.error(`must be keys with values, not ${this.isList ? 'a list' : quote(this.text())}`);
    }
    return this.node.items.map((pair) => {
      const keyValue = new YamlValue(this.file, pair.key, `a key in ${this.name}`, this.lineOf(pair.key));
      // Go reads the key `null` as empty text, and the `standard` dialect as the word.
      const key = this.file.dialect === 'standard' ? keyValue.scalar() : keyValue.text();
      return new YamlValue(this.file, pair.value, nameOf(key), keyValue.line, key);
    });
  }

  /** Reads a map that may have only the keys in `known`. */
  fields<Key extends string>(known: readonly Key[]): YamlFields<Key> {
    // A key that does not look like the name of a setting may be a misplaced secret, so errors do not show it.
    this.members ??= this.entries((key) => (/^[a-z_-]{1,40}\d?$/i.test(key) ? key : 'this key'));
    const unknown = this.members.find(({ key }) => !known.includes(key as Key));
    if (unknown) throw unknown.error(`is not a known setting; here go ${known.join(', ')}`);
    const pairs = this.members.filter(({ isSet }) => isSet).map((value) => [value.key, value]);
    return Object.fromEntries(pairs) as YamlFields<Key>;
  }

  /**
   * Reads a map as Go's yaml.v2 does. A `<<` key merges other maps in where it stands, and the last of two equal keys
   * wins. If this map's own key was repeated, the earlier maps are merged in too, unless `addUp` is false.
   */
  mergedEntries({ addUp = true } = {}): Map<string, YamlValue> {
    const layers: YamlValue[] = this.isSet ? [this] : [];
    while (addUp && layers.at(-1)?.earlier?.isSet) layers.push(layers.at(-1)!.earlier!);
    const entries = new Map<string, YamlValue>();
    for (const layer of layers.reverse()) layer.mergeInto(entries, 0);
    return entries;
  }

  /** Returns a merged entry for each key in `known`, even an absent one. Any other key gets a warning. */
  mergedFields<Key extends string>(known: readonly Key[], options?: { addUp: boolean }): Record<Key, YamlValue> {
    const entries = this.mergedEntries(options);
    for (const [key, value] of entries) {
      if (!known.includes(key as Key)) value.warn(`unknown key ${quote(key)} in ${this.name} is ignored`);
    }
    const fields = known.map((key) => [key, entries.get(key) ?? new YamlValue(this.file, null, key, this.line, key)]);
    return Object.fromEntries(fields) as Record<Key, YamlValue>;
  }

  private mergeInto(entries: Map<string, YamlValue>, depth: number): void {
    if (!this.isSet) this.expected('keys with values');
    if (depth > MAX_MERGE_DEPTH) this.fail(`merges go round in a circle, or over ${MAX_MERGE_DEPTH} deep`);
    for (const value of this.entries()) {
      value.earlier = entries.get(value.key);
      if (value.key !== '<<') entries.set(value.key, value);
      else for (const map of value.isList ? value.list('<<').reverse() : [value]) map.mergeInto(entries, depth + 1);
    }
  }

  private scalar(): string {
    if (!isScalar(this.node)) throw this.error('must be a single value; put text with brackets or colons in quotes');
    const text = this.node.source ?? '';
    return this.node.tag?.endsWith(':binary') ? Buffer.from(text, 'base64').toString() : text.toWellFormed();
  }

  private lineOf(child: unknown): number {
    return child ? this.file.lineAt((child as Node).range?.[0]) : this.line;
  }

  private expected(what: string): never {
    throw this.error(this.file.dialect === 'secret' ? `must be ${what}` : `must be ${what}, not ${quote(this.text())}`);
  }
}

/** Quotes a piece of a file for a message. It shows no-break spaces, which look like blanks but are letters to YAML. */
export function quote(text: string): string {
  const shown = text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}...` : text;
  return `"${shown.replaceAll('\u00a0', '<no-break space>')}"`;
}

/** Takes the numbers of YAML 1.1: `1_000`, `0x10`, `0b11`, `.inf`, and `010` as octal. */
function parseNumber(text: string): number | undefined {
  const digits = text.replaceAll('_', '').replace(/^[+-]/, '');
  const sign = text[0] === '-' ? -1 : 1;
  if (/^\.?inf$/i.test(digits)) return sign * Infinity;
  if (/^0[0-7]+$/.test(digits)) return sign * parseInt(digits, 8);
  const valid = /^0(?:x[\da-f]+|o[0-7]+|b[01]+)$/i.test(digits) || (/^[\d.]/.test(digits) && isDecimal(digits));
  // Adding 0 turns -0 into 0.
  return valid ? sign * Number(digits) + 0 : undefined;
}
