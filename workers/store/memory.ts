// Reserves the shared memory. layout.ts says what is in it.
import { randomFillSync, randomInt } from 'node:crypto';
import { MeterdError } from '../../protocol/model/error.js';
import { ceilingBytes, cellBytes, Control, indexLevels, Size, Slot, Tally, Writer } from './layout.js';
import { STAT_CELLS } from './stats.js';

export interface Limits {
  readonly workers: number;
  readonly maxSeries: number;
  readonly maxSeriesPerMetric: number;
  readonly maxMemoryBytes: number;
}

/** What the journal holds. It must fit even if the limits were lowered since. */
export interface Stored {
  readonly slots: number;
  readonly heapBytes: number;
  readonly cells: number;
}

/** Plain data, so that it can be posted to a worker. */
export interface SharedMemory {
  readonly limits: Limits;
  /** Random bytes, on which the hashes of keys depend. There are more than any series' key has. */
  readonly keySeeds: SharedArrayBuffer;
  /** Tests clear bits of it to make hashes collide. */
  readonly hashMask: number;
  readonly pageSecret: number;
  readonly slotCapacity: number;
  readonly indexLevels: readonly number[];
  readonly control: SharedArrayBuffer;
  readonly index: SharedArrayBuffer;
  readonly slots: SharedArrayBuffer;
  /** A byte for each slot, set by a write that its totals would not show. */
  readonly touched: SharedArrayBuffer;
  readonly heap: SharedArrayBuffer;
  readonly lanes: readonly SharedArrayBuffer[];
  /** The main thread's copies of the totals, by cell: as last recorded in the journal, and as shown to readers. */
  readonly recorded: SharedArrayBuffer;
  readonly shown: SharedArrayBuffer;
  /** By `ArenaId`: its size, a bit for each unit, and a word for each group of units. */
  readonly arenas: readonly {
    readonly units: number;
    readonly bits: SharedArrayBuffer;
    readonly groups: SharedArrayBuffer;
  }[];
  /** For each share of the reserve, how many meters it has. */
  readonly reserveShares: SharedArrayBuffer;
  /** The regions of known-apis.ts. */
  readonly knownApis: Readonly<Record<'prints' | 'charges' | 'shares', SharedArrayBuffer>>;
  readonly tallies: SharedArrayBuffer;
  readonly stats: SharedArrayBuffer;
}

const KEY_SEED_BYTES = 16_384;
const MAX_HEAP_BYTES = 2 ** 31 - 4096;
/** For shapes, and for slots that wait to be reused. */
const SPARE_SLOTS = 16_384;

export function createMemory(limits: Limits, stored: Stored = { slots: 0, heapBytes: 0, cells: 0 }): SharedMemory {
  const writers = limits.workers + 1;
  // At worst each series has a metric of its own, and each metric an overflow series. The reserve comes on top.
  const slotCapacity = Math.max(Math.ceil(3.1 * limits.maxSeries), 2 * stored.slots) + SPARE_SLOTS;
  const roomBytes = ceilingBytes(limits.maxMemoryBytes);
  const heapUnits = Math.floor(Math.min(roomBytes + stored.heapBytes, MAX_HEAP_BYTES) / Size.UnitBytes);
  const cells = Math.min(Math.ceil(roomBytes / cellBytes(limits.workers)) + stored.cells, 2 ** 28);
  const levels = indexLevels(slotCapacity, stored.slots);
  const indexBuckets = levels.reduce((sum, buckets) => sum + buckets);
  // Buckets that are under half full on average next to never overflow.
  const apiBuckets = 256 + Math.ceil(Math.min(limits.maxSeries, limits.maxSeriesPerMetric) / 14);
  const region = (bytes: number): SharedArrayBuffer => new SharedArrayBuffer(bytes);
  try {
    return {
      limits,
      keySeeds: randomFillSync(new Uint8Array(region(KEY_SEED_BYTES))).buffer,
      hashMask: -1,
      pageSecret: randomInt(2 ** 30, 2 ** 31),
      slotCapacity,
      indexLevels: levels,
      control: region(4 * (Control.Writers + writers * Writer.Words)),
      index: region(4 * 2 * indexBuckets * Size.IndexBucketWords),
      slots: region(4 * slotCapacity * Slot.Words),
      touched: region(slotCapacity),
      heap: region(heapUnits * Size.UnitBytes),
      lanes: Array.from({ length: writers }, () => region(8 * cells)),
      recorded: region(8 * cells),
      shown: region(8 * cells),
      arenas: [slotCapacity, heapUnits, cells].map((units) => {
        const groups = Math.ceil(units / Size.GroupUnits);
        return { units, bits: region((groups * Size.GroupUnits) / 8), groups: region(4 * groups) };
      }),
      reserveShares: region(4 * Size.ReserveShares),
      knownApis: {
        prints: region(4 * apiBuckets * Size.ApiBucketWords),
        charges: region(4 * apiBuckets * Size.ApiBucketWords),
        shares: region(4 * Size.ApiShares),
      },
      tallies: region(4 * (Tally.Count * Tally.Words + 1)),
      stats: region(8 * writers * STAT_CELLS),
    };
  } catch (cause) {
    const advice = 'lower --limits.max-memory or --limits.max-series';
    throw new MeterdError('no_memory', `the system refuses to reserve the shared memory: ${advice}`, { cause });
  }
}

/** How much in dead buffers each thread may let gather. It comes out of what the ceiling leaves of the 64 MiB. */
export function garbageBytes({ workers }: Limits): number {
  return Math.max(2, 15 / (workers + 1)) * 2 ** 20;
}
