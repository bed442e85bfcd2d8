import { isMap, isScalar, isSeq, type Node } from 'yaml';
import { isDecimal } from '../model/decimal.js';
import { parseDuration } from '../model/units.js';
import { isNull, parseBoolean } from '../yaml/yaml.js';
import { quote, type Source } from './source.js';

const MAX_MERGE_DEPTH = 100;

/**
 * One value of a mapping file, read as Go's yaml.v2 would read it for statsd_exporter: any scalar is text where text
 * is wanted, and one that is absent or null is its type's zero.
 */
export class Value {
  private readonly node: Node | null;

  /** `earlier` is what the same key held before, if it was repeated or came with a merge. */
  constructor(
    private readonly source: Source,
    node: unknown,
    readonly key: string,
    readonly line: number,
    private readonly earlier?: Value,
  ) {
    this.node = source.resolve(node as Node | null, line);
  }

  get isSet(): boolean {
    return !isNull(this.node) || this.node?.tag?.endsWith(':str') === true;
  }

  fail(cause: string): never {
    return this.source.fail(this.line, cause);
  }

  warn(cause: string): void {
    this.source.warn(this.line, cause);
  }

  text(): string {
    if (!this.isSet) return '';
    if (!isScalar(this.node)) {
      this.fail(`${this.key} must be a single value; put text with brackets or colons in quotes`);
    }
    const text = this.node.source ?? '';
    return this.node.tag?.endsWith(':binary') ? Buffer.from(text, 'base64').toString() : text.toWellFormed();
  }

  boolean(): boolean {
    return this.isSet && (parseBoolean(this.text()) ?? this.expected('true or false'));
  }

  /** May be infinite, but is never NaN. */
  number(): number {
    return this.isSet ? (parseNumber(this.text()) ?? this.expected('a number')) : 0;
  }

  count(max: number): number {
    const count = Math.trunc(this.number());
    return count >= 0 && count <= max ? count : this.expected(`a number from 0 to ${max}`);
  }

  /** Whole milliseconds, rounded away from 0 because 0 means "not set". */
  durationMs(): number {
    if (!this.isSet) return 0;
    const bare = parseNumber(this.text());
    const ms = bare === undefined ? parseDuration(this.text()) : bare / 1e6;
    if (ms === undefined || Math.abs(ms) > Number.MAX_SAFE_INTEGER) this.expected('a duration such as 90s or 1h30m');
    if (bare) this.warn(`${this.key} has no unit and so counts nanoseconds; for seconds write ${bare}s`);
    return ms < 0 ? Math.floor(ms) : Math.ceil(ms);
  }

  /** `others` are further spellings, which the message for a wrong one does not offer. */
  choice<Choice extends string>(choices: readonly Choice[], others: Record<string, Choice> = {}): Choice | undefined {
    if (!this.isSet) return undefined;
    const text = this.text();
    if (Object.hasOwn(others, text)) return others[text];
    return choices.find((choice) => choice === text) ?? this.expected(choices.join(' or '));
  }

  list(itemKey: string): Value[] {
    if (!this.isSet) return [];
    if (!isSeq(this.node)) this.fail(`${this.key} must be a list`);
    return this.node.items.map((item) => new Value(this.source, item, itemKey, this.source.lineOf(item as Node)));
  }

  /** Later entries overwrite earlier ones, wherever they came from; but two maps under one key add up. */
  entries({ addUp = true } = {}): Map<string, Value> {
    const layers: Value[] = this.isSet ? [this] : [];
    while (addUp && layers.at(-1)?.earlier?.isSet) layers.push(layers.at(-1)!.earlier!);
    const entries = new Map<string, Value>();
    for (const layer of layers.reverse()) layer.collect(entries, 0);
    return entries;
  }

  /** The entries with these keys, absent ones included. Any other gets a warning. */
  fields<Key extends string>(keys: readonly Key[], options?: { addUp: boolean }): Record<Key, Value> {
    const entries = this.entries(options);
    for (const [key, value] of entries) {
      if (!keys.includes(key as Key)) value.warn(`unknown key ${quote(key)} in ${this.key} is ignored`);
    }
    const fields = keys.map((key) => [key, entries.get(key) ?? new Value(this.source, null, key, this.line)]);
    return Object.fromEntries(fields) as Record<Key, Value>;
  }

  private collect(entries: Map<string, Value>, depth: number): void {
    if (isSeq(this.node)) this.fail(`${this.key} must be keys with values, not a list`);
    if (!isMap(this.node)) this.expected('keys with values');
    if (depth > MAX_MERGE_DEPTH) this.fail(`merges go round in a circle, or over ${MAX_MERGE_DEPTH} deep`);
    for (const pair of this.node.items) {
      const line = pair.key ? this.source.lineOf(pair.key as Node) : this.line;
      const key = new Value(this.source, pair.key, 'a key', line).text();
      const value = new Value(this.source, pair.value, key, line, entries.get(key));
      if (key !== '<<') entries.set(key, value);
      else for (const map of isSeq(value.node) ? value.list(key).reverse() : [value]) map.collect(entries, depth + 1);
    }
  }

  private expected(what: string): never {
    return this.fail(`${this.key} must be ${what}, not ${quote(this.text())}`);
  }
}

/** YAML 1.1: `1_000`, `0x10`, `0b11`, `.inf`, and octal for `010`. */
function parseNumber(text: string): number | undefined {
  const digits = text.replaceAll('_', '').replace(/^[+-]/, '');
  const sign = text[0] === '-' ? -1 : 1;
  if (/^\.?inf$/i.test(digits)) return sign * Infinity;
  if (/^0[0-7]+$/.test(digits)) return sign * parseInt(digits, 8);
  const valid = /^0(?:x[\da-f]+|o[0-7]+|b[01]+)$/i.test(digits) || (/^[\d.]/.test(digits) && isDecimal(digits));
  // Adding 0 turns -0 into 0.
  return valid ? sign * Number(digits) + 0 : undefined;
}
