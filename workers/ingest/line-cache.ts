import type { StatType } from '../../protocol/shape.js';
import type { Timer } from '../shared/lanes.js';
import { INBOX } from './inbox.js';
import type { LineScanner } from './line-scanner.js';

/** The words of an entry. The head of its key follows, then the tail, each filled up to a multiple of eight bytes. */
export const enum Cached {
  /** The bytes of the head, and above them those of the tail. */
  Size,
  Hash,
  /** The count of removals at which the slot was last seen exposed, or -1. */
  Checked,
  Slot,
  Life,
  Cell,
  Recipe,
  Unused,
  Key,
}

/** What is to be told of a line besides its count. */
export interface Remarks {
  readonly isOverflow: boolean;
  readonly isDropped: boolean;
  readonly ignoredTags: number;
  readonly ignoredKeys: readonly string[];
}

/** What to do with the value of a cached line. Many lines share one. */
export interface Recipe {
  readonly type: StatType;
  readonly timer: Timer | undefined;
  readonly divisor: number;
  readonly scale: number;
  readonly weight: number;
  /** Stands in for the value of a JSON event whose count is part of its key. */
  readonly constant: number;
  readonly remarks: Remarks | undefined;
}

/** The recipe with this number adds the value, as it is, to a counter. */
export const PLAIN_COUNTER = 0;

const enum Limit {
  /** 28 MiB: about 300,000 lines of 60 bytes. An entry's position must fit in `PositionMask`. */
  Words = 7 << 20,
  PositionMask = (1 << 23) - 1,
  Table = 1 << 21,
  KeyBytes = 8192,
  Recipes = 4096,
  RecipeChars = 1024,
  /** A key that is not this near its place is not cached, so colliding keys cost no more than others. */
  Probes = 32,
  /** A full cache keeps what it has for this long, since lines that come round in turn would never hit otherwise. */
  FullMs = 30_000,
}

const view = new DataView(INBOX);

/** Leads from a line's key straight to its slot. Each worker has its own, so it needs no lock. */
export class LineCache {
  readonly entries = new Int32Array(Limit.Words);
  private readonly chunks = new Float64Array(this.entries.buffer);
  readonly recipes: Recipe[] = [];
  /** The positions of entries, with bits of their hashes above. Only the part up to `mask` is in use. */
  private readonly table = new Int32Array(Limit.Table);
  /** Hashes of lines that were seen once. */
  private readonly seen = new Int32Array(1 << 14);
  private readonly recipeNumbers = new Map<string, number>();
  private mask = 0;
  private used = 0;
  private count = 0;
  private clearedAtMs = 0;

  constructor() {
    this.clear();
  }

  clear(): void {
    this.table.fill(0, 0, this.mask + 1);
    this.mask = 1023;
    this.used = 2;
    this.count = 0;
    this.clearedAtMs = performance.now();
    this.recipeNumbers.clear();
    this.recipes.length = 0;
    const plain = {
      type: 'counter',
      timer: undefined,
      divisor: 1,
      scale: 1,
      weight: 1,
      constant: NaN,
      remarks: undefined,
    } as const;
    this.recipes.push(plain);
  }

  /** The entry of the key that the scanner has, or 0. */
  find(scanner: LineScanner): number {
    const { table, entries, mask } = this;
    const { hash, start, valueEnd } = scanner;
    const headBytes = scanner.valueAt - start;
    const tailBytes = scanner.next - valueEnd;
    for (let probe = hash, end = hash + Limit.Probes; probe < end; probe++) {
      const held = table[probe & mask];
      if (held === 0) return 0;
      const entry = held & Limit.PositionMask;
      if ((held ^ (hash << 1)) > Limit.PositionMask || entries[entry + Cached.Size] !== (headBytes | (tailBytes << 16))) continue;
      const tail = this.compare((entry + Cached.Key) >> 1, start, headBytes);
      if (tail !== 0 && this.compare(tail, valueEnd, tailBytes) !== 0) return entry;
    }
    return 0;
  }

