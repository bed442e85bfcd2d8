import { dirname, resolve } from 'node:path';
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from 'yaml';
import { messageOf, MeterdError } from '../../protocol/model/error.js';
import { isNull, parseBoolean, refuseDeepYaml } from '../../protocol/yaml/yaml.js';
import { readTextFile } from './text-file.js';

interface Source {
  path: string;
  document: Document;
  lines: LineCounter;
}

/** Reads a YAML file that holds secrets: errors name a line and a setting, and never quote a value. */
export function readSecretYaml(path: string, what: string): SecretField {
  const lines = new LineCounter();
  const text = readTextFile(path, what);
  refuseDeepYaml(text, path);
  const document = parseDocument(text, { lineCounter: lines, schema: 'failsafe' });
  // The parser's own messages quote the source.
  const [fault] = [...document.errors, ...document.warnings];
  if (fault) {
    const cause = fault.code.toLowerCase().replaceAll('_', ' ');
    throw new MeterdError('usage', `${path}:${lines.linePos(fault.pos[0]).line}: this is not valid YAML (${cause})`);
  }
  return new SecretField({ path, document, lines }, `the ${what}`, document.contents, document.contents);
}

/** One value in such a file. Each method reads it as one type, or throws. */
export class SecretField {
  private readonly node: unknown;

  /** `place` is the node whose line is reported. */
  constructor(
    private readonly source: Source,
    private readonly name: string,
    value: unknown,
    private readonly place: unknown,
  ) {
    this.node = isAlias(value) ? value.resolve(source.document) : value;
    if (this.node === undefined) throw this.error('refers to an anchor that is not defined');
  }

  /** `complaint` follows the field's name. */
  error(complaint: string): MeterdError {
    const offset = (isNode(this.place) && this.place.range?.[0]) || 0;
    const { line } = this.source.lines.linePos(offset);
    return new MeterdError('usage', `${this.source.path}:${line}: ${this.name} ${complaint}`);
  }

  /** A mapping that may have only the keys in `known`. Those with no value are left out. */
  fields<Key extends string>(known: readonly Key[]): Partial<Record<Key, SecretField>> {
    const fields: Partial<Record<Key, SecretField>> = {};
    // A key of any other shape may be a misplaced secret.
    for (const [key, field] of this.entries((key) => (/^[a-z_-]{1,40}\d?$/i.test(key) ? key : 'this key'))) {
      if (!known.includes(key as Key)) throw field.error(`is not a known setting; here go ${known.join(', ')}`);
      if (!field.isEmpty) fields[key as Key] = field;
    }
    return fields;
  }

  entries(nameOf: (key: string) => string = () => `this entry of ${this.name}`): [string, SecretField][] {
    if (this.isEmpty) return [];
    if (!isMap(this.node)) throw this.error('must hold "key: value" lines');
    return this.node.items.map(({ key, value }) => {
      const text = new SecretField(this.source, `a key in ${this.name}`, key, key).text();
      return [text, new SecretField(this.source, nameOf(text), value, key)];
    });
  }

  list(): SecretField[] {
    if (!isSeq(this.node)) throw this.error('must be a list');
    return this.node.items.map((item) => new SecretField(this.source, `this entry of ${this.name}`, item, item));
  }

  text(): string {
    if (this.isEmpty) return '';
    if (!isScalar(this.node)) throw this.error('must be text');
    return String(this.node.value);
  }

  boolean(): boolean {
    const value = parseBoolean(this.text());
    if (value === undefined) throw this.error('must be true or false');
    return value;
  }

  /** What `choices` gives for the field's text. */
  choice<Value>(choices: Record<string, Value>): Value {
    if (!Object.hasOwn(choices, this.text())) throw this.error(`must be one of ${Object.keys(choices).join(', ')}`);
    return choices[this.text()];
  }

  /** The text of the file that the field names. A relative path starts at this file's folder. */
  fileText(): string {
    const path = this.text();
    if (/-----|\p{Cc}/u.test(path)) throw this.error('must be the path of a file, not its contents');
    try {
      return readTextFile(resolve(dirname(this.source.path), path), 'file');
    } catch (error) {
      throw this.error(`is unusable: ${messageOf(error)}`);
    }
  }

  private get isEmpty(): boolean {
    return isNull(this.node) || (isScalar(this.node) && this.node.value === '');
  }
}
