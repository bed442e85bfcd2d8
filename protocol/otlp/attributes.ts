// OTLP's `KeyValue` and `AnyValue`.
import { BadMessage, MAX_ATTRIBUTES, MAX_VALUE_DEPTH, MAX_VALUES, tooMany } from './limits.js';
import { ByteRange, fieldSet, type WireReader, WireType } from './wire-reader.js';

export const enum PairTag {
  Key = (1 << 3) | WireType.Delimited,
  Value = (2 << 3) | WireType.Delimited,
}

export const enum ValueTag {
  None = 0,
  Text = (1 << 3) | WireType.Delimited,
  Bool = (2 << 3) | WireType.Varint,
  Int = (3 << 3) | WireType.Varint,
  Double = (4 << 3) | WireType.Fixed64,
  List = (5 << 3) | WireType.Delimited,
  Map = (6 << 3) | WireType.Delimited,
  Bytes = (7 << 3) | WireType.Delimited,
}

/** The members of a list or a map, and the attributes of a resource. */
export const MEMBER_TAG = (1 << 3) | WireType.Delimited;
const PAIR_FIELDS = fieldSet(1, 2);
const VALUE_FIELDS = fieldSet(1, 2, 3, 4, 5, 6, 7);

export interface AttributeValue {
  /** The value as Prometheus spells it in a label: lists and maps as JSON, bytes in base64. */
  readonly text: string;
  /** The number 1 and the text "1" give one label, but tell two streams apart. */
  readonly type: ValueTag;
  /** False if some text in it was not UTF-8, and has been patched. */
  readonly isWellFormed: boolean;
}

export interface Attribute extends AttributeValue {
  readonly key: string;
}

/** Finds the key and the value of an attribute, and checks its form and its size, without making a string. */
export class AttributeScanner {
  readonly key = new ByteRange();
  /** The `AnyValue`. */
  readonly value = new ByteRange();
  /** The bytes of the value if it is text. Else it is empty. */
  readonly text = new ByteRange();
  /** False if there is no value, or an empty text. */
  hasValue = false;
  private values = 0;

  constructor(private readonly wire: WireReader) {}

  /** Call it before the attributes of another span or point, whose values are counted anew. */
  reset(): void {
    this.values = 0;
  }

  /** Steps over the `KeyValue` that starts at the reader's place. */
  scan(end: number): void {
    const { wire } = this;
    const { bytes, at } = wire;
    // Most attributes are a short key and then a short text, where each tag and each length is one byte.
    if (end - at >= 6 && end - at < 128 && bytes[at] === PairTag.Key) {
      const keyEnd = at + 2 + bytes[at + 1];
      const length = end - keyEnd - 4;
      if (length > 0 && wire.view.getInt32(keyEnd, true) === headOfShortText(length)) {
        this.key.set(at + 2, keyEnd);
        this.value.set(keyEnd + 2, end);
        this.text.set(keyEnd + 4, end);
        this.hasValue = true;
        wire.at = end;
        return;
      }
    }
    findParts(wire, end, this.key, this.value);
    wire.at = this.value.start;
    const type = this.checkValue(this.value.end, 0);
    if (type !== ValueTag.Text) this.text.set(0, 0);
    this.hasValue = type === ValueTag.Text ? !this.text.isEmpty : type !== ValueTag.None;
    wire.at = end;
  }

  private checkValue(end: number, depth: number): ValueTag {
    const { wire } = this;
    if (++this.values > MAX_VALUES) throw tooMany(MAX_VALUES, 'values in the attributes of one thing');
    let type = ValueTag.None;
    while (wire.at < end) {
      const tag = wire.varint(end);
      if (tag === ValueTag.Text || tag === ValueTag.Bytes) wire.range(end, this.text);
      else if (tag === ValueTag.Int || tag === ValueTag.Bool) wire.varint(end);
      else if (tag === ValueTag.Double) wire.fixed(end);
      else if (tag === ValueTag.List || tag === ValueTag.Map) this.checkMembers(wire.open(end), tag, depth + 1);
      else {
        wire.skip(tag, end, VALUE_FIELDS);
        continue;
      }
      type = tag;
    }
    return type;
  }

  private checkMembers(end: number, type: ValueTag, depth: number): void {
    const { wire } = this;
    if (depth > MAX_VALUE_DEPTH) throw new BadMessage(`an attribute may be nested ${MAX_VALUE_DEPTH} deep at most`);
    for (let memberEnd: number; (memberEnd = wire.seek(MEMBER_TAG, end)) >= 0; wire.at = memberEnd) {
      const value = type === ValueTag.Map ? new ByteRange() : undefined;
      if (value) {
        findParts(wire, memberEnd, new ByteRange(), value);
        wire.at = value.start;
      }
      this.checkValue(value?.end ?? memberEnd, depth);
    }
  }
}

