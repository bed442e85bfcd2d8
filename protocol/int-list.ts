/** A list of 32-bit numbers that stays outside the JavaScript heap, where a million of them burden no collector. */
export class IntList {
  length = 0;
  private values = new Int32Array(256);

  /** 0 where nothing was set. */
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

  push(value: number): void {
    this.set(this.length, value);
  }
}
