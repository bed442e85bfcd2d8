import type { StatType } from '../../protocol/shape.js';
import type { Timer } from '../shared/lanes.js';
import { hashOfKey, KEY, type LineScanner } from './line-scanner.js';

/** The words of an entry. Its key follows. */
export const enum Cached {
  Size,
  /** The count of removals at which the slot was last seen exposed, or -1. */
  Checked,
  Slot,
  Life,
  Cell,
  Recipe,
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
  Recipes = 4096,
  RecipeChars = 1024,
  /** A key that is not this near its place is not cached, so colliding keys cost no more than others. */
  Probes = 32,
  /** A full cache keeps what it has for this long, since lines that come round in turn would never hit otherwise. */
  FullMs = 30_000,
}

/** Leads from a line's key straight to its slot. Each worker has its own, so it needs no lock. */
export class LineCache {
  readonly entries = new Int32Array(Limit.Words);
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
    this.used = 1;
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
  find(size: number, hash: number): number {
    const { table, entries, mask } = this;
    const words = size & 0xffff;
    for (let probe = hash, end = hash + Limit.Probes; probe < end; probe++) {
      const held = table[probe & mask];
      if (held === 0) return 0;
      const entry = held & Limit.PositionMask;
      if ((held ^ (hash << 1)) > Limit.PositionMask || entries[entry + Cached.Size] !== size) continue;
      let i = 0;
      while (i < words && entries[entry + Cached.Key + i] === KEY[i]) i++;
      if (i === words) return entry;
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
  makeRoom({ size }: LineScanner): boolean {
    if (this.used + Cached.Key + (size & 0xffff) <= Limit.Words && this.recipes.length < Limit.Recipes) return true;
    if (performance.now() - this.clearedAtMs < Limit.FullMs) return false;
    this.clear();
    return true;
  }

  /** The entry for the key that the scanner has, to be filled in by the caller; or 0. */
  add({ size, hash }: LineScanner, recipe: Recipe, shapeSlot: number): number {
    const number = this.numberOf(recipe, shapeSlot);
    if (number < 0) return 0;
    let entry = this.find(size, hash);
    if (entry === 0) {
      if (this.count * 2 > this.mask) this.grow();
      if (!this.link(this.used, hash)) return 0;
      entry = this.used;
      this.used += Cached.Key + (size & 0xffff);
      this.count++;
      this.entries[entry + Cached.Size] = size;
      for (let i = 0; i < (size & 0xffff); i++) this.entries[entry + Cached.Key + i] = KEY[i];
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
    const { entries } = this;
    this.table.fill(0, 0, this.mask + 1);
    this.mask = this.mask * 2 + 1;
    for (let entry = 1, words: number; entry < this.used; entry += Cached.Key + words) {
      words = entries[entry + Cached.Size] & 0xffff;
      this.link(entry, hashOfKey(entries, entry + Cached.Key, words));
    }
  }
}
