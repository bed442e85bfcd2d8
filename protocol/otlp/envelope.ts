import { ByteRange, type WireReader, WireType } from './wire-reader.js';

/** Requests of both signals have these numbers, at each level: first what describes a group, then its members. */
const FIRST = (1 << 3) | WireType.Delimited;
const SECOND = (2 << 3) | WireType.Delimited;

/**
 * Walks a request's resources, the scopes of each, and the spans or metrics of each scope. It keeps its own place, so
 * the caller may move the reader between two steps.
 */
export class Envelope {
  /** The `Resource` and the `InstrumentationScope`. */
  readonly resource = new ByteRange();
  readonly scope = new ByteRange();
  /** The span or the metric. */
  readonly item = new ByteRange();
  /** Where the present scope starts, with its items. */
  scopeStart = 0;
  private resourceEnd = 0;
  private scopeEnd = 0;

  constructor(private readonly wire: WireReader) {}

  nextResource(): boolean {
    const end = this.seek(FIRST, this.resourceEnd, this.wire.bytes.length);
    if (end < 0) return false;
    this.scopeEnd = this.wire.at;
    this.resourceEnd = end;
    this.findDescription(end, this.resource);
    return true;
  }

  nextScope(): boolean {
    const end = this.seek(SECOND, this.scopeEnd, this.resourceEnd);
    if (end < 0) return false;
    this.scopeStart = this.item.end = this.wire.at;
    this.scopeEnd = end;
    this.findDescription(end, this.scope);
    return true;
  }

  nextItem(): boolean {
    const end = this.seek(SECOND, this.item.end, this.scopeEnd);
    if (end >= 0) this.item.set(this.wire.at, end);
    return end >= 0;
  }

  /** Gives all the items of the present scope, without moving on. The range is borrowed until the next one. */
  *itemsOfScope(): Generator<ByteRange> {
    const { wire } = this;
    const item = new ByteRange();
    for (wire.at = this.scopeStart; (item.end = wire.seek(SECOND, this.scopeEnd)) >= 0; wire.at = item.end) {
      item.start = wire.at;
      yield item;
    }
  }

  private seek(tag: number, from: number, end: number): number {
    const { wire } = this;
    wire.at = from;
    const found = wire.seek(tag, end);
    if (found >= 0) wire.countItem();
    return found;
  }

  /** It may come after the members, or not at all. */
  private findDescription(groupEnd: number, into: ByteRange): void {
    const end = this.wire.seek(FIRST, groupEnd);
    if (end < 0) into.set(0, 0);
    else into.set(this.wire.at, end);
  }
}