/** Decodes the attributes that have `tag` in a message, sorted by key. Of two with one key, the later one stays. */
export function decodeAttributes(wire: WireReader, { start, end }: ByteRange, tag: number): Attribute[] {
  const scanner = new AttributeScanner(wire);
  const byKey = new Map<string, Attribute>();
  wire.at = start;
  for (let count = 1, pairEnd: number; (pairEnd = wire.seek(tag, end)) >= 0; wire.at = pairEnd, count++) {
    if (count > MAX_ATTRIBUTES) throw tooManyAttributes();
    scanner.scan(pairEnd);
    const key = wire.text(scanner.key);
    const { type, text, isWellFormed } = scanner.text.isEmpty
      ? decodeValue(wire, scanner.value)
      : textValue(wire, scanner.text);
    byKey.set(key, { key, type, text, isWellFormed: isWellFormed && wire.isUtf8(scanner.key, key) });
  }
  return [...byKey.values()].sort((a, b) => (a.key < b.key ? -1 : 1));
}

/** Decodes an `AnyValue` that an `AttributeScanner` has checked. */
export function decodeValue(wire: WireReader, { start, end }: ByteRange): AttributeValue {
  const plain = (type: ValueTag, text: string): AttributeValue => ({ type, text, isWellFormed: true });
  const range = new ByteRange();
  let value = plain(ValueTag.None, '');
  for (wire.at = start; wire.at < end;) {
    const tag = wire.varint(end);
    if (tag === ValueTag.Bool) value = plain(tag, String(wire.varint(end) !== 0));
    else if (tag === ValueTag.Int) value = plain(tag, String(wire.int64(end)));
    else if (tag === ValueTag.Double) value = plain(tag, String(wire.double(end)));
    else if (tag === ValueTag.Text || tag === ValueTag.Bytes || tag === ValueTag.List || tag === ValueTag.Map) {
      wire.range(end, range);
      if (tag === ValueTag.Text) value = textValue(wire, range);
      else if (tag === ValueTag.Bytes) value = plain(tag, wire.bytes.toString('base64', range.start, range.end));
      else value = decodeMembers(wire, range, tag);
    } else wire.skip(tag, end, VALUE_FIELDS);
  }
  return value;
}

export function tooManyAttributes(): BadMessage {
  return tooMany(MAX_ATTRIBUTES, 'attributes on one thing');
}

/** The four bytes between a key and a text of `length` bytes, as a little-endian word. */
function headOfShortText(length: number): number {
  return PairTag.Value | ((length + 2) << 8) | (ValueTag.Text << 16) | (length << 24);
}

function findParts(wire: WireReader, end: number, key: ByteRange, value: ByteRange): void {
  key.set(0, 0);
  value.set(0, 0);
  while (wire.at < end) {
    const tag = wire.varint(end);
    if (tag === PairTag.Key) wire.range(end, key);
    else if (tag === PairTag.Value) wire.range(end, value);
    else wire.skip(tag, end, PAIR_FIELDS);
  }
}

function textValue(wire: WireReader, range: ByteRange): AttributeValue {
  const text = wire.text(range);
  return { type: ValueTag.Text, text, isWellFormed: wire.isUtf8(range, text) };
}

function decodeMembers(wire: WireReader, { start, end }: ByteRange, type: ValueTag): AttributeValue {
  const [key, value] = [new ByteRange(), new ByteRange()];
  const members: string[] = [];
  let isWellFormed = true;
  wire.at = start;
  for (let memberEnd: number; (memberEnd = wire.seek(MEMBER_TAG, end)) >= 0; wire.at = memberEnd) {
    if (type === ValueTag.Map) findParts(wire, memberEnd, key, value);
    else value.set(wire.at, memberEnd);
    const [name, member] = [textValue(wire, key), decodeValue(wire, value)];
    isWellFormed &&= name.isWellFormed && member.isWellFormed;
    members.push(type === ValueTag.Map ? `${asJson(name)}:${asJson(member)}` : asJson(member));
  }
  return { type, text: type === ValueTag.Map ? `{${members.sort().join()}}` : `[${members.join()}]`, isWellFormed };
}

function asJson({ type, text }: AttributeValue): string {
  if (type === ValueTag.None) return 'null';
  return type === ValueTag.Text || type === ValueTag.Bytes ? JSON.stringify(text) : text;
}
