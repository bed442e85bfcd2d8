import { Control } from './layout.js';
import type { SharedMemory } from './memory.js';

export const enum ArenaId {
  Slots,
  Heap,
  Cells,
}

/** Block sizes in units: every size up to 16, then four to each doubling. */
const SIZES = Array.from({ length: Control.ArenaWords - 2 }, (_, i) =>
  i < 16 ? i + 1 : (5 + ((i - 16) % 4)) * 2 ** (2 + Math.floor((i - 16) / 4)),
);

/** Block 0 stands for none. */
const FIRST_BLOCK = 1;

/** Pages have a free list of their own: a stale pointer to a page must never lead to a sender's bytes. */
export const PAGE_CLASS = SIZES.push(8) - 1;

export function sizeClassOf(units: number): number {
  return units <= 16 ? Math.max(units - 1, 0) : SIZES.findIndex((size) => size >= units);
}

export function unitsOf(sizeClass: number): number {
  return SIZES[sizeClass];
}

/**
 * Hands out blocks of one region, without locks. Any writer may take a block while it is in a batch. Only the
 * coordinator frees one, and only after a grace period, so a block cannot leave a free list and come back while
 * a writer is between reading the head and swapping it.
 */
export class Arena {
  private readonly control: Int32Array;
  private readonly links: Int32Array;
  private readonly topAt: number;
  /** By size class: a block that this thread took and never published. */
  private readonly spares = new Int32Array(SIZES.length);

  constructor(memory: SharedMemory, id: ArenaId) {
    this.control = new Int32Array(memory.control);
    this.links = new Int32Array(memory.links[id]);
    this.topAt = Control.Arenas + id * Control.ArenaWords;
  }

  /** No block lies at or above this. */
  get top(): number {
    return FIRST_BLOCK + Atomics.load(this.control, this.topAt);
  }

  /** Returns 0 if the region is full. */
  take(sizeClass: number): number {
    const { control, spares, topAt } = this;
    const spare = spares[sizeClass];
    if (spare !== 0) {
      spares[sizeClass] = 0;
      return spare;
    }
    const headAt = topAt + 1 + sizeClass;
    for (let head: number; (head = Atomics.load(control, headAt)) !== 0;) {
      if (Atomics.compareExchange(control, headAt, head, this.links[head]) === head) return head;
    }
    for (;;) {
      const used = Atomics.load(control, topAt);
      if (FIRST_BLOCK + used + SIZES[sizeClass] > this.links.length) return 0;
      if (Atomics.compareExchange(control, topAt, used, used + SIZES[sizeClass]) === used) return FIRST_BLOCK + used;
    }
  }

  /** Keeps the block that `take` gave last, which nobody else has seen, for the next `take`. */
  keep(block: number, sizeClass: number): void {
    this.spares[sizeClass] = block;
  }

  free(block: number, sizeClass: number): void {
    const headAt = this.topAt + 1 + sizeClass;
    let head: number;
    do this.links[block] = head = Atomics.load(this.control, headAt);
    while (Atomics.compareExchange(this.control, headAt, head, block) !== head);
  }
}
