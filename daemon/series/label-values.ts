import { addDistinct, DISTINCT_REGISTERS, estimateDistinct, mergeDistinct } from '../../protocol/model/distinct.js';
import { escapeValue } from '../../protocol/model/label-text.js';

const EXACT_VALUES = 256;
const EXAMPLES = 3;
const MAX_EXAMPLE_CHARACTERS = 100;

/** Counts the different values of one label in a few KiB: exactly while they are few, and then by an estimate. */
export class LabelValues {
  /** The first values that were added. */
  readonly examples: string[] = [];
  private readonly firstHashes = new Set<number>();
  /** These exist once `firstHashes` no longer holds every value. */
  private registers: Uint8Array | undefined;
  private lastValue = '';

  /** `hashOf` must be the hash that filled the registers which `merge` is given. */
  constructor(private readonly hashOf: (escaped: string) => number) {}

  add(value: string): void {
    if (value === this.lastValue) return;
    this.lastValue = value;
    const hash = this.hashOf(escapeValue(value));
    if (this.registers || this.firstHashes.size === EXACT_VALUES) {
      if (!this.firstHashes.has(hash)) addDistinct(this.estimating(), 0, hash);
    } else if (!this.firstHashes.has(hash)) {
      this.firstHashes.add(hash);
      if (this.examples.length < EXAMPLES) this.examples.push(shortened(value));
    }
  }

  /** Adds values that were tallied elsewhere. Call it after the last `add`. */
  merge(registers: Uint8Array): void {
    mergeDistinct(this.estimating(), registers);
  }

  count(): number {
    return Math.max(this.firstHashes.size, this.registers ? estimateDistinct(this.registers) : 0);
  }

  private estimating(): Uint8Array {
    if (!this.registers) {
      this.registers = new Uint8Array(DISTINCT_REGISTERS);
      for (const hash of this.firstHashes) addDistinct(this.registers, 0, hash);
    }
    return this.registers;
  }
}

function shortened(value: string): string {
  if (value.length <= MAX_EXAMPLE_CHARACTERS) return value;
  // The cut may have split a surrogate pair.
  return `${value.slice(0, MAX_EXAMPLE_CHARACTERS).replace(/\p{Cs}$/u, '')}…`;
}
