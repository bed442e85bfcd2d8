const KEPT_LENGTH = 65_536;

/** A list of numbers that stays outside the JavaScript heap, where a million of them burden no collector. */
export class NumberList {
  length = 0;
  private values: Int32Array | Uint32Array | Float64Array;

  constructor(
    private readonly Values: Int32ArrayConstructor | Uint32ArrayConstructor | Float64ArrayConstructor = Int32Array,
  ) {
    this.values = new Values(256);
  }

  /** 0 where nothing was set. */
  at(index: number): number {
    return index < this.length ? this.values[index] : 0;
  }

  set(index: number, value: number): void {
    if (index >= this.values.length) {
      // Memory that is not yet written costs nothing, so large steps only spare copies.
      const grown = new this.Values(Math.max(this.values.length * 4, index + 1));
      grown.set(this.values);
      this.values = grown;
    }
    if (index > this.length) this.values.fill(0, this.length, index);
    this.values[index] = value;
    if (index >= this.length) this.length = index + 1;
  }

  /** Also lets go of the memory that a burst took. */
  clear(): void {
    if (this.values.length > KEPT_LENGTH) this.values = new this.Values(KEPT_LENGTH);
    this.length = 0;
  }

  /** Adds `source` from `start` up to `end`, which must be above it. */
  pushRun(source: Int32Array, start: number, end: number): void {
    const offset = this.length - start;
    if (offset + end > this.values.length) this.set(offset + end - 1, 0);
    const { values } = this;
    for (let at = start; at < end; at++) values[offset + at] = source[at];
    this.length = offset + end;
  }

  push(value: number): void {
    if (this.length < this.values.length) this.values[this.length++] = value;
    else this.set(this.length, value);
  }
}
