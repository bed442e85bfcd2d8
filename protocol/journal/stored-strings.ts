import { KINDS } from '../model/kinds/index.js';
import type { Shape } from '../model/shape.js';
import type { AppendBuffer } from '../wire/append-buffer.js';
import { IntList } from '../wire/int-list.js';
import { BadEntry } from './cursor.js';

/** The strings of a segment, by their numbers. They stay where they are in its bytes. */
export class StoredStrings {
  private readonly starts = new IntList();
  private readonly lengths = new IntList();
  private readonly shapes = new Map<number, Shape>();

  constructor(private readonly bytes: Buffer) {}

  /** The highest number. */
  get size(): number {
    return Math.max(this.starts.length - 1, 0);
  }

  define(number: number, start: number, length: number): void {
    if (this.has(number)) throw new BadEntry('a string is defined twice');
    this.starts.set(number, start);
    this.lengths.set(number, length);
  }

  has(number: number): boolean {
    return this.starts.at(number) !== 0;
  }

  /** Throws a `BadEntry` if the string is there, but is no shape. */
  hasShape(number: number): boolean {
    return this.has(number) && this.shape(number) !== undefined;
  }

  lengthOf(number: number): number {
    return this.lengths.at(number);
  }

  text(number: number): string {
    const start = this.starts.at(number);
    return this.bytes.toString('utf8', start, start + this.lengthOf(number));
  }

  appendTo(out: AppendBuffer, number: number): void {
    const start = this.starts.at(number);
    out.append(this.bytes, start, start + this.lengthOf(number));
  }

  shape(number: number): Shape {
    let shape = this.shapes.get(number);
    if (!shape) this.shapes.set(number, (shape = parseShape(this.text(number))));
    return shape;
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
