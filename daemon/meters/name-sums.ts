const PAGE_ROWS = 256;
/** The chains of the hash table are this long on average if every meter has a name of its own. */
const METERS_PER_CHAIN = 2;

/** The numbers of a row. `Next` is 1 + the next row of its chain, or 0 at the chain's end. */
const Field = { Hash: 0, Next: 1, NameEnd: 2, Sums: 3 } as const;

interface SumsPage {
  readonly numbers: Float64Array;
  /** The names of its rows. Once the page is full they are joined, and `NameEnd` says where each ends. */
  names: string[] | string;
}

/**
 * Adds up meters by a name, such as their API's. An id in the names gives a million of them, and a `Map` of that many objects
 * stops the thread for tens of milliseconds whenever it grows or is collected. This hash table never moves a row, and
 * keeps only a few objects for each page of rows.
 */
export class NameSums {
  size = 0;
  private readonly pages: SumsPage[] = [];
  /** For each chain, 1 + its first row, or 0 if it is empty. */
  private readonly chains: Int32Array;
  /** Senders choose the names, so they must not know which of them share a chain. */
  private readonly seed = Math.floor(Math.random() * 2 ** 32) | 0;

  /** `meters` is about how many will be added. More than that only take longer. Each name has `columns` sums. */
  constructor(
    meters: number,
    private readonly columns: number,
  ) {
    this.chains = new Int32Array(1 + Math.floor(meters / METERS_PER_CHAIN));
  }

  add(name: string, amounts: readonly number[]): void {
    const row = this.rowOf(name);
    const { numbers } = this.pageOf(row);
    for (let i = 0, at = this.startOf(row) + Field.Sums; i < amounts.length; i++) numbers[at + i] += amounts[i];
  }

  /** Like `add`, but the columns from `firstPeak` on keep their highest amount, which must not be negative. */
  addWithPeaks(name: string, amounts: readonly number[], firstPeak: number): void {
    const row = this.rowOf(name);
    const { numbers } = this.pageOf(row);
    for (let i = 0, at = this.startOf(row) + Field.Sums; i < amounts.length; i++, at++) {
      numbers[at] = i < firstPeak ? numbers[at] + amounts[i] : Math.max(numbers[at], amounts[i]);
    }
  }

  /** Gives an item for each name, in the order in which they were first added. `sums` is borrowed. */
  *map<Item>(itemOf: (name: string, sums: readonly number[]) => Item): Generator<Item> {
    const sums: number[] = [];
    for (let row = 0; row < this.size; row++) {
      const { numbers } = this.pageOf(row);
      for (let i = 0, at = this.startOf(row) + Field.Sums; i < this.columns; i++) sums[i] = numbers[at + i];
      yield itemOf(this.nameOf(row), sums);
    }
  }

  /** Returns the row of `name`, creating it on first use. */
  private rowOf(name: string): number {
    const hash = hashOf(name, this.seed);
    const chain = hash % this.chains.length;
    for (let row = this.chains[chain] - 1; row >= 0;) {
      const { numbers } = this.pageOf(row);
      if (numbers[this.startOf(row) + Field.Hash] === hash && this.nameOf(row) === name) return row;
      row = numbers[this.startOf(row) + Field.Next] - 1;
    }

    const row = this.size++;
    const at = this.startOf(row);
    if (at === 0) this.pages.push({ numbers: new Float64Array(PAGE_ROWS * (Field.Sums + this.columns)), names: [] });
    const page = this.pageOf(row);
    page.numbers[at + Field.Hash] = hash;
    page.numbers[at + Field.Next] = this.chains[chain];
    page.numbers[at + Field.NameEnd] = this.nameStart(row) + name.length;
    this.chains[chain] = row + 1;
    const names = page.names as string[];
    if (names.push(name) === PAGE_ROWS) page.names = names.join('');
    return row;
  }

  private pageOf(row: number): SumsPage {
    return this.pages[Math.floor(row / PAGE_ROWS)];
  }

  private nameOf(row: number): string {
    const { names, numbers } = this.pageOf(row);
    if (typeof names !== 'string') return names[row % PAGE_ROWS];
    return names.slice(this.nameStart(row), numbers[this.startOf(row) + Field.NameEnd]);
  }

  private nameStart(row: number): number {
    return this.startOf(row) === 0 ? 0 : this.pageOf(row).numbers[this.startOf(row - 1) + Field.NameEnd];
  }

  /** Where a row's numbers begin in its page. */
  private startOf(row: number): number {
    return (row % PAGE_ROWS) * (Field.Sums + this.columns);
  }
}

/** Returns 30 bits, which V8 holds without allocating. */
function hashOf(text: string, seed: number): number {
  let hash = seed;
  for (let at = 0; at < text.length; at++) {
    hash = Math.imul(hash ^ text.charCodeAt(at), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return hash >>> 2;
}
