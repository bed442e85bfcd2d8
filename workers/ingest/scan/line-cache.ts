import type { StatType } from '../../../protocol/model/shape.js';
import type { Timer } from '../../store/lanes.js';
import {
  addKey,
  Cached,
  clearKeys,
  dropUncheckedKeys,
  ENTRIES,
  fullness,
  ScannedLine,
  uncheckKeys,
} from './key-table.js';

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

const enum CacheLimit {
  Recipes = 4096,
  RecipeChars = 1024,
  /** With no room for recipes, the cache starts anew this often at most. */
  RecipesFullMs = 30_000,
  /** A line has at least this long to show that it is still in use. */
  WatchMs = 15_000,
  SeenBits = 18,
}

const SECOND_SIGHT_FULLNESS = 0.25;
/** From here on, the cache notes which lines are in use. */
const WATCH_FULLNESS = 0.75;

/** Decides which lines lead straight to their slot, and holds their recipes. The entries are in the key table. */
export class LineCache {
  /** Whose entries the thread's key table holds. A daemon's thread has one cache; a test's may have several. */
  private static owner: LineCache | undefined;
  readonly recipes: Recipe[] = [];
  /** The line at which counting has stopped for a closer look. */
  readonly line = new ScannedLine();
  /** By the low bits of a line's hash, the other bits: lines that were seen lately. */
  private readonly seen = new Uint16Array(1 << CacheLimit.SeenBits);
  private readonly recipeNumbers = new Map<string, number>();
  private clearedAtMs = 0;
  private watchedSinceMs: number | undefined;

  /** Call it before each batch. */
  claim(): void {
    if (LineCache.owner !== this) this.clear();
  }

  clear(): void {
    clearKeys();
    this.line.entry = 0;
    LineCache.owner = this;
    this.clearedAtMs = performance.now();
    this.watchedSinceMs = undefined;
    this.recipeNumbers.clear();
    this.recipes.splice(0, Infinity, PLAIN_COUNTER);
  }

  /**
   * Whether `add` may be called. A line that is likely to be one of a kind has to come twice, and so has any line once
   * the cache is large: what never comes again would only take memory.
   */
  admits(line: ScannedLine, mayBeUnique: boolean): boolean {
    if (this.recipes.length >= CacheLimit.Recipes) {
      if (performance.now() - this.clearedAtMs < CacheLimit.RecipesFullMs) return false;
      this.clear();
    }
    if (line.entry !== 0) return true;
    if ((mayBeUnique || fullness() >= SECOND_SIGHT_FULLNESS) && !this.wasSeen(line.hash)) return false;
    return this.makeRoom();
  }

  /** The entry for the line's key, to be filled in by the caller; or 0. */
  add(line: ScannedLine, recipe: Recipe, shapeSlot: number): number {
    const number = this.numberOf(recipe, shapeSlot);
    const entry = number < 0 ? 0 : line.entry || addKey(line);
    if (entry !== 0) ENTRIES[entry + Cached.Recipe] = number;
    return entry;
  }

  private wasSeen(hash: number): boolean {
    const at = hash & ((1 << CacheLimit.SeenBits) - 1);
    const tag = (hash >> CacheLimit.SeenBits) + 1;
    const wasSeen = this.seen[at] === tag;
    this.seen[at] = tag;
    return wasSeen;
  }

  /** A full cache drops only lines that have fallen silent: to parse all others anew would hold the worker up. */
  private makeRoom(): boolean {
    if (fullness() < WATCH_FULLNESS) return true;
    if (this.watchedSinceMs === undefined) {
      uncheckKeys();
      this.watchedSinceMs = performance.now();
    } else if (fullness() === 1 && performance.now() - this.watchedSinceMs >= CacheLimit.WatchMs) {
      dropUncheckedKeys();
      this.watchedSinceMs = undefined;
    }
    return fullness() < 1;
  }

  private numberOf(recipe: Recipe, shapeSlot: number): number {
    const { type, divisor, scale, weight, remarks } = recipe;
    if (type === 'counter' && divisor === 1 && scale === 1 && !remarks) return 0;
    const name = `${type} ${shapeSlot} ${divisor} ${scale} ${weight} ${remarks ? JSON.stringify(remarks) : ''}`;
    if (name.length > CacheLimit.RecipeChars) return -1;
    let number = this.recipeNumbers.get(name);
    if (number === undefined) this.recipeNumbers.set(name, (number = this.recipes.push(recipe) - 1));
    return number;
  }
}
