import { forEachYielding } from './pacing.js';

/** Returns the first `limit` items in the order of `compare`, and lets other work in meanwhile. */
export async function firstRanked<Item>(
  items: Iterable<Item>,
  limit: number,
  compare: (a: Item, b: Item) => number,
): Promise<Item[]> {
  const [ranking, first] = [new Ranking(limit, compare), [] as Item[]];
  await forEachYielding(items, (item) => ranking.offer(item));
  await forEachYielding(ranking.drain(), (item) => first.push(item));
  return first.reverse();
}

/** Keeps the first `limit` of the items that it is offered, in the order of `compare`, without sorting them all. */
export class Ranking<Item> {
  /** A binary heap whose root is the item that ranks last. */
  private readonly heap: Item[] = [];

  constructor(
    private readonly limit: number,
    private readonly compare: (a: Item, b: Item) => number,
  ) {}

  offer(item: Item): void {
    const { heap } = this;
    if (heap.length < this.limit) this.rise(item);
    else if (heap.length > 0 && this.compare(item, heap[0]) < 0) this.sink(item);
  }

  /** Hands the items out from last to first, so that the caller can pause between them. */
  *drain(): Generator<Item> {
    const { heap } = this;
    while (heap.length > 0) {
      const last = heap[0];
      const leaf = heap.pop()!;
      if (heap.length > 0) this.sink(leaf);
      yield last;
    }
  }

  private rise(item: Item): void {
    const { heap } = this;
    let at = heap.length;
    while (at > 0) {
      const parent = (at - 1) >> 1;
      if (this.compare(item, heap[parent]) <= 0) break;
      heap[at] = heap[parent];
      at = parent;
    }
    heap[at] = item;
  }

  /** Puts `item` in place of the root. */
  private sink(item: Item): void {
    const { heap } = this;
    let at = 0;
    for (let child = 1; child < heap.length; at = child, child = 2 * at + 1) {
      if (child + 1 < heap.length && this.compare(heap[child + 1], heap[child]) > 0) child++;
      if (this.compare(heap[child], item) <= 0) break;
      heap[at] = heap[child];
    }
    heap[at] = item;
  }
}
