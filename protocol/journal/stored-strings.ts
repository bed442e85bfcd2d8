import { KINDS } from '../model/kinds/index.js';
import type { Shape } from '../model/shape.js';
import { AppendBuffer } from '../wire/append-buffer.js';
import { NumberList } from '../wire/number-list.js';
import { BadEntry } from './cursor.js';
import { type SegmentSource, SegmentWindow } from './window.js';

/** Strings that many series share are kept at hand, up to this many bytes and strings. */
const CACHE_BYTES = 4 * 1024 * 1024;
const CACHE_PLACES = 1 << 16;

/** The strings of a segment, by their numbers. They stay in the segment, and are read when they are needed. */
export class StoredStrings {
  /** What the shapes' JSON takes. */
  shapeBytes = 0;
  private readonly positions = new NumberList(Float64Array);
  private readonly lengths = new NumberList();
  private readonly shapes = new Map<number, Shape>();
  private readonly window: SegmentWindow;
  private readonly cache = AppendBuffer.ofSize(0);
  /** By the low bits of a string's number: that number, and where the string is in `cache`. */
  private cachePlaces = new Int32Array(0);

  constructor(source: SegmentSource) {
    this.window = new SegmentWindow(source, 1024);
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

  appendTo(out: AppendBuffer, number: number, nearby: SegmentWindow): void {
    const position = this.positions.at(number);
    const length = this.lengthOf(number);
    const isNear = nearby.has(position, length);
    const at = isNear ? position - nearby.start : this.cached(number);
    out.append(isNear ? nearby.bytes : this.cache.bytes, at, at + length);
  }

  shape(number: number): Shape {
    let shape = this.shapes.get(number);
    if (shape) return shape;
    this.shapes.set(number, (shape = parseShape(this.text(number))));
    this.shapeBytes += this.lengthOf(number);
    return shape;
  }

  /** Returns where the string is in the cache. */
  private cached(number: number): number {
    const { cache } = this;
    const place = 2 * (number & (CACHE_PLACES - 1));
    if (this.cachePlaces.length === 0 || cache.length > CACHE_BYTES) {
      this.cachePlaces = new Int32Array(2 * Math.min(CACHE_PLACES, this.size + 1));
      cache.length = 0;
    }
    if (this.cachePlaces[place] !== number) {
      this.cachePlaces.set([number, cache.length], place);
      cache.append(this.window.slice(this.positions.at(number), this.lengthOf(number)));
    }
    return this.cachePlaces[place + 1];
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
