import { COUNTER } from '../../../protocol/model/kinds/counter.js';
import type { Budget } from '../../store/budget.js';
import type { Cells } from '../../store/kinds/cells.js';
import type { Remarks } from '../sinks/sink.js';
import { Inbox } from './inbox.js';
import { Cached, KeyTable, ScannedLine } from './key-table.js';
import { createScanner } from './known-lines.js';

/** What to do with the value of a cached line. Many lines share one. */
export interface Recipe {
  /** Absent for a line that a rule drops, and in the recipe for plain counters. */
  readonly cells: Cells | undefined;
  readonly mayPackValues: boolean;
  readonly divisor: number;
  readonly scale: number;
  readonly weight: number;
  readonly remarks: Remarks | undefined;
}

/** The recipe with the number 0 adds the value, as it is, to a counter. */
const PLAIN_COUNTER: Recipe = {
  cells: undefined,
  mayPackValues: false,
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

/** Once the cache is this full, a line is cached only when it comes a second time. */
const SECOND_SIGHT_FULLNESS = 0.25;
/** Once the cache is this full, it notes which lines are in use. */
const WATCH_FULLNESS = 0.75;
/** Memory is counted in these steps. A word of an entry costs this much, with its share of the hash table. */
const STEP_WORDS = 32_768;
const BYTES_PER_WORD = 5.5;

/** Decides which lines lead straight to their slot, and holds their recipes. The entries are in the key table. */
export class LineCache {
  readonly inbox = new Inbox();
  readonly keys = new KeyTable(this.inbox);
  readonly countKnownLines = createScanner(this.inbox, this.keys);
  readonly recipes: Recipe[] = [];
  /** The line at which counting has stopped for a closer look. */
  readonly line = new ScannedLine();
  /** Lines that were seen lately. The low bits of a line's hash are the index, and the other bits the value. */
  private readonly seen = new Uint16Array(1 << CacheLimit.SeenBits);
  private readonly recipeNumbers = new Map<string, number>();
  private budget: Budget | undefined;
  private paidWords = 0;
  private clearedAtMs = 0;
  private watchedSinceMs: number | undefined;

  /** Keeps the cache within its share of the memory limit, and counts it there as it grows. */
  fitInto(budget: Budget): void {
    this.budget = budget;
    this.paidWords = 0;
    this.keys.limitWords = Math.min(
      this.keys.entries.length,
      Math.max(STEP_WORDS, (budget.cacheBytes / BYTES_PER_WORD) | 0),
    );
  }

  clear(): void {
    this.keys.clear();
    this.line.entry = 0;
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
    if ((mayBeUnique || this.keys.fullness >= SECOND_SIGHT_FULLNESS) && !this.wasSeen(line.hash)) return false;
    return this.makeRoom() && this.pay();
  }

  /** The entry for the line's key, to be filled in by the caller; or 0. */
  add(line: ScannedLine, recipe: Recipe, shapeSlot: number): number {
    const number = this.numberOf(recipe, shapeSlot);
    const entry = number < 0 ? 0 : line.entry || this.keys.add(line);
    if (entry !== 0) this.keys.entries[entry + Cached.Recipe] = number;
    return entry;
  }

  private pay(): boolean {
    if (this.keys.usedWords < this.paidWords) return true;
    const isGranted = this.budget!.growCache(STEP_WORDS * BYTES_PER_WORD);
    if (isGranted) this.paidWords += STEP_WORDS;
    return isGranted;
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
    if (this.keys.fullness < WATCH_FULLNESS) return true;
    if (this.watchedSinceMs === undefined) {
      this.keys.uncheckAll();
      this.watchedSinceMs = performance.now();
    } else if (this.keys.fullness === 1 && performance.now() - this.watchedSinceMs >= CacheLimit.WatchMs) {
      this.keys.dropUnchecked();
      this.watchedSinceMs = undefined;
    }
    return this.keys.fullness < 1;
  }

  private numberOf(recipe: Recipe, shapeSlot: number): number {
    const { cells, mayPackValues, divisor, scale, weight, remarks } = recipe;
    if (cells?.kind === COUNTER && divisor === 1 && scale === 1 && !remarks) return 0;
    const name = `${mayPackValues} ${shapeSlot} ${divisor} ${scale} ${weight} ${remarks ? JSON.stringify(remarks) : ''}`;
    if (name.length > CacheLimit.RecipeChars) return -1;
    let number = this.recipeNumbers.get(name);
    if (number === undefined) this.recipeNumbers.set(name, (number = this.recipes.push(recipe) - 1));
    return number;
  }
}
