import { SERVICE_LABEL } from '../../protocol/model/names.js';
import { type Budget, Need } from './budget.js';
import type { Key } from './key.js';
import { Control, Size } from './layout.js';
import type { SharedMemory } from './memory.js';

const [QUOTE, BACKSLASH] = Buffer.from('"\\');
const SERVICE_START = Buffer.from(`${SERVICE_LABEL}="`);

/**
 * Room outside the series limits, for meters that keep only their API, error and service. No service may take more than half
 * of it, so that one team's flood leaves room for the first errors of the others.
 *
 * Services are told apart by a seeded hash, which needs nothing to be made or freed. Two that meet in one of the 65,536
 * shares have one half between them. `Quota` claims and gives back.
 */
export class Reserve {
  readonly size: number;
  /** How many of those meters one service may take. */
  readonly shareSize: number;
  private readonly control: Int32Array;
  private readonly shares: Int32Array;
  private readonly seeds: Int32Array;

  constructor(
    memory: SharedMemory,
    private readonly budget: Budget,
  ) {
    this.size = Math.floor(Math.min(memory.limits.maxSeries, memory.limits.maxSeriesPerMetric) / 10);
    this.shareSize = this.size >> 1;
    this.control = new Int32Array(memory.control);
    this.shares = new Int32Array(memory.reserveShares);
    this.seeds = new Int32Array(memory.keySeeds);
  }

  /** With claims that are under way. */
  get meters(): number {
    return Atomics.load(this.control, Control.ReservedMeters);
  }

  /** Memory can end before the meters do. So a service also stops once it has about as much of that as is left. */
  hasRoom({ words, at, length }: Key): boolean {
    const { budget } = this;
    if (this.meters >= this.size) return false;
    const taken = Atomics.load(this.shares, this.shareOf(words, at, length));
    return taken < this.shareSize && taken * budget.counterBytes(length) < budget.leftBytes(Need.Reserve);
  }

  /** Whether some service may have met its bound, by the number of meters or by their memory. */
  get isLow(): boolean {
    return this.meters > 0 && (this.meters >= this.shareSize || this.budget.isReserveShort);
  }

  /** For a step of 1, these two return whether that is within the bound. It is taken in any case. */
  addToShare(share: number, step: 1 | -1): boolean {
    return Atomics.add(this.shares, share, step) < this.shareSize;
  }

  addToAll(step: 1 | -1): boolean {
    return Atomics.add(this.control, Control.ReservedMeters, step) < this.size;
  }

  /** The share of the meter whose label text starts at the word `at`. */
  shareOf(words: Int32Array, at: number, length: number): number {
    const byteAt = (i: number): number => (words[at + (i >> 2)] >> (8 * (i & 3))) & 255;
    let hash = 0;
    for (let i = 0; i < length; i += 2) {
      const isService = SERVICE_START.every((byte, offset) => byteAt(i + offset) === byte);
      while (byteAt(i) !== QUOTE) i++;
      for (let place = 0; byteAt(++i) !== QUOTE; place++) {
        if (byteAt(i) === BACKSLASH) i++;
        if (isService) hash = (hash + Math.imul(byteAt(i), this.seeds[place & (this.seeds.length - 1)])) | 0;
      }
    }
    return (hash >>> 16) % Size.ReserveShares;
  }
}
