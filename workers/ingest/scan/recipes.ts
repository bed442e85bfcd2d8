import { AS_WRITTEN, type Treatment } from '../../../protocol/lines/interpreter.js';
import { COUNTER } from '../../../protocol/model/kinds/counter.js';
import type { KindTraits } from '../../../protocol/model/kinds/traits.js';
import type { Cells } from '../../store/kinds/cells.js';
import type { Remarks } from '../sinks/sink.js';
import { ScanLimit } from './layout.js';

/** What to do with the values of a line whose series or route is known. Many lines share one. */
export interface Recipe extends Treatment {
  /** Absent for a line that a rule drops. */
  readonly kind: KindTraits | undefined;
  /** For a series that is not a plain counter. */
  readonly cells: Cells | undefined;
  readonly remarks: Remarks | undefined;
  /** For a route: whether its metric is one of another kind, which holds the name. */
  readonly isConflict: boolean;
}

/** The number of the recipe that adds a value, as it is, to a counter. The scanner knows it too. */
const PLAIN_COUNTER = 0;

/** Numbers recipes, so that the scanner's tables can name them. */
export class Recipes {
  readonly list: Recipe[] = [{ kind: COUNTER, ...AS_WRITTEN, cells: undefined, remarks: undefined, isConflict: false }];
  private readonly numbers = new Map<string, number>();

  get isFull(): boolean {
    // One line may need two: for its route and for its series.
    return this.list.length + 2 > ScanLimit.Recipes;
  }

  /** `shapeSlot` stands for the recipe's kind and cells. */
  numberOf(recipe: Recipe, shapeSlot: number): number {
    const { kind, scale, cells, remarks, isConflict, isAlwaysRelative, isUnmapped } = recipe;
    if (kind === COUNTER && scale === 1 && !remarks && !isConflict && !isUnmapped) return PLAIN_COUNTER;
    // A scale of -0 prints as 0.
    const name = `${shapeSlot} ${scale} ${1 / scale > 0} ${!cells} ${remarks?.ignoredTags} ${isConflict} ${isAlwaysRelative} ${isUnmapped}`;
    let number = this.numbers.get(name);
    if (number === undefined) this.numbers.set(name, (number = this.list.push(recipe) - 1));
    return number;
  }

  clear(): void {
    this.list.length = 1;
    this.numbers.clear();
  }
}
