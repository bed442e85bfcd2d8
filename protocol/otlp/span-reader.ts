import type { Refusal } from '../model/refusal.js';
import type { ServedRequest } from '../request/request.js';
import { AttributeScanner, decodeValue, tooManyAttributes } from './attributes.js';
import type { ByteKey } from './byte-key.js';
import { FACT_KEYS, FACTS, type Facts, requestOf } from './conventions.js';
import { NOT_UTF8 } from './identity.js';
import { KnownKeys } from './known-keys.js';
import { MAX_ATTRIBUTES } from './limits.js';
import { addPath, cutQuery } from './path-key.js';
import { adjustedCountOf } from './threshold.js';
import { ByteRange, fieldSet, type WireReader, WireType } from './wire-reader.js';

const enum SpanTag {
  TraceId = (1 << 3) | WireType.Delimited,
  TraceState = (3 << 3) | WireType.Delimited,
  Name = (5 << 3) | WireType.Delimited,
  Kind = (6 << 3) | WireType.Varint,
  Start = (7 << 3) | WireType.Fixed64,
  End = (8 << 3) | WireType.Fixed64,
  Attribute = (9 << 3) | WireType.Delimited,
  Event = (11 << 3) | WireType.Delimited,
  Status = (15 << 3) | WireType.Delimited,

  EventName = (2 << 3) | WireType.Delimited,
  EventAttribute = (3 << 3) | WireType.Delimited,
  StatusMessage = (2 << 3) | WireType.Delimited,
  StatusCode = (3 << 3) | WireType.Varint,
}

const SPAN_FIELDS = fieldSet(1, 3, 5, 6, 7, 8, 9, 11, 15);
const EVENT_AND_STATUS_FIELDS = fieldSet(2, 3);

const enum SpanKind {
  Server = 2,
  Consumer = 5,
}

const STATUS_ERROR = 2;
const TRACE_ID_BYTES = 16;

/** Each key's index is its place here, so a lower index wins among the keys of one fact. */
const KEYS = FACTS.flatMap((fact, factIndex) => FACT_KEYS[fact].map((key) => ({ key, factIndex })));
const SPAN_KEYS = new KnownKeys(KEYS.map(({ key }) => key));
const FACT_OF_KEY = Uint8Array.from(KEYS, ({ factIndex }) => factIndex);
const PATH = FACTS.indexOf('path');
/** With one of these facts, neither the path nor the span's name has a say in the API. */
const NAMING_FACTS = fieldSet(FACTS.indexOf('route'), FACTS.indexOf('rpcMethod'));

const enum EventWord {
  Exception,
  Type,
  Message,
}
const EVENT_WORDS = new KnownKeys(['exception', 'exception.type', 'exception.message']);

/** Reads one span after another. It only notes where things are, and makes strings when it is asked for them. */
export class SpanReader {
  readonly name = new ByteRange();
  private kind = 0;
  private isFailed = false;
  /** Where the two times are, or -1. */
  private startAt = -1;
  private endAt = -1;
  private readonly id = new ByteRange();
  private readonly traceState = new ByteRange();
  private readonly statusMessage = new ByteRange();
  /** Of the last exception. */
  private readonly exceptionType = new ByteRange();
  private readonly exceptionMessage = new ByteRange();
  /** A bit for each of `FACTS` that the span has. */
  private facts = 0;
  /** By fact: its `AnyValue`, or for the path its text; and the index of the key that gave it. */
  private readonly values = FACTS.map(() => new ByteRange());
  private readonly keys = new Uint8Array(FACTS.length);
  private readonly scanner: AttributeScanner;

  constructor(readonly wire: WireReader) {
    this.scanner = new AttributeScanner(wire);
  }

  get isServer(): boolean {
    return this.kind === SpanKind.Server;
  }

  /** Whether the span is an event of a meter. */
  get isRequest(): boolean {
    return this.kind === SpanKind.Server || this.kind === SpanKind.Consumer;
  }

  /** For how many requests the span stands. */
  get weight(): number {
    return this.traceState.isEmpty ? 1 : adjustedCountOf(this.wire.bytes, this.traceState);
  }

  /** NaN if a time is missing, or if the span ends before it starts. */
  get durationSeconds(): number {
    const { startAt, endAt } = this;
    const { view } = this.wire;
    if (startAt < 0 || endAt < 0 || view.getUint32(startAt + 4, true) === 0) return NaN;
    const high = view.getUint32(endAt + 4, true) - view.getUint32(startAt + 4, true);
    const nanoseconds = high * 2 ** 32 + (view.getUint32(endAt, true) - view.getUint32(startAt, true));
    return nanoseconds >= 0 ? nanoseconds / 1e9 : NaN;
  }

  /** In hex. Empty if the span has no valid one. */
  get traceId(): string {
    const { start, end } = this.id;
    const id = end - start === TRACE_ID_BYTES ? this.wire.bytes.toString('hex', start, end) : '';
    return /[^0]/.test(id) ? id : '';
  }

  /** The start of the last exception's message, else of the status' message. */
  message(maxBytes: number): string {
    return this.wire.excerpt(this.exceptionMessage.isEmpty ? this.statusMessage : this.exceptionMessage, maxBytes);
  }

