// OTLP/JSON is rewritten as protobuf, so that one reader gives both their meaning.
import { parseDecimal } from '../model/decimal.js';
import { AppendBuffer } from '../wire/append-buffer.js';
import { beginField, doubleField, endField, sintField, uintField } from '../wire/protobuf-fields.js';
import { createTranscoder, encodingOf } from '../wire/text.js';
import { JsonByte, JsonCursor } from './json-cursor.js';
import { type EnumType, MESSAGES, type ScalarType } from './json-schema.js';
import { BadMessage, MAX_ITEMS, MAX_JSON_NESTING, SLICE_BYTES, TOO_MANY_NUMBERS, tooMany } from './limits.js';
import type { Signal } from './signal.js';
import { WireType } from './wire-reader.js';

interface JsonField {
  readonly name: string;
  readonly spelling: Buffer;
  readonly number: number;
  readonly type: string | EnumType;
  readonly isList: boolean;
}

/** Some senders spell a name as the .proto file does, which the Collector takes too. */
const FIELDS = new Map(
  Object.entries(MESSAGES).map(([message, fields]) => [
    message,
    Object.entries(fields).flatMap(([name, [number, type, repeats]]) =>
      [...new Set([name, name.replace(/[A-Z]/g, '_$&').toLowerCase()])].map((spelling): JsonField => ({
        name,
        spelling: Buffer.from(spelling),
        number,
        type,
        isList: !!repeats,
      })),
    ),
  ]),
);

const UTF8_MARK = Buffer.from('\ufeff');
const FIRST_OF_NULL = 'n'.charCodeAt(0);
const TRACE_ID_BYTES = 16;
const BASE64 = /^[\w+/-]*={0,2}$/;
const NOT_FINITE = new Set(['NaN', 'Infinity', '-Infinity']);
/** Only buckets take more room as protobuf than as JSON: a digit and its comma become nine bytes. */
const MAX_GROWTH_BYTES = 8 * 2 ** 20;
const NO_FIELDS: readonly JsonField[] = [];

/** An object or a list that has been entered. One that is skipped has neither `fields` nor a `member`. */
interface OpenValue {
  readonly opening: JsonByte;
  /** An object's known fields, and where its message starts in the protobuf, or -1. */
  readonly fields: readonly JsonField[];
  readonly start: number;
  /** What a list's members are. */
  readonly member: JsonField | undefined;
  members: number;
}

/** Returns the request as protobuf. It pauses after each slice, so that a large one does not hold the thread. */
export function* jsonToProtobuf(body: Buffer, signal: Signal): Generator<void, Buffer> {
  const text = createTranscoder(encodingOf(body))(body, true);
  const json = new JsonCursor(text, UTF8_MARK.equals(text.subarray(0, UTF8_MARK.length)) ? UTF8_MARK.length : 0);
  const out = AppendBuffer.ofSize(text.length >> 1);
  if (json.peek() === JsonByte.OpenList) throw new BadMessage('the body must be one JSON object');
  const rewriter = new JsonRewriter(json, out, FIELDS.get(signal.toUpperCase())!);
  while (!rewriter.rewriteUntil(json.at + SLICE_BYTES)) {
    if (out.length > text.length + MAX_GROWTH_BYTES) throw TOO_MANY_NUMBERS;
    yield;
  }
  if (json.peek() >= 0) throw json.invalid();
  return out.contents();
}

class JsonRewriter {
  /** The innermost is last. */
  private readonly open: OpenValue[] = [];

  constructor(
    private readonly json: JsonCursor,
    private readonly out: AppendBuffer,
    fields: readonly JsonField[],
  ) {
    this.enter(JsonByte.OpenObject, fields, -1, undefined);
  }

  /** Goes on until the cursor has passed `limit`. Returns whether it has come to the end of the request. */
  rewriteUntil(limit: number): boolean {
    const { json, open } = this;
    while (open.length > 0 && json.at < limit) {
      const inner = open[open.length - 1];
      if (!json.nextMember(inner.opening, inner.members++ === 0)) {
        if (inner.start >= 0) endField(this.out, inner.start);
        open.pop();
      } else if (inner.opening === JsonByte.OpenObject) this.keyAndValue(inner.fields);
      else if (inner.members > MAX_ITEMS) throw tooMany(MAX_ITEMS, 'members in a list');
      else if (inner.member) this.value(inner.member);
      else this.skip();
    }
    return open.length === 0;
  }

  private enter(opening: JsonByte, fields: readonly JsonField[], start: number, member: JsonField | undefined): void {
    this.json.take(opening);
    const depth = this.open.push({ opening, fields, start, member, members: 0 });
    if (depth > MAX_JSON_NESTING) throw new BadMessage(`JSON may be nested ${MAX_JSON_NESTING} deep at most`);
  }

  private skip(): void {
    const first = this.json.peek();
    if (first === JsonByte.OpenObject || first === JsonByte.OpenList) this.enter(first, NO_FIELDS, -1, undefined);
    else this.json.skipScalar();
  }

