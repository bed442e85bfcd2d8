import type { StatType } from '../../protocol/shape.js';
import type { Timer } from '../shared/lanes.js';
import { addKey, Cached, clearKeys, ENTRIES, isFull, Line } from './key-table.js';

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
  readonly remarks: Remarks | undefined;
}

/** The recipe with the number 0 adds the value, as it is, to a counter. */
const PLAIN_COUNTER: Recipe = {
  type: 'counter',
  timer: undefined,
  divisor: 1,
  scale: 1,
  weight: 1,
  remarks: undefined,
};

const enum Limit {
  Recipes = 4096,
  RecipeChars = 1024,
  /** A full cache keeps what it has for this long, since lines that come round in turn would never hit otherwise. */
  FullMs = 30_000,
}

/** Decides which lines lead straight to their slot, and holds their recipes. The entries are in the key table. */
export class LineCache {
  /** Whose entries the thread's key table holds. A daemon's thread has one cache; a test's may have several. */
  private static owner: LineCache | undefined;
  readonly recipes: Recipe[] = [];
  /** The line at which counting has stopped for a closer look. */
  readonly line = new Line();
  /** Hashes of lines that were seen once. */
  private readonly seen = new Int32Array(1 << 14);
  private readonly recipeNumbers = new Map<string, number>();
  private clearedAtMs = 0;

  /** Call it before each batch. */
  claim(): void {
    if (LineCache.owner !== this) this.clear();
  }

  clear(): void {
    clearKeys();
    this.line.entry = 0;
    LineCache.owner = this;
    this.clearedAtMs = performance.now();
    this.recipeNumbers.clear();
    this.recipes.splice(0, Infinity, PLAIN_COUNTER);
  }

  /** For lines that are likely to be one of a kind, which would only push out others. */
  wasSeen(hash: number): boolean {
    const at = hash & (this.seen.length - 1);
    const wasSeen = this.seen[at] === hash;
    this.seen[at] = hash;
    return wasSeen;
  }

  /** Whether `add` may be called. */
  makeRoom(line: Line): boolean {
    if (this.recipes.length < Limit.Recipes && (!isFull() || line.entry !== 0)) return true;
    if (performance.now() - this.clearedAtMs < Limit.FullMs) return false;
    this.clear();
    return true;
  }

  /** The entry for the line's key, to be filled in by the caller; or 0. */
  add(line: Line, recipe: Recipe, shapeSlot: number): number {
    const number = this.numberOf(recipe, shapeSlot);
    const entry = number < 0 ? 0 : line.entry || addKey(line);
    if (entry !== 0) ENTRIES[entry + Cached.Recipe] = number;
    return entry;
  }

  private numberOf(recipe: Recipe, shapeSlot: number): number {
    const { type, divisor, scale, weight, remarks } = recipe;
    if (type === 'counter' && divisor === 1 && scale === 1 && !remarks) return 0;
    const name = `${type} ${shapeSlot} ${divisor} ${scale} ${weight} ${remarks ? JSON.stringify(remarks) : ''}`;
    if (name.length > Limit.RecipeChars) return -1;
    let number = this.recipeNumbers.get(name);
    if (number === undefined) this.recipeNumbers.set(name, (number = this.recipes.push(recipe) - 1));
    return number;
  }
}