  read({ start, end }: ByteRange): void {
    const { wire } = this;
    this.clear();
    let attributes = 0;
    for (wire.at = start; wire.at < end;) {
      const tag = wire.varint(end);
      if (tag === SpanTag.Attribute) {
        if (++attributes > MAX_ATTRIBUTES) throw tooManyAttributes();
        this.readAttribute(wire.open(end));
      } else if (tag === SpanTag.TraceId) wire.range(end, this.id);
      else if (tag === SpanTag.Name) wire.range(end, this.name);
      else if (tag === SpanTag.Kind) this.kind = wire.varint(end) | 0;
      else if (tag === SpanTag.Start) this.startAt = wire.fixed(end);
      else if (tag === SpanTag.End) this.endAt = wire.fixed(end);
      else if (tag === SpanTag.Status) this.readStatus(wire.open(end));
      else if (tag === SpanTag.TraceState) wire.range(end, this.traceState);
      else if (tag === SpanTag.Event) this.readEvent(wire.open(end));
      else wire.skip(tag, end, SPAN_FIELDS);
    }
    // A path that has no say is forgotten, so that it cannot make the keys of two spans differ.
    if (this.facts & NAMING_FACTS) this.facts &= ~(1 << PATH);
  }

  /** Adds all that `request` depends on. `foldsIds` is as `addPath` takes it. */
  addToKey(key: ByteKey, foldsIds: boolean): void {
    const { wire, facts } = this;
    key.addWord((facts << 4) | (this.kind << 1) | +this.isFailed);
    if (!(facts & (NAMING_FACTS | (1 << PATH)))) key.addRange(wire, this.name);
    key.addRange(wire, this.exceptionType);
    for (let rest = facts; rest !== 0; rest &= rest - 1) {
      const fact = 31 - Math.clz32(rest & -rest);
      if (fact === PATH && foldsIds) addPath(key, wire, this.values[fact]);
      else key.addRange(wire, this.values[fact]);
    }
  }

  /** What names the span's meter. A path or a name that is not UTF-8 is left for the namer, which takes it for junk. */
  request(): ServedRequest | Refusal {
    const { wire, values } = this;
    const facts: Facts = {};
    for (let fact = 0; fact < FACTS.length; fact++) {
      if (!(this.facts & (1 << fact))) continue;
      const value = fact === PATH ? undefined : decodeValue(wire, values[fact]);
      if (value?.isWellFormed === false) return NOT_UTF8;
      facts[FACTS[fact]] = (value?.text ?? wire.text(values[fact])) || undefined;
    }
    const exceptionType = wire.text(this.exceptionType);
    if (!wire.isUtf8(this.exceptionType, exceptionType)) return NOT_UTF8;
    const name = this.facts & (NAMING_FACTS | (1 << PATH)) ? '' : wire.text(this.name);
    const isConsumer = this.kind === SpanKind.Consumer;
    return requestOf(facts, { name, isConsumer, isFailed: this.isFailed, exceptionType });
  }

  private clear(): void {
    this.scanner.reset();
    this.kind = this.facts = 0;
    this.isFailed = false;
    this.startAt = this.endAt = -1;
    this.id.set(0, 0);
    this.traceState.set(0, 0);
    this.name.set(0, 0);
    this.statusMessage.set(0, 0);
    this.exceptionType.set(0, 0);
    this.exceptionMessage.set(0, 0);
  }

  private readAttribute(end: number): void {
    const { scanner, wire } = this;
    scanner.scan(end);
    const key = SPAN_KEYS.indexOf(wire, scanner.key);
    if (key < 0 || !scanner.hasValue) return;
    const fact = FACT_OF_KEY[key];
    if (this.facts & (1 << fact) && this.keys[fact] < key) return;
    if (fact !== PATH) this.values[fact].set(scanner.value.start, scanner.value.end);
    else if (scanner.text.isEmpty) return;
    else this.values[fact].set(scanner.text.start, cutQuery(wire.bytes, scanner.text));
    this.facts |= 1 << fact;
    this.keys[fact] = key;
  }

  private readStatus(end: number): void {
    const { wire } = this;
    while (wire.at < end) {
      const tag = wire.varint(end);
      if (tag === SpanTag.StatusCode) this.isFailed = wire.varint(end) === STATUS_ERROR;
      else if (tag === SpanTag.StatusMessage) wire.range(end, this.statusMessage);
      else wire.skip(tag, end, EVENT_AND_STATUS_FIELDS);
    }
  }

  private readEvent(end: number): void {
    const { wire, scanner } = this;
    let [isException, attributes] = [false, 0];
    let [typeStart, typeEnd, messageStart, messageEnd] = [0, 0, 0, 0];
    while (wire.at < end) {
      const tag = wire.varint(end);
      if (tag === SpanTag.EventName) {
        wire.range(end, scanner.key);
        isException = EVENT_WORDS.indexOf(wire, scanner.key) === EventWord.Exception;
      } else if (tag === SpanTag.EventAttribute) {
        if (++attributes > MAX_ATTRIBUTES) throw tooManyAttributes();
        scanner.scan(wire.open(end));
        const word = EVENT_WORDS.indexOf(wire, scanner.key);
        if (word === EventWord.Type) ({ start: typeStart, end: typeEnd } = scanner.text);
        if (word === EventWord.Message) ({ start: messageStart, end: messageEnd } = scanner.text);
      } else wire.skip(tag, end, EVENT_AND_STATUS_FIELDS);
    }
    if (!isException) return;
    this.exceptionType.set(typeStart, typeEnd);
    this.exceptionMessage.set(messageStart, messageEnd);
  }
}
