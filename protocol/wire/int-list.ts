const KEPT_LENGTH = 65_536;

/** A list of 32-bit numbers that stays outside the JavaScript heap, where a million of them burden no collector. */
export class IntList {
  length = 0;
  private values = new Int32Array(256);

  /** Returns 0 where nothing was set. */
  at(index: number): number {
    return index < this.length ? this.values[index] : 0;
  }

  set(index: number, value: number): void {
    if (index >= this.values.length) {
      const grown = new Int32Array(Math.max(this.values.length * 2, index + 1));
      grown.set(this.values);
      this.values = grown;
    }
    if (index > this.length) this.values.fill(0, this.length, index);
    this.values[index] = value;
    if (index >= this.length) this.length = index + 1;
  }

  /** Also lets go of the memory that a burst took. */
  clear(): void {
    if (this.values.length > KEPT_LENGTH) this.values = new Int32Array(KEPT_LENGTH);
    this.length = 0;
  }

  push(value: number): void {
    this.set(this.length, value);
  }
}
