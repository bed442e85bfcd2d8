import type { ApiGuard } from '../../protocol/request/sampler.js';
import { MAX_GUESSED_APIS } from '../../protocol/request/request.js';
import { Size } from './layout.js';
import type { SharedMemory } from './memory.js';

export const NO_ENTRY = -1;

/** The hashes of a service and the start of an API, from which `mayAdmit` goes on. */
export interface ApiStart {
  readonly ofService: number;
  readonly forPrint: number;
  readonly forBucket: number;
  readonly length: number;
}

/**
 * The (service, API) pairs that have meters, and how many of each service's were guessed. Workers add the ones that they
 * guess. The main thread adds all others as their meters appear, and alone removes entries.
 *
 * An entry is a seeded fingerprint in a bucket that a second hash chooses, so one `compareExchange` adds it and one store
 * removes it. As in the reserve, two services that meet in one of the 65,536 shares have one allowance between them.
 */
export class KnownApis implements ApiGuard {
  /** By entry. 0 is free. */
  private readonly prints: Int32Array;
  /** By entry: 1 + the share that it is counted in, or 0 if it was not guessed. */
  private readonly charges: Int32Array;
  private readonly shares: Int32Array;
  private readonly seeds: Int32Array;
  // The hashes of the pair that was looked up last.
  private bucketStart = 0;
  private print = 0;
  private share = 0;

  constructor({ knownApis, keySeeds }: SharedMemory) {
    this.prints = new Int32Array(knownApis.prints);
    this.charges = new Int32Array(knownApis.charges);
    this.shares = new Int32Array(knownApis.shares);
    this.seeds = new Int32Array(keySeeds);
  }

  /** Every entry is below this. */
  get capacity(): number {
    return this.prints.length;
  }

  admit(service: string, api: string, mayAdd: boolean): boolean {
    if (this.find(service, api) !== NO_ENTRY) return true;
    if (!mayAdd || Atomics.load(this.shares, this.share) >= MAX_GUESSED_APIS) return false;
    if (Atomics.add(this.shares, this.share, 1) < MAX_GUESSED_APIS) return this.insert(true) !== NO_ENTRY;
    Atomics.sub(this.shares, this.share, 1);
    // The last room may have gone to this very API.
    return this.find(service, api) !== NO_ENTRY;
  }

  /** Returns the pair's entry, or `NO_ENTRY`. */
  find(service: string, api: string): number {
    const { ofService, forPrint, forBucket, length } = this.startOf(service, api);
    return this.search(ofService, forPrint, forBucket, length);
  }

  startOf(service: string, text: string): ApiStart {
    const ofService = hashOf(service, this.seeds[0]);
    const forPrint = addText(hashOf(service, this.seeds[1]), text);
    return { ofService, forPrint, forBucket: addText(ofService, text), length: text.length };
  }

  /** Whether `admit` could say yes to the API that goes on with these bytes, which are ASCII. It adds nothing. */
  mayAdmit(start: ApiStart, bytes: Uint8Array, from: number, to: number, mayAdd: boolean): boolean {
    let { forPrint, forBucket } = start;
    for (let at = from; at < to; at++) {
      forPrint = addCode(forPrint, bytes[at]);
      forBucket = addCode(forBucket, bytes[at]);
    }
    if (this.search(start.ofService, forPrint, forBucket, start.length + to - from) !== NO_ENTRY) return true;
    return mayAdd && Atomics.load(this.shares, this.share) < MAX_GUESSED_APIS;
  }

  private search(ofService: number, forPrint: number, forBucket: number, length: number): number {
    const { prints } = this;
    const buckets = prints.length / Size.ApiBucketWords;
    this.share = ofService >>> 16;
    this.print = finish(forPrint, length) || 1;
    this.bucketStart = ((finish(forBucket, length) >>> 0) % buckets) * Size.ApiBucketWords;
    for (let entry = this.bucketStart; entry < this.bucketStart + Size.ApiBucketWords; entry++) {
      if (prints[entry] === this.print) return entry;
    }
    return NO_ENTRY;
  }

  /** Finds or adds a pair, whatever room its service has. Returns `NO_ENTRY` only if its bucket is full. */
  add(service: string, api: string, isGuessed: boolean): number {
    const entry = this.find(service, api);
    if (entry !== NO_ENTRY) return entry;
    if (isGuessed) Atomics.add(this.shares, this.share, 1);
    return this.insert(isGuessed);
  }

  isInUse(entry: number): boolean {
    return this.prints[entry] !== 0;
  }

  remove(entry: number): void {
    const charge = Atomics.exchange(this.charges, entry, 0);
    Atomics.store(this.prints, entry, 0);
    if (charge !== 0) Atomics.sub(this.shares, charge - 1, 1);
  }

  isFull(service: string): boolean {
    return Atomics.load(this.shares, hashOf(service, this.seeds[0]) >>> 16) >= MAX_GUESSED_APIS;
  }

  /** Inserts the pair that was looked up last. If its share was raised for it, a new entry takes that over. */
  private insert(isCharged: boolean): number {
    const { prints, print, bucketStart } = this;
    let found = NO_ENTRY;
    for (let entry = bucketStart; entry < bucketStart + Size.ApiBucketWords && found === NO_ENTRY; entry++) {
      const before = Atomics.compareExchange(prints, entry, 0, print);
      if (before === print) found = entry;
      if (before !== 0) continue;
      if (isCharged) Atomics.store(this.charges, entry, this.share + 1);
      return entry;
    }
    if (isCharged) Atomics.sub(this.shares, this.share, 1);
    return found;
  }
}

function hashOf(text: string, seed: number): number {
  return finish(addText(seed, text), text.length);
}

function addText(hash: number, text: string): number {
  for (let i = 0; i < text.length; i++) hash = addCode(hash, text.charCodeAt(i));
  return hash;
}

function addCode(hash: number, code: number): number {
  hash = Math.imul(hash ^ code, 0x9e3779b1);
  return hash ^ (hash >>> 15);
}

function finish(hash: number, length: number): number {
  hash = Math.imul(hash ^ length, 0x7feb352d);
  return hash ^ (hash >>> 16);
}