  /** For lines that are likely to be one of a kind, which would only push out others. */
  wasSeen(hash: number): boolean {
    const at = hash & (this.seen.length - 1);
    const wasSeen = this.seen[at] === hash;
    this.seen[at] = hash;
    return wasSeen;
  }

  /** Whether `add` is worth trying. */
  makeRoom({ start, next }: LineScanner): boolean {
    if (next - start > Limit.KeyBytes) return false;
    if (this.used + Cached.Key + Limit.KeyBytes <= Limit.Words && this.recipes.length < Limit.Recipes) return true;
    if (performance.now() - this.clearedAtMs < Limit.FullMs) return false;
    this.clear();
    return true;
  }

  /** The entry for the key that the scanner has, to be filled in by the caller; or 0. */
  add(scanner: LineScanner, recipe: Recipe, shapeSlot: number): number {
    const number = this.numberOf(recipe, shapeSlot);
    if (number < 0) return 0;
    let entry = this.find(scanner);
    if (entry === 0) {
      if (this.count * 2 > this.mask) this.grow();
      if (!this.link(this.used, scanner.hash)) return 0;
      entry = this.used;
      const { start, valueAt, valueEnd, next } = scanner;
      this.used = 2 * this.copy(this.copy((entry + Cached.Key) >> 1, start, valueAt - start), valueEnd, next - valueEnd);
      this.count++;
      this.entries[entry + Cached.Size] = (valueAt - start) | ((next - valueEnd) << 16);
      this.entries[entry + Cached.Hash] = scanner.hash;
    }
    this.entries[entry + Cached.Recipe] = number;
    return entry;
  }

  private numberOf(recipe: Recipe, shapeSlot: number): number {
    const { type, divisor, scale, weight, constant, remarks } = recipe;
    if (type === 'counter' && divisor === 1 && scale === 1 && !remarks && Number.isNaN(constant)) return PLAIN_COUNTER;
    const name = `${type} ${shapeSlot} ${divisor} ${scale} ${weight} ${constant} ${remarks ? JSON.stringify(remarks) : ''}`;
    if (name.length > Limit.RecipeChars) return -1;
    let number = this.recipeNumbers.get(name);
    if (number === undefined) this.recipeNumbers.set(name, (number = this.recipes.push(recipe) - 1));
    return number;
  }

  private link(entry: number, hash: number): boolean {
    for (let probe = hash; probe < hash + Limit.Probes; probe++) {
      if (this.table[probe & this.mask] !== 0) continue;
      this.table[probe & this.mask] = ((hash << 1) & ~Limit.PositionMask) | entry;
      return true;
    }
    return false;
  }

  private grow(): void {
    const held = this.table.slice(0, this.mask + 1);
    this.table.fill(0, 0, this.mask + 1);
    this.mask = this.mask * 2 + 1;
    for (const each of held) if (each !== 0) this.link(each & Limit.PositionMask, this.entries[(each & Limit.PositionMask) + Cached.Hash]);
  }

  private compare(first: number, start: number, length: number): number {
    let chunk = first | 0;
    let at = start | 0;
    const { chunks, entries } = this;
    const end = (at + length) | 0;
    for (; ((at + 8) | 0) < end; at = (at + 8) | 0, chunk = (chunk + 1) | 0) if (chunks[chunk] !== view.getFloat64(at, true)) return 0;
    const low = (entries[chunk << 1] ^ view.getInt32(at, true)) & LOW_MASKS[end - at];
    const high = (entries[(chunk << 1) | 1] ^ view.getInt32((at + 4) | 0, true)) & HIGH_MASKS[end - at];
    return (low | high) === 0 ? (chunk + 1) | 0 : 0;
  }

  private copy(chunk: number, at: number, length: number): number {
    const end = at + length;
    do {
      this.entries[2 * chunk] = view.getInt32(at, true);
      this.entries[2 * chunk++ + 1] = view.getInt32(at + 4, true);
    } while ((at += 8) < end);
    return chunk;
  }
}
const LOW_MASKS = Int32Array.of(0, 0xff, 0xffff, 0xffffff, -1, -1, -1, -1, -1);
const HIGH_MASKS = Int32Array.of(0, 0, 0, 0, 0, 0xff, 0xffff, 0xffffff, -1);