  private keyAndValue(fields: readonly JsonField[]): void {
    const { json } = this;
    json.key();
    const field = this.fieldOfKey(fields);
    if (!field || json.peek() === FIRST_OF_NULL) return this.skip();
    if (!field.isList) return this.value(field);
    this.expect(JsonByte.OpenList, field, 'a list');
    this.enter(JsonByte.OpenList, NO_FIELDS, -1, field);
  }

  private fieldOfKey(fields: readonly JsonField[]): JsonField | undefined {
    const { json } = this;
    const bytes = json.hasEscapes ? Buffer.from(json.text()) : json.bytes;
    const start = json.hasEscapes ? 0 : json.start;
    const length = json.hasEscapes ? bytes.length : json.end - start;
    for (const field of fields) {
      if (field.spelling.length !== length) continue;
      let same = 0;
      while (same < length && field.spelling[same] === bytes[start + same]) same++;
      if (same === length) return field;
    }
    return undefined;
  }

  private value(field: JsonField): void {
    const { json, out } = this;
    const { number, type } = field;
    if (typeof type !== 'string') return uintField(out, number, this.enumValue(field, type));
    const fields = FIELDS.get(type);
    if (fields) {
      this.expect(JsonByte.OpenObject, field, 'an object');
      return this.enter(JsonByte.OpenObject, fields, beginField(out, number), undefined);
    }
    if (type !== 'string' && type !== 'bytes' && type !== 'id') return this.number(field);
    this.expect(JsonByte.Quote, field, 'text');
    json.string();
    const start = beginField(out, number);
    if (type === 'id') out.append(traceIdOf(json.text()));
    else if (type === 'bytes' && !BASE64.test(json.text())) throw wrongType(field, 'base64');
    else if (type === 'bytes') out.append(Buffer.from(json.text(), 'base64'));
    else if (json.hasEscapes) out.text(json.text());
    else out.append(json.bytes, json.start, json.end);
    endField(out, start);
  }

  private number(field: JsonField): void {
    const { out } = this;
    const type = field.type as ScalarType;
    const text = this.scalar(field);
    if (type === 'bool') {
      if (text !== 'true' && text !== 'false') throw wrongType(field, 'true or false');
      return uintField(out, field.number, +(text === 'true'));
    }
    if (type === 'double') {
      const value = NOT_FINITE.has(text) ? Number(text) : parseDecimal(text);
      if (Number.isNaN(value) && text !== 'NaN') throw wrongType(field, 'a number');
      return doubleField(out, field.number, value);
    }
    const value = wholeNumberOf(text, type);
    if (value === undefined) throw wrongType(field, 'a whole number within its range');
    if (type === 'sint32') return sintField(out, field.number, Number(value));
    let bits = BigInt.asUintN(64, value);
    if (type === 'fixed64' || type === 'sfixed64') {
      out.reserve(9);
      out.byte((field.number << 3) | WireType.Fixed64);
      out.length = out.bytes.writeBigUInt64LE(bits, out.length);
    } else {
      out.byte((field.number << 3) | WireType.Varint);
      for (; bits > 127n; bits >>= 7n) out.byte(Number(bits & 127n) | 128);
      out.byte(Number(bits));
    }
  }

  private enumValue(field: JsonField, { prefix, names }: EnumType): number {
    const text = this.scalar(field);
    const value = /^\d{1,9}$/.test(text) ? Number(text) : names.indexOf(text.toUpperCase().replace(prefix, ''));
    if (value < 0) throw wrongType(field, `a number, or a name such as ${prefix}${names[1]}`);
    return value;
  }

  /** Reads a value that may be written with quotes or without. */
  private scalar(field: JsonField): string {
    const { json } = this;
    const first = json.peek();
    if (first === JsonByte.OpenList || first === JsonByte.OpenObject) throw wrongType(field, 'a single value');
    if (first !== JsonByte.Quote) return json.literal();
    json.string();
    return json.text();
  }

  private expect(first: JsonByte, field: JsonField, what: string): void {
    const found = this.json.peek();
    if (found !== first) throw found < 0 ? this.json.invalid() : wrongType(field, what);
  }
}

function wrongType({ name }: JsonField, what: string): BadMessage {
  return new BadMessage(`"${name}" must be ${what}`);
}

/** An id has no say in any count, so one that cannot be read is left out. */
function traceIdOf(text: string): Buffer {
  const id = Buffer.from(text, text.length === 2 * TRACE_ID_BYTES ? 'hex' : 'base64');
  return id.length === TRACE_ID_BYTES ? id : id.subarray(0, 0);
}

/** Protobuf's JSON allows `1e3` and `1.0` for a whole number. */
function wholeNumberOf(text: string, type: ScalarType): bigint | undefined {
  const exact = /^-?\d{1,20}$/.test(text) ? text : parseDecimal(text);
  if (typeof exact === 'number' && !Number.isInteger(exact)) return undefined;
  const value = BigInt(exact);
  const isUnsigned = type === 'fixed64' || type === 'uint64';
  const kept = isUnsigned ? BigInt.asUintN(64, value) : BigInt.asIntN(type === 'sint32' ? 32 : 64, value);
  return kept === value ? value : undefined;
}
