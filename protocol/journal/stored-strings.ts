import { KINDS } from '../model/kinds/index.js';
import type { Shape } from '../model/shape.js';
import { AppendBuffer } from '../wire/append-buffer.js';
import { NumberList } from '../wire/number-list.js';
import { BadEntry } from './cursor.js';
import { positionList, type SegmentSource, SegmentWindow } from './window.js';

/** Strings that many series share are kept at hand, up to this many bytes and strings. */
const CACHE_BYTES = 4 * 1024 * 1024;
const CACHE_PLACES = 1 << 16;
const SPARE_BYTES = 2;

/** The strings of a segment, by their numbers. They stay in the segment, and are read when they are needed. */
export class StoredStrings {
  /** What the shapes' JSON takes. */
  shapeBytes = 0;
  private readonly positions: NumberList;
  private readonly lengths = new NumberList();
  private readonly shapes = new Map<number, Shape>();
  private lastNumber = 0;
  private lastShape: Shape | undefined;
  private readonly window: SegmentWindow;
  private readonly cache = AppendBuffer.ofSize(0);
  /** By the low bits of a string's number: that number, and where the string is in `cache`. */
  private readonly cachePlaces: Int32Array;

  constructor(source: SegmentSource) {
    this.positions = positionList(source);
    this.window = new SegmentWindow(source, 1024);
    // No string's number is above the segment's size.
    this.cachePlaces = new Int32Array(2 * Math.min(CACHE_PLACES, source.sizeBytes + 1));
  }

  /** The highest number. */
  get size(): number {
    return Math.max(this.positions.length - 1, 0);
  }

  get shapeCount(): number {
    return this.shapes.size;
  }

  define(number: number, position: number, length: number): void {
    if (this.has(number)) throw new BadEntry('a string is defined twice');
    this.positions.set(number, position);
    this.lengths.set(number, length);
  }

  has(number: number): boolean {
    return this.positions.at(number) !== 0;
  }

  /** Throws a `BadEntry` if the string is there, but is no shape. */
  hasShape(number: number): boolean {
    return this.has(number) && this.shape(number) !== undefined;
  }

  lengthOf(number: number): number {
    return this.lengths.at(number);
  }

  /** `nearby` is a window that may hold the string, which spares a read. */
  text(number: number, nearby = this.window): string {
    const [position, length] = [this.positions.at(number), this.lengthOf(number)];
    return length === 0 ? '' : (nearby.has(position, length) ? nearby : this.window).slice(position, length).toString();
  }

  /** Appends the string, and makes room for `SPARE_BYTES` more. */
  appendTo(out: AppendBuffer, number: number, nearby: SegmentWindow): void {
    const place = 2 * (number & (CACHE_PLACES - 1));
    const length = this.lengths.at(number);
    out.reserve(length + SPARE_BYTES);
    if (this.cachePlaces[place] !== number) {
      const position = this.positions.at(number);
      // A string that stands near its first use may have no other. One that is met from afar is shared.
      if (nearby.has(position, length))
        return out.append(nearby.bytes, position - nearby.start, position - nearby.start + length);
      this.addToCache(number, place);
    }
    const { bytes } = out;
    const cached = this.cache.bytes;
    for (let from = this.cachePlaces[place + 1], to = out.length, end = (out.length += length); to < end;)
      bytes[to++] = cached[from++];
  }

  shape(number: number): Shape {
    if (number !== this.lastNumber || !this.lastShape)
      [this.lastShape, this.lastNumber] = [this.shapes.get(number) ?? this.readShape(number), number];
    return this.lastShape;
  }

  private readShape(number: number): Shape {
    const shape = parseShape(this.text(number));
    this.shapes.set(number, shape);
    this.shapeBytes += this.lengthOf(number);
    return shape;
  }

  private addToCache(number: number, place: number): void {
    const { cache, cachePlaces } = this;
    if (cache.length > CACHE_BYTES) cachePlaces.fill((cache.length = 0));
    cachePlaces.set([number, cache.length], place);
    cache.append(this.window.slice(this.positions.at(number), this.lengthOf(number)));
  }
}

function parseShape(json: string): Shape {
  try {
    const shape = JSON.parse(json) as Shape;
    const lists = [shape.buckets ?? [], shape.quantiles ?? []];
    if (Object.hasOwn(KINDS, shape.kind) && typeof shape.help === 'string' && lists.every(Array.isArray)) return shape;
  } catch {
    // Reported below, like any other text that is no shape.
  }
  throw new BadEntry('a shape cannot be read');
}
