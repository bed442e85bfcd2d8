import { randomInt } from 'node:crypto';
import type { ByteKey } from '../../../protocol/otlp/byte-key.js';
import { type Budget, Need } from '../../store/budget.js';

/** Memory is granted and counted in these steps. */
const STEP_BYTES = 64 * 1024;
const FIRST_PLACES = 256;
/** A key is not kept further than this from its place, so that keys whose hashes collide cost no more than new ones. */
const MAX_PROBES = 32;
/** A full cache starts anew once it has turned away this many keys for each that it holds. */
const MISSES_PER_ENTRY = 4;

/** The words before each key in the arena. */
const enum KeptKey {
  Hash,
  Length,
  Index,
  Words,
}

/** Remembers what keys meant. A hit is verified against the whole key, so a collision of hashes costs only time. */
export class KeyCache<Value> {
  /** By a hash's low bits: where a key starts in the arena, or 0. */
  private places = new Int32Array(FIRST_PLACES);
  private arena = new Int32Array(FIRST_PLACES);
  private used = 1;
  private values: Value[] = [];
  private chargedBytes = 0;
  private misses = 0;

  /** `valueBytes` is about what a value takes on the heap. With a limit of 0, nothing is kept. */
  constructor(
    private readonly budget: Budget,
    private readonly limitBytes: number,
    private readonly valueBytes: number,
    private readonly seed = randomInt(2 ** 31),
  ) {}

  get(key: ByteKey): Value | undefined {
    const at = key.isTooLong ? 0 : this.places[this.placeOf(key, this.hashOf(key))];
    return at > 0 ? this.values[this.arena[at + KeptKey.Index]] : undefined;
  }

  /** Does nothing if there is no room. */
  set(key: ByteKey, value: Value): void {
    if (key.isTooLong) return;
    const hash = this.hashOf(key);
    const place = this.placeOf(key, hash);
    if (place < 0) return;
    if (this.places[place] > 0) this.values[this.arena[this.places[place] + KeptKey.Index]] = value;
    else if (this.makeRoom(KeptKey.Words + key.length)) {
      const { arena, used } = this;
      arena[used + KeptKey.Hash] = hash;
      arena[used + KeptKey.Length] = key.length;
      arena[used + KeptKey.Index] = this.values.push(value) - 1;
      for (let i = 0; i < key.length; i++) arena[used + KeptKey.Words + i] = key.words[i];
      this.used += KeptKey.Words + key.length;
      this.places[place] = used;
      if (2 * this.values.length > this.places.length) this.spread();
    } else if (++this.misses > MISSES_PER_ENTRY * this.values.length) this.clear();
  }

  /** The memory stays with the cache, and so stays counted. */
  clear(): void {
    if (this.values.length > 0) this.places.fill(0);
    [this.values, this.used, this.misses] = [[], 1, 0];
  }

  private hashOf({ words, length }: ByteKey): number {
    let hash = this.seed;
    for (let i = 0; i < length; i++) {
      hash = Math.imul(hash ^ words[i], 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    return hash;
  }

  /** The place that has the key, or else the free one for it, or else -1. */
  private placeOf({ words, length }: ByteKey, hash: number): number {
    const { places, arena } = this;
    for (let probe = 0; probe < MAX_PROBES; probe++) {
      const place = (hash + probe) & (places.length - 1);
      const at = places[place];
      if (at === 0) return place;
      if (arena[at + KeptKey.Hash] !== hash || arena[at + KeptKey.Length] !== length) continue;
      let same = 0;
      while (same < length && arena[at + KeptKey.Words + same] === words[same]) same++;
      if (same === length) return place;
    }
    return -1;
  }

  private makeRoom(words: number): boolean {
    const wanted = this.used + words;
    const arenaWords = wanted > this.arena.length ? Math.ceil(1.5 * wanted) : this.arena.length;
    const bytes = 4 * (arenaWords + 2 * this.places.length) + (this.values.length + 1) * this.valueBytes;
    if (bytes > this.limitBytes || (bytes > this.chargedBytes && !this.budget.allows(Need.Cache))) return false;
    for (; this.chargedBytes < bytes; this.chargedBytes += STEP_BYTES) this.budget.chargeCache(STEP_BYTES);
    if (arenaWords > this.arena.length) {
      const grown = new Int32Array(arenaWords);
      grown.set(this.arena);
      this.arena = grown;
    }
    return true;
  }

  private spread(): void {
    const { arena } = this;
    const places = (this.places = new Int32Array(2 * this.places.length));
    for (let at = 1; at < this.used; at += KeptKey.Words + arena[at + KeptKey.Length]) {
      let place = arena[at + KeptKey.Hash] & (places.length - 1);
      while (places[place] !== 0) place = (place + 1) & (places.length - 1);
      places[place] = at;
    }
  }
}
